import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { launchBrowser } from '../support/browser.js';
import { startCli } from '../support/cli.js';
import { deployment } from '../support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from '../support/operator-process.js';
import { shows } from '../support/page.js';
import { pinnedEnvironment } from '../support/programs.js';
import { scenario } from '../support/scene.js';
import { ROOT } from './platform.js';

const INSTALL_MS = 10 * 60_000;

async function run(cwd: string, program: string, ...args: string[]) {
  const env = { ...(await pinnedEnvironment()), npm_config_audit: 'false', npm_config_fund: 'false' };
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

/** What to give `npm install`. The tarball is of the working tree, and the git URL of the last commit. */
const ORIGINS = {
  async 'npm pack'(directory: string) {
    await run(ROOT, 'npm', 'pack', '--pack-destination', directory);
    return join(
      directory,
      (await readdir(directory)).find((name) => name.endsWith('.tgz')),
    );
  },
  'a git URL': async () => `git+${pathToFileURL(ROOT)}`,
};

for (const [origin, locate] of Object.entries(ORIGINS)) {
  describe(`the package, installed outside the checkout from ${origin}`, function () {
    this.timeout(INSTALL_MS);
    let directory: string;
    let project: string;
    const bin = (name: string) => join(project, 'node_modules/.bin', name);

    before(async () => {
      directory = await mkdtemp(join(tmpdir(), 'windvane-package-'));
      project = join(directory, 'project');
      await mkdir(project);
      await writeFile(join(project, 'package.json'), '{}');
      await run(project, 'npm', 'install', '--prefer-offline', await locate(directory));
    });

    after(() => rm(directory, { recursive: true, force: true }));

    it('runs the demo, with its page', async () => {
      const demo = await startCli(['demo'], { program: bin('windvane'), cwd: directory, env: process.env });
      const browser = await launchBrowser();
      try {
        const [url] = await demo.shows(/http:\S+token=\S+/);
        const page = await browser.newPage();
        await page.goto(url);
        await shows(page, /Failed\s+broker.*Deployed\s+web/s);
      } finally {
        await browser.close();
        demo.child.kill('SIGINT');
      }
      expect(await demo.done).to.include({ code: 0, stderr: '' });
    });

    it("brings none of the page's libraries", async () => {
      expect(await readdir(join(project, 'node_modules')))
        .to.include('commander')
        .and.not.include('react');
    });

    it('is also a kubectl plugin, and carries the CRDs', async () => {
      expect(await run(directory, bin('kubectl-windvane'), '--version')).to.match(/^\d+\.\d+\.\d+/);
      expect(await readdir(join(project, 'node_modules/windvane/crds'))).to.eql(await readdir(join(ROOT, 'crds')));
    });

    scenario(
      'runs the operator',
      async (scene) => {
        await scene.chart('web', { app: deployment('web') });
        const operator = await spawnOperator(scene, sceneFlags(scene), {}, bin('windvane'));
        await scene.release('web');
        await scene.ready('web', 1);
        expect(await operator.end('SIGTERM')).to.include({ code: 0 });
      },
      false,
    ).timeout(INSTALL_MS);
  });
}
