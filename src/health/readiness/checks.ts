import { compilePredicate } from '../../api/cel.js';
import { stringAt } from '../../api/json.js';
import type { Settings } from '../../api/release.js';
import { matchesTarget, type Selectable } from '../../api/selector.js';
import { ignoring } from '../../kube/errors.js';
import { isKind, type KubeObject, pathOf, STORAGE_CLASSES } from '../../kube/objects.js';
import type { ReleaseAccess } from '../access.js';
import { isUnbound, READY, type Verdict, verdictOf, waiting } from './verdicts.js';

type HealthCheck = NonNullable<Settings['healthChecks']>[number];

/** The user's own check for this object. A `ready` of `true` exempts the object. */
export function checkFor({ healthChecks }: Settings, object: Selectable): HealthCheck | undefined {
  return healthChecks?.find(({ target }) => matchesTarget(target, object));
}

export async function verdictByExpression(
  live: KubeObject,
  { ready, failed }: { ready: string; failed?: string | undefined },
): Promise<Verdict> {
  if (failed && (await compilePredicate(failed))(live) === true) {
    return { state: 'failed', reason: 'HealthCheckFailed', message: `${failed} is true` };
  }
  const result = (await compilePredicate(ready))(live);
  if (result === true) return READY;
  return waiting(result === false ? `${ready} is false` : `${ready} cannot be evaluated: ${result.error}`);
}

/** The verdict on a live object, with what its own fields cannot tell. */
export async function judgeHealth({ cluster }: ReleaseAccess, live: KubeObject, check?: HealthCheck): Promise<Verdict> {
  if (check) return verdictByExpression(live, check);
  const verdict = verdictOf(live);
  const storageClass = stringAt(live, 'spec', 'storageClassName');
  if (isUnbound(verdict) && isKind(live, 'PersistentVolumeClaim') && storageClass) {
    // Such a claim binds when a pod uses it, and that pod's workload is waited for in its place.
    const found = await cluster.client.get(pathOf(STORAGE_CLASSES, undefined, storageClass)).catch(ignoring(403));
    if (found?.volumeBindingMode === 'WaitForFirstConsumer') return READY;
  }
  return verdict;
}
