import { HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet } from '../api/set.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode, isNotFound } from '../kube/errors.js';
import { pathOf } from '../kube/objects.js';

/** How a view reads the cluster: with the rights of the person who will see it. */
export interface Reader {
  client: KubeClient;
  signal: AbortSignal;
  /** It may name that person's login to a cloud. */
  env: Readonly<Record<string, string | undefined>>;
}

/** Sorted by namespace and name. */
export async function listReleases(
  { client }: Reader,
  scope: string | undefined,
  labelSelector?: string,
): Promise<HelmRelease[]> {
  try {
    return await client.list<HelmRelease>(pathOf(HELM_RELEASES, scope), { query: { labelSelector } });
  } catch (error) {
    if (!hasCode(error, 404)) throw error;
    throw new Error("Windvane's CRDs are not installed in this cluster; run: kubectl apply --server-side -f crds/");
  }
}

/** Undefined if there is no such resource, also for want of the CRD. */
export function findRelease({ client }: Reader, namespace: string, name: string): Promise<HelmRelease | undefined> {
  return client
    .request<HelmRelease>('GET', pathOf(HELM_RELEASES, namespace, name))
    .catch((error: unknown) => (hasCode(error, 404) ? undefined : Promise.reject(error)));
}

/** Sorted by namespace and name. A cluster without their CRD answers with 404. */
export function listSets(
  { client }: Reader,
  scope: string | undefined,
  labelSelector?: string,
): Promise<HelmReleaseSet[]> {
  return client.list<HelmReleaseSet>(pathOf(HELM_RELEASE_SETS, scope), { query: { labelSelector } });
}

/** Undefined only if Kubernetes says that there is no such set. */
export async function findSet(
  { client }: Reader,
  namespace: string,
  name: string,
): Promise<HelmReleaseSet | undefined> {
  try {
    return await client.request<HelmReleaseSet>('GET', pathOf(HELM_RELEASE_SETS, namespace, name));
  } catch (error) {
    if (isNotFound(error)) return undefined;
    if (!hasCode(error, 404)) throw error;
    throw new Error('this cluster does not serve HelmReleaseSets; run: kubectl apply --server-side -f crds/');
  }
}
