import { createHmac } from 'node:crypto';
import type { Dispatcher } from 'undici';
import { Failure } from '../api/failure.js';
import { linkedAbort, unlessAborted } from '../kube/timing.js';
import { TunnelRefused } from '../kube/tunnel.js';
import { NotPublic } from '../source/http/addresses.js';
import { describeNetworkError, describeStatus, parseRetryAfter } from '../source/http/errors.js';
import { Network } from '../source/http/network.js';
import type { NetworkOptions } from '../source/types.js';
import { tryUrl } from '../source/urls.js';
import type { Format } from './formats/format.js';
import type { Refusal } from './outcome.js';
import { type AllowedReceivers, HOW_TO_ALLOW, type Receiver } from './receiver.js';

/** 303 is not among them: it asks for a GET, which would deliver nothing. */
const REDIRECTS = new Set([301, 302, 307, 308]);
const MAX_REDIRECTS = 5;
const MAX_ANSWER_BYTES = 64 * 1024;

const final = (message: string): Refusal => ({ message, isPassing: false });

function refusalOf({ statusCode, headers }: Dispatcher.ResponseData): Refusal {
  const message = `the receiver answered ${describeStatus(statusCode)}`;
  if (statusCode < 500 && statusCode !== 408 && statusCode !== 429)
    return final(`${message}; check spec.type, and the url and keys in the Secret`);
  return { message, isPassing: true, retryAfterMs: parseRetryAfter(headers['retry-after']?.toString()) };
}

function causeOf(error: unknown): string {
  if (error instanceof Failure) return error.message;
  // Its message names the host.
  if (error instanceof TunnelRefused) return 'the proxy refused the connection';
  // The advice after the cause is for charts.
  const [cause = '', advice = ''] = describeNetworkError(error).split('; ');
  return advice.includes('ca.crt') ? `${cause}; put that authority in the Secret as ca.crt` : cause;
}

/**
 * Posts messages, with the trust, proxies and address checks that sources have. Unlike a source's, the URL is a secret
 * and the request must not be repeated unasked, which is why `HttpClient` does not serve.
 */
export class Courier {
  readonly #network: Network;

  constructor(
    private readonly options: NetworkOptions,
    private readonly allowed: AllowedReceivers,
  ) {
    this.#network = new Network(options);
  }

  /** Gives nothing if the message was taken. Throws only when the signal fires. */
  async post(receiver: Receiver, body: string, format: Format, signal: AbortSignal): Promise<Refusal | undefined> {
    const { timeoutMs } = this.options;
    const abort = linkedAbort(signal);
    const timer = setTimeout(() => abort.abort(), timeoutMs);
    try {
      // undici heeds an abort only once it has a connection.
      return await unlessAborted(this.#follow(receiver, body, format, abort.signal), abort.signal);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof NotPublic)
        return final(`the receiver is on a loopback, link-local or private address; ${HOW_TO_ALLOW}`);
      return {
        message: abort.signal.aborted ? `no answer within ${timeoutMs / 1000}s` : causeOf(error),
        isPassing: true,
      };
    } finally {
      clearTimeout(timer);
      abort.release();
    }
  }

  close(): Promise<void> {
    return this.#network.close();
  }

  async #follow(receiver: Receiver, body: string, format: Format, signal: AbortSignal): Promise<Refusal | undefined> {
    const { authorization, hmacKey, trust } = receiver;
    const signature = hmacKey && `sha256=${createHmac('sha256', hmacKey).update(body).digest('hex')}`;
    let { url } = receiver;
    for (let count = 0; count <= MAX_REDIRECTS; count++) {
      const reach = this.allowed.reachOf(url);
      if (!reach) return final(`the receiver redirects to a place that is not allowed; ${HOW_TO_ALLOW}`);
      const response = await this.#network.dispatcher(url, trust, { identify: false, reach }).request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: 'POST',
        headers: {
          'user-agent': 'Windvane',
          'content-type': 'application/json',
          'x-windvane-signature': signature,
          authorization: url.origin === receiver.url.origin ? authorization : undefined,
        },
        body,
        signal,
        // Messages are rare, and a server may close a kept connection just as it is used again.
        reset: true,
      });
      const { statusCode, headers } = response;
      // The body is never quoted, since it may echo the URL.
      response.body.dump({ limit: MAX_ANSWER_BYTES, signal: AbortSignal.timeout(1000) }).catch(() => {});
      if (statusCode < 300 || format.isDuplicate?.(statusCode, headers)) return undefined;
      if (!REDIRECTS.has(statusCode)) return refusalOf(response);
      const next = tryUrl(headers.location?.toString() ?? 'none:', url);
      if (!next || ![url.protocol, 'https:'].includes(next.protocol))
        return final('the receiver redirects to no HTTPS address');
      url = next;
    }
    return final(`the receiver redirects more than ${MAX_REDIRECTS} times`);
  }
}
