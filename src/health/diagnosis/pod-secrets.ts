import { dig, objectsAt, stringAt } from '../../api/json.js';
import { containersIn, describe, type KubeObject, pathOf, SECRETS } from '../../kube/objects.js';
import type { DiagnosisAccess } from '../access.js';
import { containerStatusesOf } from '../readiness/containers.js';
import { type Finding, START_ERROR } from './pod-problems.js';

/** What of a pod is to be quoted. */
type Quoted = Partial<Pick<Finding, 'log' | 'reason'>>;

/** It mounts secrets from a store outside the cluster. */
const SECRETS_STORE = 'secrets-store.csi.k8s.io';

/** The Secrets that a pod's containers can read. For each, whether they start without it. */
function secretsOf(pod: KubeObject): Map<string, boolean> {
  const containers = containersIn(pod.spec);
  const volumes = objectsAt(pod, 'spec', 'volumes');
  const references = [
    ...containers.flatMap((each) => objectsAt(each, 'env')).map((each) => dig(each, 'valueFrom', 'secretKeyRef')),
    ...containers.flatMap((each) => objectsAt(each, 'envFrom')).map((each) => each.secretRef),
    ...[...volumes, ...volumes.flatMap((each) => objectsAt(each, 'projected', 'sources'))].map((each) => each.secret),
  ];
  const secrets = new Map<string, boolean>();
  for (const reference of references) {
    const name = stringAt(reference, 'name') ?? stringAt(reference, 'secretName');
    if (name) secrets.set(name, dig(reference, 'optional') === true && secrets.get(name) !== false);
  }
  return secrets;
}

/** When the run that a finding quotes began. Without a log, that may be any container's. */
function startOf(pod: KubeObject, { log, reason }: Quoted): number {
  const statuses = containerStatusesOf(pod).filter(({ name }) => !log || name === log.container);
  const runs = statuses.map((status) =>
    log?.previous
      ? dig(status, 'lastState', 'terminated')
      : (dig(status, 'state', 'running') ?? (log && dig(status, 'state', 'terminated'))),
  );
  const starts = runs.map((run) => stringAt(run, 'startedAt'));
  // A process that could not be started has only an end.
  const attempts = (reason === START_ERROR ? statuses : []).map(
    (status) =>
      stringAt(status, 'state', 'terminated', 'finishedAt') ??
      stringAt(status, 'lastState', 'terminated', 'finishedAt'),
  );
  return Math.min(...[...starts, ...attempts].map((time) => Date.parse(time ?? '')).filter((time) => time > 0));
}

function lastChangeOf({ metadata }: KubeObject): number {
  const writes = objectsAt(metadata, 'managedFields').filter(({ fieldsV1 }) =>
    ['f:data', 'f:stringData'].some((field) => dig(fieldsV1, field)),
  );
  const times = [metadata.creationTimestamp, ...writes.map(({ time }) => time)];
  return Math.max(...times.map((time) => Date.parse(String(time)) || 0));
}

/**
 * Tells the redactor of every Secret that a pod uses. If some value that the pod was given cannot be known, it says
 * why, and then nothing that the pod printed may be quoted.
 */
export async function learnSecretsOf(
  { client, redactor }: Pick<DiagnosisAccess, 'client' | 'redactor'>,
  pod: KubeObject,
  finding: Quoted,
): Promise<string | undefined> {
  if (objectsAt(pod, 'spec', 'volumes').some((volume) => dig(volume, 'csi', 'driver') === SECRETS_STORE))
    return 'it mounts secrets from outside the cluster';
  const { namespace } = pod.metadata;
  const obstacles = [...secretsOf(pod)].map(async ([name, isOptional]) => {
    const subject = describe({ kind: 'Secret', namespace, name });
    const secret = await client.get(pathOf(SECRETS, namespace, name)).catch(() => null);
    if (secret === null) return `${subject} cannot be read`;
    if (!secret) return isOptional ? undefined : `${subject} is gone`;
    redactor.addSecret(secret);
    return lastChangeOf(secret) > startOf(pod, finding) ? `${subject} has changed since it started` : undefined;
  });
  return (await Promise.all(obstacles)).find(Boolean);
}
