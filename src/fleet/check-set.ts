import { compile } from '../api/cel.js';
import { Failure } from '../api/failure.js';
import { ANNOTATIONS, API_VERSION, HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { LABEL_KEY, LABEL_VALUE } from '../api/resource-schema.js';
import { type HelmReleaseSet, setSpecSchema, stagesOf } from '../api/set.js';
import { SET_MARKS } from '../api/set-marks.js';
import { leavesChart } from '../release/inputs/values-files.js';
import { checkResource } from '../release/observe/check-resource.js';
import { parsePath } from '../values/paths.js';
import { refuseCiphertext } from '../values/sops/ciphertext.js';

/** Each is a request to one release. Through a set, `approve` would also be written with the set's rights. */
const NOT_FOR_TEMPLATES: string[] = [ANNOTATIONS.approve, ANNOTATIONS.rollbackTo, ANNOTATIONS.observe, SET_MARKS];

/** The template as one HelmRelease with the set's own metadata, for all that is the same for every target. */
export function prototypeOf({ metadata, spec }: HelmReleaseSet): HelmRelease {
  return { apiVersion: API_VERSION, kind: HELM_RELEASES.kind, metadata, spec: spec.template.spec };
}

function faultIn({ spec }: HelmReleaseSet): string | undefined {
  const [issue] = setSpecSchema.safeParse(spec).error?.issues ?? [];
  if (issue) return `${['spec', ...issue.path].join('.')}: ${issue.message}`;
  const stages = stagesOf(spec).map(({ name }) => name);
  const twin = stages.find((name, index) => stages.indexOf(name) < index);
  if (twin) return `two stages are named ${twin}; rename one`;
  const { labels = {}, annotations = {} } = spec.template.metadata ?? {};
  const badLabel = Object.entries(labels).find(([key, value]) => !LABEL_KEY.test(key) || !LABEL_VALUE.test(value))?.[0];
  const badKey = badLabel ?? Object.keys(annotations).find((key) => !LABEL_KEY.test(key.toLowerCase()));
  if (badKey !== undefined) return `Kubernetes takes no ${JSON.stringify(badKey)} as template.metadata has it`;
  const request = NOT_FOR_TEMPLATES.find((key) => key in annotations);
  if (request) return `template.metadata.annotations may not have ${request}; put it on one HelmRelease`;
  const { path, git, valuesFiles = [] } = spec.template.spec.chart;
  return path && !git && valuesFiles.some(leavesChart)
    ? 'an edit of a local file outside the chart would reach every target at once; move it from chart.valuesFiles to valuesFrom'
    : undefined;
}

/** Checks what admission cannot, and what does not depend on a target. Throws a `Failure`. */
export async function checkSet(set: HelmReleaseSet): Promise<void> {
  const fault = faultIn(set);
  if (fault) throw new Failure('InvalidSpec', fault);
  await checkResource(prototypeOf(set));
  const { template, overrides = [], setFromTarget = [] } = set.spec;
  refuseCiphertext(template.spec.values, 'template.spec.values');
  for (const [index, { values }] of overrides.entries()) refuseCiphertext(values, `overrides[${index}].values`);
  for (const { path, expr } of [...setFromTarget, ...[template.spec, ...overrides].flatMap(({ set = [] }) => set)]) {
    parsePath(path);
    if (expr) await compile(expr);
  }
}
