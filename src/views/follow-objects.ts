import { type HelmRelease, settingsOf } from '../api/release.js';
import { PODS } from '../kube/objects.js';
import { type Bell, linkedAbort, sleep, unlessAborted } from '../kube/timing.js';
import { readDirectly } from '../release/inputs/references.js';
import { type LiveObjects, liveObjects } from './details.js';
import type { Reader } from './reader.js';
import { withClusters } from './records.js';

/** For what no watch of the user's tells of. */
const REREAD_MS = 5000;
/** A workload's status follows that of its pods. */
const SETTLE_MS = 150;
const PATIENCE_MS = 10_000;

/** Rings at each change of a pod in the release's namespace, in whichever cluster that is. */
function ringForPods(reader: Reader, release: HelmRelease, bell: Bell): Promise<void> {
  return withClusters(reader, undefined, async (clusters) => {
    const { target } = await clusters.identitiesAsUser(release, readDirectly);
    target.cluster.watches.subscribe(PODS, settingsOf(release).targetNamespace, { all: true }, bell.ring);
    await unlessAborted(new Promise(() => {}), reader.signal);
  });
}

async function readInTime(reader: Reader, release: HelmRelease): Promise<LiveObjects> {
  const { signal, release: unlink } = linkedAbort(reader.signal, AbortSignal.timeout(PATIENCE_MS));
  try {
    return await liveObjects({ ...reader, signal, client: reader.client.until(signal) }, release);
  } catch {
    return { live: [], error: `its cluster has not answered within ${PATIENCE_MS / 1000} s` };
  } finally {
    unlink();
  }
}

/**
 * Tells of a release's objects whenever they may have changed, until the reader's signal fires. The caller rings `bell`
 * when the resource changes. A read is followed by a pause as long, so a busy namespace costs the server little.
 */
export async function followObjects(
  reader: Reader,
  current: () => HelmRelease | undefined,
  bell: Bell,
  tell: (objects: LiveObjects) => void,
): Promise<void> {
  const { signal } = reader;
  let isWatching = false;
  while (!signal.aborted) {
    const [release, startedAt] = [current(), Date.now()];
    if (release) {
      // Whatever keeps it from watching keeps it from reading too, and the read says why.
      if (!isWatching)
        ringForPods(reader, release, bell).catch(() => {
          isWatching = false;
        });
      isWatching = true;
      tell(await readInTime(reader, release));
    }
    const pauseMs = Math.max(SETTLE_MS, Date.now() - startedAt);
    await bell
      .wait(REREAD_MS, signal)
      .then(() => sleep(pauseMs, signal))
      .catch(() => {});
  }
}
