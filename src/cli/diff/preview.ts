import { isStalled, messageOf } from '../../api/failure.js';
import { joined, type Masked, secretFree, words } from '../../api/masked.js';
import { findCondition, HELM_RELEASES, type HelmRelease } from '../../api/release.js';
import type { Ledger } from '../../api/status.js';
import { liveRevisions, ownerOf } from '../../helm/records/history.js';
import type { Release } from '../../helm/records/release.js';
import { Revisions } from '../../helm/records/revisions.js';
import { RecordStore } from '../../helm/records/store.js';
import { ignoring } from '../../kube/errors.js';
import { describe } from '../../kube/objects.js';
import type { Peers } from '../../operator/peers.js';
import type { PlanContext } from '../../plan/context.js';
import { preflightCrds } from '../../plan/crds.js';
import { loadEarlier } from '../../plan/earlier.js';
import { planRollout, summarizeChanges } from '../../plan/plan.js';
import { nextPosition, type RenderInputs, renderRecord } from '../../plan/render.js';
import { restateDeployed, whyAdoptionUpgrades } from '../../release/actions/no-revision.js';
import { loadRender } from '../../release/actions/saved-plan.js';
import type { Identities } from '../../release/clusters.js';
import { decide } from '../../release/decide/decide.js';
import type { Decision } from '../../release/decide/decision.js';
import { waitForFlux } from '../../release/decide/flux.js';
import { planKey } from '../../release/decide/plans.js';
import { emptySnapshot, type Inputs, type Snapshot } from '../../release/decide/snapshot.js';
import { ChartInputs } from '../../release/inputs/chart-inputs.js';
import { chartRequestOf } from '../../release/inputs/chart-request.js';
import { type Ingredients, looseOnlyDigests, redeployMark, specDigest } from '../../release/inputs/digests.js';
import { learningLogins } from '../../release/inputs/logins.js';
import type { ReadReference } from '../../release/inputs/references.js';
import { StoredChartReader } from '../../release/inputs/stand-in.js';
import { type FileContext, readValuesFiles } from '../../release/inputs/values-files.js';
import { valueLayers } from '../../release/inputs/values-from.js';
import { checkResource } from '../../release/observe/check-resource.js';
import { FluxObserver } from '../../release/observe/flux.js';
import { ownerFor } from '../../release/observe/ownership.js';
import { observeRecords, readReused, trustHistory } from '../../release/observe/records.js';
import { NO_RULES, type Rules, rulesOf, underRules } from '../../release/policy/rules.js';
import { holdFor } from '../../release/state/hold.js';
import { StateStore } from '../../release/state/reducer.js';
import { stateFrom } from '../../release/state/state.js';
import { namespaceMetadataDigest } from '../../rollout/namespace-metadata.js';
import { Redactor } from '../../values/redactor.js';
import { objectDiff } from '../../views/diff/object-diff.js';
import { originsOf, type Sides } from '../../views/diff/public-renders.js';
import { addStoredSecrets, type PlainValues, plainValuesOf } from '../../views/diff/secret-values.js';
import { listPolicies, policyMatcher } from '../../views/policies.js';
import type { FindManifest } from '../manifests/find.js';
import type { Tools } from '../tools.js';
import { droppedFieldNotes } from './dropped-fields.js';
import { estimate } from './estimate.js';
import { chooseChart, heldMoves } from './moves.js';
import { type Outcome, type Report, reportOf } from './report.js';
import { mayDryRun } from './rights.js';
import { isCreatedByFiles, missingReferences, unmetDependencies } from './waits.js';

const NO_CHANGES: Outcome = { action: 'none', summary: words`no changes` };

const READ_ONLY =
  'You may not send dry runs as this release, so the changes are worked out here. That shows no default that the server adds, and nothing that it or a webhook would refuse';

type Context = PlanContext & { snapshot: Snapshot };

/** No HelmRelease is watched, so each is read from the server. */
const NO_PEERS: Peers<HelmRelease> = { read: (_key, select) => select(undefined, false), list: () => [] };

/** What the operator would decide if no suspension, hold, back-off or waiting plan stood in the way. */
function decideUnhindered({ settings, state, ...snapshot }: Snapshot): Decision {
  const fresh = { ...stateFrom(undefined), ledger: { renders: state.ledger.renders } };
  const unhindered = { ...settings, suspend: false, namespaceMetadata: undefined };
  return decide({ ...snapshot, settings: unhindered, rules: NO_RULES, state: fresh });
}

