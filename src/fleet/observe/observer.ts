import { Failure } from '../../api/failure.js';
import { asksToReconcile, type HelmRelease, type ReconcileTokens, requestsOf } from '../../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet, stagesOf } from '../../api/set.js';
import type { SetLedger } from '../../api/set-status.js';
import { type KubeObject, keyOf, SERVICE_ACCOUNTS } from '../../kube/objects.js';
import type { Handle } from '../../operator/reconciler.js';
import { failureOrThrow } from '../../release/errors.js';
import type { SourceState } from '../../release/inputs/chart-follower.js';
import { learningLogins } from '../../release/inputs/logins.js';
import { type Identity, References } from '../../release/inputs/references.js';
import { isCrdGoing, isNamespaceGoing } from '../../release/observe/deletion.js';
import { Redactor } from '../../values/redactor.js';
import { checkSet, prototypeOf } from '../check-set.js';
import { revisionAt } from '../decide/revisions.js';
import type { Snapshot } from '../decide/snapshot.js';
import type { Recipe } from '../expand.js';
import { identify, type RevisionContent, type SnapshotRef } from '../revision.js';
import type { Services } from '../services.js';
import type { RevisionStore } from '../store.js';
import { discoveredKind, type Target } from '../targets.js';
import { recipeIn } from '../written.js';
import { Blueprints } from './blueprints.js';
import { ChartPinner } from './chart.js';
import { TargetFinder, TargetsUnavailable } from './discovery.js';
import { MemberObserver, straysAmong } from './members.js';
import { accountsOf, shardLabelsOf } from './rights.js';
import { Settling } from './settling.js';
import { snapshotValues } from './snapshots.js';

/** A snapshot, and what acting on its decision needs. */
export interface Observation {
  set: HelmReleaseSet;
  snapshot: Snapshot;
  writer: Identity;
  targets: readonly Target[];
  /** The HelmReleases of the namespace as the snapshot saw them, by name. */
  releases: ReadonlyMap<string, HelmRelease>;
  shardLabels: Record<string, string>;
  /** Of the wanted revision. */
  content?: RevisionContent;
  snapshots: readonly KubeObject[];
  source?: SourceState;
  /** It rests on something that no watch reports. */
  isUnwatched: boolean;
}

/** Gathers one set's snapshots. It writes nothing, and once all is read it makes no request until something changes. */
export class SetObserver {
  readonly redactor = new Redactor();
  readonly blueprints = new Blueprints();
  readonly members = new MemberObserver(this.blueprints);
  readonly references: References;
  readonly #finder: TargetFinder;
  readonly #pinner: ChartPinner;
  readonly #settling = new Settling();
  readonly #unsubscribe: () => void;
  #checked: { generation: number | undefined; recipe: Promise<Recipe> } | undefined;
  #tokens: ReconcileTokens & { observe?: string | undefined };
  #goodSnapshots = new Set<string>();

  constructor(
    private readonly services: Services,
    private readonly handle: Handle<HelmReleaseSet>,
    private readonly store: RevisionStore,
  ) {
    const { metadata, status } = handle.writer.resource;
    const { namespace, name } = metadata;
    const wake = (): void => handle.wake('urgent');
    this.redactor.addNames(namespace, name);
    this.references = new References(wake);
    this.#finder = new TargetFinder(wake);
    this.#pinner = new ChartPinner(services, store, { namespace, name }, wake, handle.isFromStartUp);
    this.#tokens = status?.lastHandled ?? {};
    this.#unsubscribe = services.releases.subscribe(namespace, (child) => child.startsWith(`${name}-`) && wake());
  }

