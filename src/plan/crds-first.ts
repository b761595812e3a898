/**
 * Helm creates `crds/` before it renders, so templates can test for them. A release that waits for approval creates
 * nothing, so where that would change the render, its first plan is of the CRDs alone.
 */
import { Failure } from '../api/failure.js';
import { digestOf, objectsAt, stringAt, toJson } from '../api/json.js';
import { rendersAlike } from '../helm/render/comparison.js';
import { isCrd, type KubeObject } from '../kube/objects.js';
import type { PlanContext } from './context.js';
import type { Plan } from './plan.js';
import type { Step } from './preflight.js';
import { nextPosition, type RenderInputs, renderChart, renderWithoutLookups } from './render.js';

const LOOKS_UP_CRDS = /\blookup\b(?:(?!\blookup\b)[^}]){0,4096}apiextensions\.k8s\.io/;

export function apisOf(crd: KubeObject): string[] {
  const served = objectsAt(crd, 'spec', 'versions').filter((version) => version.served);
  const apiVersions = served.map(({ name }) => `${stringAt(crd, 'spec', 'group')}/${name}`);
  return apiVersions.flatMap((api) => [api, `${api}/${stringAt(crd, 'spec', 'names', 'kind')}`]);
}

async function dependsOn(context: PlanContext, inputs: RenderInputs, crds: readonly KubeObject[]): Promise<boolean> {
  if (crds.length === 0) return false;
  const text = (await inputs.chart.readSources()) + toJson(inputs.values);
  if (LOOKS_UP_CRDS.test(text)) return true;
  if (!text.includes('APIVersions')) return false;
  const position = nextPosition(context.revisions.store.history);
  const renderWith = (apis: string[]) => (): Promise<string> => renderWithoutLookups(context, inputs, position, apis);
  const withCrds = renderWith(crds.flatMap(apisOf));
  try {
    await withCrds();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    // Either the chart needs its lookups, and so can't be compared, or it has an error of its own, which this throws.
    await renderChart(context, inputs, position);
    return true;
  }
  return !(await rendersAlike(withCrds, renderWith([])));
}

/** The plan to create what is `missing` of `crds/`, or undefined if the templates render the same without that. */
export async function planCrdsFirst(
  context: PlanContext,
  inputs: RenderInputs,
  missing: readonly Step[],
): Promise<Pick<Plan, 'id' | 'changes'> | undefined> {
  const objects = missing.map(({ placed }) => placed.object);
  if (!(await dependsOn(context, inputs, objects.filter(isCrd)))) return undefined;
  return {
    id: digestOf([context.revisions.store.history.at(-1)?.uid, objects]).slice(0, 12),
    changes: missing.map(({ placed: { ref, object } }) => ({
      action: 'create',
      ref,
      after: object,
      fields: [],
      destructive: false,
    })),
  };
}
