import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { Failure } from '../../../api/failure.js';
import { type JsonObject, objectsAt, stringAt } from '../../../api/json.js';
import { parseRange, parseVersion, satisfies, selectVersion } from '../../../helm/versions.js';
import { quoted } from '../../chart/files.js';
import type { StoredChart } from '../../chart/store.js';
import type { Fetched, SourceContext } from '../../context.js';
import { hashOf, normalDigest, verificationKey } from '../../hashes.js';
import type { Access } from '../../http/credentials.js';
import { MIB } from '../../limits.js';
import { type Freshness, LookupCache } from '../../lookup-cache.js';
import type { ChartRequest } from '../../types.js';
import { originOf, shown } from '../../urls.js';
import { verifyCosign } from '../../verify/cosign/verify.js';
import { notVerified } from '../../verify/failures.js';
import { verifyProvenance } from '../../verify/pgp.js';
import { checkRange, versionNotFound } from '../../versions-wanted.js';
import { type Manifest, Registry, registryOrigin } from './registry.js';

export interface WantedArtifact {
  /** `oci://host/path/chart`, perhaps with `:tag` or `@digest`. */
  url: URL;
  version: string | undefined;
  access: Access;
  request: ChartRequest;
}

/** A registry's repository, with the key under which its answers are kept. */
interface Lookup {
  registry: Registry;
  key: string;
  freshness: Freshness;
}

/** A chart's own manifest, and its archive in that. */
interface ChartManifest {
  manifest: Manifest;
  layer: JsonObject;
}

