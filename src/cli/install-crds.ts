import { customResourceDefinitions, OWN_KINDS } from '../api/crds.js';
import { stringAt } from '../api/json.js';
import { APPLY_PATCH, type KubeClient } from '../kube/client.js';
import { Discovery } from '../kube/discovery.js';
import { CRDS, pathOf } from '../kube/objects.js';
import { sleep } from '../kube/timing.js';

const SERVED_WITHIN_MS = 30_000;

/** Applies Windvane's own CRDs, and returns when the cluster serves them. */
export async function installCrds(client: KubeClient): Promise<void> {
  for (const body of customResourceDefinitions()) {
    const options = { body, contentType: APPLY_PATCH, query: { fieldManager: 'windvane', force: true } };
    await client.request('PATCH', pathOf(CRDS, undefined, stringAt(body, 'metadata', 'name')), options);
  }
  const discovery = new Discovery(client);
  const deadline = Date.now() + SERVED_WITHIN_MS;
  for (const type of OWN_KINDS) {
    while (!(await discovery.find(type))) {
      if (Date.now() > deadline) throw new Error(`the cluster does not serve ${type.kind} after its CRD was applied`);
      await sleep(50);
    }
  }
}
