import { CUT } from '../../api/text.js';
import type { KubeClient } from '../../kube/client.js';
import { type KubeObject, PODS, pathOf } from '../../kube/objects.js';
import type { ReleaseAccess } from '../access.js';
import type { Log } from './pod-problems.js';

const LOG_LINES = 5;
const LOG_BYTES = 16 * 1024;
const MAX_TAILS = 50;
const FIRST_REREAD_MS = 5000;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT\S+ /;

/**
 * What the container printed, from a log with timestamps. A kubelet that fails to open a log has answered 200 by then,
 * and sends its error as the body. That has no timestamp.
 */
export function printedIn(body: string): string {
  const lines = body.split('\n').filter((line) => TIMESTAMP.test(line));
  const printed = lines.map((line) => line.replace(TIMESTAMP, '')).join('\n');
  return (Buffer.byteLength(body) < LOG_BYTES ? printed : printed + CUT).trim();
}

/** Its last lines, unmasked. */
export async function readLog(
  client: KubeClient,
  { metadata }: KubeObject,
  log: Log,
  tailLines: number,
): Promise<string> {
  const path = `${pathOf(PODS, metadata.namespace, metadata.name)}/log`;
  const { container, previous } = log;
  const query = { container, previous, timestamps: true, tailLines, limitBytes: LOG_BYTES };
  return printedIn(await client.text('GET', path, { query, accept: '*/*', timeoutMs: 3000 }));
}

/** Empty if there is none, or it cannot be read. */
export function logTail({ client }: ReleaseAccess, pod: KubeObject, log: Log): Promise<string> {
  return readLog(client, pod, log, LOG_LINES).catch(() => '');
}

/**
 * Log tails by pod and cause, kept so that status stays still. A crash loop prints a new tail each time, and the first
 * one stands. That of a container which is still running is read again, at intervals that double.
 */
export class LogTails {
  readonly #tails = new Map<string, { text: string; firstAt: number; staleAt: number }>();

  /** Empty if it is to be read. */
  get(key: string, now: number): string {
    const tail = this.#tails.get(key);
    return tail && now < tail.staleAt ? tail.text : '';
  }

  set(key: string, text: string, { isGrowing, now }: { isGrowing: boolean; now: number }): void {
    const firstAt = this.#tails.get(key)?.firstAt ?? now;
    const staleAt = isGrowing ? now + Math.max(now - firstAt, FIRST_REREAD_MS) : Number.POSITIVE_INFINITY;
    this.#tails.set(key, { text, firstAt, staleAt });
  }

  /** When the first of those that were fresh at `time` is to be read again. */
  nextStaleAfter(time: number): number | undefined {
    const times = [...this.#tails.values()]
      .map(({ staleAt }) => staleAt)
      .filter((at) => at > time && Number.isFinite(at));
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  /** Forgets them all once there are many, since most are then of pods that have gone. */
  trim(): void {
    if (this.#tails.size > MAX_TAILS) this.clear();
  }

  clear(): void {
    this.#tails.clear();
  }
}
