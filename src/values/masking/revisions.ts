import { dig } from '../../api/json.js';
import { pacedMap } from '../../api/pace.js';
import { readableObjects, readableObjectsInSlices, splitManifest } from '../../helm/manifest.js';
import { hasSubcharts, type Release } from '../../helm/records/release.js';
import { textOf } from '../../helm/render/comparison.js';
import { isKind } from '../../kube/objects.js';
import { recordedTraces, recordedValues, secretPathsOf } from '../recorded.js';
import type { Redactor } from '../redactor.js';
import { isDataKey } from './parts.js';
import { mayLookUp, tracesIn } from './traces.js';

function documentsOf({ manifest = '', hooks }: Release): string[] {
  return [...splitManifest(manifest).map(({ text }) => text), ...(hooks ?? []).map((hook) => hook.manifest)];
}

function addSecretsIn(redactor: Redactor, document: string): void {
  const objects = /kind["']?\s*:\s*["']?Secret/.test(document) ? readableObjects(document) : [];
  for (const object of objects) if (isKind(object, 'Secret')) redactor.addSecret(object);
}

/** Tells the redactor of the Secrets that a stored revision rendered, as objects or as hooks. */
export async function addRenderedSecrets(redactor: Redactor, release: Release): Promise<void> {
  await pacedMap(documentsOf(release), (document) => addSecretsIn(redactor, document));
}

/** All that a record holds of what its render was made from, but for the user's values. */
export function storedSourcesOf({ chart, name, namespace }: Release): string[] {
  const files = [...(chart.templates ?? []), ...(chart.files ?? [])];
  return [
    JSON.stringify([name, namespace, chart.values, chart.metadata]),
    ...files.map(({ data }) => Buffer.from(data ?? '', 'base64').toString()),
  ];
}

/** What a revision may have looked up and given to its pods, as far as the chart in its record tells. */
async function lookedUpIn(release: Release): Promise<string[]> {
  const { chart, config } = release;
  const shown = [JSON.stringify([config]), ...storedSourcesOf(release)];
  const isWhole = Boolean(chart.templates?.length) && !hasSubcharts(release);
  if (isWhole && !mayLookUp(shown)) return [];
  const { given } = await tracesIn(await readableObjectsInSlices(textOf(release)), shown);
  // The missing templates would explain most words, and hardly one that looks generated.
  return isWhole ? given : given.filter((piece) => /^(?=.*\d)(?=.*[A-Za-z])[A-Za-z\d]{8,}$/.test(piece));
}

/** Tells the redactor what a revision's templates made of secrets. */
export async function addTracesOf(redactor: Redactor, release: Release): Promise<void> {
  const given = recordedTraces(release, 'given') ?? (await lookedUpIn(release));
  redactor.addTraces({ keys: recordedTraces(release, 'keys') ?? [], given });
}

/**
 * Tells the redactor of a stored revision's secret values. Where the record does not say which those are, all count
 * that are neither in `shown` nor among the chart's defaults.
 */
export async function addRevision(redactor: Redactor, release: Release, shown: unknown): Promise<void> {
  await addRenderedSecrets(redactor, release);
  await addTracesOf(redactor, release);
  const values = [release.config, recordedValues(release)];
  const paths = secretPathsOf(release);
  if (!paths) redactor.addValuesExcept(values, [shown, release.chart.values]);
  for (const path of paths ?? []) {
    const keys = path.filter((step) => typeof step === 'string' && isDataKey(step));
    redactor.addValues([keys, values.map((each) => dig(each, ...path))]);
  }
}
