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

/** Adds the user's own logins to the clouds. */
export async function withClouds<T>(
  { env, signal }: Environment,
  tools: RenderTools,
  capabilities: Capabilities,
  work: (tools: OfflineTools) => Promise<T>,
): Promise<T> {
  const clouds = new Clouds({ env, timeoutMs: DEFAULTS.sourceTimeoutMs });
  try {
    return await work({ ...tools, clouds, capabilities, signal });
  } finally {
    await clouds.close();
  }
}

export function withOfflineTools<T>(
  environment: Environment,
  flags: OfflineFlags,
  work: (tools: OfflineTools) => Promise<T>,
): Promise<T> {
  const apiVersions = (flags.apiVersions ?? []).flatMap((list) => list.split(','));
  const capabilities = { kubeVersion: flags.kubeVersion, apiVersions };
  return withRenderTools(environment, flags, (tools) => withClouds(environment, tools, capabilities, work));
}
