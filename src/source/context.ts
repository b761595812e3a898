import type { AllowedSources } from './allowed-sources.js';
import type { DiskCache } from './cache.js';
import type { ChartStore, StoredChart } from './chart/store.js';
import type { HttpClient } from './http/client.js';
import type { Network } from './http/network.js';
import type { ChartLocation, ChartRequest, SourceOptions } from './types.js';

/** What all kinds of source share. */
export interface SourceContext {
  options: SourceOptions;
  allowed: AllowedSources;
  cache: DiskCache;
  store: ChartStore;
  network: Network;
  http: HttpClient;
  /** Fires when the chart source closes. */
  signal: AbortSignal;
}

/** A chart made from a directory, with all that went into it. */
export interface Build {
  stored: StoredChart;
  directories: { path: string; stamp: string | undefined }[];
  remotes: { request: ChartRequest; id: string }[];
}

/** What every kind of source gives. */
export interface Fetched {
  stored: StoredChart;
  sourceRevision: string;
  /** The values of `chart.digest` that stand for it. */
  digests: string[];
  /** Where it came from, for messages. */
  origin: string;
  /** Where this very chart can be fetched again, if the request's own location may move on. */
  exactLocation?: ChartLocation;
  /** What a chart from a directory was made of. */
  build?: Build;
  /** Equal while a local archive has not changed. */
  stamp?: string | undefined;
}

export type LocationOf<Kind extends ChartLocation['kind']> = Extract<ChartLocation, { kind: Kind }>;