  async observe(set: HelmReleaseSet): Promise<Observation> {
    const { config, clusters, clock, startedAt } = this.services;
    const { metadata, spec, status } = set;
    await this.store.load();
    const retry = this.#takeRequests(set);
    const ledger = status?.ledger ?? {};
    const { writer: account } = accountsOf(set, config);
    const { onFailure, removal, deletionPolicy, suspend } = spec;
    const snapshot: Snapshot = {
      ...{ onFailure, removal, deletionPolicy, suspend, startedAt, ledger, account },
      now: 0,
      stages: stagesOf(spec),
      lineage: ledger.lineage ?? this.store.newest?.lineage ?? metadata.uid ?? '',
      approve: requestsOf(set).approve,
      members: [],
      strays: [],
    };
    const writer = clusters.actingAs(metadata, account);
    const shardLabels = shardLabelsOf(set, config.selector);
    const seen: Observation = {
      set,
      snapshot,
      writer,
      shardLabels,
      targets: [],
      releases: new Map(),
      snapshots: [],
      isUnwatched: false,
    };
    try {
      await (metadata.deletionTimestamp ? this.#observeDeletion(seen) : this.#observeFleet(seen));
    } catch (error) {
      if (metadata.deletionTimestamp) throw error;
      const { reason, message } =
        error instanceof TargetsUnavailable
          ? { reason: 'TargetsUnavailable', message: error.message }
          : failureOrThrow(error);
      snapshot.obstacle = { reason, message: this.redactor.redact(message) };
      // No watch tells of new rights, or of a server that answers again.
      seen.isUnwatched ||= ['TargetsUnavailable', 'NotAllowed', 'SourceUnavailable'].includes(reason);
    }
    if (!seen.source?.checking) snapshot.retry = retry;
    snapshot.now = clock.now();
    return seen;
  }

  close(): void {
    this.#unsubscribe();
    this.#finder.close();
    this.references.close();
  }

  /** Gives the `reconcile` tokens if status does not have them yet. */
  #takeRequests(set: HelmReleaseSet): ReconcileTokens | undefined {
    const { reconcile, requestedAt, observe } = requestsOf(set);
    const tokens = { reconcile, requestedAt };
    const isNew = asksToReconcile(tokens, this.#tokens);
    if (isNew) this.#pinner.checkNow();
    if (isNew || observe !== this.#tokens.observe) {
      this.references.distrust();
      this.#finder.distrust();
    }
    this.#tokens = { ...tokens, observe };
    return asksToReconcile(tokens, set.status?.lastHandled) ? tokens : undefined;
  }

  async #observeDeletion(seen: Observation): Promise<void> {
    const { set, snapshot, writer } = seen;
    const { client } = this.services.clusters.local;
    const { namespace } = set.metadata;
    const going = await Promise.all([isCrdGoing(client, HELM_RELEASE_SETS, set), isNamespaceGoing(client, namespace)]);
    snapshot.deletion = { isForced: going.includes(true) };
    // Where the targets can't be told, the stages that their HelmReleases name will do.
    const targets = await this.#finder.find(set, writer).catch((): Target[] => []);
    const stages = new Map(targets.map(({ name, stage }) => [name, snapshot.stages[stage]?.name]));
    seen.releases = new Map(this.services.releases.in(namespace));
    snapshot.strays = straysAmong(seen.releases.values(), snapshot.lineage, []).map((stray) => ({
      ...stray,
      stage: stages.get(stray.name) ?? stray.stage,
    }));
  }

  async #observeFleet(seen: Observation): Promise<void> {
    const { set, snapshot, writer, shardLabels } = seen;
    const { releases, policies, clusters, clock } = this.services;
    const { namespace } = set.metadata;
    const recipe = await this.#recipe(set);
    const reader = await this.#reader(set);
    const targets = await this.#finder.find(set, writer);
    seen.targets = targets;
    seen.isUnwatched ||= !this.#finder.isWatched;
    await this.#observeInputs(seen, recipe, reader);
    const { content } = seen;
    const { wanted, ledger, lineage } = snapshot;
    if (!content || !wanted) return;
    const inputs = { wantedId: wanted.id, hasSnapshots: seen.snapshots.length > 0, targets };
    snapshot.obstacle = this.#settling.ofInputs(set, inputs, clock.now());
    await this.blueprints.check(set, wanted.id, content, targets);

