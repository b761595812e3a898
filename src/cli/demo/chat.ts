import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { stringAt, tryJson } from '../../api/json.js';
import { Bell } from '../../kube/timing.js';
import { LOOPBACK } from '../../sandbox/addresses.js';

/** Stands in for Slack on loopback, so that the demo can show what a Notifier sends. */
export class Chat {
  readonly #unread: string[] = [];
  readonly #bell = new Bell();
  readonly #server = createServer(async (request, response) => {
    const message = stringAt(tryJson(await text(request).catch(() => '')), 'text');
    if (message) this.#unread.push(message);
    response.end('ok');
    this.#bell.ring();
  });

  /** Gives the URL of its webhook. */
  async open(): Promise<string> {
    await once(this.#server.listen(0, LOOPBACK), 'listening');
    return `http://${LOOPBACK}:${(this.#server.address() as AddressInfo).port}/`;
  }

  /** The lines of the next message, as a chat would show them. */
  async next(timeoutMs: number, signal: AbortSignal): Promise<string[]> {
    const deadline = Date.now() + timeoutMs;
    while (this.#unread.length === 0 && Date.now() < deadline) await this.#bell.wait(deadline - Date.now(), signal);
    const message = this.#unread.shift();
    if (!message) throw new Error('the Notifier sent no message');
    const plain = message.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
    return plain.replaceAll('`', '').split('\n').filter(Boolean);
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}