const CHART_LAYERS = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];
const PROVENANCE_LAYERS = ['application/vnd.cncf.helm.chart.provenance.v1.prov'];
const REFERENCE = /^((?:\/[a-z0-9][a-z0-9._-]*)+)(?::([\w.+-]+))?(?:@(sha256:[0-9a-f]{64}))?$/;
const TAG = /^\w[\w.-]{0,127}$/;
/** Whole versions only, so that a moving tag such as `1` or a build number is never picked for a range. */
const VERSION_TAG = /^v?(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(-|_|$)/;
const MAX_OTHER_ARTIFACTS = 200;
const MAX_INDEX_ENTRIES = 64;

function layerOf({ content }: Manifest, types: string[]): JsonObject | undefined {
  return objectsAt(content, 'layers').find((layer) => types.includes(stringAt(layer, 'mediaType') ?? ''));
}

/** A tag can't hold `+`, so Helm writes `_`. */
function tagOf(version: string): string {
  return version.replaceAll('+', '_');
}

function boundedBy<T>(maxSize: number): { maxSize: number; sizeOf(value: T): number } {
  return { maxSize, sizeOf: (value) => JSON.stringify(value ?? null).length };
}

/** Fetches charts from OCI registries. */
export class RegistryCharts {
  readonly #registries = new LRUCache<string, Registry>({ max: 2000 });
  readonly #tags = new LookupCache<string[] | undefined>(boundedBy(16 * MIB));
  readonly #manifests = new LookupCache<Manifest | undefined>(boundedBy(16 * MIB));
  readonly #charts = new LookupCache<StoredChart>();

  constructor(private readonly context: SourceContext) {}

  async fetch({ url, version, access, request }: WantedArtifact, freshness: Freshness): Promise<Fetched> {
    const [, path, tagInUrl, digestInUrl] = REFERENCE.exec(url.pathname) ?? [];
    if (!path)
      throw new Failure(
        'InvalidSpec',
        `${shown(url)} is not an OCI reference; write it in lower case, like oci://host/path/chart`,
      );
    const lookup = this.#lookup(new URL(originOf(url) + path), access, request, freshness);
    const wanted = tagInUrl ?? version;

    // `chart.digest` may also be the archive's, which names no manifest.
    const digest = digestInUrl ?? (request.digest && normalDigest(request.digest));
    const pinned = digest ? await this.#manifest(lookup, digest) : undefined;
    if (digestInUrl && !pinned)
      throw new Failure('ChartNotFound', `${lookup.registry.name} has no manifest ${digestInUrl}`);
    const { manifest, tag } = pinned ? { manifest: pinned, tag: undefined } : await this.#select(lookup, wanted);

    const origin = lookup.registry.name + (tag ? `:${tag}` : `@${manifest.digest}`);
    const chart = await this.#chartIn(lookup, manifest);
    if (!chart)
      throw new Failure(
        'InvalidChart',
        `${origin} is not a Helm chart: it has no chart layer; publish it with "helm push"`,
      );
    const { verify } = request;
    const key = hashOf(lookup.key, manifest.digest, verificationKey(verify));
    const stored = await this.#charts.get(key, freshness, async (previous) =>
      previous && this.context.store.serves(previous, freshness)
        ? previous
        : this.#pull(lookup, { ...chart, signedDigest: manifest.digest, origin }, verify),
    );
    if (pinned && wanted && parseRange(wanted) && !satisfies(stored.version, wanted)) {
      throw notVerified(origin, `the digest pins version ${stored.version}, which does not match ${quoted(wanted)}`);
    }
    const exactLocation = {
      kind: 'repository',
      url: new URL('/', url).href,
      name: `${path.slice(1)}@${manifest.digest}`,
    } as const;
    return {
      stored,
      sourceRevision: manifest.digest,
      digests: [manifest.digest, lookup.registry.digestOf(chart.layer)],
      origin,
      exactLocation,
    };
  }

  #lookup(reference: URL, access: Access, request: ChartRequest, freshness: Freshness): Lookup {
    const origin = registryOrigin(reference, request.plainHTTP);
    const { allowed } = this.context;
    if (!allowed.lists(new URL(reference.pathname, origin))) allowed.reachOf(reference);
    const key = hashOf(reference.href, origin.href, access.key);
    const registry = this.#registries.get(key) ?? new Registry(this.context, reference, origin, access);
    this.#registries.set(key, registry);
    return { registry, key, freshness };
  }

  #manifest({ registry, key, freshness }: Lookup, reference: string): Promise<Manifest | undefined> {
    return this.#manifests.get(`${key} ${reference}`, freshness, (previous) => registry.manifest(reference, previous));
  }

  /** A tag may name the chart's manifest, or an index that lists it, perhaps beside images. */
  async #chartIn(lookup: Lookup, manifest: Manifest): Promise<ChartManifest | undefined> {
    const { registry } = lookup;
    const entries = objectsAt(manifest.content, 'manifests');
    const subject = `the index ${registry.name}@${manifest.digest}`;
    if (entries.length > MAX_INDEX_ENTRIES)
      throw new Failure('InvalidChart', `${subject} lists more than ${MAX_INDEX_ENTRIES} manifests`);
    const listed = await Promise.all(entries.map((entry) => this.#manifest(lookup, registry.digestOf(entry))));
    const charts = [manifest, ...listed].flatMap((each) => {
      const layer = each && layerOf(each, CHART_LAYERS);
      return layer ? [{ manifest: each, layer }] : [];
    });
    if (new Set(charts.map(({ layer }) => layer.digest)).size > 1)
      throw new Failure('InvalidChart', `${subject} lists several charts; name one's manifest with chart.digest`);
    return charts[0];
  }

  async #select(lookup: Lookup, wanted: string | undefined): Promise<{ manifest: Manifest; tag: string }> {
    const { registry, key, freshness } = lookup;
    const literal =
      wanted && TAG.test(tagOf(wanted)) && (parseVersion(wanted) || !parseRange(wanted)) ? tagOf(wanted) : undefined;
    if (!literal) checkRange(wanted);
    const exact = literal && (await this.#manifest(lookup, literal));
    if (exact) return { manifest: exact, tag: literal };

    const tags = await this.#tags.get(key, freshness, () => registry.tags());
    if (!tags) throw new Failure('ChartNotFound', `the registry has no chart at ${registry.name}; check the path`);
    let versions = tags.filter((tag) => VERSION_TAG.test(tag) && TAG.test(tag)).map((tag) => tag.replaceAll('_', '+'));
    // Container images may share the repository, and only a tag's manifest tells one from a chart.
    for (let passedOver = 0; passedOver < MAX_OTHER_ARTIFACTS; passedOver++) {
      const version = selectVersion(versions, wanted);
      const manifest = version && (await this.#manifest(lookup, tagOf(version)));
      versions = versions.filter((other) => other !== version);
      if (!manifest) throw versionNotFound(registry.name, wanted, versions);
      if (await this.#chartIn(lookup, manifest)) return { manifest, tag: tagOf(version) };
    }
    throw new Failure(
      'ChartNotFound',
      `the ${MAX_OTHER_ARTIFACTS} highest matching tags of ${registry.name} are no Helm charts; narrow chart.version`,
    );
  }

  #pull(
    { registry, freshness }: Lookup,
    artifact: ChartManifest & { signedDigest: string; origin: string },
    verify: ChartRequest['verify'],
  ): Promise<StoredChart> {
    const { manifest, layer, signedDigest, origin } = artifact;
    return this.context.cache.scratch(async (directory) => {
      if (verify?.provider === 'Cosign') await verifyCosign(registry, signedDigest, verify, origin);
      const archivePath = join(directory, 'chart.tgz');
      await registry.saveArchive(layer, archivePath);
      if (verify?.provider === 'PGP') {
        const provenanceLayer = layerOf(manifest, PROVENANCE_LAYERS);
        const provenance = provenanceLayer && (await registry.blob(provenanceLayer));
        await verifyProvenance(this.context, { archivePath, provenance, origin }, verify.keys);
      }
      return this.context.store.addArchive(archivePath, origin, freshness.asker);
    });
  }
}
