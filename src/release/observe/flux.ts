import { Failure } from '../../api/failure.js';
import { dig, objectsAt, stringAt } from '../../api/json.js';
import type { FluxOrigin, ReleaseId } from '../../helm/ownership.js';
import { currentLife, type History } from '../../helm/records/history.js';
import { Revisions } from '../../helm/records/revisions.js';
import { RecordStore } from '../../helm/records/store.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { type KubeObject, pathOf } from '../../kube/objects.js';
import type { Identities } from '../clusters.js';
import type { FluxRelease, Snapshot } from '../decide/snapshot.js';
import type { Identity, ReadReference } from '../inputs/references.js';

export const FLUX_RELEASE = { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease' };

interface Access {
  identities: Identities;
  revisions: Revisions;
  read: ReadReference;
}

/** Someone may have run `helm upgrade` since Flux made its last revision, so earlier ones count too. */
async function originIn(revisions: Revisions, client: KubeClient, records: History): Promise<FluxOrigin | undefined> {
  for (const record of currentLife(records).toReversed()) {
    const { flux } = await revisions.summary(client, record);
    if (flux) return flux;
  }
  return undefined;
}

async function findOrigin({ identities, revisions }: Access, snapshot: Snapshot): Promise<FluxOrigin | undefined> {
  const { history, elsewhere, ownership, requests, state } = snapshot;
  const { client } = identities.target;
  if (ownership.kind === 'ours') return (await originIn(revisions, client, history.slice(-1))) ?? state.ledger.flux;
  if (elsewhere.length === 0 || !requests.adoptFrom) return originIn(revisions, client, history);
  const moving = new Revisions(new RecordStore({ ...revisions.store.id, namespace: requests.adoptFrom }));
  const origin = await originIn(moving, client, await moving.store.refresh(client));
  return origin ?? originIn(revisions, client, history);
}

/**
 * A tenant may seldom read Flux's resources, so the right of the shared watches serves too. That tells a tenant nothing
 * but whether a resource which manages its own release is suspended.
 */
async function readFlux(
  read: ReadReference,
  as: Identity,
  { namespace, name }: FluxOrigin,
): Promise<KubeObject | 'unreadable' | undefined> {
  const { discovery, client } = as.cluster;
  const resource = await discovery.findAnyVersion(FLUX_RELEASE);
  if (!resource) return undefined;
  try {
    return await read(as, resource, namespace, name).catch(async (error: unknown) => {
      if (!(error instanceof Failure)) throw error;
      const query = { fieldSelector: `metadata.name=${name}` };
      return (await client.list(pathOf(resource, namespace), { query }))[0];
    });
  } catch (error) {
    if (!hasCode(error, 403, 404)) throw error;
    // The CRD may have gone since discovery was read.
    discovery.invalidate();
    if (!(await discovery.findAnyVersion(FLUX_RELEASE))) return undefined;
    if (hasCode(error, 403)) return 'unreadable';
    throw error;
  }
}

/** The resource may have been pointed at another release since, or only share its name with one in another cluster. */
function manages(flux: KubeObject, { name, namespace }: ReleaseId, isFromAfar: boolean): boolean {
  if (Boolean(dig(flux, 'spec', 'kubeConfig')) !== isFromAfar) return false;
  const made = objectsAt(flux, 'status', 'history');
  if (made.length > 0) return made.some((each) => each.name === name && each.namespace === namespace);
  return (stringAt(flux, 'spec', 'targetNamespace') || flux.metadata.namespace) === namespace;
}

/** For a release in a remote cluster, Flux may run in that one or in the managing one. */
async function lookUp({ identities, revisions, read }: Access, origin: FluxOrigin): Promise<FluxRelease | undefined> {
  const { home, target } = identities;
  let unreadable: FluxRelease | undefined;
  for (const as of new Set([target, home])) {
    const flux = await readFlux(read, as, origin);
    const where = { origin, isRemote: as !== home };
    if (flux === 'unreadable') unreadable ??= { ...where, state: 'unreadable' };
    else if (flux && manages(flux, revisions.store.id, as !== target)) {
      const state = dig(flux, 'spec', 'suspend') === true ? 'suspended' : 'active';
      return { ...where, state, isDeleted: Boolean(flux.metadata.deletionTimestamp) };
    }
  }
  return unreadable;
}

/**
 * Follows the Flux HelmRelease that made a release, for as long as that exists. A release that never came from Flux
 * costs no request, and nor does an adopted one whose Flux HelmRelease has gone or cannot be read.
 */
export class FluxObserver {
  /** Which resource is followed, and the records that this was learnt from. */
  #known: { key: string; origin: FluxOrigin | undefined } | undefined;

  async observe(access: Access, snapshot: Snapshot): Promise<FluxRelease | undefined> {
    const { ownership, requests, history, elsewhere } = snapshot;
    const isOurs = ownership.kind === 'ours';
    if (!isOurs && (!requests.adopt || ownership.kind === 'taken')) return undefined;
    const key = [isOurs, history.at(-1)?.uid, elsewhere.at(-1)?.uid].join();
    if (this.#known?.key !== key) this.#known = { key, origin: await findOrigin(access, snapshot) };
    const flux = this.#known.origin && (await lookUp(access, this.#known.origin));
    if (!isOurs || (flux && flux.state !== 'unreadable')) return flux;
    this.#known.origin = undefined;
    return undefined;
  }
}
