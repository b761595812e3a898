import { createHash, randomUUID } from 'node:crypto';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Dispatcher, EnvHttpProxyAgent, fetch } from 'undici';
import { messageOf } from '../api/failure.js';
import { isExecutable } from '../api/on-path.js';
import { cacheDirectory, type Environment } from './environment.js';

export const MICROMAMBA_VERSION = '2.9.0-0';
const RELEASES_URL = 'https://github.com/mamba-org/micromamba-releases/releases/download';
const DOWNLOAD_TIMEOUT_MS = 10 * 60_000;
const PLATFORMS: Record<string, string> = {
  'linux-x64': 'linux-64',
  'linux-arm64': 'linux-aarch64',
  'darwin-x64': 'osx-64',
  'darwin-arm64': 'osx-arm64',
};

export interface InstallOptions {
  env: Environment;
  onProgress?: ((line: string) => void) | undefined;
  /** A mirror of micromamba's releases, laid out as `<url>/<version>/<file>`. */
  micromambaReleasesUrl?: string | undefined;
}

async function download(url: string, dispatcher: Dispatcher): Promise<Buffer> {
  try {
    const response = await fetch(url, { dispatcher, signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error);
    throw new Error(`cannot download ${url} (${cause}); put micromamba, mamba or conda on PATH`, { cause: error });
  }
}

/** The path of micromamba in the user's cache, downloaded on first use and checked against its published SHA-256. */
export async function obtainMicromamba(options: InstallOptions): Promise<string> {
  const { env } = options;
  const path = join(cacheDirectory(env), `micromamba-${MICROMAMBA_VERSION}`, 'micromamba');
  if (await isExecutable(path)) return path;

  const machine = `${process.platform}-${process.arch}`;
  const platform = PLATFORMS[machine];
  if (!platform) throw new Error(`the sandbox runs on Linux and macOS, on x64 and arm64, not on ${machine}`);
  const url = `${options.micromambaReleasesUrl ?? RELEASES_URL}/${MICROMAMBA_VERSION}/micromamba-${platform}`;
  options.onProgress?.(`Downloading micromamba ${MICROMAMBA_VERSION}`);

  // Empty strings keep undici from falling back to this process's own variables.
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? '',
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? '',
    noProxy: env.no_proxy ?? env.NO_PROXY ?? '',
  });
  try {
    const checksumFile = await download(`${url}.sha256`, dispatcher);
    const published = /^\s*([0-9a-f]{64})\b/.exec(checksumFile.toString().toLowerCase())?.[1];
    if (!published) throw new Error(`${url}.sha256 holds no SHA-256 checksum`);
    const program = await download(url, dispatcher);
    const actual = createHash('sha256').update(program).digest('hex');
    if (actual !== published) throw new Error(`${url} has checksum ${actual}, but its release publishes ${published}`);

    const partial = `${path}.${randomUUID()}`;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(partial, program, { mode: 0o755 });
    await rename(partial, path);
    return path;
  } finally {
    await dispatcher.destroy();
  }
}
