import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { pinnedEnvironment } from './programs.js';
import { eventually } from './wait.js';

/** The built program. `npm test` builds it first. */
export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** Starts the built program. It sees no kubeconfig and no helm settings but those in `env`. */
export async function startCli(
  args: string[],
  { env = {}, stdin = '' as string | Buffer, cwd = process.cwd(), program = MAIN } = {},
) {
  const { PATH } = await pinnedEnvironment();
  const child = spawn(process.execPath, [program, ...args], { cwd, env: { PATH, HOME: '/dev/null', ...env } });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  child.stdin.on('error', () => {}).end(stdin);
  const done = once(child, 'close').then(([code]) => ({ code, ...output }));
  const shows = (pattern: RegExp) =>
    eventually(
      () => pattern.exec(output.stdout),
      () => `${pattern} in ${JSON.stringify(output)}`,
      110_000,
    );
  return { child, output, done, shows };
}

/** The program in a scene's cluster and namespace. */
export function cliIn(scene, defaults = {}) {
  const start = (args: string[], { env = {}, stdin = '', namespace = scene.namespace } = {}) =>
    startCli([...(namespace ? ['-n', namespace] : []), ...args], {
      stdin,
      env: { KUBECONFIG: scene.server.kubeconfig, WINDVANE_CHART_ROOT: scene.chartRoot, ...defaults, ...env },
    });
  const run = async (args: string[], options = {}) => (await start(args, options)).done;
  /** Runs a command that must end with this code, and gives its result. */
  const expecting = async (code: number, args: string[], options = {}) => {
    const result = await run(args, options);
    expect(result.code, `windvane ${args.join(' ')}\n${result.stdout}${result.stderr}`).to.equal(code);
    return result;
  };
  return {
    start,
    expecting,
    /** The standard output of a command that must succeed. */
    ok: async (...args: string[]) => (await expecting(0, args)).stdout,
    /** Checks that a command prints nothing but one line of error. */
    async refuses(args: string[], message: RegExp, options = {}) {
      const { stdout, stderr } = await expecting(args[0] === 'diff' ? 2 : 1, args, options);
      expect(stdout).to.equal('');
      expect(stderr)
        .to.match(/^error: .*\n$/)
        .and.match(message);
    },
  };
}

/** Runs the program on a pseudo-terminal in a scene's namespace, and types `answer` if it asks. */
export async function atTerminal(scene, args: string, answer: string) {
  const command = `exec "${process.execPath}" "${MAIN}" -n ${scene.namespace} ${args}`;
  const env = { PATH: process.env.PATH, KUBECONFIG: scene.server.kubeconfig, TERM: 'dumb' };
  const terminal = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { env });
  scene.onClose(() => terminal.kill());
  let screen = '';
  terminal.stdout.on('data', (text) => {
    screen += text;
    if (screen.endsWith('[y/N] ')) terminal.stdin.write(answer);
  });
  const [code] = await once(terminal, 'close');
  return { code, asked: screen.includes('[y/N]'), screen };
}
