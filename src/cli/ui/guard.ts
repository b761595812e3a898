/** Who may talk to the page's server: the browser that was given the token, from the page itself. */
import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { Refusal } from './context.js';

const TICKET_MS = 60_000;

/** Nothing is loaded from elsewhere, nothing inline runs, and no other site may frame the page or learn its URL. */
export const SECURITY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'connect', 'img'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

function newSecret(): string {
  return randomBytes(24).toString('base64url');
}

function isSame(given: string | null | undefined, secret: string): boolean {
  const [a, b] = [Buffer.from(given ?? ''), Buffer.from(secret)];
  return a.length === b.length && timingSafeEqual(a, b);
}

/** The token is in every URL, and in no cookie: a browser would send that to every other port of this machine too. */
export class Guard {
  readonly token = newSecret();
  readonly #hosts: string[];
  #ticket: { value: string; endsAt: number } | undefined;

  constructor(host: string, port: number) {
    this.#hosts = [host, 'localhost', '127.0.0.1'].map((name) => new URL(`http://${name}:${port}`).host);
  }

  /** Stands in for the token, once and briefly, on the browser's command line, which other users can read. */
  newTicket(): string {
    this.#ticket = { value: newSecret(), endsAt: Date.now() + TICKET_MS };
    return this.#ticket.value;
  }

  /** Says which of the two the request has. Throws a `Refusal` if it has neither, or comes by way of another site. */
  admit({ headers: { host = '', origin } }: IncomingMessage, query: URLSearchParams): 'token' | 'ticket' {
    if (!this.#hosts.includes(host)) throw new Refusal(403, 'This server answers only to its own address');
    if (origin !== undefined && origin !== `http://${host}`)
      throw new Refusal(403, 'This server answers only its own page');
    if (isSame(query.get('token'), this.token)) return 'token';
    const ticket = this.#ticket;
    if (!ticket || Date.now() > ticket.endsAt || !isSame(query.get('ticket'), ticket.value))
      throw new Refusal(401, 'Open the URL that windvane ui printed. Its token is new at each start');
    this.#ticket = undefined;
    return 'ticket';
  }
}
