import { Failure, messageOf } from '../../../api/failure.js';
import type { JsonObject } from '../../../api/json.js';
import { type HelmRelease, settingsOf } from '../../../api/release.js';
import type { DiagnosisAccess } from '../../../health/access.js';
import { withHooksApart } from '../../../helm/hooks.js';
import { hasShedFiles, hasSubcharts, type Release } from '../../../helm/records/release.js';
import { type Mismatch, type Rendered, steadyMismatches } from '../../../helm/render/comparison.js';
import { postRender } from '../../../helm/render/post-render.js';
import type { KubeObject } from '../../../kube/objects.js';
import { type RenderInputs, renderChart, renderOffline } from '../../../plan/render.js';
import { inputsDifference, positionOf, renderAgain } from '../../../plan/same-render.js';
import { chartRequestOf, type RequestContext } from '../../../release/inputs/chart-request.js';
import { inputsOf } from '../../../release/inputs/digests.js';
import { learningLogins } from '../../../release/inputs/logins.js';
import { reusedValues } from '../../../release/inputs/reuse.js';
import { readValuesFiles } from '../../../release/inputs/values-files.js';
import { valueLayers } from '../../../release/inputs/values-from.js';
import { checkResource } from '../../../release/observe/check-resource.js';
import { archiveOf } from '../../../source/chart/from-record.js';
import type { ChartRequest } from '../../../source/types.js';
import type { Redactor } from '../../../values/redactor.js';
import { parseYamlDocuments, toYaml } from '../../../yaml/yaml.js';
import { asIfApplied } from '../../manifests/find.js';
import type { Tools } from '../../tools.js';
import type { Draft } from '../draft.js';
import { adoptingObjects, repositoryObject, secretObject } from '../resource.js';
import { isInHook, isWithoutEffect, renderedOf, showsTime } from './objects.js';

/** What came of rendering a draft. */
export interface Outcome {
  draft: Draft;
  /** As the operator would merge them. */
  values: JsonObject;
  /** Why it does not render. All below is then empty. */
  failure?: string;
  /** Where it differs from the record each time. */
  mismatches: Mismatch[];
  /** Where it differs to no effect. */
  respelt: Mismatch[];
  /** How its chart or values differ from the record's. */
  cause?: string | undefined;
  /** The render, and a second one that shows what is random. */
  renders?: { fresh: Release; again: Release };
}

export interface TrialFlags {
  valuesSecret?: boolean | undefined;
  chartRoot?: string | undefined;
}

type Rendering<T> = (access: DiagnosisAccess, inputs: RenderInputs) => Promise<T>;

/** Older than the last APIs that charts test for. */
const OLD_KUBERNETES = 'v1.18.0';

class OutOfReach extends Error {}

const pathKey = ({ path }: Mismatch): string => JSON.stringify(path);

/** Whether `next` differs from the record nowhere but where `present` does. */
export function isNoWorse(next: Outcome, present: Outcome): boolean {
  if (present.failure || next.failure) return Boolean(present.failure);
  const known = new Set(present.mismatches.map(pathKey));
  return next.mismatches.every((each) => known.has(pathKey(each)));
}

export function isBetter(next: Outcome, present: Outcome): boolean {
  return isNoWorse(next, present) && !isNoWorse(present, next);
}

/** Takes drafts of one release through the operator's own steps, as far as the render, and compares that with a record. */
export class Trial {
  /** Why the chart in the record stood in for the one at the source, if it did. */
  standInReason: string | undefined;
  readonly #stored: Rendered;

  constructor(
    private readonly tools: Tools,
    readonly record: Release,
    private readonly flags: TrialFlags,
    readonly redactor: Redactor,
  ) {
    this.#stored = renderedOf(record);
  }

  /** Throws if the draft's chart or values cannot be had. */
  run(draft: Draft): Promise<Outcome> {
    return this.#rendering(draft, async (access, inputs) => {
      const nothing = { draft, values: inputs.values, mismatches: [], respelt: [] };
      try {
        return { ...nothing, ...(await this.#compare(access, inputs)) };
      } catch (error) {
        if (!(error instanceof Failure) || !['RenderFailed', 'InvalidValues'].includes(error.reason)) throw error;
        return { ...nothing, failure: messageOf(error) };
      }
    });
  }

