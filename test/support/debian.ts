import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { cacheDirectory } from '../../src/sandbox/environment.js';

const run = promisify(execFile);

async function download(directory: string, names: string[]) {
  const attempt = async (...options: string[]) => {
    const { stdout } = await run('apt-get', [...options, '--simulate', '--no-install-recommends', 'install', ...names]);
    const missing = [...stdout.matchAll(/^Inst (\S+)/gm)].map(([, name = '']) => name);
    await run('apt-get', [...options, 'download', ...new Set([...names, ...missing])], { cwd: directory });
  };
  await attempt().catch(async () => {
    // The machine's package lists are missing or old, and only root could update them.
    await mkdir(join(directory, 'lists/partial'), { recursive: true });
    const own = ['-o', `Dir::State::Lists=${directory}/lists`, '-o', `Dir::Cache=${directory}`];
    await run('apt-get', [...own, 'update']);
    await attempt(...own);
  });
}

/** The root of these Debian packages and of what they need that this machine lacks. They are unpacked once, into the user's cache. */
export async function unpackedPackages(...names: string[]): Promise<string> {
  const cached = join(cacheDirectory(process.env), 'debian', names.join('+'));
  if (existsSync(cached)) return cached;
  await mkdir(dirname(cached), { recursive: true });
  const directory = await mkdtemp(`${cached}-`);
  try {
    await download(directory, names);
    for (const archive of (await readdir(directory)).filter((name) => name.endsWith('.deb')))
      await run('dpkg', ['-x', archive, 'root'], { cwd: directory });
    await rename(join(directory, 'root'), cached);
  } catch (cause) {
    // Another process may have been quicker.
    if (!existsSync(cached))
      throw new Error(`cannot get ${names[0]} with apt-get; put it on PATH by that name`, { cause });
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
  return cached;
}
