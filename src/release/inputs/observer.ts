import { fingerprint, type JsonObject } from '../../api/json.js';
import { pace } from '../../api/pace.js';
import type { HelmRelease, Settings } from '../../api/release.js';
import type { Peers } from '../../operator/peers.js';
import { asDoubles } from '../../values/integers.js';
import type { Redactor } from '../../values/redactor.js';
import type { Identities } from '../clusters.js';
import type { Wanted } from '../decide/snapshot.js';
import type { Running } from '../decide/versions.js';
import { failureOrThrow } from '../errors.js';
import type { Services } from '../services.js';
import { ChartChooser } from './chart-choice.js';
import type { ChartFollower } from './chart-follower.js';
import type { ChartInputs } from './chart-inputs.js';
import { chartRequestOf, namesRepository } from './chart-request.js';
import type { Decryptor } from './decryption.js';
import { waitsOf } from './dependencies.js';
import { specDigest } from './digests.js';
import { learningLogins } from './logins.js';
import type { ReadReference } from './references.js';
import { valueLayers } from './values-from.js';

/** The parts of the inputs that come from the release's own history. */
export interface Carried {
  reused: JsonObject;
  redeploy: string | undefined;
  looseOnly: readonly string[];
  running: Running | undefined;
  /** No revision has been deployed yet. */
  isInstall: boolean;
}

/** Whether other objects have a say in the chart or its values. Credentials have none. */
function hasReferences({ spec }: HelmRelease): boolean {
  return Boolean(spec.valuesFrom?.length || spec.chart.configMapRef) || namesRepository(spec.chart);
}

/** Works out what one release's spec asks for. Once all is read, it makes no request until something changes. */
export class InputsObserver {
  readonly #chooser = new ChartChooser();

  constructor(
    private readonly services: Services,
    private readonly tools: {
      read: ReadReference;
      peers: Peers<HelmRelease>;
      follower: ChartFollower;
      /** For the deployed major version, while the source offers a newer one. */
      majorFollower: ChartFollower;
      chartInputs: ChartInputs;
      redactor: Redactor;
      decryptor: Decryptor;
      lookAgain(): void;
    },
  ) {}

  checkSourceNow(isPressing = false): void {
    this.tools.follower.checkNow(isPressing);
    this.tools.majorFollower.checkNow(isPressing);
  }

  async observe(
    resource: HelmRelease,
    settings: Settings,
    identities: Identities,
    { reused, redeploy, looseOnly, running, isInstall }: Carried,
  ): Promise<Wanted> {
    const { isWatched, clusters, config } = this.services;
    const context = {
      ...this.tools,
      ...identities,
      isWatched,
      isInstall,
      operator: clusters.operator,
      multiTenant: config.multiTenant,
    };
    this.tools.redactor.addValuesExcept(asDoubles(reused), [settings.values, settings.set]);
    const wanted: Wanted = {};
    try {
      Object.assign(wanted, await waitsOf(resource, context));
      const ingredients = {
        request: await chartRequestOf(resource, { ...context, read: learningLogins(context.read, context.redactor) }),
        layers: await valueLayers(resource, context),
        reused,
        redeploy,
        looseOnly,
      };
      const { request } = ingredients;
      if (hasReferences(resource))
        wanted.fingerprint = fingerprint([resource.metadata.generation, request.location, ingredients.layers]);
      await pace();
      wanted.spec = specDigest(ingredients, settings);
      const mayFetch = !wanted.blockedBy && !settings.suspend;
      const choice = this.#chooser.choose(request, settings, running, {
        follow: (each) => this.tools.follower.follow(each, settings, mayFetch),
        followWithin: (each) => this.tools.majorFollower.follow(each, settings, mayFetch),
      });
      wanted.source = choice.source;
      const subject = { resource, settings, ingredients, spec: wanted.spec, running, context };
      Object.assign(wanted, await this.tools.chartInputs.next(subject, choice));
    } catch (error) {
      wanted.failure = failureOrThrow(error);
      // No watch tells of new rights, or of a source that is back.
      if (wanted.failure.reason === 'NotAllowed' || wanted.failure.reason === 'SourceUnavailable')
        this.tools.lookAgain();
    }
    this.tools.decryptor.sweep();
    return wanted;
  }
}
