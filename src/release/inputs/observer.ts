import { fingerprint, type JsonObject } from '../../api/json.js';
import type { HelmRelease, Settings } from '../../api/release.js';
import type { Peers } from '../../operator/peers.js';
import { asDoubles } from '../../values/integers.js';
import type { Layer } from '../../values/merge.js';
import type { Redactor } from '../../values/redactor.js';
import type { Identities } from '../clusters.js';
import type { ChartCopy, Wanted } from '../decide/snapshot.js';
import { failureOrThrow } from '../errors.js';
import type { Services } from '../services.js';
import type { ChartFollower } from './chart-follower.js';
import { chartRequestOf, namesRepository } from './chart-request.js';
import { busyDependency, checkForCycle, unmetDependency } from './dependencies.js';
import { inputsOf, readValuesFiles, specDigest } from './digests.js';
import type { ReadReference } from './references.js';
import type { StoredChartReader } from './stand-in.js';
import { valueLayers } from './values-from.js';

/** The parts of the inputs that come from the release's own history. */
export interface Carried {
  reused: JsonObject;
  redeploy: string | undefined;
}

/** Whether other objects have a say in the chart or its values. Credentials have none. */
function hasReferences({ spec }: HelmRelease): boolean {
  return Boolean(spec.valuesFrom?.length || spec.chart.configMapRef) || namesRepository(spec.chart);
}

/** Works out what one release's spec asks for. Once all is read, it makes no request until something changes. */
export class InputsObserver {
  #files: { key: string; layers: Layer[] } | undefined;

  constructor(
    private readonly services: Services,
    private readonly tools: {
      read: ReadReference;
      peers: Peers<HelmRelease>;
      follower: ChartFollower;
      storedChart: StoredChartReader;
      redactor: Redactor;
      lookAgain(): void;
    },
  ) {}

  async observe(
    resource: HelmRelease,
    settings: Settings,
    identities: Identities,
    { reused, redeploy }: Carried,
  ): Promise<Wanted> {
    const { isWatched, clusters, config } = this.services;
    const context = {
      ...this.tools,
      ...identities,
      isWatched,
      operator: clusters.operator,
      multiTenant: config.multiTenant,
    };
    this.tools.redactor.addValuesExcept(asDoubles(reused), [settings.values, settings.set]);
    const wanted: Wanted = {};
    try {
      checkForCycle(resource, context.peers);
      wanted.delayedBy = busyDependency(resource, context.peers);
      wanted.blockedBy = await unmetDependency(resource, context);
      const ingredients = {
        request: await chartRequestOf(resource, context),
        layers: await valueLayers(resource, context),
        reused,
        redeploy,
      };
      const { request } = ingredients;
      if (hasReferences(resource))
        wanted.fingerprint = fingerprint([resource.metadata.generation, request.location, ingredients.layers]);
      wanted.spec = specDigest(ingredients, settings);
      const source = this.tools.follower.follow(request, settings, !wanted.blockedBy && !settings.suspend);
      wanted.source = source;
      const { failure } = source;
      const isDown = !source.chart && failure?.reason === 'SourceUnavailable';
      const standIn = isDown ? await this.tools.storedChart.standIn(resource, request, wanted.spec) : undefined;
      const { chart = source.chart, copy, whyNot } = standIn ?? {};
      if (failure && whyNot) source.failure = { ...failure, message: `${failure.message}. ${whyNot}` };
      if (chart) {
        const files = await this.#valuesFiles(copy ?? { request, chart }, settings.chart.valuesFiles ?? []);
        wanted.inputs = { ...inputsOf(ingredients, chart, files, settings), copy };
      }
    } catch (error) {
      wanted.failure = failureOrThrow(error);
      // No watch tells of new rights, or of a source that is back.
      if (wanted.failure.reason === 'NotAllowed' || wanted.failure.reason === 'SourceUnavailable')
        this.tools.lookAgain();
    }
    return wanted;
  }

  async #valuesFiles({ request, chart }: ChartCopy, paths: string[]): Promise<Layer[]> {
    if (paths.length === 0) return [];
    const key = [chart.digest, ...paths].join('\n');
    if (this.#files?.key !== key) {
      this.#files = {
        key,
        layers: await this.services.source.use(request, chart, (open) => readValuesFiles(open, paths)),
      };
    }
    return this.#files.layers;
  }
}
