import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { create } from 'tar';
import { Failure } from '../../../src/api/failure.js';
import { Renderer } from '../../../src/helm/render/renderer.js';
import { helm4 } from '../../support/programs.js';

const SOURCE = new URL('../../../src/helm/', import.meta.url);

/** Runs a module's text in a process with this `ulimit`, and gives what it prints. */
async function underLimit(limit: string, code: string) {
  const script = `ulimit ${limit}; exec "$0" --import=tsx --input-type=module --eval "$1"`;
  const env = { ...process.env, TSX_DISABLE_CACHE: '1' };
  return (await promisify(execFile)('sh', ['-c', script, process.execPath, code], { env })).stdout.trim();
}

describe("an error of the operator's own machine during a render", () => {
  let directory: string;
  beforeEach(async () => {
    directory = await mkdtemp(join(tmpdir(), 'windvane-test-'));
  });
  afterEach(() => rm(directory, { recursive: true, force: true }));

  async function packChart(template = '') {
    await mkdir(join(directory, 'web/templates'), { recursive: true });
    await writeFile(join(directory, 'web/Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
    await writeFile(join(directory, 'web/templates/all.yaml'), template);
    await writeFile(join(directory, 'web/large.txt'), randomBytes(64 * 1024));
    await create({ file: join(directory, 'web.tgz'), cwd: directory, gzip: true }, ['web']);
    return join(directory, 'web.tgz');
  }

  function errorOfRender(helm: string, chartPath: string) {
    const renderer = new Renderer({ helm, kustomize: 'kustomize', path: process.env.PATH, concurrency: 1 });
    const request = { name: 'web', namespace: 'apps', chartPath, values: {}, revision: 1, upgrade: false };
    return renderer.offline(request, { kubeVersion: '1.34.0', apiVersions: [] }).catch((error) => error);
  }

  it('is no failure of the release when helm finds the disk full', async () => {
    const helm = join(directory, 'helm');
    await writeFile(helm, '#!/bin/sh\necho "Error: write $HOME/x: no space left on device" >&2\nexit 1\n', {
      mode: 0o755,
    });
    const error = await errorOfRender(helm, await packChart());
    expect(error).to.be.an('error').and.not.instanceOf(Failure);
    expect(error.message).to.include('no space left on device');
  });

  it('is no failure of the release when the cached chart has vanished', async () => {
    const error = await errorOfRender(await helm4(), join(directory, 'gone.tgz'));
    expect(error).to.be.an('error').and.not.instanceOf(Failure);
    expect(error.message).to.include('gone.tgz');
  });

  it('is no failure of the release when helm itself does not find the chart', async () => {
    const renderer = new Renderer({ helm: await helm4(), kustomize: '', path: process.env.PATH, concurrency: 1 });
    const request = { name: 'web', namespace: 'apps', chartPath: join(directory, 'gone.tgz'), values: {} };
    const error = await renderer.offline(request, { kubeVersion: '1.34.0', apiVersions: [] }).catch((error) => error);
    expect(error).to.be.an('error').and.not.instanceOf(Failure);
    expect(error.message).to.include('gone.tgz');
  });

  it('is no failure of the release when helm is not installed', async () => {
    const error = await errorOfRender(join(directory, 'no-helm'), await packChart());
    expect(error).to.be.an('error').and.not.instanceOf(Failure);
    expect(error.message).to.include('install helm or set --helm');
  });

  it('cannot be feigned by a template', async () => {
    const error = await errorOfRender(await helm4(), await packChart('{{ fail "write /x: no space left on device" }}'));
    expect(error.reason).to.equal('RenderFailed');
  });

  it('is thrown when a file of the chart cannot be unpacked whole', async () => {
    const code = `
      import { unpackWithoutTemplates } from '${SOURCE}render/chart-edits.ts';
      await unpackWithoutTemplates('${await packChart()}', '${directory}/out').catch((error) => console.log(error.code));`;
    expect(await underLimit('-f 16', code)).to.equal('EFBIG');
  });

  it('is not taken for a missing program when no file can be opened', async () => {
    const code = `
      import { openSync } from 'node:fs';
      import { runProgram } from '${SOURCE}program.ts';
      const print = process.stdout.write.bind(process.stdout);
      try { for (;;) openSync('/dev/null'); } catch {}
      await runProgram('/bin/true', [], { env: {}, timeoutMs: 5000 }).catch((error) => print(error.kind ?? error.code));`;
    expect(await underLimit('-n 256', code)).to.equal('EMFILE');
  });
});
