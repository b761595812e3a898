import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readlink, rm, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { digestOf } from '../api/json.js';
import { findOnPath } from '../api/on-path.js';
import { cacheDirectory, type Environment } from './environment.js';
import { type InstallOptions, obtainMicromamba } from './micromamba.js';

const INSTALLERS = ['micromamba', 'mamba', 'conda'];
const ATTEMPT_NAME = /^attempt-(\d+)-/;
const PROGRESS_LINE = /^(Linking |Downloading and Extracting|Executing transaction|Total download)/;
const HEARTBEAT_MS = 10_000;
const ERROR_LINES = 15;

async function findInstaller(options: InstallOptions): Promise<string> {
  for (const name of INSTALLERS) {
    const path = await findOnPath(name, options.env);
    if (path) return path;
  }
  return obtainMicromamba(options);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

async function removeAbandonedAttempts(home: string): Promise<void> {
  for (const name of await readdir(home)) {
    const pid = ATTEMPT_NAME.exec(name)?.[1];
    if (!pid || isRunning(Number(pid))) continue;
    // Read only once the owner is known to be gone, so that it can no longer publish.
    const published = await readlink(join(home, 'current')).catch(() => undefined);
    if (name !== published) await rm(join(home, name), { recursive: true, force: true, maxRetries: 3 });
  }
}

function runInstaller(
  installer: string,
  args: string[],
  env: Environment,
  report: (line: string) => void,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(installer, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    const started = Date.now();
    const heartbeat = setInterval(
      () => report(`  still installing (${Math.round((Date.now() - started) / 1000)}s)`),
      HEARTBEAT_MS,
    );
    const lines: string[] = [];
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (raw) => {
        const line = stripVTControlCharacters(raw).trim();
        if (line) lines.push(line);
        if (PROGRESS_LINE.test(line)) report(`  ${line}`);
      });
    }
    child.on('error', (error) => lines.push(error.message));
    child.on('close', (code) => {
      clearInterval(heartbeat);
      if (code === 0) resolve();
      else reject(new Error(`${installer} ${args.join(' ')} failed:\n${lines.slice(-ERROR_LINES).join('\n')}`));
    });
  });
}

/**
 * Installs exactly these conda-forge packages into the user's cache, once, and gives their `bin` directory.
 *
 * Each attempt works in a directory of its own, downloads included, and the first to finish is published by creating
 * the link `current`. That is atomic, so there is no lock for an interrupted install to leave behind. A link is used
 * because a conda prefix cannot be renamed.
 */
export async function installPackages(specs: string[], options: InstallOptions): Promise<string> {
  const identity = digestOf([process.platform, process.arch, specs.toSorted()]).slice(0, 16);
  const home = join(cacheDirectory(options.env), 'packages', identity);
  const current = join(home, 'current');
  const bin = join(current, 'prefix', 'bin');
  await mkdir(home, { recursive: true });
  await removeAbandonedAttempts(home);
  if (existsSync(bin)) return bin;
  if ((await readlink(current).catch(() => undefined)) && !existsSync(bin)) await rm(current, { force: true });

  const report = options.onProgress ?? ((): void => {});
  const installer = await findInstaller(options);
  report(`Installing ${specs.join(' ')} into ${home} with ${basename(installer)} (first run only)`);
  const attempt = await mkdtemp(join(home, `attempt-${process.pid}-`));
  const downloads = join(attempt, 'downloads');
  const prefix = join(attempt, 'prefix');
  try {
    const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', ...specs];
    const env = { ...options.env, CONDA_PKGS_DIRS: join(downloads, 'pkgs'), MAMBA_ROOT_PREFIX: downloads };
    await runInstaller(installer, args, env, report);
    if (!existsSync(join(prefix, 'bin'))) throw new Error(`${specs.join(' ')} installed no programs`);
    await rm(downloads, { recursive: true, force: true });
    await symlink(basename(attempt), current);
  } catch (error) {
    await rm(attempt, { recursive: true, force: true });
    if (!existsSync(bin)) throw error;
  }
  return bin;
}
