import { readFileSync } from 'node:fs';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { Failure } from '../../api/failure.js';
import { decodeText } from '../../api/text.js';
import { hashOf } from '../hashes.js';
import type { SecretData, SourceOptions } from '../types.js';
import { secretText } from './credentials.js';
import { proxyFor } from './proxy.js';

const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];
const MAX_POOLS = 64;

function certificatesIn(pem: string): string[] {
  return pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

function readBundle(path: string | undefined): string[] {
  try {
    return path ? certificatesIn(decodeText(readFileSync(path))) : [];
  } catch {
    // As in Node and Go, a missing bundle adds nothing.
    return [];
  }
}

/** The client certificate in a Secret, if it has one. */
export function clientCertificate(secret: SecretData): { cert: string; key: string } | undefined {
  const [cert, key] = [secretText(secret, 'tls.crt'), secretText(secret, 'tls.key')];
  if (cert && key) return { cert, key };
  if (!cert && !key) return undefined;
  throw new Failure(
    'SourceUnavailable',
    "the chart's Secret has only one of tls.crt and tls.key; a client certificate needs both",
  );
}

/** Trust, proxies and connections. Sources with different certificates never share a connection. */
export class Network {
  readonly #pools = new LRUCache<string, Dispatcher>({
    max: MAX_POOLS,
    dispose: (pool) => void pool.close().catch(() => {}),
  });
  #defaultRoots: string[] | undefined;
  #closed = false;

  constructor(private readonly options: SourceOptions) {}

  /** The authorities that a source trusts: its `ca.crt` adds to the default ones. */
  roots(secret: SecretData): string[] {
    const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = this.options.env;
    if (!this.#defaultRoots) {
      const all = [...rootCertificates, ...[...SYSTEM_BUNDLES, SSL_CERT_FILE, NODE_EXTRA_CA_CERTS].flatMap(readBundle)];
      this.#defaultRoots = [...new Map(all.map((pem) => [pem.replace(/\s/g, ''), pem])).values()];
    }
    const own = certificatesIn(secretText(secret, 'ca.crt') ?? '');
    if (secret['ca.crt']?.length && own.length === 0) {
      throw new Failure('SourceUnavailable', "ca.crt in the chart's Secret holds no certificate in PEM form");
    }
    return [...own, ...this.#defaultRoots];
  }

  dispatcher(url: URL, secret: SecretData, identify: boolean): Dispatcher {
    if (this.#closed) throw new Failure('SourceUnavailable', 'the operator is stopping');
    const proxy = proxyFor(url, this.options.env);
    const usesTls = url.protocol === 'https:' || proxy?.protocol === 'https:';
    const identity = identify && usesTls ? clientCertificate(secret) : undefined;
    const key = hashOf(proxy?.href, usesTls && [secretText(secret, 'ca.crt'), identity]);
    let pool = this.#pools.get(key);
    if (!pool) {
      const connect = (own: typeof identity): { timeout: number; secureContext?: SecureContext } => ({
        timeout: this.options.timeoutMs,
        ...(usesTls && { secureContext: this.#secureContext(secret, own) }),
      });
      // The client keeps the deadlines itself, more exactly than undici's coarse timers.
      const timeouts = { headersTimeout: 0, bodyTimeout: 0 };
      pool = proxy
        ? new ProxyAgent({
            ...timeouts,
            uri: proxy.href,
            proxyTunnel: false,
            requestTls: connect(identity),
            proxyTls: connect(undefined),
          })
        : new Agent({ ...timeouts, connect: connect(identity) });
      this.#pools.set(key, pool);
    }
    return pool;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#pools.values()].map((pool) => pool.destroy()));
    this.#pools.clear();
  }

  #secureContext(secret: SecretData, identity: ReturnType<typeof clientCertificate>): SecureContext {
    const ca = this.roots(secret);
    try {
      return createSecureContext({ ca, ...identity });
    } catch (cause) {
      throw new Failure(
        'SourceUnavailable',
        "tls.crt and tls.key in the chart's Secret are not a certificate and its key in PEM form",
        { cause },
      );
    }
  }
}
