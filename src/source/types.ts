import type { JsonObject } from '../api/json.js';
import type { Signer } from '../api/spec.js';
import type { MemoryBudget } from '../shares/memory-budget.js';
import type { AddressBook } from './http/addresses.js';

/** The decoded keys of a Secret. */
export type SecretData = Readonly<Record<string, Buffer>>;

/** Where a chart is. Short forms and HelmRepository names are already expanded. `kinds/` fetches each kind. */
export type ChartLocation =
  /** `url` is `http(s)://` (an index) or `oci://` (the chart is at `url/name`). */
  | { kind: 'repository'; url: string; name: string; version?: string | undefined }
  | { kind: 'archive'; url: string }
  | { kind: 'git'; url: string; ref?: string | undefined; path?: string | undefined }
  | { kind: 'local'; path: string }
  /** An archive that was read from the cluster; `origin` names the place in messages. */
  | { kind: 'inline'; archive: Buffer; origin: string };

/** A login that a cloud gives out for its registries. */
export interface RegistryLogin {
  /** Equal only for one identity. */
  readonly key: string;
  /** Whether this is a registry of that cloud, over TLS. No other origin may get the login. */
  serves(origin: URL): boolean;
  /** `isRefused` says that the registry did not take the last one. `renewAt` is epoch ms. */
  authorization(origin: URL, isRefused: boolean): Promise<{ authorization: string; renewAt: number }>;
}

export interface Verification {
  provider: 'PGP' | 'Cosign';
  keys: SecretData;
  identities?: readonly Signer[] | undefined;
}

/** All that is needed to get a chart. Whatever lives in the cluster has been read by the caller. */
export interface ChartRequest {
  location: ChartLocation;
  /** `chart.digest`: hex, with or without `sha256:`. */
  digest?: string | undefined;
  credentials?: SecretData | undefined;
  /** Used where `credentials` have no login. */
  cloudLogin?: RegistryLogin | undefined;
  plainHTTP?: boolean | undefined;
  passCredentials?: boolean | undefined;
  /** Helm then loads no schema, so what one refers to does no harm. */
  skipSchemaValidation?: boolean | undefined;
  verify?: Verification | undefined;
}

/** A dependency that a directory took from a repository. */
export interface FetchedSubchart {
  name: string;
  version: string;
  /** What was asked for: the version in the lock file, or else the declared range. */
  range?: string | undefined;
}

/** A fetched and checked chart. Small enough to keep for every release. */
export interface Chart {
  /** `sha256:<hex>` of the content: the same wherever it came from and however it was packed. */
  digest: string;
  name: string;
  version: string;
  appVersion?: string | undefined;
  /** What the source calls it: the archive's sha256, the OCI manifest's digest or the git commit. */
  sourceRevision: string;
  /** The version under which an index lists it, if that is not its own. */
  listedVersion?: string;
  subcharts?: FetchedSubchart[];
}

/** What is worked out once for a chart with all its subcharts. */
export interface ChartTraits {
  /** Whether there are files under `crds/`. */
  hasCrds: boolean;
  hasSubcharts: boolean;
  /** Whether it may read `.Capabilities.APIVersions`. */
  testsForApis: boolean;
  /** False only if none of its files can call `lookup`. */
  mentionsLookup: boolean;
  /** Values that make Helm 4 remove the subcharts' defaults that their parents set to null. */
  parentNulls: JsonObject;
}

export interface UnknownValue {
  path: string[];
  /** A path of the chart's that may have been meant. */
  meant: string[] | undefined;
}

/** A chart held on disk while it is in use. */
export interface OpenChart extends ChartTraits {
  version: string;
  /** A `.tgz` that helm can load, with its dependencies inside. */
  archivePath: string;
  /** All that a render may run or read, of the chart and its subcharts, as one text. Files besides templates and values count up to 8 MiB. */
  readSources(): Promise<string>;
  /** The keys that the chart's text shows no use for. `alsoRead` is other text that may name values. */
  unknownValues(values: JsonObject, alsoRead: string): Promise<UnknownValue[]>;
  /** A file of the root chart, or undefined if it has none of that name. */
  readFile(path: string): Promise<Buffer | undefined>;
  /**
   * A values file that is no part of the chart, by its path from the chart's directory: from the chart's commit, or from
   * the chart root as that is now. Undefined if there is none, as for every other kind of source.
   */
  readNearby(path: string): Promise<Buffer | undefined>;
}

export interface SourceOptions {
  cacheDir: string;
  cacheSizeBytes: number;
  /** By default, one without a limit. */
  memory?: MemoryBudget | undefined;
  /** Local paths are off without it. */
  chartRoot?: string | undefined;
  /** How long a source may stay silent. */
  timeoutMs: number;
  /** The helm binary, for provenance checks. */
  helm: string;
  /** PATH and the proxy and CA variables. Nothing below `cli` reads `process.env`. */
  env: Readonly<Record<string, string | undefined>>;
  /** Origins with whole path segments that sources are bound to, or `public`. Empty allows all. */
  allowedSources: readonly string[];
  /** An empty `allowedSources` then allows public addresses only. */
  multiTenant?: boolean | undefined;
  /** By default, the system's resolver and IANA's ranges. */
  addressBook?: AddressBook | undefined;
  /** Refuse charts whose `values.schema.json` refers to a remote schema. */
  refuseRemoteSchemas: boolean;
}

export type NetworkOptions = Pick<SourceOptions, 'env' | 'timeoutMs' | 'addressBook'>;
