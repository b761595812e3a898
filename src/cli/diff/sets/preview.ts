import pLimit from 'p-limit';
import { messageOf } from '../../../api/failure.js';
import { type Masked, secretFree, words } from '../../../api/masked.js';
import { type HelmRelease, settingsOf } from '../../../api/release.js';
import { discoveredKind } from '../../../fleet/targets.js';
import { Redactor } from '../../../values/redactor.js';
import type { FindManifest } from '../../manifests/find.js';
import type { Manifest } from '../../manifests/manifest.js';
import type { Selection } from '../../manifests/selection.js';
import { RELEASES_AT_ONCE } from '../../offline/tools.js';
import type { Tools } from '../../tools.js';
import { Preview } from '../preview.js';
import { type Outcome, type Report, withNotes } from '../report.js';
import type { SetSubject } from '../subjects.js';
import { memberOf } from './alike.js';
import { type LiveFleet, type LiveTarget, observeFleet } from './live-fleet.js';
import { whyKept } from './removal.js';
import { setReport, type TargetOutcome, targetReports } from './reports.js';
import { settingsNotes } from './settings.js';

type Chosen = Pick<Selection, 'hasChild' | 'isOneRelease'>;

interface Files {
  find: FindManifest;
  notes: readonly string[];
}

function deletionOf(release: HelmRelease): Outcome {
  const { deletionPolicy } = settingsOf(release);
  if (deletionPolicy === 'Orphan')
    return { action: 'none', summary: words`no longer a target; the HelmRelease is deleted, and its release stays` };
  const data = deletionPolicy === 'Purge' ? words`, with its data` : words``;
  return { action: 'uninstall', summary: words`no longer a target, so its release goes${data}` };
}

function strayOutcomes({ set, targets, strays }: LiveFleet, only: Chosen): TargetOutcome[] {
  const giving = new Set(targets.map(({ target }) => target.entry));
  const hasEmptyDiscovery = set.spec.targets.some((entry, index) => discoveredKind(entry) && !giving.has(index));
  const going = strays.filter(({ isGoing, isPaused }) => !isGoing && !isPaused).length;
  const kept = whyKept(set, { isDeleted: false, going, seemsMistake: hasEmptyDiscovery || targets.length === 0 });
  return strays
    .filter(({ live }) => only.hasChild(live))
    .map(({ name, live, isGoing, isPaused, cause }) => {
      const isLeftAlone = isGoing || (isPaused && set.spec.removal !== 'Orphan');
      const summary = isLeftAlone ? words`no longer a target. ${secretFree(cause?.message ?? '')}` : kept;
      return { member: memberOf(name, live), outcome: summary ? { action: 'none', summary } : deletionOf(live) };
    });
}

/** What each of a set's targets would have at the end of the rollout. It sends only reads and dry runs. */
export class SetPreview {
  constructor(
    private readonly tools: Tools,
    private readonly subject: SetSubject,
    /** Or what stops the set. */
    private readonly fleet: LiveFleet | { error: Masked },
  ) {}

  static async expand(tools: Tools, subject: SetSubject, files: readonly Manifest[]): Promise<SetPreview> {
    const fleet = await observeFleet(tools, subject, files).catch((error: unknown) => {
      tools.session.signal.throwIfAborted();
      const redactor = new Redactor();
      redactor.addValues(subject.manifest?.secrets);
      return { error: redactor.redact(messageOf(error)) };
    });
    return new SetPreview(tools, subject, fleet);
  }

  /** Its HelmReleases, as if the set's file held them. */
  manifests(): Manifest[] {
    const { manifest } = this.subject;
    if (!manifest || 'error' in this.fleet) return [];
    return this.fleet.targets.map(({ wanted }) => ({ ...manifest, object: wanted as Manifest['object'] }));
  }

  /** Every failure becomes a report. */
  async reports(files: Files, only: Chosen): Promise<Report[]> {
    const { fleet } = this;
    if ('error' in fleet) return [setReport(this.subject.wanted, { action: 'error', summary: fleet.error })];
    const asked = fleet.targets.filter(({ wanted }) => only.hasChild(wanted));
    const outcomes = await pLimit(RELEASES_AT_ONCE).map(asked, async (each) => ({
      member: memberOf(each.target.name, each.wanted),
      outcome: await this.#outcomeOf(each, files),
    }));
    const targets = targetReports(fleet.set, [...outcomes, ...strayOutcomes(fleet, only)]);
    const [summary, ...notes] = only.isOneRelease ? [] : this.#ownNotes(fleet);
    return [...(summary ? [setReport(fleet.set, { action: 'none', summary, notes })] : []), ...targets];
  }

  async #outcomeOf({ wanted, live, pause }: LiveTarget, files: Files): Promise<Outcome> {
    const why = pause && secretFree(pause.message);
    if (why && pause.reason !== 'Suspended') {
      const isTaken = pause.reason === 'ReleaseExists' || pause.reason === 'OwnedByAnother';
      return {
        action: isTaken ? 'error' : 'none',
        summary: words`HelmRelease ${secretFree(wanted.metadata.name)} is not changed. ${why}`,
      };
    }
    // The set's admission stands for that of its HelmReleases.
    const { name: _, ...outcome } = await new Preview(this.tools, files, wanted, live).report(async () => {});
    return withNotes(outcome, why ? [why] : []);
  }

  #ownNotes({ set, targets }: LiveFleet): Masked[] {
    const { live } = this.subject;
    return [
      ...(live ? settingsNotes(live, set, { hasUnseenTargets: false }) : [words`the set is new`]),
      ...(targets.length === 0 ? [words`It has no targets`] : []),
      ...(set.spec.suspend ? [words`It is suspended, so no target changes until it is resumed`] : []),
    ];
  }
}
