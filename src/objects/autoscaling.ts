import { dig, type JsonObject, numberAt, stringAt } from '../api/json.js';
import { ignoring } from '../kube/errors.js';
import { AUTOSCALERS, type KubeObject, pathOf } from '../kube/objects.js';
import type { ObjectAccess } from './access.js';
import { ownsField } from './managed-fields.js';

function scales(scaler: KubeObject, { kind, metadata }: KubeObject): boolean {
  const target = dig(scaler, 'spec', 'scaleTargetRef');
  return (
    scaler.metadata.namespace === metadata.namespace &&
    stringAt(target, 'name') === metadata.name &&
    (stringAt(target, 'kind') ?? 'Deployment') === kind
  );
}

/**
 * The object to apply, changed so that it leaves an autoscaled workload's count as it is. `siblings` are the other
 * objects of the revision, whose autoscalers may not exist yet.
 */
export async function leavingScale(
  { client }: ObjectAccess,
  object: KubeObject,
  live: KubeObject | undefined,
  siblings: readonly KubeObject[],
): Promise<KubeObject> {
  const current = numberAt(live, 'spec', 'replicas');
  if (!live || current === undefined) return object;
  const owned = ownsField(live, 'spec', 'replicas');
  const afterApply = numberAt(object, 'spec', 'replicas') ?? (owned ? undefined : current);
  if (afterApply === current && owned) return object;
  const isScaled = (scalers: readonly KubeObject[] = []): boolean => scalers.some((scaler) => scales(scaler, object));
  if (
    !isScaled(siblings) &&
    !isScaled(await client.list(pathOf(AUTOSCALERS, object.metadata.namespace)).catch(ignoring(403)))
  ) {
    return object;
  }
  // Leaving out a field that only we own would reset it.
  return { ...object, spec: { ...(object.spec as JsonObject), replicas: owned ? current : undefined } };
}
