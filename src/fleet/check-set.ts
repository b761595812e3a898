import { compile } from '../api/cel.js';
import { ANNOTATIONS, API_VERSION, HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { LABEL_KEY, LABEL_VALUE } from '../api/resource-schema.js';
import { type HelmReleaseSet, setSpecSchema, stagesOf } from '../api/set.js';
import { SET_MARKS } from '../api/set-marks.js';
import { checkAt, SpecFault } from '../api/spec-fault.js';
import { leavesChart } from '../release/inputs/values-files.js';
import { checkResource } from '../release/observe/check-resource.js';
import { type Path, parsePath } from '../values/paths.js';
import { refuseCiphertext } from '../values/sops/ciphertext.js';

/** Each is a request to one release. Through a set, `approve` would also be written with the set's rights. */
const NOT_FOR_TEMPLATES: string[] = [ANNOTATIONS.approve, ANNOTATIONS.rollbackTo, ANNOTATIONS.observe, SET_MARKS];

/** The template as one HelmRelease with the set's own metadata, for all that is the same for every target. */
export function prototypeOf({ metadata, spec }: HelmReleaseSet): HelmRelease {
  return { apiVersion: API_VERSION, kind: HELM_RELEASES.kind, metadata, spec: spec.template.spec };
}

function faultIn({ spec }: HelmReleaseSet): SpecFault | undefined {
  const [issue] = setSpecSchema.safeParse(spec).error?.issues ?? [];
  if (issue) return new SpecFault(issue.path as Path, `${['spec', ...issue.path].join('.')}: ${issue.message}`);
  const stages = stagesOf(spec).map(({ name }) => name);
  const twin = stages.findIndex((name, index) => stages.indexOf(name) < index);
  if (twin >= 0) return new SpecFault(['stages', twin], `two stages are named ${stages[twin]}; rename one`);
  const catchAll = stagesOf(spec)
    .slice(0, -1)
    .findIndex(({ selector }) => !selector);
  if (catchAll >= 0)
    return new SpecFault(
      ['stages', catchAll],
      `stage ${stages[catchAll]} has no selector, so no target would be left for the stages after it; give it one`,
    );
  const { labels = {}, annotations = {} } = spec.template.metadata ?? {};
  const badLabel = Object.entries(labels).find(([key, value]) => !LABEL_KEY.test(key) || !LABEL_VALUE.test(value))?.[0];
  const badKey = badLabel ?? Object.keys(annotations).find((key) => !LABEL_KEY.test(key.toLowerCase()));
  if (badKey !== undefined)
    return new SpecFault(
      ['template', 'metadata', badLabel === undefined ? 'annotations' : 'labels', badKey],
      `Kubernetes takes no ${JSON.stringify(badKey)} as template.metadata has it`,
    );
  const request = NOT_FOR_TEMPLATES.find((key) => key in annotations);
  if (request)
    return new SpecFault(
      ['template', 'metadata', 'annotations', request],
      `template.metadata.annotations may not have ${request}; put it on one HelmRelease`,
    );
  const { path, git, valuesFiles = [] } = spec.template.spec.chart;
  return path && !git && valuesFiles.some(leavesChart)
    ? new SpecFault(
        ['template', 'spec', 'chart', 'valuesFiles'],
        'an edit of a local file outside the chart would reach every target at once; move it from chart.valuesFiles to valuesFrom',
      )
    : undefined;
}

async function checkSettings(
  at: Path,
  settings: readonly { path: string; expr?: string | undefined }[] = [],
): Promise<void> {
  for (const [index, { path, expr }] of settings.entries()) {
    await checkAt([...at, index, 'path'], () => parsePath(path));
    if (expr) await checkAt([...at, index, 'expr'], () => compile(expr));
  }
}

/** Checks what admission cannot, and what does not depend on a target. Throws a `SpecFault`. */
export async function checkSet(set: HelmReleaseSet): Promise<void> {
  const fault = faultIn(set);
  if (fault) throw fault;
  await checkAt(['template', 'spec'], () => checkResource(prototypeOf(set)));
  const { template, overrides = [], setFromTarget } = set.spec;
  await checkAt(['template', 'spec', 'values'], () => refuseCiphertext(template.spec.values, 'template.spec.values'));
  await checkSettings(['setFromTarget'], setFromTarget);
  await checkSettings(['template', 'spec', 'set'], template.spec.set);
  for (const [index, { values, set: settings }] of overrides.entries()) {
    await checkAt(['overrides', index, 'values'], () => refuseCiphertext(values, `overrides[${index}].values`));
    await checkSettings(['overrides', index, 'set'], settings);
  }
}
