/** Finds out what in a render is secret, while the chart and the origin of each value are at hand. */

import { Failure } from '../api/failure.js';
import type { JsonObject } from '../api/json.js';
import { pace } from '../api/pace.js';
import type { DiagnosisAccess } from '../health/access.js';
import { readableObjectsInSlices } from '../helm/manifest.js';
import type { Release } from '../helm/records/release.js';
import { textOf } from '../helm/render/comparison.js';
import type { OpenChart } from '../source/types.js';
import { textsIn } from '../values/masking/parts.js';
import { addRenderedSecrets } from '../values/masking/revisions.js';
import { mayLookUp, tracesIn, tracesInError } from '../values/masking/traces.js';
import { withSecretPaths, withTraces } from '../values/recorded.js';

interface Ingredients {
  chart: OpenChart;
  values: JsonObject;
}

/** What Helm tells templates, and what a render may hold besides. */
const BUILT_IN = 'Helm true false null nil map no value gotpl apiVersion kind metadata spec';

/** What a render is made from, besides its chart, and that is no secret. */
function plainInputsOf({ id, settings, redactor }: DiagnosisAccess, { values }: Ingredients): string[] {
  const plain = [...redactor.plainTextsIn(values), ...redactor.plainTextsIn(settings, { areKeysPlain: true })];
  return [BUILT_IN, id.name, id.namespace, ...plain];
}

/** All that a render is made from and that is no secret. Undefined if it can have met no secret. */
async function shownBy(
  access: DiagnosisAccess,
  inputs: Ingredients,
  hasSecretValues: boolean,
): Promise<string[] | undefined> {
  const plain = plainInputsOf(access, inputs);
  if (!hasSecretValues && !inputs.chart.mentionsLookup && !mayLookUp(plain)) return undefined;
  const shown = [...plain, await inputs.chart.readSources()];
  return hasSecretValues || mayLookUp(shown) ? shown : undefined;
}

/**
 * The render, with notes of which values are secret and of what the templates made of secrets. They go into its record,
 * so that a later operator masks no less and no more.
 */
export async function withSecretNotes(
  access: DiagnosisAccess,
  inputs: Ingredients,
  release: Release,
): Promise<Release> {
  const { redactor } = access;
  await addRenderedSecrets(redactor, release);
  const hasSecretValues = textsIn(inputs.values).some((text) => redactor.isSecret(text));
  const shown = await shownBy(access, inputs, hasSecretValues);
  const objects = shown ? await readableObjectsInSlices(textOf(release)) : [];
  const traces = await tracesIn(objects, shown ?? []);
  redactor.addTraces(traces);
  await pace();
  return withTraces(
    withSecretPaths(release, (value) => redactor.isSecret(value)),
    traces,
  );
}

/** Tells the redactor of what a failed render may have looked up and put into its error. */
export async function learnFromError(access: DiagnosisAccess, inputs: Ingredients, error: unknown): Promise<void> {
  if (!(error instanceof Failure) || error.reason !== 'RenderFailed') return;
  const shown = await shownBy(access, inputs, false);
  if (shown) access.redactor.addTraces({ keys: await tracesInError(error.message, shown), given: [] });
}
