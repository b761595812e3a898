import { Failure } from '../../api/failure.js';
import type { JsonObject } from '../../api/json.js';
import { readableObjects } from '../../helm/manifest.js';
import { hasSubcharts, type Release } from '../../helm/records/release.js';
import { type PostRenderSettings, postRender, withRestart } from '../../helm/render/post-render.js';
import type { KubeObject } from '../../kube/objects.js';
import { allSettled } from '../../kube/timing.js';
import type { PlanContext } from '../../plan/context.js';
import { type Position, type RenderInputs, renderWithoutLookups } from '../../plan/render.js';
import { archiveOf } from '../../source/chart/from-record.js';
import type { ChartSource } from '../../source/chart-source.js';
import type { ChartRequest, OpenChart } from '../../source/types.js';
import { mayLookUp } from '../../values/masking/traces.js';
import { recordedValues } from '../../values/recorded.js';
import { Redactor } from '../../values/redactor.js';
import { Origins } from './origins.js';
import { type IsSecret, orInSecret, type PlainValues, secretTest, splitValues } from './secret-values.js';

/** What the two sides of a diff were made from. */
export interface Sides {
  /** The new render, and what it was made from. */
  release: Release;
  inputs: RenderInputs;
  request: ChartRequest;
  /** The revisions that the live objects may come from. */
  stored: readonly Release[];
  /** The resource as the cluster has it, which those were probably made with. */
  storedSettings: PostRenderSettings;
  plain: PlainValues;
  source: ChartSource;
}

interface Values {
  given: JsonObject;
  isSecret: IsSecret;
}

function orNothing(error: unknown): undefined {
  if (error instanceof Failure && error.reason !== 'ClusterUnavailable') return undefined;
  throw error;
}

export type RenderWithoutLookups = (inputs: RenderInputs, position: Position) => Promise<string>;

interface Means {
  redactor: Redactor;
  /** Of the real render. */
  inputs: Omit<RenderInputs, 'chart' | 'values'>;
  render: RenderWithoutLookups;
  restartsPods?: boolean | undefined;
}

/** Renders a release again without its secrets and without `lookup`, and tells `origins` what came of it. */
export class PublicRenders {
  constructor(
    private readonly origins: Origins,
    private readonly means: Means,
  ) {}

  /** False if the chart cannot be rendered so. Then none of its lines is known to be public. */
  async add(
    release: Release,
    chart: OpenChart,
    { given, isSecret }: Values,
    settings: PostRenderSettings,
  ): Promise<boolean> {
    const { origins } = this;
    const [objects, sources] = [readableObjects(release.manifest), await chart.readSources()];
    const stored = (release.chart.templates ?? []).map(({ data }) => Buffer.from(data ?? '', 'base64').toString());
    origins.addRendered(objects);
    origins.addSource(sources);
    const values = splitValues(given, orInSecret(isSecret, this.means.redactor, sources));
    if (values.secrets.length === 0 && !mayLookUp([sources, ...stored, JSON.stringify(release.config ?? {})])) {
      origins.addPublic(objects);
      return true;
    }
    const render = (each: JsonObject, upgrade: boolean): Promise<KubeObject[] | undefined> =>
      this.#render(release, { chart, values: each, upgrade, settings }).catch(orNothing);
    // Many charts refuse an upgrade in which they cannot look their passwords up, and some refuse a stand-in.
    const rendered =
      (release.version > 1 ? await render(values.swapped, true) : undefined) ??
      (await render(values.swapped, false)) ??
      (values.secrets.length > 0 ? await render(values.rest, false) : undefined);
    const standIns = new Redactor();
    standIns.addValues(values.standIns);
    origins.addPublic(rendered ?? [], standIns);
    return rendered !== undefined;
  }

  async #render(
    release: Release,
    how: { chart: OpenChart; values: JsonObject; upgrade: boolean; settings: PostRenderSettings },
  ): Promise<KubeObject[]> {
    const { chart, values, upgrade, settings } = how;
    const inputs = { ...this.means.inputs, chart, values };
    const manifest = await this.means.render(inputs, { revision: release.version, upgrade });
    const patched = await postRender(inputs.renderer, { ...release, manifest, hooks: [] }, settings, inputs.signal);
    return readableObjects((this.means.restartsPods ? await withRestart(patched) : patched).manifest);
  }
}

/** Where the chart of a stored revision may be found. */
interface Places {
  source: ChartSource;
  /** What the spec asks for now. */
  request(): Promise<ChartRequest>;
  /** The chart that this gives, if it is open already. */
  chart?: OpenChart;
  settings: PostRenderSettings;
}

/** Whatever any chart renders without secrets is public, so a chart that is only similar still tells something. */
export async function addStored(
  renders: PublicRenders,
  release: Release,
  values: Values,
  places: Places,
): Promise<boolean> {
  const { source, settings } = places;
  const add = (chart: OpenChart): Promise<boolean> => renders.add(release, chart, values, settings);
  const addFrom = async (place: ChartRequest): Promise<boolean> => {
    const from = { ...place, skipSchemaValidation: true };
    return source.use(from, await source.resolve(from, 0), add);
  };
  const { name, version } = release.chart.metadata;
  const origin = `the chart that revision ${release.version} stores`;
  const attempts = [
    async () =>
      !hasSubcharts(release) &&
      Boolean(release.chart.templates?.length) &&
      addFrom({ location: { kind: 'inline', archive: await archiveOf(release.chart), origin } }),
    async () => {
      const { location, ...request } = await places.request();
      return (
        location.kind === 'repository' &&
        addFrom({ ...request, digest: undefined, location: { ...location, name, version: String(version) } })
      );
    },
    async () => (places.chart ? add(places.chart) : addFrom(await places.request())),
  ];
  for (const attempt of attempts) if (await attempt().catch(orNothing)) return true;
  return false;
}

/** `isComplete` is false if a side could not be rendered without its secrets, so that more of it is hidden. */
export async function originsOf(
  context: PlanContext,
  sides: Sides,
): Promise<{ origins: Origins; isComplete: boolean }> {
  const { redactor, settings } = context;
  const { release, inputs, plain, stored, source, request, storedSettings } = sides;
  const places = { source, request: async () => request, chart: inputs.chart, settings: storedSettings };
  const origins = new Origins(redactor);
  const render: RenderWithoutLookups = (each, position) => renderWithoutLookups(context, each, position);
  const renders = new PublicRenders(origins, { redactor, inputs, render, restartsPods: settings.recreatePods });
  const added = await allSettled([
    renders.add(release, inputs.chart, { given: inputs.values, isSecret: secretTest(plain) }, settings),
    ...stored.map((each) =>
      addStored(renders, each, { given: recordedValues(each), isSecret: secretTest(plain, each) }, places),
    ),
  ]);
  return { origins, isComplete: added.every(Boolean) };
}
