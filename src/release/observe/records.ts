import { type HelmRelease, type Requests, requestsOf, settingsOf } from '../../api/release.js';
import { type History, lastDeployed, type Owner } from '../../helm/records/history.js';
import { RecordStore } from '../../helm/records/store.js';
import type { ReleaseState, Snapshot } from '../decide/snapshot.js';
import type { Services } from '../services.js';
import { noteRollbackRequest, trustedRender } from '../state/state.js';
import type { ObservedRelease } from './observed-release.js';
import { observeOwnership } from './ownership.js';

/** A record is only a Secret, which anyone who may write Secrets can forge. Its content must be what the ledger lists. */
async function trustedAmong(
  { revisions, identity }: ObservedRelease,
  history: History,
  state: ReleaseState,
  requests: Requests,
): Promise<Set<number>> {
  const listed = history.filter(({ revision }) => trustedRender(state, revision));
  const named = [
    history.at(-1)?.revision,
    lastDeployed(history)?.revision,
    lastDeployed(listed)?.revision,
    state.ledger.failure?.revision,
    Number(requests.rollbackTo),
  ];
  const records = listed.filter(({ revision }) => named.includes(revision));
  const trusted = new Set<number>();
  for (const record of records) {
    const { digest } = await revisions.summary(identity.client, record);
    if (digest === trustedRender(state, record.revision)?.digest) trusted.add(record.revision);
  }
  revisions.forgetAllBut(records);
  return trusted;
}

/** The release's history, whose it is, and which of it may be applied. */
export async function observeRecords(
  services: Services,
  resource: HelmRelease,
  { release, self, state }: { release: ObservedRelease; self: Owner; state: ReleaseState },
): Promise<Pick<Snapshot, 'history' | 'ownership' | 'trusted' | 'elsewhere'>> {
  const [{ releaseName, targetNamespace }, requests] = [settingsOf(resource), requestsOf(resource)];
  const history = await release.history(Boolean(resource.metadata.deletionTimestamp));
  const ownership = await observeOwnership(services, resource, self, history);
  // Only a release that is ours at first sight is trusted as it is. Consent does not renew when its labels go.
  if (ownership.kind !== 'ours') state.ledger.renders ??= [];
  // Objects that another resource's release has made are not this one's to clean up.
  if (ownership.kind === 'taken') state.ledger.outside = undefined;
  noteRollbackRequest(state, resource, requests, history);
  const trusted = await trustedAmong(release, history, state, requests);
  const { adopt, adoptFrom } = requests;
  const looksElsewhere = adopt && adoptFrom && adoptFrom !== targetNamespace && ownership.kind !== 'ours';
  const elsewhere = looksElsewhere
    ? await new RecordStore({ name: releaseName, namespace: adoptFrom }).refresh(release.identity.client)
    : [];
  return { history, ownership, trusted, elsewhere };
}
