import { Clouds } from '../../cloud/clouds.js';
import type { Capabilities } from '../../helm/render/renderer.js';
import { DEFAULTS } from '../commands/run.js';
import type { Environment } from '../environment.js';
import type { FileFlags } from '../manifests/files.js';
import { type RenderTools, type ToolFlags, withRenderTools } from '../tools.js';

export interface OfflineFlags extends FileFlags, ToolFlags {
  namespace?: string | undefined;
  kubeVersion?: string | undefined;
  apiVersions?: string[] | undefined;
}

export interface OfflineTools extends RenderTools {
  clouds: Clouds;
  capabilities: Capabilities;
  signal: AbortSignal;
}

/** Enough to keep every render slot busy while others fetch. */
export const RELEASES_AT_ONCE = 2 * DEFAULTS.concurrency;

export async function withOfflineTools<T>(
  environment: Environment,
  flags: OfflineFlags,
  work: (tools: OfflineTools) => Promise<T>,
): Promise<T> {
  const { env, signal } = environment;
  const clouds = new Clouds({ env, timeoutMs: DEFAULTS.sourceTimeoutMs });
  const apiVersions = (flags.apiVersions ?? []).flatMap((list) => list.split(','));
  const capabilities = { kubeVersion: flags.kubeVersion, apiVersions };
  try {
    return await withRenderTools(environment, flags, (tools) => work({ ...tools, clouds, capabilities, signal }));
  } finally {
    await clouds.close();
  }
}
