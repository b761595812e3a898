import { Failure } from '../api/failure.js';
import { type HelmRelease, settingsOf } from '../api/release.js';
import type { ReleaseAccess } from '../health/access.js';
import { Revisions } from '../helm/records/revisions.js';
import { RecordStore } from '../helm/records/store.js';
import { hasCode } from '../kube/errors.js';
import { Clusters, type Identities } from '../release/clusters.js';
import { readDirectly } from '../release/inputs/references.js';
import type { Reader } from './reader.js';

const CLOUD_TIMEOUT_MS = 30_000;

/** Runs `work` with the operator's way of reaching clusters, under the user's own credentials. */
export async function withClusters<T>(
  { client, signal, env }: Reader,
  defaultServiceAccount: string | undefined,
  work: (clusters: Clusters) => Promise<T>,
): Promise<T> {
  // The id only marks records that are written, and finding it out takes a right that few users have.
  const config = { multiTenant: false, allowedClusters: [], clusterId: 'unused', defaultServiceAccount };
  const allowedClusters = (env.WINDVANE_ALLOWED_CLUSTER ?? '').split(',').filter((url) => URL.canParse(url));
  const clouds = { env, sourceTimeoutMs: CLOUD_TIMEOUT_MS, person: { allowedClusters } };
  const clusters = new Clusters(client, { ...config, ...clouds }, { namespaced: true, onWatchError: () => {}, signal });
  try {
    return await work(clusters);
  } finally {
    await clusters.close();
  }
}

/** Runs `work` with a release's cluster and records. It reads as the user, and throws `NotAllowed` for a right that they lack. */
export function withRecords<T>(
  reader: Reader,
  release: HelmRelease,
  work: (access: ReleaseAccess, revisions: Revisions, identities: Identities) => Promise<T>,
): Promise<T> {
  return withClusters(reader, undefined, async (clusters) => {
    const identities = await clusters.identitiesAsUser(release, readDirectly);
    const { cluster, client } = identities.target;
    const settings = settingsOf(release);
    const store = new RecordStore({ name: settings.releaseName, namespace: settings.targetNamespace });
    const access = { id: store.id, settings, ledger: () => release.status?.ledger ?? {}, cluster, client };
    try {
      await store.refresh(client);
      return await work(access, new Revisions(store), identities);
    } catch (error) {
      if (!hasCode(error, 403) || !/^secrets\b/.test(error.message)) throw error;
      const right = `get and list on secrets in namespace ${store.id.namespace}`;
      throw new Failure(
        'NotAllowed',
        `Helm keeps revisions in Secrets, so reading them takes ${right}, which this account lacks`,
      );
    }
  });
}
