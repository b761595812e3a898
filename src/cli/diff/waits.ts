import { Failure, isWaiting } from '../../api/failure.js';
import { objectsAt } from '../../api/json.js';
import { API_VERSION, HELM_RELEASES, type HelmRelease, isRelease } from '../../api/release.js';
import type { Dependency, Spec } from '../../api/spec.js';
import { describe } from '../../kube/objects.js';
import { chartRequestOf, type RequestContext } from '../../release/inputs/chart-request.js';
import { type DependencyContext, reachOf, unmetDependency } from '../../release/inputs/dependencies.js';
import type { ReadReference } from '../../release/inputs/references.js';
import { type ValuesContext, valueLayers } from '../../release/inputs/values-from.js';
import type { FindManifest } from '../manifests/find.js';

/* The operator stops at the first thing that a release waits for. A review needs them all, so each is asked for alone. */

const FROM_FILES = ', which the files create';

/** For a sentence of `unmetDependencies`. */
export function isCreatedByFiles(wait: string): boolean {
  return wait.endsWith(FROM_FILES);
}

function narrowed(release: HelmRelease, spec: Partial<Spec>): HelmRelease {
  return { ...release, spec: { ...release.spec, ...spec } };
}

function isWait(error: unknown): error is Failure {
  return error instanceof Failure && isWaiting(error.reason);
}

/** A sentence if the HelmReleases in the files depend on each other in a ring. */
export function cycleOf(release: HelmRelease, find: FindManifest): string | undefined {
  const peerAt = (key: string): HelmRelease => {
    const [namespace = '', name = ''] = key.split('/');
    const dependsOn = objectsAt(find({ ...HELM_RELEASES, namespace, name })?.object, 'spec', 'dependsOn');
    return { metadata: { namespace, name }, spec: { dependsOn } } as unknown as HelmRelease;
  };
  const { cycle } = reachOf(release, { read: (key, select) => select(peerAt(key), false), list: () => [] });
  return cycle && `It can never start, since dependsOn forms a cycle: ${cycle.join(' → ')}`;
}

async function waitFor(
  dependency: Dependency,
  release: HelmRelease,
  context: DependencyContext,
  find: FindManifest,
): Promise<string | undefined> {
  let exists = false;
  const read: ReadReference = async (...args) => {
    const object = await context.read(...args);
    exists = Boolean(object);
    return object;
  };
  const wait = await unmetDependency(narrowed(release, { dependsOn: [dependency] }), { ...context, read });
  const { cluster } = isRelease(dependency) ? context.home : context.target;
  if (!wait || exists || cluster !== context.home.cluster) return wait;
  const { kind = HELM_RELEASES.kind, apiVersion = isRelease(dependency) ? API_VERSION : 'v1', name } = dependency;
  const isNamespaced = (await cluster.discovery.find({ apiVersion, kind }))?.namespaced ?? true;
  const namespace = isNamespaced ? (dependency.namespace ?? release.metadata.namespace) : undefined;
  const named = { apiVersion, kind, namespace, name };
  return find(named) ? `It goes after ${describe(named)}${FROM_FILES}` : wait;
}

/** A sentence for each dependency that is not ready. `find` looks in the files that would be applied with the release. */
export async function unmetDependencies(
  release: HelmRelease,
  context: DependencyContext,
  find: FindManifest,
): Promise<string[]> {
  const waits = (release.spec.dependsOn ?? []).map((each) => waitFor(each, release, context, find));
  return [...(await Promise.all(waits)), cycleOf(release, find)].filter((wait) => wait !== undefined);
}

/** A sentence for each missing source of the chart, its keys or the values. Other faults are not its concern. */
export async function missingReferences(
  release: HelmRelease,
  context: RequestContext & ValuesContext,
): Promise<string[]> {
  const { chart, valuesFrom = [] } = release.spec;
  const results = await Promise.allSettled([
    chartRequestOf(release, context),
    chartRequestOf(narrowed(release, { chart: { ...chart, verify: undefined } }), context),
    ...valuesFrom.map((each) => valueLayers(narrowed(release, { valuesFrom: [each] }), context)),
  ]);
  const waits = results.flatMap((each) =>
    each.status === 'rejected' && isWait(each.reason) ? each.reason.message : [],
  );
  return [...new Set(waits)];
}
