import { hasCode } from '../../src/kube/errors.js';
import type { Chart } from './chart.js';
import { type Manifest, putAt, removeAt, valueAt } from './fields.js';
import { manifestIn, type OutsideField } from './outside-fields.js';
import { isInvalid, type Objects, type Site } from './site.js';

/** What Helm 3 makes of a chart on a site of its own. It is installed again only when the chart differs. */
export class FreshInstall {
  #installed: { text: string; site: Site; objects: Objects } | undefined;

  constructor(private readonly newSite: () => Site) {}

  /** The chart's objects with these fields added by the API server, and the fields that it refused beside the chart's. */
  async with(chart: Chart, fields: OutsideField[]) {
    const { site, objects: installed } = await this.#install(chart);
    const objects = new Map(installed);
    // One field may be valid only beside another, as a probe's period is beside its handler.
    for (let waiting = fields; ; ) {
      const refused: OutsideField[] = [];
      for (const field of waiting) {
        const result = await dryRun(site, withField(objects.get(field.object), field, chart));
        if (result) objects.set(field.object, result);
        else refused.push(field);
      }
      if (refused.length === waiting.length) return { objects, refused };
      waiting = refused;
    }
  }

  async clear() {
    await this.#installed?.site.clear();
    this.#installed = undefined;
  }

  async #install(chart: Chart) {
    const text = JSON.stringify(chart.objects);
    if (this.#installed?.text === text) return this.#installed;
    await this.clear();
    const site = this.newSite();
    this.#installed = { text, site, objects: new Map() };
    await site.view.helm3('install', site.release, (await site.write(chart)).directory, '--disable-openapi-validation');
    this.#installed.objects = await site.objects();
    return this.#installed;
  }
}

function withField(original: Manifest, { object, path, value, displaces = [] }: OutsideField, chart: Chart) {
  const edited = structuredClone(original);
  for (const rival of displaces) if (valueAt(manifestIn(chart, object), rival) === undefined) removeAt(edited, rival);
  putAt(edited, path, value);
  return edited;
}

/** Undefined if the server finds the object invalid. */
async function dryRun(site: Site, object: Manifest): Promise<Manifest | undefined> {
  const { client } = site.view.server;
  const path = await site.pathOf(object);
  for (;;) {
    const { resourceVersion } = (await client.get(path)).metadata;
    const body = site.localize({ ...object, metadata: { ...object.metadata, resourceVersion } });
    try {
      return site.generalize(await client.request<Manifest>('PUT', path, { body, query: { dryRun: 'All' } }));
    } catch (error) {
      if (isInvalid(error)) return undefined;
      if (!hasCode(error, 409)) throw error;
    }
  }
}
