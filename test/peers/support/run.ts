/* Runs mocha. That would take the DIR of `--programs DIR` for a test file, so it is given `--programs=DIR`. */
import { spawnSync } from 'node:child_process';

const args = process.argv.slice(2);
for (const flag of ['--programs', '--charts']) {
  const at = args.indexOf(flag);
  if (at >= 0 && at + 1 < args.length) args.splice(at, 2, `${flag}=${args[at + 1]}`);
}
process.exitCode = spawnSync('mocha', args, { stdio: 'inherit' }).status ?? 1;
