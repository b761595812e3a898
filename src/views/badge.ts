import { type Masked, secretFree } from '../api/masked.js';
import type { ReleaseOrSet } from './kinds.js';
import { hasProblem, worstCondition } from './list.js';
import { stateOf } from './state.js';

/** Gravest first. */
export const TONES = ['failed', 'attention', 'busy', 'paused', 'ok'] as const;

export type Tone = (typeof TONES)[number];

/** The state of a release or a set at a glance. */
export interface Badge {
  tone: Tone;
  label: Masked;
}

type Entry = readonly [Tone, string];

const BY_REASON: Record<string, Entry | undefined> = {
  Halted: ['failed', 'Halted'],
  RolledBack: ['failed', 'Rolled back'],
  AwaitingApproval: ['attention', 'Needs approval'],
  Frozen: ['attention', 'Frozen'],
  HeldAtRevision: ['attention', 'Held back'],
  Suspended: ['paused', 'Suspended'],
  Soaking: ['busy', 'Soaking'],
};

const BY_WARNING = {
  Healthy: ['failed', 'Unhealthy'],
  Drifted: ['attention', 'Drifted'],
  UpdatePending: ['attention', 'Update held'],
  SourceReady: ['attention', 'Source fails'],
} as const;

function whenDeployed(resource: ReleaseOrSet): Entry {
  const warning = worstCondition(resource);
  if (warning) return warning.reason === 'Progressing' ? ['busy', 'Starting'] : BY_WARNING[warning.type];
  if (hasProblem(resource)) return ['attention', 'Partly deployed'];
  return resource.spec.suspend ? ['paused', 'Suspended'] : ['ok', 'Deployed'];
}

function entryOf(resource: ReleaseOrSet): Entry {
  const { phase, reason, current } = stateOf(resource);
  if (!current) return ['busy', 'Pending'];
  if (phase === 'DEPLOYED') return whenDeployed(resource);
  if (phase === 'FAILED' || phase === 'WAITING')
    return BY_REASON[reason] ?? (phase === 'FAILED' ? ['failed', 'Failed'] : ['attention', 'Waiting']);
  const label = phase === 'UNINSTALLING' ? 'Uninstalling' : 'Deploying';
  return hasProblem(resource) ? ['attention', label] : (BY_REASON[reason] ?? ['busy', label]);
}

/** A status from before the last edit is never shown as deployed. */
export function badgeOf(resource: ReleaseOrSet): Badge {
  const [tone, label] = entryOf(resource);
  return { tone, label: secretFree(label) };
}
