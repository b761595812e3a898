import { createHash } from 'node:crypto';
import { parseDuration } from '../../../api/duration.js';
import type { JsonObject } from '../../../api/json.js';
import type { Spec } from '../../../api/spec.js';
import { groupOf } from '../../../kube/objects.js';
import type { FluxFields } from './fields.js';

type Note = (text: string) => void;
type HealthExpression = { apiVersion: string; kind?: string; current: string; failed?: string; inProgress?: string };

const MAX_RELEASE_NAME = 53;
const FLUX_MAX_HISTORY = 5;
const UNLIMITED = 2 ** 31 - 1;
const STRING_OR_ROOT_FIELD =
  /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<![\w.])(apiVersion|kind|metadata|spec|status|data)\b/g;

/** Flux's name for the Helm release. */
export function fluxReleaseName(flux: FluxFields): string {
  const target = flux.take('targetNamespace');
  const name = flux.take('releaseName') ?? `${target ? `${target}-` : ''}${flux.object.metadata.name}`;
  if (name.length <= MAX_RELEASE_NAME) return name;
  return `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
}

/** Flux sets these for installs and upgrades apart. An adopted release is installed already, so upgrades decide. */
function switchOf(flux: FluxFields, field: string): boolean {
  const on = flux.take<boolean>(`upgrade.${field}`) ?? false;
  if (on) flux.ignore(`install.${field}`, `rollback.${field}`, `uninstall.${field}`);
  return on;
}

function crdPolicy(flux: FluxFields): Spec['crds'] {
  const onInstall = flux.take('install.crds') ?? (flux.take<boolean>('install.skipCRDs') ? 'Skip' : 'Create');
  const onUpgrade = flux.take('upgrade.crds') ?? 'Skip';
  if (onUpgrade === 'CreateReplace') return 'Apply';
  return onInstall === 'Skip' && onUpgrade === 'Skip' ? 'Skip' : 'Create';
}

function failureHandling(flux: FluxFields): Pick<Spec, 'onFailure' | 'retry'> {
  flux.ignore('install.strategy', 'install.remediation.retries');
  flux.ignoreIf('upgrade.remediation.strategy', 'rollback');
  if (flux.take('upgrade.strategy.name') === 'RetryOnFailure') {
    const pause = flux.take('upgrade.strategy.retryInterval') ?? '5m';
    return { retry: { initialDelay: pause, maxDelay: pause } };
  }
  const retries = flux.take<number>('upgrade.remediation.retries') ?? 0;
  const undoesLast = flux.take<boolean>('upgrade.remediation.remediateLastFailure');
  if (retries === 0 && !undoesLast) return {};
  return { onFailure: 'Rollback', retry: { limit: retries < 0 ? UNLIMITED : retries } };
}

function drift(flux: FluxFields, note: Note): Spec['drift'] {
  const mode = flux.take('driftDetection.mode');
  const rules = flux.take<{ paths: string[]; target?: Record<string, string> }[]>('driftDetection.ignore');
  const ignore = rules?.flatMap(({ paths, target: { version: _, annotationSelector, ...target } = {} }, index) => {
    const isPattern = [target.group, target.kind, target.name, target.namespace].some((text) =>
      /[*+?|()[\]^$\\]/.test(text ?? ''),
    );
    if (!annotationSelector && !isPattern) return [{ paths, target: Object.keys(target).length ? target : undefined }];
    note(`spec.driftDetection.ignore[${index}] selects by pattern or annotation; its paths are ignored on all objects`);
    return [{ paths }];
  });
  return { mode: mode === 'enabled' ? 'Correct' : mode === 'warn' ? 'Warn' : 'Off', ignore };
}

/** Flux's expressions see an object's top-level fields as variables. Ours see the object as `self`. */
function overSelf(expression: string): string {
  return expression.replace(STRING_OR_ROOT_FIELD, (match, field) => (field ? `self.${field}` : match));
}

function healthChecks(flux: FluxFields): Spec['healthChecks'] {
  const checks = (flux.take<HealthExpression[]>('healthCheckExprs') ?? []).map(
    ({ apiVersion, kind, current, failed, inProgress }) => {
      const settled = (expression: string): string =>
        overSelf(inProgress ? `!(${inProgress}) && (${expression})` : expression);
      return {
        target: { group: groupOf(apiVersion), kind },
        ready: settled(current),
        failed: failed && settled(failed),
      };
    },
  );
  const jobs = switchOf(flux, 'disableWaitForJobs') ? [{ target: { group: 'batch', kind: 'Job' }, ready: 'true' }] : [];
  return checks.length + jobs.length > 0 ? [...checks, ...jobs] : undefined;
}

function dependencies(flux: FluxFields, note: Note): Spec['dependsOn'] {
  return flux.take<{ name: string; namespace?: string; readyExpr?: string }[]>('dependsOn')?.map((dependency) => {
    const { name, namespace, readyExpr } = dependency;
    if (readyExpr)
      note(`not carried over: the readyExpr on ${name}, which reads Flux's fields; Ready is awaited instead`);
    return { name, namespace };
  });
}

