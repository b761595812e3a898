import { objectsAt } from '../api/json.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import type { Resource } from '../kube/objects.js';
import { backoff, sleep } from '../kube/timing.js';

export function notInstalled(kinds: readonly string[]): string {
  const subject = kinds.length > 1 ? `CRDs of ${kinds.join(', ')} are` : `${kinds[0]} CRD is`;
  return `the ${subject} not installed; run: kubectl apply --server-side -f crds/`;
}

async function missingOf(client: KubeClient, kinds: readonly Resource[]): Promise<string[]> {
  const missing: string[] = [];
  for (const apiVersion of new Set(kinds.map((kind) => kind.apiVersion))) {
    const served = objectsAt(await client.request('GET', `/apis/${apiVersion}`).catch(noGroup), 'resources');
    for (const { kind, plural } of kinds.filter((each) => each.apiVersion === apiVersion))
      if (!served.some(({ name }) => name === plural)) missing.push(kind);
  }
  return missing;
}

/** A group that is not served answers with a bare 404. */
function noGroup(error: unknown): undefined {
  if (hasCode(error, 404)) return undefined;
  throw error;
}

/**
 * Returns once no kind is known to be missing, and until then tells `onMissing` what to apply. A read that fails holds
 * nothing up: the watches that follow report it, and try again.
 */
export async function untilServed(
  client: KubeClient,
  kinds: readonly Resource[],
  onMissing: (message: string) => void,
  signal: AbortSignal,
): Promise<void> {
  let missing: string[] = [];
  for (let tries = 1; ; tries++) {
    missing = await missingOf(client.until(signal), kinds).catch(() => missing);
    signal.throwIfAborted();
    if (missing.length === 0) return;
    onMissing(notInstalled(missing));
    await sleep(backoff(tries, 250, 5000), signal);
  }
}
