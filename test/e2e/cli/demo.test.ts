import { execFile } from 'node:child_process';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { launchBrowser } from '../../support/browser.js';
import { startCli } from '../../support/cli.js';
import { shows } from '../../support/page.js';

describe('windvane demo', function () {
  this.timeout(240_000);
  let directory: string;
  let demo: Awaited<ReturnType<typeof startCli>>;
  const start = async (...args: string[]) => {
    demo = await startCli(['demo', ...args], { env: { TMPDIR: directory } });
  };

  beforeEach(async () => {
    directory = await mkdtemp(join(tmpdir(), 'windvane-demo-'));
  });

  afterEach(async () => {
    demo.child.kill();
    await demo.done;
    await rm(directory, { recursive: true, force: true });
  });

  it('shows an install, an upgrade, a failure that heals, an adoption and a fleet, and exits with --once', async () => {
    await start('--once');
    const { code, stdout, stderr } = await demo.done;
    expect({ code, stderr }).to.eql({ code: 0, stderr: '' });
    const story = [
      'Pods are simulated',
      '1\\. Install.*DEPLOYED +Revision 1',
      '2\\. Upgrade.*DEPLOYED +Revision 2',
      '3\\. A failure.*FAILED[^\\n]*secret "shop-database" not found.*chat │ 🔴.*Next: windvane status shop.*secret\\.yaml.*DEPLOYED +Revision 1',
      'chat │ 🟢 HelmRelease default/shop recovered',
      '4\\. Adoption.*Adopted at revision 1\\. Pods restarted: 0\\.',
      '5\\. A fleet.*soaks until.*Stage dev +Complete.*✓ dev .*Stage production +AwaitingApproval.*east +no HelmRelease yet',
      'windvane approve set/site\n.*DEPLOYED +Revision 1 \\(hello 1\\.0\\.0\\) is deployed on 3 targets',
    ];
    expect(stdout).to.match(new RegExp(story.join('.*'), 's'));
    expect(stdout).to.not.include('KUBECONFIG').and.not.include('\u001b');
    expect(await readdir(directory)).to.eql([]);
  });

  it('stays up for its page and the commands that it suggests, and cleans up on Ctrl-C', async () => {
    await start();
    const [, url, commands] = await demo.shows(/ (http:\S+token=\S+)\n.*try:\n(.*)\n\n.*Ctrl-C/s);
    const browser = await launchBrowser();
    try {
      const page = await browser.newPage();
      for (const [screen, text] of [
        ['releases', /broker.*keeps exiting/s],
        ['approvals', /delete\s*PersistentVolumeClaim.*max-connections=400/s],
        ['dependencies', /payments\/broker blocks payments\/billing, payments\/checkout/],
        ['fleets', /site.*production/s],
      ]) {
        await page.goto(`${url}#/${screen}`);
        await shows(page, text);
      }
    } finally {
      await browser.close();
    }
    const script = commands.replaceAll(' --watch', '').replace(/windvane diff.*/, '$& || test $? = 1');
    const [sandbox] = await readdir(directory);
    const env = { PATH: '/usr/bin:/bin', HOME: join(directory, sandbox) };
    const { stdout } = await promisify(execFile)('sh', ['-ec', script], { env });
    expect(stdout)
      .to.include('+  greeting: Hello')
      .and.include('trying it out')
      .and.include('Rolled back to revision 1')
      .and.include('Stage production');

    demo.child.kill('SIGINT');
    expect(await demo.done).to.include({ code: 0, stderr: '' });
    expect(await readdir(directory)).to.eql([]);
  });
});
