import { messageOf, type Problem } from '../api/failure.js';
import { type AllMasked, secretFree } from '../api/masked.js';
import { type HelmRelease, settingsOf } from '../api/release.js';
import { setMarksOf } from '../api/set-marks.js';
import type { Status } from '../api/status.js';
import { currentLife } from '../helm/records/history.js';
import { describe, keyOf } from '../kube/objects.js';
import { type ObjectState, objectState } from './objects.js';
import type { Reader } from './reader.js';
import { withRecords } from './records.js';
import { type ConditionView, conditionsOf, type State, stateOf } from './state.js';

export interface ObjectNode
  extends Pick<ObjectState, 'kind' | 'namespace' | 'name' | 'state' | 'summary' | 'containers'> {
  /** Kind and name, and the namespace if it is not the release's. */
  label: string;
  /** What blocks it, beyond its summary. */
  problems: string[];
  pods: ObjectNode[];
}

/** One release: its state, and its objects down to the pods. The operator has masked all that comes from status. */
export interface ReleaseDetails
  extends Pick<Status, 'release' | 'lastDeployedRevision' | 'failures' | 'nextRetryAt' | 'plan'> {
  /** `namespace/name` of the resource, and of its Helm release. */
  key: string;
  releaseKey: string;
  state: State;
  suspended: boolean;
  /** The set that writes it, with the stage and the set's revision of its last write. */
  set?: { name: string; target: string; stage: string; revision: number } | undefined;
  conditions: ConditionView[];
  objects: ObjectNode[];
  /** Why the objects are not known. */
  objectsError?: string | undefined;
}

export interface LiveObjects {
  live: ObjectState[];
  error?: string;
}

/** The objects of the newest revision as they are now. A user who may not read the records still gets the status. */
export async function liveObjects(reader: Reader, release: HelmRelease): Promise<LiveObjects> {
  if (!release.status?.release) return { live: [] };
  try {
    return await withRecords(reader, release, async (access, revisions) => {
      const newest = currentLife(revisions.store.history).at(-1);
      const refs = newest ? (await revisions.summary(access.client, newest)).objects : [];
      return { live: await Promise.all(refs.map((ref) => objectState(access, ref))) };
    });
  } catch (error) {
    reader.signal.throwIfAborted();
    return { live: [], error: messageOf(error) };
  }
}

function objectTree(live: readonly ObjectState[], problems: readonly Problem[], home: string): ObjectNode[] {
  const unplaced = new Set(problems);
  const nodeOf = (object: ObjectState): ObjectNode => {
    const { kind, namespace, name, state, summary, containers } = object;
    const own = [...unplaced].filter((problem) => describe(problem) === describe(object));
    for (const problem of own) unplaced.delete(problem);
    return {
      label: describe({ ...object, namespace: namespace === home ? undefined : namespace }),
      ...{ kind, namespace, name, state, summary, containers },
      problems: own
        .map(({ message }) => message)
        .filter((message) => message !== summary && message !== `it ${summary}`),
      pods: object.pods.map(nodeOf),
    };
  };
  const nodes = live.map(nodeOf);
  // Hooks, and objects that were refused before any revision named them.
  const others = [...unplaced].map((each) => nodeOf({ ...each, state: 'failed', summary: each.reason, pods: [] }));
  return [...nodes, ...others];
}

export async function releaseDetails(reader: Reader, resource: HelmRelease): Promise<AllMasked<ReleaseDetails>> {
  return detailsOf(resource, await liveObjects(reader, resource));
}

export function detailsOf(resource: HelmRelease, { live, error }: LiveObjects): AllMasked<ReleaseDetails> {
  const { release, lastDeployedRevision, failures, nextRetryAt, plan, problems = [] } = resource.status ?? {};
  const { releaseName: name, targetNamespace: namespace, suspend } = settingsOf(resource);
  const marks = setMarksOf(resource);
  return secretFree<ReleaseDetails>({
    key: keyOf(resource.metadata),
    releaseKey: keyOf({ namespace, name }),
    state: stateOf(resource),
    suspended: Boolean(suspend),
    release,
    lastDeployedRevision,
    failures,
    nextRetryAt,
    plan,
    set: marks && { name: marks.set, target: marks.target, stage: marks.stage, revision: marks.revision },
    // What was last seen of a cluster that does not answer may no longer hold.
    conditions: conditionsOf(resource.status).filter(
      ({ type }) => stateOf(resource).reason !== 'ClusterUnavailable' || (type !== 'Healthy' && type !== 'Drifted'),
    ),
    objects: objectTree(live, problems, namespace),
    objectsError: error,
  });
}
