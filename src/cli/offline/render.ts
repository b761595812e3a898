import { Failure, isWaiting, messageOf } from '../../api/failure.js';
import { dig, type JsonObject, sameJson } from '../../api/json.js';
import { type HelmRelease, type Settings, settingsOf } from '../../api/release.js';
import { hookEventsOf, withHooksApart } from '../../helm/hooks.js';
import { type ManifestObject, parseManifestInSlices } from '../../helm/manifest.js';
import type { Release } from '../../helm/records/release.js';
import { textOf } from '../../helm/render/comparison.js';
import { checkManifest, withinLimits } from '../../helm/render/limits.js';
import { postRender } from '../../helm/render/post-render.js';
import type { Capabilities } from '../../helm/render/renderer.js';
import { idOf, isCrd, type KubeObject, refOf } from '../../kube/objects.js';
import { apisOf } from '../../plan/crds-first.js';
import { offlineRequestFor, type Position, type RenderInputs, renderOffline } from '../../plan/render.js';
import { inputsOf } from '../../release/inputs/digests.js';
import type { FileLayer } from '../../release/inputs/values-files.js';
import { valueLayers, type WrittenLayer } from '../../release/inputs/values-from.js';
import type { Chart, ChartRequest, OpenChart } from '../../source/types.js';
import { overlaid, parseValuesFile, valuesText } from '../../values/merge.js';
import { parsePath } from '../../values/paths.js';
import type { Redactor } from '../../values/redactor.js';
import { refuseEncryptedDefaults } from '../../values/sops/ciphertext.js';
import type { Origins } from '../../views/diff/origins.js';
import { PublicRenders, type RenderWithoutLookups } from '../../views/diff/public-renders.js';
import { plainValuesOf, secretTest } from '../../views/diff/secret-values.js';
import type { FindManifest } from '../manifests/find.js';
import { FileInputs, type Guess, STAND_IN } from './inputs.js';
import type { OfflineTools } from './tools.js';

const INSTALL: Position = { revision: 1, upgrade: false };
const UPGRADE: Position = { revision: 2, upgrade: true };

/** A release's chart and values, while the chart is open. */
export interface Opened {
  chart: Chart;
  open: OpenChart;
  values: JsonObject;
  files: FileLayer[];
  /** What the operator would apply, in its order: `crds/`, the objects, and then the hooks that it may run. */
  render(values?: JsonObject): Promise<ManifestObject[]>;
  /** Tells `origins` which lines of the last render owe nothing to a secret. False if none is known to. */
  addTo(origins: Origins): Promise<boolean>;
}

/** For a `Failure` that says what the operator would wait for, what that means here. */
export function causeOf(error: unknown): string {
  const isMissing = error instanceof Failure && isWaiting(error.reason);
  return isMissing
    ? `its chart cannot be fetched without ${/^Waiting for ([^;]*)/.exec(error.message)?.[1]}`
    : messageOf(error);
}

function mayRun({ object }: ManifestObject, { hooks, test }: Settings): boolean {
  return hookEventsOf(object)?.some((event) => (event === 'test' ? test?.enable : hooks)) ?? true;
}

/** Takes a release of the files through the operator's own steps, as far as the render. */
export class OfflineRelease {
  readonly inputs: FileInputs;
  readonly settings: Settings;
  readonly #crds = new Set<string>();
  #position = INSTALL;
  #prepared: Promise<{ readable: HelmRelease; request: ChartRequest }> | undefined;

  constructor(
    private readonly tools: OfflineTools,
    find: FindManifest,
    readonly resource: HelmRelease,
    readonly redactor: Redactor,
    private readonly guess?: Guess,
  ) {
    const { name, namespace } = resource.metadata;
    this.inputs = new FileInputs(tools, find, resource, redactor);
    this.settings = settingsOf(resource);
    redactor.addNames(name, namespace, this.settings.releaseName, this.settings.targetNamespace);
    redactor.addValues(find({ ...resource, name, namespace })?.secrets);
  }

  /** Reads all that the release refers to, and fetches nothing. */
  prepare(): Promise<{ readable: HelmRelease; request: ChartRequest }> {
    this.#prepared ??= this.inputs
      .readable()
      .then(async (readable) => ({ readable, request: await this.inputs.request() }));
    return this.#prepared;
  }

