import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { eventually } from './wait.js';

export const BUILT_PROGRAM = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** The built `windvane run`, with nothing of this process's environment but PATH. It ends with the scene. */
export async function spawnOperator(scene, args: string[], env = {}, program = BUILT_PROGRAM) {
  const temporary = join(scene.directory, 'tmp');
  await Promise.all([temporary, scene.chartRoot].map((path) => mkdir(path, { recursive: true })));
  const child = spawn(process.execPath, [program, 'run', ...args], {
    env: { PATH: process.env.PATH, HOME: scene.directory, TMPDIR: temporary, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const lines: string[] = [];
  let stderr = '';
  createInterface(child.stdout).on('line', (line) => {
    lines.push(line);
    scene.logs.push(`${line}\n`);
  });
  child.stderr.on('data', (chunk) => {
    stderr += chunk;
  });
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, stderr }));
  const end = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return ended;
  };
  scene.onClose(() => end('SIGKILL'));
  const entries = () => lines.map((line) => JSON.parse(line));
  const logged = (message: string) =>
    eventually(
      () => entries().find((entry) => entry.msg === message),
      () => `"${message}" in the log:\n${lines.join('\n')}\n${stderr}`,
    );
  /** Needs `--listen`. */
  const fetchPath = async (path: string) => {
    const response = await fetch(`http://127.0.0.1:${(await logged('started')).port}${path}`);
    return { status: response.status, text: await response.text() };
  };
  return { child, temporary, ended, end, entries, logged, fetch: fetchPath };
}

/** The flags that keep an operator to a scene. */
export function sceneFlags(scene, kubeconfig = scene.sandbox.kubeconfig) {
  return [
    `--kubeconfig=${kubeconfig}`,
    `--watch-namespace=${scene.namespace}`,
    `--operator-namespace=${scene.namespace}`,
    `--chart-root=${scene.chartRoot}`,
    `--helm=${scene.sandbox.programs.helm}`,
    `--kustomize=${scene.sandbox.programs.kustomize}`,
    '--listen=127.0.0.1:0',
  ];
}
