import { Failure } from '../../api/failure.js';
import type { PlanStatus } from '../../api/status.js';
import { windowState } from '../../api/windows.js';
import { currentLife, isPending } from '../../helm/records/history.js';
import { hasShedFiles, type Release, renderDigest } from '../../helm/records/release.js';
import { isBuiltIn } from '../../kube/objects.js';
import { unlessAborted } from '../../kube/timing.js';
import { isServed, type Placed } from '../../objects/identity.js';
import { preflightCrds } from '../../plan/crds.js';
import { planCrdsFirst } from '../../plan/crds-first.js';
import { loadEarlier } from '../../plan/earlier.js';
import { planRollout, planStatus } from '../../plan/plan.js';
import type { Step } from '../../plan/preflight.js';
import { nextPosition, type RenderInputs, renderRecord } from '../../plan/render.js';
import { applyCrds } from '../../rollout/apply/crds.js';
import { ensureNamespace } from '../../rollout/namespace.js';
import { closeAsFailed } from '../../rollout/records.js';
import { driftKey, planKey, whyPlanWaits } from '../decide/plans.js';
import { type Inputs, priorityOf } from '../decide/snapshot.js';
import { subchartsOf } from '../decide/versions.js';
import { storedChartDigest } from '../inputs/stand-in.js';
import { underRules } from '../policy/rules.js';
import { type ActionContext, inputMarks } from './context.js';
import { drive, type Pending, writeRevision } from './drive.js';
import { restateDeployed } from './no-revision.js';
import { dropPlan, loadRender, saveRender } from './saved-plan.js';

/** Runs `work` with the chart on disk. */
export async function withChart<T>(
  { services, resource, snapshot, cluster, signal, revisions, onWait }: ActionContext,
  inputs: Inputs,
  work: (renderInputs: RenderInputs) => Promise<T>,
): Promise<T> {
  // Helm would wait for a dead cluster in a render slot, which other clusters' releases need.
  if (snapshot.settings.kubeConfig) await unlessAborted(cluster.version(), signal);
  const priority = priorityOf(resource, snapshot);
  const { namespace, name } = resource.metadata;
  const turn = { priority, party: { namespace, name }, onWait, signal, allowance: revisions.store.allowance };
  const copy = inputs.copy ?? inputs;
  return services.source.use(
    copy.request,
    copy.chart,
    (chart) => work({ renderer: services.renderer, chart, values: inputs.values, ...turn }),
    { party: turn.party },
  );
}

export async function writeCrds(context: ActionContext, steps: readonly Step[]): Promise<void> {
  if (context.settings.createNamespace && steps.some((step) => step.placed.ref.namespace))
    await ensureNamespace(context);
  await applyCrds(context, steps);
}

async function planWaits({ snapshot, rulesNow }: ActionContext, plan: PlanStatus): Promise<boolean> {
  const rules = await rulesNow();
  const settings = underRules(snapshot.settings, rules);
  const window = windowState(settings.windows ?? [], Date.now());
  return Boolean(whyPlanWaits({ ...snapshot, rules, settings, window }, plan));
}

/** `render` is the digest of the saved render. A plan of CRDs alone has none. */
function holdPlan({ store, snapshot }: ActionContext, plan: PlanStatus, key: string, render = ''): undefined {
  const heldPlan = { key, render, generation: snapshot.generation, drift: driftKey(snapshot) };
  store.dispatch({ kind: 'planSaved', plan, heldPlan });
}

/**
 * Missing CRDs change what templates see, so they are created first. Where the install or the chart needs approval,
 * or a freeze holds the upgrade, they wait with it, or else get a plan of their own, which this gives while it waits.
 */
async function renderAfresh(
  context: ActionContext,
  renderInputs: RenderInputs,
  crds: Step[],
): Promise<{ release: Release; crds: Step[] } | { waiting: PlanStatus }> {
  const position = nextPosition(context.revisions.store.history);
  const missing = crds.filter((step) => step.action === 'create');
  const renderNow = (): Promise<Release> => renderRecord(context, renderInputs, position);
  const isHeld =
    context.snapshot.wanted.inputs?.unchosen ||
    (position.upgrade && (await context.rulesNow()).freeze) ||
    (context.settings.approval === 'Always' && !position.upgrade);
  const first = isHeld ? await planCrdsFirst(context, renderInputs, missing) : undefined;
  if (missing.length === 0 || (isHeld && !first)) return { release: await renderNow(), crds };
  if (first && (await planWaits(context, planStatus(first)))) return { waiting: planStatus(first) };
  // A record that is too large, or values that are invalid, are refused before any change.
  await renderNow().catch((error: unknown) => {
    if (!(error instanceof Failure && error.reason === 'RenderFailed')) throw error;
  });
  await context.confirmInputs();
  await writeCrds(context, missing);
  if (first) context.store.dispatch({ kind: 'planApproved', id: first.id });
  return { release: await renderNow(), crds: crds.filter((step) => !missing.includes(step)) };
}

