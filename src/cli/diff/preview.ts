import { messageOf } from '../../api/failure.js';
import { ANNOTATIONS, findCondition, type HelmRelease, requestsOf, settingsOf } from '../../api/release.js';
import { currentLife, lastDeployed, liveRevisions, ownerOf } from '../../helm/records/history.js';
import { fitRelease, type Release } from '../../helm/records/release.js';
import { Revisions } from '../../helm/records/revisions.js';
import { RecordStore } from '../../helm/records/store.js';
import type { Renderer } from '../../helm/render/renderer.js';
import { keyOf } from '../../kube/objects.js';
import type { PlanContext } from '../../plan/context.js';
import { preflightCrds } from '../../plan/crds.js';
import { loadEarlier } from '../../plan/earlier.js';
import { planRollout, summarizeChanges } from '../../plan/plan.js';
import { nextPosition, type RenderInputs, render } from '../../plan/render.js';
import { isRenderOf, restatesRevision } from '../../plan/same-render.js';
import { loadRender } from '../../release/actions/saved-plan.js';
import type { Clusters, Identities } from '../../release/clusters.js';
import { planKey } from '../../release/decide/plans.js';
import type { Inputs } from '../../release/decide/snapshot.js';
import { chartRequestOf } from '../../release/inputs/chart-request.js';
import { inputsOf, readValuesFiles, redeployMark } from '../../release/inputs/digests.js';
import type { ReadReference } from '../../release/inputs/references.js';
import { valueLayers } from '../../release/inputs/values-from.js';
import { checkResource } from '../../release/observe/check-resource.js';
import type { ChartSource } from '../../source/types.js';
import { recordedValues } from '../../values/recorded.js';
import { Redactor } from '../../values/redactor.js';
import { concealOldValues } from '../../views/diff/masking.js';
import { type ObjectDiff, objectDiff } from '../../views/diff/object-diff.js';
import { findRelease } from '../../views/reader.js';
import type { Session } from '../session.js';
import { isWait, missingReferences, unmetDependencies } from './waits.js';

/** What the operator would do with one HelmRelease. Secrets are masked throughout. */
export interface Report {
  namespace: string;
  name: string;
  action: 'none' | 'install' | 'upgrade' | 'error';
  /** The changes in one line, or the error. */
  summary: string;
  chart?: string;
  revision?: number;
  /** Set when this is the saved render of a held plan. */
  plan?: string | undefined;
  notes: string[];
  hooks: string[];
  changes: ObjectDiff[];
}

export interface Tools {
  session: Session;
  clusters: Clusters;
  source: ChartSource;
  renderer: Renderer;
  read: ReadReference;
  /** What a source said since then is fresh enough. */
  startedAt: number;
}

type Outcome = Pick<Report, 'action' | 'summary'> & Partial<Report>;

const NO_CHANGES: Outcome = { action: 'none', summary: 'no changes' };

/** Takes a resource through the operator's own steps, as far as the plan. It sends only reads and dry runs. */
export class Preview {
  readonly #redactor = new Redactor();
  readonly #notes: string[] = [];

  constructor(
    private readonly tools: Tools,
    private readonly wanted: HelmRelease,
    /** The resource as the cluster has it. */
    private readonly live: HelmRelease | undefined,
  ) {}

  /** `admit` throws if the cluster would refuse the resource. Every failure becomes a report. */
  async report(admit: () => Promise<void>): Promise<Report> {
    const outcome = await admit()
      .then(() => this.#examine())
      .catch((error: unknown): Outcome => {
        this.tools.session.signal.throwIfAborted();
        return { action: 'error', summary: isWait(error) ? error.message : this.#redactor.redact(messageOf(error)) };
      });
    const { namespace, name } = this.wanted.metadata;
    return {
      namespace,
      name,
      ...outcome,
      notes: this.#notes,
      hooks: outcome.hooks ?? [],
      changes: outcome.changes ?? [],
    };
  }

  async #examine(): Promise<Outcome> {
    const { wanted, live } = this;
    const { clusters, source, renderer, read, session, startedAt } = this.tools;
    await checkResource(wanted);
    const identities = await clusters.identitiesOf(wanted, read);
    const context = await this.#planContext(identities);
    const { settings, requests, revisions, client } = context;
    const { history } = revisions.store;
    const loaded = await Promise.all(liveRevisions(history).map((record) => revisions.load(client, record)));
    const stored = loaded.flatMap(({ release }) => release ?? []);

    const inputs = {
      ...identities,
      read,
      redactor: this.#redactor,
      operator: clusters.operator,
      multiTenant: false,
      releases: { covers: () => false, get: () => undefined, isBusy: () => false },
      lookAgain: () => {},
    };
    const missing = await missingReferences(wanted, inputs);
    for (const wait of await unmetDependencies(wanted, inputs)) this.#notes.push(this.#redactor.redact(wait));
    if (settings.suspend) this.#notes.push('It is suspended, so nothing is applied until it is resumed');
    if (live?.status?.ledger?.hold)
      this.#notes.push('It is held at a revision until its spec changes or the hold is cleared');
    if (missing.length > 0) return { action: 'error', summary: missing.join('. ') };

    await concealOldValues(
      [wanted, live ?? []].flat(),
      stored.map(({ config }) => config ?? {}),
      inputs,
    );
    const deployed = stored.find(({ version }) => version === lastDeployed(history)?.revision);
    const reused = settings.reuseValues ? recordedValues(deployed) : {};
    const redeploy = redeployMark(requests.redeploy, history);
    const request = await chartRequestOf(wanted, inputs);
    const ingredients = { request, layers: await valueLayers(wanted, inputs), reused, redeploy };
    const chart = await source.resolve(request, startedAt);
    return source.use(request, chart, async (open) => {
      const given = inputsOf(
        ingredients,
        chart,
        await readValuesFiles(open, settings.chart.valuesFiles ?? []),
        settings,
      );
      const renderInputs = { renderer, chart: open, values: given.values, signal: session.signal };
      const outcome = (await this.#isSettled(context, renderInputs, given, deployed))
        ? NO_CHANGES
        : await this.#plan(context, renderInputs, given.digest);
      return { ...outcome, chart: `${chart.name} ${chart.version}` };
    });
  }

  async #planContext({ target: { cluster, client } }: Identities): Promise<PlanContext> {
    const [settings, requests] = [settingsOf(this.wanted), requestsOf(this.wanted)];
    const id = { name: settings.releaseName, namespace: settings.targetNamespace };
    let store = new RecordStore(id);
    if ((await store.refresh(client)).length === 0 && requests.adopt && requests.adoptFrom) {
      store = new RecordStore({ ...id, namespace: requests.adoptFrom });
      await store.refresh(client);
    }
    const warn = (_reason: string, message: string): void => void this.#notes.push(this.#redactor.redact(message));
    const context = {
      id,
      settings,
      requests,
      ledger: () => this.live?.status?.ledger ?? {},
      cluster,
      client,
      revisions: new Revisions(store),
      redactor: this.#redactor,
      warn,
    };
    await this.#checkOwnership(context);
    return context;
  }

  #isOurs({ revisions }: PlanContext): boolean {
    const owner = ownerOf(revisions.store.history);
    return owner !== undefined && keyOf(owner) === keyOf(this.wanted.metadata);
  }

