import { resolve } from 'node:path';
import type { Failure } from '../api/failure.js';
import { Renderer } from '../helm/render/renderer.js';
import { makeScratch, removeAbandonedScratch } from '../helm/scratch.js';
import type { KubeObject } from '../kube/objects.js';
import type { Clusters } from '../release/clusters.js';
import type { Decryptor } from '../release/inputs/decryption.js';
import { type ReadReference, readDirectly } from '../release/inputs/references.js';
import { ChartSource } from '../source/chart-source.js';
import { withClusters } from '../views/records.js';
import { DEFAULTS } from './commands/run.js';
import type { Environment } from './environment.js';
import { programPath } from './flags.js';
import { asIfApplied } from './manifests/find.js';
import type { Session } from './session.js';
import { decryptorOf } from './sops.js';

export interface ToolFlags {
  chartRoot?: string | undefined;
  defaultServiceAccount?: string | undefined;
  helm: string;
  kustomize: string;
  sops?: string | undefined;
}

/** The operator's means of fetching and rendering, on the user's machine. */
export interface RenderTools {
  source: ChartSource;
  renderer: Renderer;
  /** For one release. `onOwnKeys` is told why the keys of its `decryption` would not do, where the user's own did. */
  newDecryptor(onOwnKeys?: (why: Failure) => void): Decryptor;
  /** What a source said since then is fresh enough. */
  startedAt: number;
}

/** The same with a cluster, and the user's rights in it. */
export interface Tools extends RenderTools {
  session: Session;
  clusters: Clusters;
  read: ReadReference;
}

export async function withRenderTools<T>(
  { env, signal }: Environment,
  flags: ToolFlags,
  work: (tools: RenderTools) => Promise<T>,
): Promise<T> {
  const programs = { helm: programPath(flags.helm), kustomize: programPath(flags.kustomize) };
  await removeAbandonedScratch();
  const cache = await makeScratch('diff');
  const source = new ChartSource({
    ...DEFAULTS,
    ...programs,
    env,
    cacheDir: cache.path,
    chartRoot: flags.chartRoot ? resolve(flags.chartRoot) : undefined,
    timeoutMs: DEFAULTS.sourceTimeoutMs,
    allowedSources: [],
    refuseRemoteSchemas: true,
  });
  const renderer = new Renderer({ ...DEFAULTS, ...programs, path: env.PATH });
  const newDecryptor: RenderTools['newDecryptor'] = (onUse) => decryptorOf(flags, { env, signal }, onUse);
  signal.addEventListener('abort', () => void source.close());
  try {
    return await work({ source, renderer, newDecryptor, startedAt: Date.now() });
  } finally {
    await source.close();
    await cache.remove();
  }
}

/** References are read as if `objects` had been applied. */
export function withTools<T>(
  session: Session,
  flags: ToolFlags,
  objects: readonly KubeObject[],
  work: (tools: Tools) => Promise<T>,
): Promise<T> {
  return withRenderTools(session, flags, (tools) =>
    withClusters(session, flags.defaultServiceAccount, (clusters) => {
      const read = asIfApplied(objects, { cluster: clusters.local, namespace: session.namespace }, readDirectly);
      return work({ ...tools, session, clusters, read });
    }),
  );
}