/** Takes a resource through the operator's own steps, as far as the plan. It sends only reads and dry runs. */
export class Preview {
  readonly #redactor = new Redactor();
  readonly #notes: Masked[] = [];
  readonly #store: StateStore;
  /** Something that the operator would wait for is still to come, from the files or from a dependency. */
  #isEarly = false;
  #isReadOnly = false;

  constructor(
    private readonly tools: Tools,
    /** What `-f` gave, and what every report says of it. */
    private readonly files: { find: FindManifest; notes: readonly string[] },
    private readonly wanted: HelmRelease,
    /** The resource as the cluster has it. */
    private readonly live: HelmRelease | undefined,
  ) {
    this.#store = new StateStore(live);
    this.#redactor.addValues(files.find({ ...HELM_RELEASES, ...wanted.metadata })?.secrets);
    for (const note of files.notes) this.#noteOnce(note);
  }

  /** `admit` throws if the cluster would refuse the resource. Every failure becomes a report. */
  async report(admit: () => Promise<void>): Promise<Report> {
    const outcome = await admit()
      .then(() => this.#examine())
      .catch((error: unknown): Outcome => {
        this.tools.session.signal.throwIfAborted();
        return { action: 'error', summary: this.#redactor.redact(messageOf(error)) };
      });
    const { action, summary } = outcome;
    // Only the user's own lack of a right: that of the release's account would stop the operator too.
    const isForbidden = this.#isReadOnly
      ? /forbidden|may not read/.test(summary)
      : /this account may not read/.test(summary);
    if (action !== 'error' || !(isForbidden || this.#isEarly))
      return reportOf(this.wanted, { ...outcome, notes: this.#notes });
    const why = [
      ...(this.#isEarly ? this.#notes : []),
      words`The objects cannot be compared${isForbidden ? words`` : words` yet`}: ${summary}`,
    ];
    return reportOf(
      this.wanted,
      await estimate(
        this.tools,
        this.files.find,
        { wanted: this.wanted, live: this.live },
        { why, isEarly: this.#isEarly },
      ),
    );
  }

  async #examine(): Promise<Outcome> {
    const { wanted, live } = this;
    const { clusters, source, renderer, session } = this.tools;
    const read = this.#read;
    const readLogin = learningLogins(read, this.#redactor);
    await checkResource(wanted);
    this.#isReadOnly = !(await mayDryRun(this.tools, wanted));
    if (this.#isReadOnly) this.#noteOnce(READ_ONLY);
    const identities = await clusters[this.#isReadOnly ? 'identitiesAsUser' : 'identitiesOf'](wanted, readLogin);
    const context = await this.#observeRelease(identities);
    const { settings, requests, snapshot } = context;
    this.#redactor.addNames(wanted.metadata.name, wanted.metadata.namespace, context.id.name, context.id.namespace);
    const first = decideUnhindered(snapshot);
    if (first.kind === 'blocked' && isStalled(first.failure.reason)) throw new Error(first.failure.message);

    const reading = {
      ...identities,
      read,
      redactor: this.#redactor,
      decryptor: this.tools.newDecryptor(({ message }) =>
        this.#noteOnce(
          `It was decrypted with SOPS_AGE_KEY_FILE, which the operator does not have. As for its own keys: ${message}`,
        ),
      ),
      operator: clusters.operator,
      multiTenant: false,
      peers: NO_PEERS,
      isWatched: () => false,
      lookAgain: () => {},
    };
    const missing = await missingReferences(wanted, reading);
    const moves = await heldMoves(clusters, { wanted, live }, identities, snapshot.history);
    this.#notes.push(...secretFree(moves));
    const waits = await unmetDependencies(wanted, reading, this.files.find);
    for (const wait of waits) this.#notes.push(this.#redactor.redact(wait));
    this.#isEarly = !live && waits.length > 0 && waits.every(isCreatedByFiles);
    if (namespaceMetadataDigest(settings) !== snapshot.state.ledger.namespaceMetadata)
      this.#noteOnce(
        `Namespace ${settings.targetNamespace} gets the new namespaceMetadata, if this release makes or made it`,
      );
    if (snapshot.rules.freeze && live) this.#noteOnce(snapshot.rules.freeze.message);
    if (first.kind === 'blocked') this.#notes.push(this.#redactor.redact(first.failure.message));
    const flux = await new FluxObserver().observe({ identities, revisions: context.revisions, read }, snapshot);
    const fluxWait = waitForFlux({ ...snapshot, flux });
    if (fluxWait) this.#notes.push(secretFree(fluxWait.failure.message));
    if (settings.suspend) this.#notes.push(words`It is suspended, so nothing is applied until it is resumed`);
    if (holdFor(snapshot.state, wanted, snapshot.history)) {
      const revision = Number(requests.rollbackTo);
      if (this.#store.state.lastHandled.rollbackTo !== requests.rollbackTo)
        return { action: 'upgrade', summary: words`it is rolled back to revision ${revision}, and held there` };
      const until = words`until its chart or values are edited or the hold is cleared`;
      return { action: 'none', summary: words`no changes while it is held at revision ${revision}, ${until}` };
    }
    if (missing.length > 0) return { action: 'error', summary: joined(secretFree(missing), '. ') };

    const request = await chartRequestOf(wanted, { ...reading, read: readLogin });
    const ingredients = {
      request,
      layers: await valueLayers(wanted, reading),
      reused: await readReused(context, snapshot),
      redeploy: redeployMark(requests.redeploy, snapshot.history),
      looseOnly: looseOnlyDigests(snapshot.history),
    };
    const inputs = await this.#nextInputs(context, ingredients, reading);
    if (!inputs) return NO_CHANGES;
    const { chart } = inputs;
    const copy = inputs.copy ?? inputs;
    return source.use(copy.request, copy.chart, async (open) => {
      const files = await readValuesFiles(open, wanted, reading);
      const plain = await plainValuesOf([wanted, live ?? []].flat(), files, reading);
      const stored = await this.#readHistory(context, plain);
      const sides = { request, stored, plain, source, storedSettings: (live ?? wanted).spec };
      const renderInputs = { renderer, chart: open, values: inputs.values, signal: session.signal };
      const isKept = await this.#keepsRevision(context, inputs, renderInputs);
      const outcome = isKept ? NO_CHANGES : await this.#plan(context, renderInputs, inputs.digest, sides);
      return { ...outcome, chart: secretFree(`${chart.name} ${chart.version}`) };
    });
  }

  readonly #read: ReadReference = (as, resource, namespace, name) => {
    const named = { ...resource, namespace, name };
    const { origin, encrypted, secrets } = (as.cluster === this.tools.clusters.local && this.files.find(named)) || {};
    this.#redactor.addValues(secrets);
    if (encrypted)
      this.#noteOnce(`${describe(named)} is encrypted in ${origin}, and ${encrypted}, so the cluster's copy is used`);
    return this.tools.read(as, resource, namespace, name);
  };

  #noteOnce(text: string): void {
    const note = this.#redactor.redact(text);
    if (!this.#notes.includes(note)) this.#notes.push(note);
  }

  /** Undefined if the release stays as it is, on a chart that the source has lost. */
  async #nextInputs(context: Context, ingredients: Ingredients, reading: FileContext): Promise<Inputs | undefined> {
    const { source, startedAt } = this.tools;
    const { snapshot, settings } = context;
    const choice = await chooseChart((each) => source.resolve(each, startedAt), ingredients.request, snapshot);
    const spec = specDigest(ingredients, settings);
    const resource = { ...(this.live ?? this.wanted), spec: this.wanted.spec };
    const subject = { resource, settings, ingredients, spec, running: snapshot.running, context: reading };
    const chartInputs = new ChartInputs(source, new StoredChartReader(source, () => context, this.#store));
    const next = await chartInputs.next(subject, choice);
    const heldBack = next.source.failure?.message ?? (choice.update && `${choice.update.why}, so it is held back`);
    if (!next.inputs && decideUnhindered({ ...snapshot, wanted: { ...next, spec } }).kind !== 'settled')
      throw new Error(heldBack);
    const note = next.inputs?.unchosen ? `It needs approval: ${next.inputs.unchosen}` : heldBack;
    if (note) this.#notes.push(this.#redactor.redact(note));
    return next.inputs;
  }

  /** Learns the secrets of every stored revision, and gives those that the live objects may come from. */
  async #readHistory({ revisions, client, snapshot }: Context, plain: PlainValues): Promise<Release[]> {
    const current = liveRevisions(snapshot.history).map(({ revision }) => revision);
    const stored: Release[] = [];
    await revisions.forEachUnvisited(client, async (release, { revision }) => {
      await addStoredSecrets(this.#redactor, release, plain);
      if (current.includes(revision)) stored.push(release);
    });
    return stored;
  }

  async #observeRelease({ target: { cluster, client } }: Identities): Promise<Context> {
    const store = this.#store;
    const own = emptySnapshot(this.wanted, store.state, Date.now());
    const rules = await this.#rules();
    const empty = { ...own, rules, settings: underRules(own.settings, rules) };
    const { settings, requests } = empty;
    const id = { name: settings.releaseName, namespace: settings.targetNamespace };
    let revisions = new Revisions(new RecordStore(id));
    if ((await revisions.store.refresh(client)).length === 0 && requests.adopt && requests.adoptFrom) {
      revisions = new Revisions(new RecordStore({ ...id, namespace: requests.adoptFrom }));
      await revisions.store.refresh(client);
    }
    const records = { revisions, client, store };
    // The managing cluster's id takes a right that few users have, so the records' word is taken for it.
    const self = ownerFor(this.wanted, ownerOf(revisions.store.history)?.cluster);
    const others = { peers: NO_PEERS, client: this.tools.session.client };
    const observe = async (): Promise<Snapshot> => ({
      ...empty,
      ...(await observeRecords(records, others, this.wanted, self)),
      elsewhere: [],
    });
    let snapshot = await observe();
    if (decideUnhindered(snapshot).kind === 'trust') snapshot = await trustHistory(records).then(observe);
    const warn = (_reason: string, message: string): void => void this.#notes.push(this.#redactor.redact(message));
    const ledger = (): Ledger => store.state.ledger;
    return {
      id,
      settings,
      requests,
      ledger,
      cluster,
      client,
      revisions,
      snapshot,
      warn,
      redactor: this.#redactor,
      isReadOnly: this.#isReadOnly,
    };
  }

  /** Few users may read policies, and status tells them of a hold anyway. */
  async #rules(): Promise<Rules> {
    const { session } = this.tools;
    const own = listPolicies(session).then((all) => policyMatcher(session, all)(this.wanted));
    return rulesOf((await own.catch(ignoring(403, 404))) ?? [], Date.now());
  }

  /** Inputs decide that, since a fresh render of many charts would differ each time. */
  async #keepsRevision(context: Context, inputs: Inputs, renderInputs: RenderInputs): Promise<boolean> {
    const { snapshot } = context;
    const { kind } = decideUnhindered({ ...snapshot, wanted: { inputs } });
    if (kind === 'adopt') {
      const why = await whyAdoptionUpgrades(context, inputs, (work) => work(renderInputs));
      const how = why ? words`, and then upgraded, since ${this.#redactor.redact(why)}` : words` as it is`;
      this.#notes.push(words`Revision ${snapshot.history.at(-1)?.revision ?? 0} would be adopted${how}`);
      return !why;
    }
    const drift = findCondition(this.live?.status, 'Drifted');
    if (drift?.status === 'True') this.#notes.push(words`It has drifted: ${secretFree(drift.message)}`);
    return kind === 'rollOut' ? restateDeployed(context, inputs, (work) => work(renderInputs)) : kind === 'settled';
  }

  async #plan(
    context: Context,
    renderInputs: RenderInputs,
    digest: string,
    sides: Omit<Sides, 'release' | 'inputs'>,
  ): Promise<Outcome> {
    const position = nextPosition(context.revisions.store.history);
    const key = planKey(context.snapshot, digest);
    const saved = await loadRender(this.tools.session.client, this.wanted, context.ledger(), key);
    const earlier = await loadEarlier(context);
    const crds = await preflightCrds(context, renderInputs, earlier);
    this.#notes.push(...crds.kept.map((note) => this.#redactor.redact(note)));
    const release = saved ?? (await renderRecord(context, renderInputs, position));
    const { id, changes, hooks, preflight } = await planRollout(context, release, {
      crds,
      earlier,
      inputs: renderInputs,
    });
    for (const note of await droppedFieldNotes(context, preflight)) this.#noteOnce(note);
    this.#redactor.addSecretsAmong(changes.flatMap(({ before }) => before ?? []));
    const { origins, isComplete } = await originsOf(context, { ...sides, release, inputs: renderInputs });
    if (!isComplete)
      this.#notes.push(
        words`The chart does not render without its secret values and lookups, so its values are hidden`,
      );
    const plan = saved && id === this.live?.status?.plan?.id ? secretFree(id) : undefined;
    if (plan) {
      const { name, namespace } = secretFree(this.wanted.metadata);
      this.#notes.push(
        words`This is the held plan ${plan}. To apply it: windvane approve ${name} ${plan} -n ${namespace}`,
      );
    } else if (crds.steps.some(({ action }) => action === 'create')) {
      this.#notes.push(
        words`The chart's CRDs are not installed yet, so templates that test for them may render differently`,
      );
    }
    return {
      action: position.upgrade ? 'upgrade' : 'install',
      summary: secretFree(summarizeChanges(changes)),
      revision: position.revision,
      plan,
      hooks: secretFree(hooks),
      changes: changes.map((change) => objectDiff(change, this.#redactor, origins)),
    };
  }
}
