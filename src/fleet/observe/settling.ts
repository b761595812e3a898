import { type HelmReleaseSet, stagesOf } from '../../api/set.js';
import { QuietPeriod } from '../../release/inputs/quiet-period.js';
import type { Member, Snapshot } from '../decide/snapshot.js';
import { discoveredKind, type Target } from '../targets.js';

interface Inputs {
  wantedId: string;
  hasSnapshots: boolean;
  targets: readonly Target[];
}

function waitFor(period: QuietPeriod, isWanted: boolean, now: number): Snapshot['obstacle'] {
  const until = isWanted ? period.until(now) : undefined;
  if (until !== undefined) return { reason: 'Progressing', message: 'Waiting for the inputs to stop changing', until };
  period.restart();
  return undefined;
}

/** One apply writes a set, its values and its clusters' Secrets one after the other. The set must not act on half of that. */
export class Settling {
  readonly #inputs = new QuietPeriod();
  readonly #labels = new QuietPeriod();
  #outdated = 0;

  /** A stage whose first target is still to come would be skipped. */
  ofInputs(set: HelmReleaseSet, { wantedId, hasSnapshots, targets }: Inputs, now: number): Snapshot['obstacle'] {
    const { metadata, spec, status } = set;
    const isStaged = stagesOf(spec).length > 1 && spec.targets.some(discoveredKind);
    const filled = isStaged ? [...new Set(targets.map(({ stage }) => stage))].sort() : [];
    const hasReferences = Boolean(spec.template.spec.valuesFrom?.length) || hasSnapshots;
    this.#inputs.note(
      `${hasReferences && wantedId} ${filled}`,
      now,
      status?.observedGeneration !== metadata.generation,
    );
    return waitFor(this.#inputs, hasReferences || isStaged, now);
  }

  /** New labels may come with an edit of the set that goes with them, and would give other values without it. */
  ofLabels(members: readonly Member[], now: number): Snapshot['obstacle'] {
    const outdated = members.filter(({ differs }) => differs === 'outdated').length;
    // Fewer of them is only the set's own progress.
    if (outdated > this.#outdated) this.#labels.note(String(now), now, true);
    this.#outdated = outdated;
    return waitFor(this.#labels, outdated > 0, now);
  }
}
