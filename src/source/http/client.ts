import { LRUCache } from 'lru-cache';
import type { Dispatcher } from 'undici';
import { Failure } from '../../api/failure.js';
import { unlessAborted } from '../../kube/timing.js';
import { type AllowedSources, isBelow, notPublic, type Reach } from '../allowed-sources.js';
import { LIMITS } from '../limits.js';
import type { NetworkOptions } from '../types.js';
import { shown, tryUrl } from '../urls.js';
import { NotPublic } from './addresses.js';
import { type Access, mayIdentify } from './credentials.js';
import { BY_NAME, describeNetworkError, parseRetryAfter } from './errors.js';
import type { Network } from './network.js';
import { proxyFor } from './proxy.js';
import { HttpResponse, unavailable } from './response.js';

export interface HttpRequest {
  url: URL;
  access: Access;
  /** Sent to the origin of `url`, and dropped when a redirect leaves it. */
  authorization?: string | undefined;
  method?: 'GET' | 'HEAD' | 'POST';
  headers?: Record<string, string>;
  /** As secret as `authorization`. */
  body?: string;
  /** URLs below this one count as listed in `--allowed-source`, since what they stand for is. */
  trustedPrefix?: URL | undefined;
  /** What messages call it, instead of the URL. */
  subject?: string;
  /** What a refusal calls it, instead of the URL. */
  place?: string;
  /** What to do if the credentials are refused, where they are not a Secret's. */
  loginAdvice?: string | undefined;
}

/** One URL on a request's way. */
interface Hop {
  url: URL;
  reach: Reach;
  /** What messages call it. */
  subject: string;
  /** The same, for a refusal, which must name what to allow. */
  place: string;
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** Requests to sources: deadlines, redirects, allowed sources, and Retry-After. */
export class HttpClient {
  /** By origin and credentials, since servers count each login apart. */
  readonly #pauses = new LRUCache<string, { until: number; answer: string }>({ max: 1000 });

  constructor(
    private readonly options: NetworkOptions,
    private readonly network: Network,
    private readonly allowed: AllowedSources,
  ) {}

  /** Gives any response but a redirect or a request to slow down. */
  async send(request: HttpRequest): Promise<HttpResponse> {
    const name = request.subject ?? shown(request.url);
    let { url } = request;
    for (let count = 0; count <= LIMITS.redirects; count++) {
      // The path of a redirect may be signed, or differ each time.
      const subject = url.origin === request.url.origin ? name : `${name} (redirected to ${url.origin})`;
      const place = count === 0 ? (request.place ?? shown(url)) : `${name} redirects to a place on ${url.origin} that`;
      const isTrusted = request.trustedPrefix && isBelow(url, request.trustedPrefix);
      const hop: Hop = { url, subject, place, reach: isTrusted ? 'any' : this.allowed.reachOf(url, place) };
      const isOwn = url.origin === request.url.origin;
      let response = await this.#exchange(request, hop, isOwn);
      // Object stores refuse a signed URL that comes with credentials, so another host gets them only by asking.
      if (response.status === 401 && !isOwn && request.authorization && mayIdentify(request.access, url)) {
        response.discard();
        response = await this.#exchange(request, hop, true);
      }
      if (!REDIRECTS.has(response.status)) return response;
      response.discard();
      const next = tryUrl(response.header('location') ?? 'none:', url);
      if (!next || !/^https?:$/.test(next.protocol)) throw unavailable(subject, 'it redirects to no HTTP address');
      url = next;
    }
    throw unavailable(name, `it redirects more than ${LIMITS.redirects} times`);
  }

  async #exchange(request: HttpRequest, hop: Hop, withCredentials: boolean): Promise<HttpResponse> {
    const { url, subject, reach } = hop;
    const pauseKey = `${url.origin} ${reach} ${request.access.key}`;
    const slowDown = (answer: string, retryAfterMs: number | undefined): Failure =>
      unavailable(subject, `${answer} and asks to be called later`, { retryAfterMs });
    const pause = this.#pauses.get(pauseKey);
    if (pause && pause.until > Date.now()) throw slowDown(pause.answer, pause.until - Date.now());

    const authorization = withCredentials ? request.authorization : undefined;
    const body = withCredentials ? request.body : undefined;
    const data = await this.#dispatch(request.access, hop, {
      origin: url.origin,
      path: url.pathname + url.search,
      method: request.method ?? 'GET',
      headers: { 'user-agent': 'Windvane', ...request.headers, ...(authorization && { authorization }) },
      body,
    });
    const response = new HttpResponse(data, {
      url,
      subject,
      sent: { authorization, body },
      loginAdvice: request.loginAdvice,
      askedForGzip: request.headers?.['accept-encoding'] === 'gzip',
      timeoutMs: this.options.timeoutMs,
    });

    const retryAfterMs = parseRetryAfter(response.header('retry-after'));
    if (response.status !== 429 && (response.status !== 503 || !retryAfterMs)) return response;
    const answer = await response.describe();
    if (retryAfterMs) this.#pauses.set(pauseKey, { until: Date.now() + retryAfterMs, answer });
    throw slowDown(answer, retryAfterMs);
  }

  async #dispatch(
    access: Access,
    { url, reach, subject, place }: Hop,
    options: Dispatcher.RequestOptions,
  ): Promise<Dispatcher.ResponseData> {
    const { timeoutMs, env } = this.options;
    const dispatcher = this.network.dispatcher(url, access.secret, { identify: mayIdentify(access, url), reach });
    const proxy = proxyFor(url, env);
    const route = proxy ? `${subject} through the proxy` : subject;
    const silent = (): Failure => unavailable(route, `no answer within ${timeoutMs / 1000}s`);
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(silent()), timeoutMs);
    const send = (): Promise<Dispatcher.ResponseData> => dispatcher.request({ ...options, signal: abort.signal });
    // A server may close a kept connection just as it is used again.
    const sendAgainIfCut = (error: NodeJS.ErrnoException): Promise<Dispatcher.ResponseData> =>
      ['UND_ERR_SOCKET', 'ECONNRESET'].includes(error.code ?? '') ? send() : Promise.reject(error);
    try {
      // undici heeds an abort only once it has a connection.
      return await unlessAborted(send().catch(sendAgainIfCut), abort.signal);
    } catch (error) {
      if (error instanceof Failure) throw error;
      if (error instanceof NotPublic) throw notPublic(place);
      const { code, hostname } = error as NodeJS.ErrnoException & { hostname?: string };
      if (code === 'UND_ERR_CONNECT_TIMEOUT') throw silent();
      const advice = proxy && hostname === url.hostname ? `; ${BY_NAME}` : '';
      throw unavailable(route, describeNetworkError(error, reach === 'public') + advice, { cause: error });
    } finally {
      clearTimeout(timer);
    }
  }
}
