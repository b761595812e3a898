import { stringAt } from '../../api/json.js';
import { GROUP, type HelmRelease } from '../../api/release.js';
import type { Ledger } from '../../api/status.js';
import { packRelease, type Release, renderDigest, unpackRelease } from '../../helm/records/release.js';
import { APPLY_PATCH, type KubeClient } from '../../kube/client.js';
import { ignoring } from '../../kube/errors.js';
import { pathOf, SECRETS } from '../../kube/objects.js';
import type { Allowance } from '../../shares/allowance.js';
import type { StateStore } from '../state/reducer.js';

/** The render of a waiting plan is kept beside its HelmRelease, since the target namespace may not exist yet, and goes with it. */
function pathFor({ metadata }: HelmRelease): string {
  return pathOf(SECRETS, metadata.namespace, nameFor(metadata.name));
}

function nameFor(resourceName: string): string {
  return `windvane.plan.v1.${resourceName}`;
}

export async function saveRender(client: KubeClient, resource: HelmRelease, release: Release): Promise<void> {
  const {
    apiVersion,
    kind,
    metadata: { name, uid },
  } = resource;
  const body = {
    apiVersion: 'v1',
    kind: 'Secret',
    type: `${GROUP}/plan.v1`,
    metadata: { name: nameFor(name), ownerReferences: [{ apiVersion, kind, name, uid }] },
    data: { release: Buffer.from(await packRelease(release)).toString('base64') },
  };
  await client.request('PATCH', pathFor(resource), {
    body,
    contentType: APPLY_PATCH,
    query: { fieldManager: 'windvane', force: true },
  });
}

/** The render that was saved under this `planKey`. Undefined if it is gone, or is not what the ledger lists. */
export async function loadRender(
  client: KubeClient,
  resource: HelmRelease,
  { heldPlan }: Ledger,
  key: string,
  allowance?: Allowance,
): Promise<Release | undefined> {
  if (heldPlan?.key !== key) return undefined;
  const encoded = stringAt(await client.get(pathFor(resource)), 'data', 'release');
  const release = await unpackRelease(Buffer.from(encoded ?? '', 'base64').toString(), allowance);
  return release && renderDigest(release) === heldPlan.render ? release : undefined;
}

export async function dropPlan(client: KubeClient, resource: HelmRelease, store: StateStore): Promise<void> {
  if (store.state.ledger.heldPlan) await client.request('DELETE', pathFor(resource)).catch(ignoring(404));
  store.dispatch({ kind: 'planDropped' });
}
