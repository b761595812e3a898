import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { MICROMAMBA_VERSION } from '../../../src/sandbox/micromamba.js';
import { installPackages } from '../../../src/sandbox/packages.js';
import { findPrograms } from '../../../src/sandbox/programs.js';

/** Stands in for micromamba: it notes its arguments and makes the prefix, or stalls or fails when told to. */
const INSTALLER = `#!/bin/sh
PATH=/usr/bin:/bin
echo "$*" >> "$HOME/calls"
mkdir -p "$4/bin"
echo "Linking tool-1.0"
if [ -n "$STALL" ]; then exec sleep 100; fi
if [ -n "$FAIL" ]; then echo "$FAIL" >&2; exit 1; fi
touch "$4/bin/tool"
`;

const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => expect.fail('it did not fail'),
    (error: Error) => error.message,
  );

describe("the sandbox's programs", () => {
  let home: string;
  let env: Record<string, string>;
  const putOnPath = (name: string) => writeFile(join(home, 'bin', name), INSTALLER, { mode: 0o755 });
  const calls = async () => (await readFile(join(home, 'calls'), 'utf8')).trim().split('\n');
  const attemptsBeside = async (bin: string) =>
    (await readdir(join(bin, '../../..'))).filter((name) => name.startsWith('attempt-'));

  beforeEach(async () => {
    home = await mkdtemp(join(tmpdir(), 'windvane-test-'));
    await mkdir(join(home, 'bin'));
    env = { HOME: home, PATH: join(home, 'bin') };
  });
  afterEach(() => rm(home, { recursive: true }));

  for (const installer of ['micromamba', 'mamba', 'conda']) {
    it(`are installed once with ${installer}, from conda-forge only, showing progress`, async () => {
      await putOnPath(installer);
      const progress: string[] = [];
      const bin = await installPackages(['tool=1.0'], { env, onProgress: (line) => progress.push(line) });
      expect(await installPackages(['tool=1.0'], { env })).to.equal(bin);
      expect(bin).to.contain(join(home, '.cache', 'windvane'));
      expect(await calls()).to.have.length(1);
      expect((await calls())[0]).to.contain('--override-channels --channel conda-forge tool=1.0');
      expect(progress.join('\n')).to.contain(`with ${installer}`).and.contain('Linking tool-1.0');
    });
  }

  it('go to XDG_CACHE_HOME, each set of versions apart', async () => {
    await putOnPath('micromamba');
    const options = { env: { ...env, XDG_CACHE_HOME: join(home, 'xdg') } };
    const bin = await installPackages(['tool=1.0'], options);
    expect(bin).to.contain(join(home, 'xdg', 'windvane'));
    expect(await installPackages(['tool=2.0'], options)).not.to.equal(bin);
  });

  it('are taken from PATH, and only the missing ones installed', async () => {
    for (const name of ['micromamba', 'helm', 'kubectl', 'kustomize', 'sops']) await putOnPath(name);
    const programs = await findPrograms({ env });
    expect(programs.helm).to.equal(join(home, 'bin', 'helm'));
    expect(programs.etcd).to.contain('.cache');
    expect((await calls())[0]).to.match(/conda-forge etcd=\S+ kubernetes-server=\S+$/);
  });

  it('end up as one copy after concurrent installs', async () => {
    await putOnPath('micromamba');
    const bins = await Promise.all([1, 2, 3].map(() => installPackages(['tool=1.0'], { env })));
    expect(new Set(bins).size).to.equal(1);
    expect(await readdir(bins[0])).to.eql(['tool']);
    expect(await attemptsBeside(bins[0])).to.have.length(1);
  });

  it('are installed afresh after an interrupted install, whose remains are removed', async () => {
    await putOnPath('micromamba');
    const script = `import { installPackages } from './src/sandbox/packages.js';
      await installPackages(['tool=1.0'], { env: ${JSON.stringify({ ...env, STALL: '1' })},
        onProgress: (line) => line.includes('Linking') && console.log(line) });`;
    const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], { detached: true });
    await once(child.stdout, 'data');
    process.kill(-Number(child.pid), 'SIGKILL');
    await once(child, 'exit');

    const bin = await installPackages(['tool=1.0'], { env });
    expect(await readdir(bin)).to.eql(['tool']);
    expect(await attemptsBeside(bin)).to.have.length(1);
  });

  it('are installed again when their files have been deleted', async () => {
    await putOnPath('micromamba');
    const bin = await installPackages(['tool=1.0'], { env });
    await rm(await realpath(join(bin, '../..')), { recursive: true });
    expect(await readdir(await installPackages(['tool=1.0'], { env }))).to.eql(['tool']);
  });

  it("report the installer's own words when it fails, and keep nothing", async () => {
    await putOnPath('micromamba');
    const failing = installPackages(['tool=1.0'], { env: { ...env, FAIL: 'nothing provides tool' } });
    expect(await failureOf(failing)).to.contain('nothing provides tool');
    expect(await readdir(await installPackages(['tool=1.0'], { env }))).to.eql(['tool']);
  });

  describe('with no installer on PATH', () => {
    let server: Server;
    let checksum: string | undefined;
    let requests: number;
    const install = (spec = 'tool=1.0') => {
      const micromambaReleasesUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/releases`;
      return installPackages([spec], { env, micromambaReleasesUrl });
    };

    beforeEach(async () => {
      checksum = `${createHash('sha256').update(INSTALLER).digest('hex')}\n`;
      requests = 0;
      server = createServer(({ url = '' }, response) => {
        requests++;
        const body = url.endsWith('.sha256') ? checksum : INSTALLER;
        if (url.startsWith('/storage/') && body) response.end(body);
        else if (url.startsWith(`/releases/${MICROMAMBA_VERSION}/micromamba-`)) {
          response.writeHead(302, { location: url.replace('releases', 'storage') }).end();
        } else response.writeHead(404).end();
      });
      await once(server.listen(0, '127.0.0.1'), 'listening');
    });
    afterEach(() => server.close().closeAllConnections());

    it("come by micromamba's own release, which is downloaded once", async () => {
      expect(await readdir(await install())).to.eql(['tool']);
      const before = requests;
      await install('tool=2.0');
      expect(requests).to.equal(before);
    });

    for (const [what, published, message] of [
      ['differs', '0'.repeat(64), 'but its release publishes 0000'],
      ['is not a checksum', '<html>', 'holds no SHA-256 checksum'],
      ['is missing', undefined, '(HTTP 404); put micromamba, mamba or conda on PATH'],
    ] as const) {
      it(`run and keep no download whose checksum ${what}`, async () => {
        checksum = published;
        expect(await failureOf(install())).to.contain(message);
        expect(existsSync(join(home, 'calls'))).to.equal(false);
        expect(await readdir(join(home, '.cache', 'windvane'))).to.eql(['packages']);
      });
    }
  });
});
