import { isIP, type Socket } from 'node:net';
import { checkServerIdentity, createSecureContext, type PeerCertificate, rootCertificates } from 'node:tls';
import { Agent, buildConnector, type Dispatcher, errors } from 'undici';
import { messageOf } from '../api/failure.js';
import type { Party } from '../shares/rota.js';
import { certificatesIn, trusting } from './authorities.js';
import type { Connection, Credentials } from './connection.js';
import { ConnectionError } from './errors.js';
import { MAX_REQUESTS, RequestLine } from './request-line.js';
import { linkedAbort, unlessAborted } from './timing.js';
import { connectorOver, type ProxyServer, tunnel } from './tunnel.js';

const CONNECT_TIMEOUT_MS = 10_000;

interface Pools {
  identity: string;
  requests: Dispatcher;
  /** Apart, since a watch holds its socket and must never make a request queue. */
  watches: Dispatcher;
}

/** Kept-alive sockets to one cluster, replaced when its certificates change. */
export class Transport {
  readonly #connection: Connection;
  readonly #line = new RequestLine();
  readonly #closing = new AbortController();
  #pools: Pools | undefined;
  #answeredAt = Number.NEGATIVE_INFINITY;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /**
   * Runs an exchange in its party's turn, and gives it `timeoutMs` from then. A long line is no fault of the server,
   * so the wait in it ends only if nothing at all is answered for that long.
   */
  async inTurn<T>(
    party: Party,
    exchange: (signal: AbortSignal) => Promise<T>,
    timeoutMs: number,
    signal: AbortSignal | undefined,
  ): Promise<T> {
    const abort = linkedAbort(signal);
    let sent = false;
    const deadline = setTimeout(() => {
      if (!sent && performance.now() - this.#answeredAt < timeoutMs) return void deadline.refresh();
      const { origin } = new URL(this.#connection.server);
      abort.abort(new ConnectionError(`${origin} did not answer within ${timeoutMs / 1000}s`, true));
    }, timeoutMs);
    const send = async (): Promise<T> => {
      abort.signal.throwIfAborted();
      sent = true;
      deadline.refresh();
      const reply = await exchange(abort.signal);
      this.#answeredAt = performance.now();
      return reply;
    };
    try {
      return await unlessAborted(this.#line.run(party, abort.signal, send), abort.signal);
    } finally {
      clearTimeout(deadline);
      abort.release();
    }
  }

  /** Resolves when a request of this party would have had its turn. */
  caughtUp(party: Party): Promise<void> {
    return this.#line.run(party, undefined, async () => {});
  }

  dispatcher(credentials: Credentials, use: 'requests' | 'watches'): Dispatcher {
    const identity = `${credentials.ca}${credentials.cert}`;
    if (this.#pools?.identity !== identity) {
      // Callers set deadlines by signal.
      const options = {
        connect: this.#connector(credentials),
        keepAliveTimeout: 60_000,
        headersTimeout: 0,
        bodyTimeout: 0,
      };
      for (const pool of this.#open()) pool.close().catch(() => {});
      const requests = new Agent({ ...options, connections: MAX_REQUESTS });
      this.#pools = { identity, requests, watches: new Agent({ ...options, connections: null }) };
    }
    return this.#pools[use];
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#open().map((pool) => pool.destroy()));
  }

  #open(): Dispatcher[] {
    return this.#pools ? [this.#pools.requests, this.#pools.watches] : [];
  }

  #connector({ ca, cert, key }: Credentials): buildConnector.connector {
    const { insecure, tlsServerName, proxyUrl, systemAuthorities } = this.#connection;
    const authorities = ca ? certificatesIn(ca) : systemAuthorities?.();
    const tls = {
      secureContext: createSecureContext({ ...(authorities && trusting(authorities)), cert, key }),
      rejectUnauthorized: !insecure,
      timeout: CONNECT_TIMEOUT_MS,
      ...(tlsServerName && {
        // TLS can't send an address as the server's name.
        servername: isIP(tlsServerName) ? undefined : tlsServerName,
        checkServerIdentity: (_: string, peer: PeerCertificate) => checkServerIdentity(tlsServerName, peer),
      }),
    };
    if (!proxyUrl) return buildConnector(tls);
    const url = new URL(proxyUrl);
    // client-go checks a proxy as it checks the server, so the kubeconfig's authority counts for it too.
    const forProxy = (): string[] => [...certificatesIn(ca ?? ''), ...(systemAuthorities?.() ?? rootCertificates)];
    const secureContext = url.protocol === 'https:' ? createSecureContext(trusting(forProxy())) : undefined;
    return connectorOver((origin) => this.#tunnel({ url, secureContext, rejectUnauthorized: !insecure }, origin), tls);
  }

  async #tunnel(proxy: ProxyServer, origin: URL): Promise<Socket> {
    const abort = linkedAbort(this.#closing.signal);
    const timer = setTimeout(() => abort.abort(), CONNECT_TIMEOUT_MS);
    try {
      return await tunnel(proxy, origin, abort.signal);
    } catch (error) {
      if (abort.signal.aborted) throw new errors.ConnectTimeoutError(`the proxy ${proxy.url.host} did not answer`);
      throw new Error(`${messageOf(error)} (through the proxy ${proxy.url.host})`, { cause: error });
    } finally {
      clearTimeout(timer);
      abort.release();
    }
  }
}