function tests(flux: FluxFields): Spec['test'] {
  const enable = flux.take<boolean>('test.enable');
  const byDefault = flux.take<boolean>('test.ignoreFailures');
  return enable
    ? { enable, ignoreFailures: flux.take<boolean>('upgrade.remediation.ignoreTestFailures') ?? byDefault }
    : undefined;
}

/** Windvane has one limit for all waits, so the longest of Flux's is taken. */
function timeout(flux: FluxFields): string | undefined {
  const common = flux.take('timeout');
  const own = ['install', 'upgrade', 'rollback', 'test', 'uninstall'].map((action) => flux.take(`${action}.timeout`));
  const length = (text: string | undefined): number => parseDuration(text ?? '5m') ?? 0;
  return own.map((each) => each ?? common).reduce((longest, each) => (length(each) > length(longest) ? each : longest));
}

/** The settings of a Flux HelmRelease that need no other object, with Flux's defaults where ours differ. */
export function fluxSettings(flux: FluxFields, note: Note): Partial<Spec> {
  flux.ignore('persistentClient', 'install.replace', 'install.disableTakeOwnership', 'upgrade.disableTakeOwnership');
  for (const action of ['install', 'upgrade', 'rollback'])
    flux.ignore(`${action}.serverSideApply`, `${action}.disableOpenAPIValidation`);
  flux.ignoreIf('uninstall.deletionPropagation', 'background');
  flux.ignoreIf('upgrade.chartNameChangeStrategy', 'InPlaceUpdate');
  flux.ignoreIf('waitStrategy.name', 'poller');
  const postRenderers = flux.take<JsonObject[]>('postRenderers')?.filter((step) => step.kustomize);
  return {
    createNamespace: flux.take<boolean>('install.createNamespace'),
    dependsOn: dependencies(flux, note),
    timeout: timeout(flux),
    maxHistory: flux.take<number>('maxHistory') ?? FLUX_MAX_HISTORY,
    crds: crdPolicy(flux),
    wait: switchOf(flux, 'disableWait') ? false : undefined,
    hooks: switchOf(flux, 'disableHooks') ? false : undefined,
    skipSchemaValidation: switchOf(flux, 'disableSchemaValidation') || undefined,
    reuseValues: flux.take<boolean>('upgrade.preserveValues'),
    ...failureHandling(flux),
    test: tests(flux),
    drift: drift(flux, note),
    healthChecks: healthChecks(flux),
    postRenderers: postRenderers as Spec['postRenderers'],
    postRenderHooks: flux.take('postRenderStrategy') === 'nohooks' ? false : undefined,
    commonMetadata: flux.take<Record<string, Record<string, string>>>('commonMetadata'),
  };
}
