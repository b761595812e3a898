import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { toYaml } from '../../src/yaml/yaml.js';
import { startCli } from './cli.js';
import { helm4 } from './programs.js';
import { type Files, under } from './source/fixtures.js';
import { workbench } from './source/workbench.js';

export const releaseOf = (name: string, spec = {}, metadata = {}) =>
  `---\n${toYaml({
    apiVersion: 'windvane.dev/v1',
    kind: 'HelmRelease',
    metadata: { name, ...metadata },
    spec: { chart: { path: 'web' }, ...spec },
  })}`;

export const objectOf = (kind: string, name: string, data: object) =>
  `---\n${toYaml({ apiVersion: 'v1', kind, metadata: { name }, [kind === 'Secret' ? 'stringData' : 'data']: data })}`;

/** The files of the chart `web` in a chart root. */
export const webChart = (templates: Record<string, string>, files: Files = {}) =>
  under('charts/web', {
    'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
    ...under('templates', templates),
    ...files,
  });

/** Checkouts for the commands that need no cluster. They get no kubeconfig, and `charts/` is the chart root. */
export function checkouts(...programs: (() => Promise<unknown>)[]) {
  const bench = workbench(...programs);
  return Object.assign(
    async (files: Files) => {
      const root = bench.directory({
        ...files,
        helm: `#!/bin/sh\necho "$@" >> "\${0%/*}/calls"\nexec ${await helm4()} "$@"\n`,
        calls: '',
      });
      chmodSync(join(root, 'helm'), 0o755);
      return {
        root,
        helmCalls: () => readFileSync(join(root, 'calls'), 'utf8').split('\n').filter(Boolean),
        /** Runs a command that must end with this code. */
        async run(code: number, line: string, options: { env?: object; stdin?: string } = {}) {
          const env = { WINDVANE_CHART_ROOT: 'charts', WINDVANE_HELM: './helm', ...options.env };
          const result = await (await startCli(line.split(' '), { ...options, env, cwd: root })).done;
          expect(result.code, `windvane ${line}\n${result.stdout}${result.stderr}`).to.equal(code);
          return result;
        },
      };
    },
    { bench },
  );
}
