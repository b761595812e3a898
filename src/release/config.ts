import type { RenderLimits } from '../helm/render/renderer.js';
import type { NotifyConfig } from '../notify/notifiers.js';
import type { Shard } from '../operator/replica.js';

/** Who may reach what. */
export interface Policy {
  /** Always impersonate, and refuse local paths, remote schema references, and private sources and clusters that are not listed. */
  multiTenant: boolean;
  defaultServiceAccount?: string | undefined;
  allowedSources: readonly string[];
  allowedClusters: readonly string[];
}

/** All that the operator is told. It is read once, in `cli`. */
export interface OperatorConfig extends Policy, Shard, NotifyConfig {
  /** Names this cluster on releases in remote ones. By default, the UID of `kube-system`. */
  clusterId?: string | undefined;
  /** Has no effect in multi-tenant mode. */
  allowRemoteSchemas?: boolean | undefined;
  chartRoot?: string | undefined;
  cacheDir: string;
  cacheSizeBytes: number;
  sourceTimeoutMs: number;
  helm: string;
  kustomize: string;
  sops: string;
  /** How many renders run at once. */
  concurrency: number;
  /** What renders and unpacked charts may take together. By default there is no limit. */
  renderMemoryBytes?: number | undefined;
  /** Time and memory for each run of helm. */
  renderLimits?: RenderLimits | undefined;
  env: Readonly<Record<string, string | undefined>>;
  /** How long a watch's stream lasts, and so how soon a silent one is noticed. */
  watchSeconds?: number | undefined;
}
