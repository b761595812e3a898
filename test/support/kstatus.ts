import { conditionOf } from './scene.js';

/** The rules by which kstatus, and so Flux, reads a kind that it does not know. */
export function kstatus({ metadata, status }) {
  if (metadata.deletionTimestamp) return 'Terminating';
  if (status?.observedGeneration !== undefined && status.observedGeneration !== metadata.generation)
    return 'InProgress';
  for (const { type, status: holds } of status?.conditions ?? []) {
    if (type === 'Reconciling' && holds === 'True') return 'InProgress';
    if (type === 'Stalled' && holds === 'True') return 'Failed';
  }
  return (conditionOf({ status }, 'Ready')?.status ?? 'True') === 'True' ? 'Current' : 'InProgress';
}