  async #checkOwnership(context: PlanContext): Promise<void> {
    const { history } = context.revisions.store;
    if (currentLife(history).length === 0 || this.#isOurs(context)) return;
    const subject = `the release ${keyOf(context.id)}`;
    const owner = ownerOf(history);
    if (owner && (await findRelease(this.tools.session, owner.namespace, owner.name)))
      throw new Error(`${subject} is owned by HelmRelease ${keyOf(owner)}`);
    if (!context.requests.adopt)
      throw new Error(`${subject} already exists; to take it over, annotate with ${ANNOTATIONS.adopt}: "true"`);
  }

  /** Inputs decide, as they do for the operator. A fresh render of many charts would differ each time. */
  async #isSettled(
    context: PlanContext,
    renderInputs: RenderInputs,
    { digest, untyped, redeploy }: Inputs,
    deployed: Release | undefined,
  ): Promise<boolean> {
    const newest = context.revisions.store.history.at(-1);
    if (newest?.status !== 'deployed') return false;
    if (this.#isOurs(context)) {
      const drift = findCondition(this.live?.status, 'Drifted');
      if (drift?.status === 'True') this.#notes.push(`It has drifted: ${drift.message}`);
      if (untyped && newest.marks.inputs === untyped.digest)
        return restatesRevision(context, renderInputs, untyped.values);
      return newest.marks.inputs === digest;
    }
    const redeploys = context.requests.redeploy && newest.marks.redeploy !== redeploy;
    const same = !redeploys && deployed !== undefined && (await isRenderOf(context, deployed, renderInputs));
    this.#notes.push(`Revision ${newest.revision} would be adopted${same ? ' as it is' : ', and then upgraded'}`);
    return same;
  }

  async #savedRender({ revisions: { store }, settings }: PlanContext, digest: string): Promise<Release | undefined> {
    const held = this.live?.status?.ledger?.heldPlan;
    const key = planKey({ history: store.history, settings }, digest);
    return this.live && held?.key === key ? loadRender(this.tools.session.client, this.live, held.render) : undefined;
  }

  async #plan(context: PlanContext, renderInputs: RenderInputs, digest: string): Promise<Outcome> {
    const position = nextPosition(context.revisions.store.history);
    const saved = await this.#savedRender(context, digest);
    const earlier = await loadEarlier(context);
    const crds = await preflightCrds(context, renderInputs, earlier);
    this.#notes.push(...crds.kept);
    const release = saved ?? (await fitRelease(await render(context, renderInputs, position)));
    const { id, changes, hooks } = await planRollout(context, release, { crds, earlier });
    this.#redactor.addSecretsAmong(changes.flatMap(({ before }) => before ?? []));
    const plan = saved && id === this.live?.status?.plan?.id ? id : undefined;
    if (plan) {
      const { name, namespace } = this.wanted.metadata;
      this.#notes.push(`This is the held plan ${plan}. To apply it: windvane approve ${name} ${plan} -n ${namespace}`);
    } else if (crds.steps.some(({ action }) => action === 'create')) {
      this.#notes.push(
        "The chart's CRDs are not installed yet, so templates that test for them may render differently",
      );
    }
    return {
      action: position.upgrade ? 'upgrade' : 'install',
      summary: summarizeChanges(changes),
      revision: position.revision,
      plan,
      hooks,
      changes: changes.map((change) => objectDiff(change, this.#redactor)),
    };
  }
}