/**
 * Spares a first install its reads. If the watch is behind, the server refuses the write, and all is read after all.
 * An account's rights show only in its own reads, and a new namespace gets objects from the cluster.
 */
function isKnownAbsent({ cluster, observed, revisions, id }: ActionContext, placed: Placed): boolean {
  const { namespace, name } = placed.ref;
  if (observed.identity.user || revisions.store.history.length > 0 || namespace !== id.namespace) return false;
  return isServed(placed) && isBuiltIn(placed.ref) && cluster.watches.lacks(placed.resource, namespace, name);
}

/** Renders and plans. Gives the pending revision, or undefined if the plan must wait. */
async function prepare(
  context: ActionContext,
  inputs: Inputs,
  renderInputs: RenderInputs,
): Promise<Pending | undefined> {
  const { store, snapshot, resource, tracker, requests } = context;
  const home = context.services.clusters.local.client;
  const key = planKey(snapshot, inputs.digest);
  const saved = await loadRender(home, resource, context.ledger(), key, renderInputs.allowance);
  if (!saved) await dropPlan(home, resource, store);
  const earlier = await loadEarlier(context);
  const chartCrds = await preflightCrds(context, renderInputs, earlier);
  // The plan may fail for lack of what the chart's copy has.
  for (const message of chartCrds.kept) context.warn('CrdKept', message);
  const rendered = saved
    ? { release: saved, crds: chartCrds.steps }
    : await renderAfresh(context, renderInputs, chartCrds.steps);
  if ('waiting' in rendered) return holdPlan(context, rendered.waiting, key);
  const { release, crds } = rendered;
  const plan = await planRollout(context, release, {
    crds: { ...chartCrds, steps: crds },
    earlier,
    inputs: renderInputs,
    isCurrent: (placed) => tracker.isCurrent(placed),
    isAbsent: (placed) => isKnownAbsent(context, placed),
  });
  const status = planStatus(plan);
  if (await planWaits(context, status)) {
    if (!saved) await saveRender(home, resource, release);
    return holdPlan(context, status, key, renderDigest(release));
  }
  // One apply may change a dependency just after this release, which by now has become known.
  await context.confirmInputs();
  const approved = requests.approve === plan.id;
  context.signal.throwIfAborted();
  const newest = currentLife(context.revisions.store.history).at(-1);
  if (newest && isPending(newest)) await closeAsFailed(context, newest, 'the inputs changed');
  await writeCrds(context, crds);
  if (approved) store.dispatch({ kind: 'planApproved', id: plan.id });
  const refs = [...(context.ledger().outside ?? []), ...plan.preflight.steps.map((step) => step.placed.ref)];
  store.dispatch({ kind: 'objectsListed', refs, namespace: context.id.namespace });
  const isWhole = !renderInputs.chart.hasSubcharts && !hasShedFiles(release);
  const chart = isWhole ? storedChartDigest(inputs.request, inputs.chart.digest, release.chart) : undefined;
  store.dispatch({ kind: 'remembered', change: { chart } });
  const pending = await writeRevision(context, {
    release,
    action: nextPosition(context.revisions.store.history).upgrade ? 'upgrade' : 'install',
    marks: inputMarks(context, inputs),
    terms: {
      subcharts: subchartsOf(inputs.chart),
      ...(approved && { approved, mayDelete: plan.destroys, mayUndo: plan.undoes }),
      ...(chartCrds.digests.length > 0 && { crds: chartCrds.digests }),
    },
    preflight: plan.preflight,
  });
  for (const message of chartCrds.kept) context.remark('CrdKept', message);
  await dropPlan(home, resource, store);
  // What the new CRDs accept could not be judged before.
  return crds.length > 0 ? { stored: pending.stored } : pending;
}

/** Takes new inputs to a deployed revision, or to a plan that waits. A pending revision stands until this one may start. */
export async function rollOut(context: ActionContext, inputs: Inputs): Promise<void> {
  const deployed = context.snapshot.history.at(-1);
  if (deployed && (await restateDeployed(context, inputs, (work) => withChart(context, inputs, work)))) {
    context.signal.throwIfAborted();
    return context.revisions.store.mark(context.client, deployed, inputMarks(context, inputs));
  }
  const pending = await withChart(context, inputs, (renderInputs) => prepare(context, inputs, renderInputs));
  if (pending) await drive(context, pending);
}
