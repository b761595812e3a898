import { HELM_RELEASES, type HelmRelease } from '../api/release.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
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