  async use<T>(work: (opened: Opened) => Promise<T>, { upgrade = false } = {}): Promise<T> {
    this.#position = upgrade ? UPGRADE : INSTALL;
    const { source, startedAt } = this.tools;
    const { readable, request } = await this.prepare();
    const layers = await valueLayers(readable, this.inputs.context);
    const chart = await source.resolve(request, startedAt);
    return source.use(request, chart, async (open) => {
      const files = await this.inputs.fileLayers(open);
      const ingredients = {
        request,
        layers: await this.#preferringDefaults(layers, open),
        reused: {},
        redeploy: undefined,
        looseOnly: [],
      };
      const { values } = await inputsOf(ingredients, chart, files, this.settings);
      return work({ chart, open, values, files, ...(await this.#rendering(readable, { chart, open, values, files })) });
    });
  }

  /** Whether a rendered object came from `crds/`. */
  isFromCrds(object: KubeObject): boolean {
    return this.#crds.has(idOf(refOf(object)));
  }

  /** Whether this failure may only come from the values of a target that is made up. */
  mayBeOfGuess({ reason }: Failure): boolean {
    return Boolean(this.guess?.mayDiffer) && (reason === 'RenderFailed' || reason === 'InvalidValues');
  }

  /** For a value that only a real target has, the chart's default is of the right type, and `STAND_IN` may not be. */
  async #preferringDefaults(layers: WrittenLayer[], open: OpenChart): Promise<WrittenLayer[]> {
    const file = this.guess?.unknown.length ? await open.readFile('values.yaml') : undefined;
    if (!file) return layers;
    const defaults = parseValuesFile(valuesText(file, 'values.yaml'), 'values.yaml');
    const known = this.guess?.unknown.map(parsePath).filter((path) => (dig(defaults, ...path) ?? '') !== '');
    return layers.filter(
      (layer) => !('value' in layer && layer.value === STAND_IN && known?.some((path) => sameJson(path, layer.path))),
    );
  }

  async #rendering(
    readable: HelmRelease,
    { chart, open, values, files }: Omit<Opened, 'render' | 'addTo'>,
  ): Promise<Pick<Opened, 'render' | 'addTo'>> {
    const { settings, redactor } = this;
    const { renderer, signal } = this.tools;
    const access = { settings, id: { name: settings.releaseName, namespace: settings.targetNamespace } };
    const inputs: RenderInputs = { renderer, chart: open, values, signal };
    const blank = { ...access.id, version: 1, info: {}, chart: { metadata: chart } } as unknown as Release;
    let [last, crds]: [Release, Promise<ManifestObject[]> | undefined] = [blank, undefined];
    const capabilities = async (): Promise<Capabilities> => {
      crds ??= this.#crdsOf(inputs);
      const own = (await crds).flatMap(({ object }) => (isCrd(object) ? apisOf(object) : []));
      return { ...this.tools.capabilities, apiVersions: [...this.tools.capabilities.apiVersions, ...own] };
    };
    return {
      render: async (given = values) => {
        const text = await this.#renderText(access, { ...inputs, values: given }, await capabilities());
        await this.#checkDefaults(open, given);
        last = await postRender(renderer, await withinLimits(withHooksApart(blank, text)), settings, signal);
        const objects = await parseManifestInSlices(textOf(last));
        redactor.addSecretsAmong(objects.map(({ object }) => object));
        return [...((await crds) ?? []), ...objects.filter((each) => mayRun(each, settings))];
      },
      addTo: async (origins) => {
        const render: RenderWithoutLookups = async (each, position) =>
          renderOffline(access, each, position, await capabilities());
        const isSecret = secretTest(await plainValuesOf([readable], files, this.inputs.context));
        const whole = { ...last, manifest: textOf(last), version: this.#position.revision };
        return new PublicRenders(origins, { redactor, inputs, render }).add(
          whole,
          open,
          { given: values, isSecret },
          settings,
        );
      },
    };
  }

  /** Many charts refuse an upgrade in which `lookup` finds nothing. */
  async #renderText(
    access: Parameters<typeof offlineRequestFor>[0],
    inputs: RenderInputs,
    capabilities: Capabilities,
  ): Promise<string> {
    try {
      return await inputs.renderer.offline(offlineRequestFor(access, inputs, this.#position), capabilities);
    } catch (error) {
      if (this.#position === INSTALL || !(error instanceof Failure) || !inputs.chart.mentionsLookup) throw error;
      this.#position = INSTALL;
      const text = 'Its chart refuses an upgrade without a cluster, so it is rendered as for an install';
      this.inputs.gaps.push({ of: 'cluster', path: ['spec', 'chart'], text });
      return this.#renderText(access, inputs, capabilities);
    }
  }

  async #crdsOf({ renderer, chart, values, signal }: RenderInputs): Promise<ManifestObject[]> {
    if (!chart.hasCrds || this.settings.crds === 'Skip') return [];
    const request = { chartPath: chart.archivePath, values: overlaid(chart.parentNulls, values), signal };
    const manifest = await renderer.crds(request, this.tools.capabilities.kubeVersion);
    await checkManifest(manifest);
    const items = await parseManifestInSlices(manifest);
    for (const { object } of items) this.#crds.add(idOf(refOf(object)));
    return items;
  }

  async #checkDefaults(open: OpenChart, values: JsonObject): Promise<void> {
    const file = await open.readFile('values.yaml');
    if (file?.includes('sops'))
      refuseEncryptedDefaults(parseValuesFile(valuesText(file, 'values.yaml'), 'values.yaml'), values);
  }
}

/** All that makes the answer partial, as sentences with the place in the HelmRelease that each is about. */
export function gapsOf(
  { inputs }: OfflineRelease,
  open: Pick<OpenChart, 'mentionsLookup'> | undefined,
): FileInputs['gaps'] {
  const text = 'Its chart may call lookup, which finds nothing without a cluster';
  return [...inputs.gaps, ...(open?.mentionsLookup ? [{ of: 'cluster' as const, path: ['spec', 'chart'], text }] : [])];
}
