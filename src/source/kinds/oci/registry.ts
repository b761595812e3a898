import { Failure } from '../../../api/failure.js';
import { dig, type Json, stringAt } from '../../../api/json.js';
import type { SourceContext } from '../../context.js';
import { sha256 } from '../../hashes.js';
import type { Access } from '../../http/credentials.js';
import { type HttpResponse, unavailable } from '../../http/response.js';
import { LIMITS } from '../../limits.js';
import { shown, tryUrl } from '../../urls.js';
import { apiHost } from './login.js';
import { parseAnswer, RegistrySession } from './session.js';

export interface Manifest {
  digest: string;
  content: Json;
}

const DIGEST = /^sha256:[0-9a-f]{64}$/;
const MANIFEST_TYPES = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
].join(', ');
const MAX_TAG_PAGES = 200;

export function registryOrigin(reference: URL, plainHTTP: boolean | undefined): URL {
  const origin = tryUrl(`${plainHTTP ? 'http' : 'https'}://${apiHost(reference.host.toLowerCase())}`);
  if (!origin) throw new Failure('InvalidSpec', `${shown(reference)} does not name a valid host`);
  return origin;
}

/** One repository in an OCI registry, as one set of credentials sees it. */
export class Registry {
  /** `oci://host/path`. */
  readonly name: string;
  readonly #session: RegistrySession;
  readonly #api: URL;

  constructor(context: SourceContext, reference: URL, origin: URL, access: Access) {
    this.name = shown(reference);
    this.#api = new URL(`/v2${reference.pathname}/`, origin);
    this.#session = new RegistrySession(context, reference, this.#api, access);
  }

  /** Undefined if there is no such repository. */
  async tags(): Promise<string[] | undefined> {
    const pages: string[][] = [];
    let url: URL | undefined = new URL('tags/list', this.#api);
    while (url) {
      if (pages.length === MAX_TAG_PAGES)
        throw unavailable(this.name, `its tags fill more than ${MAX_TAG_PAGES} pages`);
      const response = await this.#ifFound(await this.#session.send({ url }));
      if (!response && pages.length === 0) return undefined;
      const tags = response && dig(parseAnswer(this.name, await response.buffer()), 'tags');
      if (!response || (tags !== null && !Array.isArray(tags)))
        throw unavailable(this.name, 'its list of tags is not valid');
      pages.push((tags ?? []).filter((tag) => typeof tag === 'string'));
      const next = /<([^<>]*)>\s*;\s*rel="?next/.exec(response.header('link') ?? '')?.[1];
      // Behind a proxy a registry may name its inner address. Only the query differs between pages.
      url = next === undefined ? undefined : new URL(`tags/list${tryUrl(next, url)?.search ?? ''}`, this.#api);
    }
    return pages.flat();
  }

  /** By tag or digest. With `previous`, it first asks by HEAD, which registries don't count as a pull. */
  async manifest(reference: string, previous?: Manifest): Promise<Manifest | undefined> {
    if (previous?.digest === reference) return previous;
    const url = new URL(`manifests/${reference}`, this.#api);
    const headers = { accept: MANIFEST_TYPES };
    if (previous) {
      const head = await this.#session.send({ url, headers, method: 'HEAD' });
      head.discard();
      if (head.status === 200 && head.header('docker-content-digest') === previous.digest) return previous;
    }
    const response = await this.#session.send({ url, headers });
    // Distribution answers 500 when the digest is that of a layer.
    if (response.status === 500 && DIGEST.test(reference)) {
      const refusal = await response.refusal();
      if (await this.#hasBlob(reference)) return undefined;
      throw refusal;
    }
    const body = await (await this.#ifFound(response))?.buffer();
    if (!body) return undefined;
    if (DIGEST.test(reference)) this.#checkDigest(sha256(body), reference);
    return { digest: sha256(body), content: parseAnswer(this.name, body) };
  }

  /** The index of what refers to a manifest: from the API for that, or else from the tag that stands in for it. */
  async referrers(digest: string): Promise<Json | undefined> {
    const response = await this.#session.send({ url: new URL(`referrers/${digest}`, this.#api) });
    if (response.status === 200) return parseAnswer(this.name, await response.buffer());
    if (response.status >= 500) throw await response.refusal();
    response.discard();
    return (await this.manifest(digest.replace(':', '-')))?.content;
  }

  /** A small blob, such as a signature. */
  async blob(descriptor: Json): Promise<Buffer> {
    const digest = this.digestOf(descriptor);
    const data = await (await this.#openBlob(digest)).buffer();
    this.#checkDigest(sha256(data), digest);
    return data;
  }

  async saveArchive(descriptor: Json, path: string): Promise<void> {
    const digest = this.digestOf(descriptor);
    const response = await this.#openBlob(digest);
    this.#checkDigest(await response.save(path, { bytes: LIMITS.archiveBytes, reason: 'InvalidChart' }), digest);
  }

  digestOf(descriptor: Json): string {
    const digest = stringAt(descriptor, 'digest') ?? '';
    if (!DIGEST.test(digest)) throw unavailable(this.name, 'a manifest refers to something by no SHA-256 digest');
    return digest;
  }

  async #openBlob(digest: string): Promise<HttpResponse> {
    const response = await this.#session.send({ url: new URL(`blobs/${digest}`, this.#api) });
    if (response.status !== 200) throw await response.refusal();
    return response;
  }

  #checkDigest(actual: string, expected: string): void {
    if (actual !== expected)
      throw unavailable(this.name, `what the registry sent for ${expected} does not have that digest`);
  }

  async #hasBlob(digest: string): Promise<boolean> {
    const response = await this.#session.send({ url: new URL(`blobs/${digest}`, this.#api), method: 'HEAD' });
    response.discard();
    return response.status === 200;
  }

  async #ifFound(response: HttpResponse): Promise<HttpResponse | undefined> {
    if (response.status === 200) return response;
    if (response.status === 400)
      throw await response.refusal(this.#api.protocol === 'http:' ? 'if it speaks HTTPS, remove plainHTTP' : undefined);
    if (response.status !== 404) throw await response.refusal();
    response.discard();
    return undefined;
  }
}
