import { compile } from '../../api/cel.js';
import { checkSpec, type HelmRelease } from '../../api/release.js';
import { parseLabelSelector } from '../../api/selector.js';
import { windowState } from '../../api/windows.js';
import { parsePath } from '../../values/paths.js';

/** Checks what admission cannot: paths, selectors, CEL expressions and windows. */
export async function checkResource({ spec }: HelmRelease): Promise<void> {
  checkSpec(spec);
  for (const path of spec.reusePaths ?? []) parsePath(path);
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
