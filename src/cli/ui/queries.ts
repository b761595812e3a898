/** What the page reads on demand. Each answer is a view, which is masked before it gets here. */
import { z } from 'zod';
import { toJson } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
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
import { decryptorOf } from '../sops.js';
import { withRenderTools } from '../tools.js';
import { named, objectName, type PageContext, Refusal, subject } from './context.js';
import { previewPlan, previewStep } from './previews.js';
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

  plan: async (context, parameters) => ({
    report: await previewPlan(context, findRelease(context, parameters).metadata),
  }),

  step(context, parameters) {
    const { id, ...wanted } = named.extend({ id: z.string() }).parse(parameters);
    const held = heldBy(find(context, { ...wanted, kind: 'set' }));
    if (held?.id !== id) throw new Refusal(409, 'That no longer waits');
    return previewStep(context, held);
  },
};
