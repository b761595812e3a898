import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { Agent, type Dispatcher, errors, ProxyAgent } from 'undici';
import { Failure } from '../../api/failure.js';
import { certificatesIn, systemAuthorities, trusting } from '../../kube/authorities.js';
import { linkedAbort, unlessAborted } from '../../kube/timing.js';
import { connectorOver, portOf, tunnel } from '../../kube/tunnel.js';
import type { Reach } from '../allowed-sources.js';
import { hashOf } from '../hashes.js';
import type { NetworkOptions, SecretData } from '../types.js';
import { publicAddressesOf } from './addresses.js';
import { keyIn, secretText } from './credentials.js';
import { dial } from './dial.js';
import { proxyFor } from './proxy.js';

const MAX_POOLS = 64;

/** The client certificate in a Secret, if it has one. */
export function clientCertificate(secret: SecretData): { cert: string; key: string } | undefined {
  const [cert, key] = [secretText(secret, 'tls.crt'), secretText(secret, 'tls.key')];
  if (cert && key) return { cert, key };
  if (!cert && !key) return undefined;
  throw new Failure(
    'SourceUnavailable',
    "the chart's Secret has only one of tls.crt and tls.key (or certFile and keyFile); a client certificate needs both",
  );
}

/** Trust, proxies and connections. Sources with different certificates never share a connection. */
export class Network {
  readonly #pools = new LRUCache<string, Dispatcher>({
    max: MAX_POOLS,
    dispose: (pool) => void pool.close().catch(() => {}),
  });
  #defaultRoots: string[] | undefined;
  readonly #closing = new AbortController();

  constructor(private readonly options: NetworkOptions) {
    setMaxListeners(0, this.#closing.signal);
  }

  /** The authorities that a source trusts: its `ca.crt` adds to the default ones. */
  roots(secret: SecretData): string[] {
    this.#defaultRoots ??= systemAuthorities(this.options.env);
    const own = certificatesIn(secretText(secret, 'ca.crt') ?? '');
    const key = keyIn(secret, 'ca.crt');
    if (secret[key]?.length && own.length === 0) {
      throw new Failure('SourceUnavailable', `${key} in the chart's Secret holds no certificate in PEM form`);
    }
    return [...own, ...this.#defaultRoots];
  }

  /** The addresses of a source that must be public. Throws `NotPublic` before anything is sent to it. */
  publicAddresses(url: URL): Promise<[string, ...string[]]> {
    return this.#inTime(() => publicAddressesOf(url, this.options.addressBook));
  }

  /** A connection to an HTTP source that must be public, made to the very address that was judged. */
  async connectToPublic(url: URL, secret: SecretData): Promise<Socket> {
    const addresses = await this.publicAddresses(url);
    const port = portOf(url);
    const via = proxyFor(url, this.options.env);
    const secureContext = via?.protocol === 'https:' ? this.#secureContext(secret, undefined) : undefined;
    return this.#inTime((signal) => dial({ addresses, port, proxy: via && { url: via, secureContext } }, signal));
  }

  dispatcher(url: URL, secret: SecretData, { identify, reach }: { identify: boolean; reach: Reach }): Dispatcher {
    this.#closing.signal.throwIfAborted();
    const proxy = proxyFor(url, this.options.env);
    const usesTls = url.protocol === 'https:' || proxy?.protocol === 'https:';
    const identity = identify && usesTls ? clientCertificate(secret) : undefined;
    const key = hashOf(reach, proxy?.href, usesTls && [secretText(secret, 'ca.crt'), identity]);
    let pool = this.#pools.get(key);
    if (!pool) {
      const connect = (own: typeof identity): { timeout: number; secureContext?: SecureContext } => ({
        timeout: this.options.timeoutMs,
        ...(usesTls && { secureContext: this.#secureContext(secret, own) }),
      });
      // The client keeps the deadlines itself, more exactly than undici's coarse timers.
      const timeouts = { headersTimeout: 0, bodyTimeout: 0 };
      if (reach === 'public') {
        const open = (origin: URL): Promise<Socket> => this.connectToPublic(origin, secret);
        pool = new Agent({ ...timeouts, connect: connectorOver(open, connect(identity)) });
      } else if (proxy?.protocol === 'socks5:') {
        const open = (origin: URL): Promise<Socket> => this.#inTime((signal) => tunnel({ url: proxy }, origin, signal));
        pool = new Agent({ ...timeouts, connect: connectorOver(open, connect(identity)) });
      } else if (proxy) {
        const tls = { requestTls: connect(identity), proxyTls: connect(undefined) };
        pool = new ProxyAgent({ ...timeouts, ...tls, uri: proxy.href, proxyTunnel: false });
      } else pool = new Agent({ ...timeouts, connect: connect(identity) });
      this.#pools.set(key, pool);
    }
    return pool;
  }

  async close(): Promise<void> {
    this.#closing.abort(new Failure('SourceUnavailable', 'the operator is stopping'));
    await Promise.all([...this.#pools.values()].map((pool) => pool.destroy()));
    this.#pools.clear();
  }

  async #inTime<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.#closing.signal.throwIfAborted();
    const abort = linkedAbort(this.#closing.signal);
    const timer = setTimeout(() => abort.abort(new errors.ConnectTimeoutError()), this.options.timeoutMs);
    try {
      return await unlessAborted(work(abort.signal), abort.signal);
    } finally {
      clearTimeout(timer);
      abort.release();
    }
  }

  #secureContext(secret: SecretData, identity: ReturnType<typeof clientCertificate>): SecureContext {
    const ca = this.roots(secret);
    try {
      return createSecureContext({ ...trusting(ca), ...identity });
    } catch (cause) {
      throw new Failure(
        'SourceUnavailable',
        `${keyIn(secret, 'tls.crt')} and ${keyIn(secret, 'tls.key')} in the chart's Secret are not a certificate and its key in PEM form`,
        { cause },
      );
    }
  }
}
