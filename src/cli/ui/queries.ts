/** What the page reads on demand. Each answer is a view, which is masked before it gets here. */
import { z } from 'zod';
import { toJson } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import { childName, stagesOf } from '../../api/set.js';
import { keyOf } from '../../kube/objects.js';
import { actionsOn, refusalsOn, refusalToFreeze } from '../../views/actions.js';
import { heldBy } from '../../views/approvals.js';
import { liveObjects } from '../../views/details.js';
import { revisionDiff } from '../../views/diff/revisions.js';
import { rollbackTargets } from '../../views/history.js';
import type { ReleaseOrSet } from '../../views/kinds.js';
import { podLog, releaseNotes } from '../../views/stored/output.js';
import { type Stored, withStored } from '../../views/stored/read.js';
import { releaseTimeline } from '../../views/timeline.js';
import { revisionValues } from '../../views/values.js';
import { Preview } from '../diff/preview.js';
import { observeFleet } from '../diff/sets/live-fleet.js';
import { SetPreview } from '../diff/sets/preview.js';
import { subjectInCluster } from '../diff/subjects.js';
import { finderIn } from '../manifests/find.js';
import { Selection } from '../manifests/selection.js';
import { decryptorOf } from '../sops.js';
import { withRenderTools, withTools } from '../tools.js';
import { asCommandLine, named, objectName, type PageContext, Refusal, subject } from './context.js';
import type { Queries, Subject } from './protocol.js';

const revision = z.coerce.number().int().min(1);

function find({ estate }: PageContext, wanted: Subject): ReleaseOrSet {
  const resource = estate[wanted.kind === 'set' ? 'sets' : 'releases'].get(keyOf(wanted));
  if (!resource) throw new Refusal(404, `There is no ${wanted.kind} ${keyOf(wanted)} that this page can see`);
  return resource;
}

function findRelease(context: PageContext, parameters: unknown): HelmRelease {
  return find(context, { ...named.parse(parameters), kind: 'release' }) as HelmRelease;
}

function fromRecords<T>(context: PageContext, parameters: unknown, work: (stored: Stored) => Promise<T>): Promise<T> {
  const { session, flags } = context;
  return withStored(session, findRelease(context, parameters), decryptorOf(flags, session), work);
}

export const QUERIES: {
  [Name in keyof Queries]: (context: PageContext, parameters: unknown) => Promise<Queries[Name][1]>;
} = {
  async actions(context, parameters) {
    if (context.flags.readOnly) return [];
    const resource = find(context, subject.parse(parameters));
    const { knownRefusals } = context;
    const key = resource.metadata.uid ?? '';
    const known = knownRefusals.get(key);
    const refusals = known ?? (await refusalsOn(context.session, resource));
    if (!known) knownRefusals.set(key, refusals);
    return actionsOn(resource, refusals);
  },

  freezeRights: ({ session }) => refusalToFreeze(session),

  timeline: (context, parameters) =>
    releaseTimeline(context.session, findRelease(context, parameters), decryptorOf(context.flags, context.session)),

  rollbackTargets: async (context, parameters) =>
    rollbackTargets((await QUERIES.timeline(context, parameters)).revisions),

  values(context, parameters) {
    const options = { ...z.object({ revision: revision.optional() }).parse(parameters), explain: true };
    return fromRecords(context, parameters, async (stored) => {
      const { explained = [], notes, revision: number } = await revisionValues(stored, options);
      const rows = explained.map(({ value, ...row }) => ({ ...row, value: value === '***' ? value : toJson(value) }));
      return { revision: number, rows, notes };
    });
  },

  notes: (context, parameters) =>
    fromRecords(context, parameters, async (stored) => ({ text: await releaseNotes(stored) })),

  async log(context, parameters) {
    const schema = z.object({
      podNamespace: objectName,
      pod: objectName,
      container: objectName,
      previous: z.stringbool(),
    });
    const { podNamespace: namespace, pod: name, ...log } = schema.parse(parameters);
    // Only of the release's own pods is it known what they may print.
    const { live, error } = await liveObjects(context.session, findRelease(context, parameters));
    const all = live.flatMap((object) => [object, ...object.pods]);
    if (!all.some((each) => each.kind === 'Pod' && each.namespace === namespace && each.name === name))
      throw new Refusal(404, error ?? `The release has no pod ${name} now`);
    return fromRecords(context, parameters, (stored) => podLog(stored, { namespace, name }, log));
  },

  revisionDiff(context, parameters) {
    const { from, to } = z.object({ from: revision, to: revision }).parse(parameters);
    const { session, flags } = context;
    return withRenderTools(session, flags, (tools) =>
      fromRecords(context, parameters, (stored) =>
        revisionDiff(stored, [from, to], { ...tools, signal: session.signal }),
      ),
    );
  },

  preview(context, parameters) {
    const wanted = subject.extend({ child: objectName.optional() }).parse(parameters);
    find(context, wanted);
    const [session, name] = asCommandLine(context.session, wanted);
    return withTools(session, context.flags, [], async (tools) => {
      const {
        releases: [release],
        sets: [set],
      } = await subjectInCluster(tools, name);
      const files = { find: finderIn([], session.namespace), notes: [] };
      if (set) return (await SetPreview.expand(tools, set, [])).reports(files, new Selection(wanted.child ?? name, []));
      return release ? [await new Preview(tools, files, release.wanted, release.live).report(async () => {})] : [];
    });
  },

  heldTargets(context, parameters) {
    const wanted = { ...named.parse(parameters), kind: 'set' as const };
    const { stage, destructive } = heldBy(find(context, wanted)) ?? {};
    const [session, name] = asCommandLine(context.session, wanted);
    return withTools(session, context.flags, [], async (tools) => {
      const [set] = (await subjectInCluster(tools, name)).sets;
      if (!set) return [];
      const { targets, strays } = await observeFleet(tools, set, []);
      const stages = stagesOf(set.wanted.spec);
      const waiting = destructive
        ? strays.filter(({ isGoing, isPaused }) => !isGoing && !isPaused)
        : targets.map(({ target }) => target).filter((target) => !stage || stages[target.stage]?.name === stage);
      return waiting.map((each) => ({ name: each.name, release: childName(wanted.name, each.name) }));
    });
  },
};
