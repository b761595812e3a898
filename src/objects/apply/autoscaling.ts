import { dig, type JsonObject, numberAt, stringAt } from '../../api/json.js';
import { ignoring } from '../../kube/errors.js';
import { AUTOSCALERS, idOf, type KubeObject, pathOf, refOf } from '../../kube/objects.js';
import type { ObjectAccess } from '../access.js';
import { ownersAt } from '../managed-fields.js';
import type { Versions } from '../merge/merge.js';

/** What a revision does to autoscalers, which the cluster does not show yet. */
export interface Scalers {
  /** The revision's objects. */
  wanted: readonly KubeObject[];
  /** The live objects that it prunes. */
  going: readonly KubeObject[];
}

const REPLICAS = ['spec', 'replicas'];

function targets(scaler: KubeObject, { kind, metadata }: KubeObject): boolean {
  const target = dig(scaler, 'spec', 'scaleTargetRef');
  return (
    scaler.metadata.namespace === metadata.namespace &&
    stringAt(target, 'name') === metadata.name &&
    (stringAt(target, 'kind') ?? 'Deployment') === kind
  );
}

/** Kubernetes' own autoscaler is idle while its workload has no replicas. One that KEDA or the like runs is not. */
function actsAtZero(scaler: KubeObject): boolean {
  return (
    scaler.kind !== AUTOSCALERS.kind ||
    numberAt(scaler, 'spec', 'minReplicas') === 0 ||
    Boolean(scaler.metadata.ownerReferences?.length)
  );
}

/** Whether an autoscaler sets the count once the revision is applied. */
async function isAutoscaled(
  { client }: ObjectAccess,
  live: KubeObject,
  atZero: boolean,
  { wanted, going }: Scalers,
): Promise<boolean> {
  const acts = (scaler: KubeObject): boolean => targets(scaler, live) && (!atZero || actsAtZero(scaler));
  if (wanted.some(acts)) return true;
  const listed = await client.list(pathOf(AUTOSCALERS, live.metadata.namespace)).catch(ignoring(403));
  if (!listed) {
    // The account may not look, but the autoscaler's writes show.
    const scaled = ownersAt(live, REPLICAS).others.some(({ manager }) => manager === 'kube-controller-manager');
    return scaled && !atZero && !going.some((scaler) => targets(scaler, live));
  }
  const replaced = new Set([...wanted, ...going].map((object) => idOf(refOf(object))));
  const isGoing = ({ uid }: JsonObject): boolean => going.some(({ metadata }) => metadata.uid === uid);
  return listed
    .map((scaler) => ({ ...scaler, apiVersion: AUTOSCALERS.apiVersion, kind: AUTOSCALERS.kind }))
    .some(
      (scaler) => acts(scaler) && !replaced.has(idOf(refOf(scaler))) && !scaler.metadata.ownerReferences?.some(isGoing),
    );
}

/** The versions of an object, changed so that an autoscaled count stays as it is. Otherwise they are given back. */
export async function leavingScale(
  access: ObjectAccess,
  workload: Versions,
  scalers: Scalers = { wanted: [], going: [] },
): Promise<Versions> {
  const { live, earlier, wanted } = workload;
  const [current, asked] = [live, wanted].map((object) => numberAt(object, ...REPLICAS));
  if (!live || current === undefined || current === asked) return workload;
  const owned = ownersAt(live, REPLICAS).includeHelm;
  const wasSet = owned || earlier.some((object) => dig(object, ...REPLICAS) !== undefined);
  if (asked === undefined && !wasSet) return workload;
  // A chart that goes to no replicas means to stop the workload, as a fresh install would.
  const stops = asked === 0 && !earlier.some((object) => dig(object, ...REPLICAS) === 0);
  if (!(await isAutoscaled(access, live, current === 0 || stops, scalers))) return workload;
  const withCount = (object: KubeObject, replicas?: number): KubeObject => ({
    ...object,
    spec: { ...(object.spec as JsonObject), replicas },
  });
  // Leaving out a field that only we own would reset it.
  return {
    live,
    earlier: earlier.map((object) => withCount(object)),
    wanted: withCount(wanted, owned ? current : undefined),
  };
}
