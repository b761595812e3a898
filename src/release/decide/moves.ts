import type { FailureInfo } from '../../api/failure.js';
import { digestOf } from '../../api/json.js';
import { ANNOTATIONS, type HelmRelease, keepsRelease, settingsOf } from '../../api/release.js';
import type { Accounts, ClusterMarks, PlanStatus } from '../../api/status.js';
import type { History } from '../../helm/records/history.js';
import { hasRevisions, type ReleaseState } from '../state/state.js';

/* A release gets wider rights, or goes to another cluster, only with an approval. `approval: Never` is none. */

/** It is approved as a plan is. No objects are listed, since planning would already use the new rights or cluster. */
export interface Move {
  plan: PlanStatus;
  failure: FailureInfo;
}

interface Wording {
  summary: string;
  cause: string;
  wayBack: string;
}

/** The id changes with the spec and with each approval, so an annotation that is left in place approves nothing more. */
function moveOf(state: ReleaseState, resource: HelmRelease, ends: unknown, words: Wording): Move {
  const { metadata } = resource;
  const uninstalls = Boolean(metadata.deletionTimestamp) && !keepsRelease(settingsOf(resource));
  const summary = uninstalls ? `${words.summary}, and uninstall the release` : words.summary;
  const id = digestOf([metadata.uid, metadata.generation, state.lastHandled.approve, ends]).slice(0, 12);
  const message = `Plan ${id} (${summary}) needs approval: ${words.cause}. To go back, ${words.wayBack}. To go on, annotate with ${ANNOTATIONS.approve}=${id}`;
  return {
    plan: { id, summary, destructive: uninstalls, changes: [] },
    failure: { reason: 'AwaitingApproval', message },
  };
}

/** Set if the release has acted as an account, and would now act as none. One account for another is no such move. */
export function moveToWiderRights(state: ReleaseState, resource: HelmRelease, accounts: Accounts): Move | undefined {
  const { home, remote } = state.ledger.accounts ?? {};
  const cause = (name: string): string =>
    `the release ran as ServiceAccount ${resource.metadata.namespace}/${name}, and now has none`;
  if (home && !accounts.home) {
    const flags = 'start the operator with --multi-tenant or --default-service-account';
    return moveOf(state, resource, [home, remote, accounts], {
      summary: "act with the operator's own rights",
      cause: cause(home),
      wayBack: resource.spec.kubeConfig?.secretRef ? flags : `set serviceAccountName, or ${flags}`,
    });
  }
  if (!remote || accounts.remote) return undefined;
  if (resource.spec.kubeConfig?.provider)
    return moveOf(state, resource, [home, remote, accounts], {
      summary: "act with its cloud identity's own rights",
      cause: `${cause(remote)} in that cluster`,
      wayBack: 'use kubeConfig.secretRef',
    });
  return moveOf(state, resource, [home, remote, accounts], {
    summary: "act with the kubeconfig's own rights",
    cause: cause(remote),
    wayBack: 'set serviceAccountName',
  });
}

/** The best evidence decides. Few accounts may read a cluster's id, but each may read its release's records. */
function isSameCluster(known: ClusterMarks | undefined, seen: ClusterMarks, history: History): boolean {
  if (!known) return history.length > 0;
  if (history.some(({ uid }) => uid === known.record)) return true;
  return known.id && seen.id ? known.id === seen.id : known.endpoint === seen.endpoint;
}

/** Set if the release has revisions in another cluster than the one that was `seen`, which has this `history`. */
export function moveToOtherCluster(
  state: ReleaseState,
  resource: HelmRelease,
  seen: ClusterMarks,
  history: History,
): Move | undefined {
  const known = state.ledger.cluster;
  if (!hasRevisions(state) || isSameCluster(known, seen, history)) return undefined;
  const secret = resource.spec.kubeConfig?.secretRef;
  return moveOf(state, resource, [known?.endpoint, seen.id ?? seen.endpoint], {
    summary: 'move to another cluster',
    cause: `${secret ? `Secret ${secret.name}` : 'kubeConfig.provider'} now names a cluster at ${seen.server}, which is not the release's. What is deployed${known ? ` at ${known.server}` : ''} would be left there, unmanaged`,
    wayBack: secret ? "put a kubeconfig for the release's cluster in that Secret" : "name the release's cluster there",
  });
}
