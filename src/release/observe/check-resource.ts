import { compile } from '../../api/cel.js';
import { Failure } from '../../api/failure.js';
import { checkSpec, type HelmRelease } from '../../api/release.js';
import { LABEL_KEY, LABEL_VALUE } from '../../api/resource-schema.js';
import { parseLabelSelector } from '../../api/selector.js';
import { windowState } from '../../api/windows.js';
import { parsePath } from '../../values/paths.js';

/** Checks what admission cannot: paths, labels, selectors, CEL expressions and windows. */
export async function checkResource({ spec }: HelmRelease): Promise<void> {
  checkSpec(spec);
  for (const path of spec.reusePaths ?? []) parsePath(path);
  const { labels = {}, annotations = {} } = spec.namespaceMetadata ?? {};
  const badLabel = Object.entries(labels).find(([key, value]) => !LABEL_KEY.test(key) || !LABEL_VALUE.test(value))?.[0];
  const badKey = Object.keys(annotations).find((key) => !LABEL_KEY.test(key.toLowerCase()));
  if (badLabel !== undefined || badKey !== undefined) {
    const subject = `namespaceMetadata.${badLabel === undefined ? 'annotations' : 'labels'}`;
    throw new Failure('InvalidSpec', `Kubernetes takes no ${JSON.stringify(badLabel ?? badKey)} as ${subject} has it`);
  }
  const checks = spec.healthChecks ?? [];
  for (const target of [
    ...(spec.protect ?? []),
    ...[...checks, ...(spec.drift?.ignore ?? [])].map((rule) => rule.target),
  ]) {
    if (target?.labelSelector) parseLabelSelector(target.labelSelector);
  }
  for (const expression of [
    ...checks.flatMap(({ ready, failed }) => [ready, failed]),
    ...(spec.dependsOn ?? []).map(({ readyExpr }) => readyExpr),
    ...(spec.set ?? []).map(({ expr }) => expr),
  ]) {
    if (expression) await compile(expression);
  }
  windowState(spec.windows ?? [], 0);
}
