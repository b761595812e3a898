import { API_VERSION, HELM_RELEASES, type HelmRelease } from '../../api/release.js';
import type { Spec } from '../../api/spec.js';
import type { ReleaseId } from '../../helm/ownership.js';
import { currentLife, lastDeployed, ownerOf, type RecordInfo } from '../../helm/records/history.js';
import { type Release, unpackRelease } from '../../helm/records/release.js';
import { RecordStore } from '../../helm/records/store.js';
import type { KubeClient } from '../../kube/client.js';
import { keyOf } from '../../kube/objects.js';
import { findRelease } from '../../views/reader.js';
import type { Session } from '../session.js';
import type { Tools } from '../tools.js';
import { type Findings, NotToMove, type StoredRelease } from './draft.js';

/** The user's way into the cluster that a spec deploys to. */
export async function targetClient({ clusters, read }: Tools, namespace: string, spec: Spec): Promise<KubeClient> {
  const resource = { apiVersion: API_VERSION, kind: HELM_RELEASES.kind, metadata: { name: '', namespace }, spec };
  return (await clusters.identitiesAsUser(resource as HelmRelease, read)).target.client;
}

/** Undefined if the release has no records. Throws `NotToMove` if it is uninstalled, or is Windvane's already. */
export async function readStored(
  session: Session,
  client: KubeClient,
  id: ReleaseId,
  findings: Findings,
): Promise<StoredRelease | undefined> {
  const store = new RecordStore(id);
  const history = await store.refresh(client);
  if (history.length === 0) return undefined;
  const life = currentLife(history);
  const newest = life.at(-1);
  if (!newest) throw new NotToMove('it is uninstalled');
  const owner = ownerOf(history);
  if (owner && (owner.cluster || (await findRelease(session, owner.namespace, owner.name))))
    throw new NotToMove(`HelmRelease ${keyOf(owner)} already manages it`);

  const load = async ({ revision }: RecordInfo): Promise<Release> => {
    const release = await unpackRelease((await store.read(client, revision)).packed);
    if (!release) throw new Error(`the record of revision ${revision} cannot be decoded`);
    return release;
  };
  const deployed = lastDeployed(history);
  const state = `revision ${newest.revision} is ${newest.status}`;
  if (!deployed) findings.warnings.push(`${state} and none is deployed, so adoption will install it anew`);
  else if (deployed !== newest)
    findings.changes.push(`${state}, and adoption would replace its objects; first mend it, or roll it back`);
  const release = await load(deployed ?? newest);
  const before = life.at(-2);
  const isRollback = deployed === newest && /^Rollback to/.test(release.info.description ?? '');
  return { release, isDeployed: Boolean(deployed), undone: isRollback && before ? await load(before) : undefined };
}
