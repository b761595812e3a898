/** The lines that an approval would change. They are worked out on this machine, as `windvane diff` does. */
import { digestOf } from '../../api/json.js';
import { type Masked, words } from '../../api/masked.js';
import { childName, type HelmReleaseSet, stagesOf } from '../../api/set.js';
import { RevisionStore } from '../../fleet/store.js';
import { ignoring } from '../../kube/errors.js';
import type { Held } from '../../views/approvals.js';
import { Preview } from '../diff/preview.js';
import type { Report } from '../diff/report.js';
import { type LiveTarget, observeFleet } from '../diff/sets/live-fleet.js';
import { SetPreview } from '../diff/sets/preview.js';
import { subjectInCluster } from '../diff/subjects.js';
import { finderIn } from '../manifests/find.js';
import { type Tools, withTools } from '../tools.js';
import { asCommandLine, type PageContext } from './context.js';
import type { Named, StepPreview } from './protocol.js';

/** Each takes a few renders. */
const MAX_PREVIEWED = 12;

function noFiles({ session }: Tools): ConstructorParameters<typeof Preview>[1] {
  return { find: finderIn([], session.namespace), notes: [] };
}

export function previewPlan(context: PageContext, named: Named): Promise<Report | undefined> {
  const [session, name] = asCommandLine(context.session, { ...named, kind: 'release' });
  return withTools(session, context.flags, [], async (tools) => {
    const [release] = (await subjectInCluster(tools, name)).releases;
    return release && new Preview(tools, noFiles(tools), release.wanted, release.live).report(async () => {});
  });
}

/** The set with its newest revision in place of its template, whose source may have moved on. Undefined if that can't be read. */
async function pinnedToNewest({ session }: Tools, set: HelmReleaseSet): Promise<HelmReleaseSet | undefined> {
  const store = new RevisionStore(session.client, set.metadata);
  await store.load().catch(ignoring(403));
  const content = store.get(set.status?.ledger?.revisions?.at(-1)?.id);
  const { template, overrides, setFromTarget } = content ?? {};
  return template && { ...set, spec: { ...set.spec, template, overrides, setFromTarget } };
}

/** One of each that the overrides tell apart, and then others. `isEveryKind` is false if there are too many kinds for that. */
function sampleOf(targets: readonly LiveTarget[], computed: number): { sample: LiveTarget[]; isEveryKind: boolean } {
  const kindOf = ({ wanted: { spec } }: LiveTarget): string => digestOf([spec.values, spec.set?.slice(computed)]);
  const kinds = new Map(targets.toReversed().map((target) => [kindOf(target), target]));
  const sample = [...new Set([...kinds.values(), ...targets])].slice(0, MAX_PREVIEWED);
  return { sample, isEveryKind: kinds.size <= MAX_PREVIEWED };
}

export function previewStep(context: PageContext, held: Held): Promise<StepPreview> {
  const [session, name] = asCommandLine(context.session, held);
  return withTools(session, context.flags, [], async (tools) => {
    const [{ wanted: live } = {}] = (await subjectInCluster(tools, name)).sets;
    if (!live) return { removals: [], reports: [], notes: [] };
    const pinned = held.stage === undefined ? undefined : await pinnedToNewest(tools, live);
    const set = pinned ?? live;
    const subject = { wanted: set, live: set };
    const fleet = await observeFleet(tools, subject, []);
    const { targets, strays } = fleet;
    if (held.destructive) {
      const going = strays.filter(({ isGoing, isPaused }) => !isGoing && !isPaused);
      return {
        removals: going.map((stray) => ({ name: stray.name, release: childName(held.name, stray.name) })),
        reports: [],
        notes: [],
      };
    }
    const waiting = targets.filter(({ target }) => stagesOf(set.spec)[target.stage]?.name === held.stage);
    const { sample, isEveryKind } = sampleOf(waiting, set.spec.setFromTarget?.length ?? 0);
    const names = new Set(sample.map(({ wanted }) => wanted.metadata.name));
    const only = {
      isOneRelease: true,
      hasChild: ({ metadata }: { metadata: { name: string } }) => names.has(metadata.name),
    };
    const reports = await new SetPreview(tools, subject, fleet).reports(noFiles(tools), only);
    const kinds = isEveryKind ? words`, with one for each mix of overrides` : words``;
    const notes: (Masked | false)[] = [
      sample.length < waiting.length && words`These are ${sample.length} of its ${waiting.length} targets${kinds}.`,
      !pinned &&
        waiting.length > 0 &&
        words`You may not list controllerrevisions here, so this is what the source and the values give now. That may be newer than the revision that you approve.`,
    ];
    return { removals: [], reports, notes: notes.filter((note) => note !== false) };
  });
}