  /** What the next upgrade changes besides an outcome's differences, by chance, the clock, a `lookup` or its own number. */
  nextUpgrade({ draft, respelt }: Outcome): Promise<Mismatch[]> {
    return this.#rendering(draft, async (access, inputs) => {
      const plain = await renderChart(access, inputs, { revision: this.record.version + 1, upgrade: true });
      const next = renderedOf(await postRender(inputs.renderer, plain, access.settings, inputs.signal));
      const known = new Set(respelt.map(pathKey));
      return steadyMismatches(this.#stored, next, next).filter((each) => !isInHook(each) && !known.has(pathKey(each)));
    });
  }

  /** What the draft's chart renders for clusters that are older and serve fewer APIs, as far as it does. */
  onOlderClusters(draft: Draft): Promise<Rendered[]> {
    return this.#rendering(draft, async (access, inputs) => {
      const renders = [OLD_KUBERNETES, await access.cluster.version()].map(async (kubeVersion) => {
        const text = await renderOffline(access, inputs, positionOf(this.record), { kubeVersion, apiVersions: [] });
        return renderedOf(withHooksApart(this.record, text));
      });
      return (await Promise.allSettled(renders)).flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
    });
  }

  async #compare(access: DiagnosisAccess, inputs: RenderInputs): Promise<Partial<Outcome>> {
    const { settings } = access;
    const position = positionOf(this.record);
    const processed = (release: Release): Promise<Release> =>
      postRender(inputs.renderer, release, settings, inputs.signal);
    const plain = await renderChart(access, inputs, position);
    const cause = inputsDifference(this.record, plain, Boolean(settings.chart.valuesFiles?.length));
    const fresh = await processed(plain);
    const rendered = renderedOf(fresh);
    if (steadyMismatches(this.#stored, rendered, rendered).length === 0)
      return { cause, renders: { fresh, again: fresh } };

    // A patch may need an object that only a `lookup` brings.
    const again = await processed(withHooksApart(plain, await renderAgain(access, inputs, position))).catch(async () =>
      processed(await renderChart(access, inputs, position)),
    );
    const steady = steadyMismatches(this.#stored, rendered, renderedOf(again)).filter((each) => !showsTime(each));
    return {
      cause,
      mismatches: steady.filter((each) => !isWithoutEffect(each)),
      respelt: steady.filter((each) => isWithoutEffect(each) && !isInHook(each)),
      renders: { fresh, again },
    };
  }

  /** The draft as it is printed, read back. */
  #asPrinted(draft: Draft): { resource: HelmRelease; objects: KubeObject[] } {
    const printed = [
      ...draft.sourceSecrets.map(secretObject),
      ...(draft.repository ? [repositoryObject(draft.repository, [draft.namespace])] : []),
      ...adoptingObjects(draft, this.flags.valuesSecret ?? false),
    ];
    const objects = printed.flatMap((object) => parseYamlDocuments(toYaml(object))) as KubeObject[];
    return { resource: objects.at(-1) as unknown as HelmRelease, objects };
  }

  async #rendering<T>(draft: Draft, work: Rendering<T>): Promise<T> {
    const { clusters, source, renderer, session, startedAt } = this.tools;
    const { redactor } = this;
    const { resource, objects } = this.#asPrinted(draft);
    await checkResource(resource);
    const read = asIfApplied(objects, { cluster: clusters.local, namespace: draft.namespace }, this.tools.read);
    const readLogin = learningLogins(read, redactor);
    const identities = await clusters.identitiesAsUser(resource, readLogin);
    const reading = {
      ...identities,
      read,
      redactor,
      decryptor: this.tools.newDecryptor(),
      operator: clusters.operator,
      multiTenant: false,
      lookAgain() {},
    };
    const settings = settingsOf(resource);
    const request = await this.#chartRequest(resource, { ...reading, read: readLogin });
    const layers = await valueLayers(resource, reading);
    const ingredients = {
      request,
      layers,
      reused: reusedValues(this.record, settings),
      redeploy: undefined,
      looseOnly: [],
    };
    const chart = await source.resolve(request, startedAt);
    return source.use(request, chart, async (open) => {
      const files = await readValuesFiles(open, resource, reading);
      const { values } = await inputsOf(ingredients, chart, files, settings);
      const id = { name: settings.releaseName, namespace: settings.targetNamespace };
      const access = { ...identities.target, id, settings, redactor, ledger: () => ({}) };
      return work(access, { renderer, chart: open, values, signal: session.signal });
    });
  }

  /** A path of the operator's, and a HelmRepository or a cloud identity that is yet to be made, are out of reach for a good reason. */
  async #chartRequest(resource: HelmRelease, context: RequestContext): Promise<ChartRequest> {
    const loginTo: RequestContext['loginTo'] = (provider) =>
      context.loginTo(provider).catch((error: unknown) => {
        throw error instanceof Failure ? new OutOfReach(`there is no ${provider} login for its registry here`) : error;
      });
    try {
      const request = await chartRequestOf(resource, { ...context, loginTo });
      if (request.location.kind === 'local' && /^\.\.(\/|$)/.test(request.location.path))
        throw new Error(
          `the operator reads no chart outside its --chart-root, as ${request.location.path} is; name a directory above the chart with --chart-root`,
        );
      if (request.location.kind !== 'local' || this.flags.chartRoot) return request;
      this.standInReason = 'no --chart-root says where its chart is on this machine';
    } catch (error) {
      if (error instanceof OutOfReach) this.standInReason = error.message;
      else if (error instanceof Failure && error.reason === 'RepositoryNotFound')
        this.standInReason = 'its HelmRepository does not exist yet';
      else throw error;
    }
    if (hasSubcharts(this.record) || hasShedFiles(this.record))
      throw new Error(`${this.standInReason}, and its record does not hold the whole chart`);
    const location = { kind: 'inline', archive: await archiveOf(this.record.chart), origin: 'its record' } as const;
    return { location, skipSchemaValidation: resource.spec.skipSchemaValidation };
  }
}
