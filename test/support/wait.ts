import { setTimeout as delay } from 'node:timers/promises';

const POLL_MS = 25;
/** How many times as long each wait may take, for a slow cluster. */
export const PATIENCE = Number(process.env.WINDVANE_TEST_PATIENCE) || 1;

/** The first truthy result of `check`. A throw, such as a failed assertion, counts as "not yet". */
export async function eventually(check, what: string | (() => string) = 'the condition', timeoutMs = 45_000) {
  const deadline = Date.now() + timeoutMs * PATIENCE;
  for (let pause = POLL_MS; ; pause = Math.min(pause * 1.1, 200)) {
    let last: unknown;
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      last = error;
    }
    if (Date.now() > deadline)
      throw new Error(`Timed out waiting for ${typeof what === 'string' ? what : what()}${last ? `: ${last}` : ''}`);
    await delay(pause);
  }
}
