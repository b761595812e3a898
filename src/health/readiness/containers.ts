import { dig, type Json, type JsonObject, numberAt, objectsAt, stringAt } from '../../api/json.js';
import { isKind, type KubeObject } from '../../kube/objects.js';
import { isWorkload } from './verdicts.js';

/** What a workload shows of its pods. It spares a look at them when no container without a probe can have started. */
export interface PodActivity {
  /** False if its template gives every container a readiness probe. */
  unprobed: boolean;
  /** When its status was last written, in epoch ms on the API server's clock. Each pod that gets ready changes it. */
  movedAt: number;
}

/** A container that is meant to keep running, as its pod showed it at one moment. */
export interface Container {
  id: string;
  pod: KubeObject;
  hasProbe: boolean;
  status: JsonObject;
}

/** The main containers and the sidecars. */
function serversOf(podSpec: Json | undefined): JsonObject[] {
  const sidecars = objectsAt(podSpec, 'initContainers').filter(({ restartPolicy }) => restartPolicy === 'Always');
  return [...sidecars, ...objectsAt(podSpec, 'containers')];
}

/** Undefined for what is no workload. A Pod may come with its metadata only. */
export function podActivityOf(object: KubeObject): PodActivity | undefined {
  if (!isWorkload(object)) return undefined;
  const servers = serversOf(isKind(object, 'Pod') ? dig(object, 'spec') : dig(object, 'spec', 'template', 'spec'));
  const times = (object.metadata.managedFields ?? []).flatMap(({ subresource, time }) =>
    subresource === 'status' && time ? [Date.parse(time)] : [],
  );
  return {
    unprobed: servers.length === 0 || servers.some(({ readinessProbe }) => !readinessProbe),
    movedAt: times.length > 0 ? Math.max(...times) : Number.POSITIVE_INFINITY,
  };
}

export function containerStatusesOf(pod: KubeObject): JsonObject[] {
  return ['initContainerStatuses', 'containerStatuses'].flatMap((list) => objectsAt(pod, 'status', list));
}

export function containersOf(pod: KubeObject): Container[] {
  const statuses = containerStatusesOf(pod);
  return serversOf(dig(pod, 'spec')).map(({ name, readinessProbe }) => ({
    id: `${pod.metadata.uid}/${name}`,
    pod,
    hasProbe: Boolean(readinessProbe),
    status: statuses.find((status) => status.name === name) ?? { name: String(name) },
  }));
}

/** A start is dated by the node, whose clock may be behind, so the pod's creation counts too. */
export function startedSince({ pod, status }: Container, time: number): boolean {
  const startedAt = stringAt(status, 'state', 'running', 'startedAt');
  return !startedAt || [startedAt, pod.metadata.creationTimestamp ?? ''].some((each) => Date.parse(each) >= time);
}

/** Those of `now` that have exited since `before` was seen, or are still down after an earlier exit. */
export function wentDown(before: readonly Container[], now: readonly Container[]): Container[] {
  const restartsOf = ({ status }: Container): number => numberAt(status, 'restartCount') ?? 0;
  const earlier = new Map(before.map((container) => [container.id, restartsOf(container)]));
  const isDown = ({ status }: Container): boolean =>
    !dig(status, 'state', 'running') &&
    Boolean(dig(status, 'lastState', 'terminated') ?? numberAt(status, 'state', 'terminated', 'exitCode'));
  return now.filter((container) => isDown(container) || restartsOf(container) > (earlier.get(container.id) ?? 0));
}
