import { digestOf } from '../../api/json.js';
import { settingsOf } from '../../api/release.js';
import type { HelmReleaseSet } from '../../api/set.js';
import type { SetLedger } from '../../api/set-status.js';
import type { ChartSpec } from '../../api/spec.js';
import type { KubeObject } from '../../kube/objects.js';
import { placeDigest, type Running } from '../../release/decide/versions.js';
import { ChartChooser } from '../../release/inputs/chart-choice.js';
import { ChartFollower, type SourceState } from '../../release/inputs/chart-follower.js';
import { chartRequestOf, type RequestContext } from '../../release/inputs/chart-request.js';
import { leavesChart, valuesFilesIn } from '../../release/inputs/values-files.js';
import type { Party } from '../../shares/rota.js';
import type { Chart, ChartRequest } from '../../source/types.js';
import { prototypeOf } from '../check-set.js';
import { revisionAt } from '../decide/revisions.js';
import type { Snapshot } from '../decide/snapshot.js';
import type { RevisionContent } from '../revision.js';
import type { Services } from '../services.js';
import type { RevisionStore } from '../store.js';
import { snapshotOf } from './snapshots.js';

/** The chart's part of a revision. */
export interface PinnedChart extends Pick<RevisionContent, 'chart' | 'nearbyFiles'> {
  spec: ChartSpec;
  /** For a chart that is kept in a ConfigMap. */
  snapshot?: KubeObject | undefined;
}

export interface ChartFinding extends Pick<Snapshot, 'update'> {
  /** Undefined while no chart is known. */
  pinned: PinnedChart | undefined;
  source: SourceState;
  digests: SetLedger['source'];
}

/** The same source, held to one chart. A registry keeps an overwritten manifest, and elsewhere the content is what counts. */
function pin(spec: ChartSpec, { location }: ChartRequest, chart: Chart): ChartSpec {
  const isRegistry = location.kind === 'repository' && location.url.startsWith('oci://');
  return {
    ...spec,
    digest: spec.digest ?? (isRegistry ? chart.sourceRevision : chart.digest),
    ...(location.kind === 'repository' && { version: chart.listedVersion ?? chart.version }),
    ...(spec.git && { git: { ...spec.git, ref: chart.sourceRevision } }),
  };
}

/** Follows a set's source by the rules that a release has: never down, and no new major version unasked. */
export class ChartPinner {
  readonly #chooser = new ChartChooser();
  readonly #followers: Record<'own' | 'major', ChartFollower>;
  #nearby: { key: string; digest: string } | undefined;

  constructor(
    private readonly services: Services,
    private readonly store: RevisionStore,
    party: Party,
    wake: () => void,
    isFromStartUp: boolean,
  ) {
    const notBefore = isFromStartUp ? services.startedAt : undefined;
    const follower = (): ChartFollower => new ChartFollower(services, wake, notBefore, party);
    this.#followers = { own: follower(), major: follower() };
  }

  checkNow(): void {
    for (const follower of Object.values(this.#followers)) follower.checkNow(true);
  }

  async find(set: HelmReleaseSet, ledger: SetLedger, context: RequestContext): Promise<ChartFinding> {
    const prototype = prototypeOf(set);
    const [settings, spec] = [settingsOf(prototype), prototype.spec.chart];
    const request = await chartRequestOf(prototype, context);
    const newest = this.store.get(ledger.revisions?.at(-1)?.id);
    const mayFetch = !set.spec.suspend;
    const choice = this.#chooser.choose(request, settings, this.#running(ledger, newest), {
      follow: (each) => this.#followers.own.follow(each, settings, mayFetch),
      followWithin: (each) => this.#followers.major.follow(each, settings, mayFetch),
    });
    const { source } = choice;
    const isApproved = choice.update && choice.update.chart.digest === ledger.approvedChart;
    const update =
      choice.update && !isApproved ? { digest: choice.update.chart.digest, why: choice.update.why } : undefined;
    const chart = isApproved ? choice.update?.chart : source.chart;
    const { location } = request;
    const snapshot =
      location.kind === 'inline'
        ? snapshotOf(set, { kind: 'ConfigMap', name: 'chart', origin: location.origin }, 'chart.tgz', location.archive)
        : undefined;
    const digests = { digest: digestOf([spec, snapshot?.metadata.name]).slice(0, 16), place: placeDigest(spec) };
    if (!chart) {
      // While the source is down or has lost it, the newest revision's chart stands.
      const stands = newest && ledger.source?.digest === digests.digest;
      const pinned = stands
        ? { chart: newest.chart, nearbyFiles: newest.nearbyFiles, spec: newest.template.spec.chart, snapshot }
        : undefined;
      return { pinned, source, update, digests };
    }
    const { name, version, digest, subcharts } = chart;
    const pinned = {
      chart: { name, version, digest, subcharts },
      nearbyFiles: await this.#nearbyFiles(spec, request, chart),
      spec: snapshot ? { ...spec, configMapRef: { name: snapshot.metadata.name } } : pin(spec, request, chart),
      snapshot,
    };
    return { pinned, source, update, digests };
  }

  #running(ledger: SetLedger, newest: RevisionContent | undefined): Running | undefined {
    const complete = this.store.get(revisionAt(ledger, ledger.complete)?.id);
    const deployed = (complete ?? newest ?? this.store.newest?.content)?.chart;
    return deployed && { deployed, attempted: newest?.chart, place: ledger.source?.place };
  }

  async #nearbyFiles(
    { valuesFiles = [] }: ChartSpec,
    request: ChartRequest,
    chart: Chart,
  ): Promise<string | undefined> {
    const paths = valuesFiles.filter(leavesChart);
    if (paths.length === 0) return undefined;
    const key = digestOf([chart.sourceRevision, request.location, paths]);
    if (this.#nearby?.key !== key) {
      const files = await this.services.source.use(request, chart, (open) => valuesFilesIn(open, paths));
      this.#nearby = { key, digest: digestOf(files) };
    }
    return this.#nearby.digest;
  }
}