    const { freeze, isUnread } = await policies.rulesFor(prototypeOf(set), clusters.operator, this.references.read);
    seen.isUnwatched ||= Boolean(isUnread);
    const recipes = this.#recipesIn(ledger).set(wanted.id, content);
    const offered = [ledger.complete, ...(ledger.stages ?? []).map(({ completed }) => completed)];
    const offeredIds = offered.flatMap((number) => revisionAt(ledger, number)?.id ?? []);
    const hasSet = (name: string): boolean => this.handle.peers.read(keyOf({ namespace, name }), Boolean);
    const around = { set, lineage, shardLabels, recipes, offeredIds, hasSet, wantedId: wanted.id };
    seen.releases = new Map(releases.in(namespace));
    snapshot.members = await this.members.observe(targets, { ...around, releases: seen.releases });
    snapshot.strays = straysAmong(seen.releases.values(), lineage, targets);
    const giving = new Set(targets.map(({ entry }) => entry));
    snapshot.hasEmptyDiscovery = set.spec.targets.some((entry, index) => discoveredKind(entry) && !giving.has(index));
    snapshot.freeze = freeze;
    const relabelling = this.#settling.ofLabels(snapshot.members, clock.now());
    snapshot.obstacle ??= relabelling;
    this.blueprints.keepOnly(new Set(recipes.keys()));
  }

  #recipesIn({ revisions = [] }: SetLedger): Map<string, Recipe> {
    return new Map(
      revisions.flatMap(({ id }): [string, Recipe][] => {
        const content = this.store.get(id);
        return content ? [[id, content]] : [];
      }),
    );
  }

  #recipe(set: HelmReleaseSet): Promise<Recipe> {
    const { generation } = set.metadata;
    if (this.#checked && this.#checked.generation === generation) return this.#checked.recipe;
    const recipe = checkSet(set).then(() => recipeIn(set, this.services.clusters.operator));
    this.#checked = { generation, recipe };
    recipe.catch((error: unknown) => {
      if (!(error instanceof Failure)) this.#checked = undefined;
    });
    return recipe;
  }

  async #reader(set: HelmReleaseSet): Promise<Identity> {
    const { clusters, config } = this.services;
    const { namespace } = set.metadata;
    const { reader } = accountsOf(set, config);
    if (reader && !(await this.references.read(clusters.operator, SERVICE_ACCOUNTS, namespace, reader)))
      throw new Failure('ReferenceNotFound', `Waiting for ServiceAccount ${namespace}/${reader}`);
    return clusters.actingAs(set.metadata, reader);
  }

  async #observeInputs(seen: Observation, recipe: Recipe, home: Identity): Promise<void> {
    const { set, snapshot } = seen;
    const { clusters, config } = this.services;
    const { read } = this.references;
    const cloudAccount = recipe.template.spec.serviceAccountName ?? accountsOf(set, config).reader;
    const { pinned, source, update, digests } = await this.#pinner.find(set, snapshot.ledger, {
      home,
      read: learningLogins(read, this.redactor),
      operator: clusters.operator,
      multiTenant: config.multiTenant,
      loginTo: clusters.loginsOf(set.metadata.namespace, cloudAccount, read),
    });
    const failure = source.failure && { ...source.failure, message: this.redactor.redact(source.failure.message) };
    seen.source = { ...source, failure };
    snapshot.update = update;
    const lookAgain = (): void => {
      seen.isUnwatched = true;
    };
    const values = await snapshotValues(set, { read, home, lookAgain }, ({ metadata }) =>
      this.#goodSnapshots.has(metadata.name),
    );
    this.#goodSnapshots = new Set(values.snapshots.map(({ metadata }) => metadata.name));
    if (!pinned) {
      // The follower's own timer brings the next check.
      snapshot.obstacle = failure;
      return;
    }
    seen.snapshots = [...values.snapshots, ...(pinned.snapshot ? [pinned.snapshot] : [])];
    const valuesFrom = values.valuesFrom.length > 0 ? values.valuesFrom : undefined;
    const content: RevisionContent = {
      ...recipe,
      template: { ...recipe.template, spec: { ...recipe.template.spec, chart: pinned.spec, valuesFrom } },
      chart: pinned.chart,
      nearbyFiles: pinned.nearbyFiles,
      snapshots: seen.snapshots.map(({ kind, metadata }) => ({
        kind: kind as SnapshotRef['kind'],
        name: metadata.name,
      })),
    };
    snapshot.wanted = { ...identify(content), source: digests };
    seen.content = this.store.get(snapshot.wanted.id) ?? content;
  }
}
