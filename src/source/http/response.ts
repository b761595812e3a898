import { createHash, type Hash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { Failure, type FailureReason } from '../../api/failure.js';
import { inMebibytes, LIMITS } from '../limits.js';
import { describeNetworkError, describeStatus } from './errors.js';
import { reasonIn, type Sent } from './reasons.js';

/** How a response came about. */
export interface Exchange {
  /** Where it came from, after redirects. */
  url: URL;
  /** What messages call it. */
  subject: string;
  sent: Sent;
  /** What to do if the credentials are refused, where they are not a Secret's. */
  loginAdvice?: string | undefined;
  askedForGzip: boolean;
  timeoutMs: number;
}

export interface SizeLimit {
  bytes: number;
  reason: FailureReason;
}

const DOCUMENT_LIMIT: SizeLimit = { bytes: LIMITS.documentBytes, reason: 'SourceUnavailable' };
const REFUSAL_LIMIT: SizeLimit = { bytes: 64 * 1024, reason: 'SourceUnavailable' };
const REFUSAL_MS = 1000;

export function unavailable(
  subject: string,
  cause: string,
  details?: { cause?: unknown; retryAfterMs?: number | undefined },
): Failure {
  return new Failure('SourceUnavailable', `cannot fetch ${subject}: ${cause}`, details);
}

/** A response whose body must be read or discarded. */
export class HttpResponse {
  readonly status: number;
  readonly url: URL;
  readonly #data: Dispatcher.ResponseData;
  readonly #exchange: Exchange;

  constructor(data: Dispatcher.ResponseData, exchange: Exchange) {
    this.status = data.statusCode;
    this.url = exchange.url;
    this.#data = data;
    this.#exchange = exchange;
    // An error before the body is read surfaces when it is.
    data.body.on('error', () => {});
  }

  header(name: string): string | undefined {
    const value = this.#data.headers[name];
    return Array.isArray(value) ? value.join(', ') : value;
  }

  /** Headers that ask for this resource only if it has changed. */
  conditions(): Record<string, string> {
    const [etag, modified, date] = ['etag', 'last-modified', 'date'].map((name) => this.header(name));
    if (etag) return { 'if-none-match': etag };
    // A time in whole seconds would hide a second change within the same one.
    return modified && Date.parse(date ?? '') - Date.parse(modified) > 1000 ? { 'if-modified-since': modified } : {};
  }

  /** Reads a short body to keep the connection, and gives up on any other. */
  discard(): void {
    this.#data.body.dump({ limit: REFUSAL_LIMIT.bytes, signal: AbortSignal.timeout(REFUSAL_MS) }).catch(() => {});
  }

  /** The status, and the server's own reason if its body promptly gives one. The body is used up. */
  async describe(): Promise<string> {
    const timer = setTimeout(() => this.#data.body.destroy(), REFUSAL_MS);
    const body = await buffer(this.#chunks(REFUSAL_LIMIT)).catch(() => '');
    clearTimeout(timer);
    const reason = reasonIn(String(body), this.#exchange.sent);
    return `the server answered ${describeStatus(this.status)}${reason ? ` (${reason})` : ''}`;
  }

  /** Words the response as a failure. The body is used up. */
  async refusal(advice?: string): Promise<Failure> {
    const { sent, subject, loginAdvice } = this.#exchange;
    const aboutCredentials =
      (sent.authorization ?? sent.body)
        ? (loginAdvice ?? 'check the credentials in the Secret')
        : 'it got no credentials; name a Secret with credentials for this host in secretRef, or the cloud of its registry in provider';
    const hint = advice ?? (this.status === 401 || this.status === 403 ? aboutCredentials : undefined);
    return unavailable(subject, `${await this.describe()}${hint ? `; ${hint}` : ''}`);
  }

  buffer(): Promise<Buffer> {
    return buffer(this.#chunks(DOCUMENT_LIMIT));
  }

  /** Writes the body to a file and gives its `sha256:<hex>`. */
  async save(path: string, limit: SizeLimit): Promise<string> {
    const hash = createHash('sha256');
    try {
      await writeFile(path, this.#chunks(limit, hash));
    } finally {
      this.#data.body.destroy();
    }
    return `sha256:${hash.digest('hex')}`;
  }

  async *#chunks(limit: SizeLimit, hash?: Hash): AsyncGenerator<Buffer> {
    const { subject, timeoutMs, askedForGzip } = this.#exchange;
    const { body } = this.#data;
    const stop = (cause: string): void => void body.destroy(unavailable(subject, cause));
    const silence = setTimeout(stop, timeoutMs, `the server sent nothing for ${timeoutMs / 1000}s`);
    const deadline = setTimeout(stop, LIMITS.transferMs, `it took more than ${LIMITS.transferMs / 60_000} minutes`);
    const tooLarge = (): Failure =>
      new Failure(limit.reason, `${subject} is larger than the limit of ${inMebibytes(limit.bytes)}`);
    try {
      if (Number(this.header('content-length')) > limit.bytes) throw tooLarge();
      const isGzipped = askedForGzip && this.header('content-encoding') === 'gzip';
      const stream: Readable = isGzipped ? pipeline(body, createGunzip({ chunkSize: 64 * 1024 }), () => {}) : body;
      let bytes = 0;
      for await (const chunk of stream as AsyncIterable<Buffer>) {
        silence.refresh();
        bytes += chunk.length;
        if (bytes > limit.bytes) throw tooLarge();
        hash?.update(chunk);
        yield chunk;
      }
    } catch (error) {
      throw error instanceof Failure ? error : unavailable(subject, describeNetworkError(error), { cause: error });
    } finally {
      clearTimeout(silence);
      clearTimeout(deadline);
      body.destroy();
    }
  }
}
