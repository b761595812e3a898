import { dig, stringAt } from '../../api/json.js';
import { EVENTS, type KubeObject, pathOf } from '../../kube/objects.js';
import type { ReleaseAccess } from '../access.js';

/** What an Event says. */
export interface Notice {
  reason: string;
  message: string;
  /** The container of a pod that it is about. */
  container?: string | undefined;
}

/** Reporters of the `events.k8s.io` API write `series` and `eventTime`, and older ones `lastTimestamp`. */
function lastSeen(event: KubeObject): number {
  const time = dig(event, 'series', 'lastObservedTime') ?? event.lastTimestamp ?? event.eventTime;
  return Date.parse(String(time ?? event.metadata.creationTimestamp));
}

/** A controller picks a new name for each try, which would make one cause look like many. */
export function withoutPodName(message: string): string {
  return message
    .replace(/^\(combined from similar events\): /, '')
    .replace(/pods "[^"]*" is forbidden/, 'its pods are forbidden');
}

/** An object's Events that match a field selector, newest first. Some causes, such as a quota, are told only there. */
export async function noticesOf(
  { client }: ReleaseAccess,
  { metadata }: KubeObject,
  selector = 'type=Warning',
): Promise<Notice[]> {
  if (!metadata.namespace) return [];
  const query = { fieldSelector: `involvedObject.uid=${metadata.uid},${selector}` };
  return (await client.list(pathOf(EVENTS, metadata.namespace), { query }))
    .sort((a, b) => lastSeen(a) - lastSeen(b))
    .reverse()
    .map((event) => ({
      reason: String(event.reason),
      message: withoutPodName(String(event.message)),
      container: /\{(.+)\}$/.exec(stringAt(event, 'involvedObject', 'fieldPath') ?? '')?.[1],
    }));
}
