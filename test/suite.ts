import { execFileSync, spawnSync } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { ROOT } from './install/platform.js';
import { apiServer, kubectl, pinnedProgram } from './support/programs.js';

/**
 * Runs the whole suite, in two processes with a sandbox each. `WINDVANE_NODE` and `WINDVANE_KUBERNETES` name the versions
 * to run it on, such as 24 and 1.30. Arguments go to mocha.
 */
const { WINDVANE_NODE, PATH } = process.env;
const node = WINDVANE_NODE ? await pinnedProgram('node', `nodejs=${WINDVANE_NODE}`) : process.execPath;
const env = { ...process.env, PATH: [dirname(node), PATH].join(delimiter) };

const printed = (program: string, ...args: string[]) => execFileSync(program, args, { encoding: 'utf8' }).trim();
// This also installs the sandbox's programs once, and not in each process.
const [server] = await Promise.all([apiServer(), kubectl()]);
console.log(`Node.js ${printed(node, '--version')}, ${printed(server, '--version')}`);

const mocha = ['node_modules/mocha/bin/mocha.js', '--parallel', '--jobs=2', 'test/**/*.test.ts'];
const { status } = spawnSync(node, [...mocha, ...process.argv.slice(2)], { cwd: ROOT, env, stdio: 'inherit' });
process.exitCode = status ?? 1;
