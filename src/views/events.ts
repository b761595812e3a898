import { numberAt, stringAt } from '../api/json.js';
import { type AllMasked, secretFree } from '../api/masked.js';
import type { Query } from '../kube/client.js';
import type { KubeObject } from '../kube/objects.js';

export type EventRow = AllMasked<{
  id: string;
  at: string;
  isWarning: boolean;
  reason: string;
  message: string;
  count: number;
}>;

/** Only the operator's own Events, which it has masked. Those of a pod may quote what a probe printed. */
export function eventsQuery(kind: string, name: string): Query {
  return { fieldSelector: `source=windvane,involvedObject.kind=${kind},involvedObject.name=${name}` };
}

export function eventRow(event: KubeObject): EventRow {
  return secretFree({
    id: event.metadata.name,
    at: stringAt(event, 'lastTimestamp') ?? event.metadata.creationTimestamp ?? '',
    isWarning: event.type === 'Warning',
    reason: stringAt(event, 'reason') ?? '',
    message: stringAt(event, 'message') ?? '',
    count: numberAt(event, 'count') ?? 1,
  });
}

/** An Event's name has the millisecond in which it was made. */
export function newestFirst(rows: Iterable<EventRow>): EventRow[] {
  return [...rows].sort((a, b) => b.at.localeCompare(a.at) || b.id.localeCompare(a.id));
}
