import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, readdir, readFile, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { startCli } from '../../support/cli.js';
import { codeBlocks, ROOT } from '../../support/markdown.js';
import { eventually } from '../../support/wait.js';

/** An `sh` block of the page, and the `text` block that follows it, if any. */
interface Step {
  commands: string;
  shown: string | undefined;
}

/** The steps of each section that has any, by its heading. */
function sectionsOf(page: string): Map<string, Step[]> {
  const sections = page.split(/^## /m).map((section): [string, Step[]] => [
    section.slice(0, section.indexOf('\n')),
    codeBlocks(section).flatMap(({ language, code }, index, blocks) => {
      const next = blocks[index + 1];
      return language === 'sh' ? { commands: code, shown: next?.language === 'text' ? next.code : undefined } : [];
    }),
  ]);
  return new Map(sections.filter(([, steps]) => steps.length > 0));
}

/** Without what differs from run to run: times, ages, the random part of a pod's name, and the width of columns. */
function steady(output: string): string {
  return output
    .replace(/\d{4}-\d\d-\d\dT[\d:]+Z/g, 'TIME')
    .replace(/\b\d+(\.\d)?s\b/g, 'SECONDS')
    .replace(/\bhello-\w+-\w{5}\b/g, 'POD')
    .replace(/ +/g, ' ')
    .replace(/^ | $/gm, '');
}

/** On the page, a line that is only `…` stands for any lines, and `…` at the end of a line for the rest of it. */
function patternOf(shown: string): RegExp {
  const literal = steady(shown).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return new RegExp(`^${literal.replace(/^…\n/gm, '(.*\n)*').replace(/…$/gm, '.*')}$`);
}

describe('the tutorial', () => {
  let directory: string;
  let checkout: string;
  let demo: Awaited<ReturnType<typeof startCli>>;
  let exportLines: string;
  let sections: Map<string, Step[]>;

  /** Runs commands in the reader's second terminal, until one fails. */
  async function shell(commands: string) {
    const env = { PATH: '/usr/bin:/bin', HOME: directory };
    const child = spawn('sh', ['-ec', `exec 2>&1\n${exportLines}\n${commands}`], { cwd: checkout, env });
    child.stdin.end();
    const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
    return { output, code };
  }

  async function json(command: string) {
    const { output, code } = await shell(`${command} -o json`);
    expect(code, output).to.equal(0);
    return JSON.parse(output);
  }

  async function run({ commands, shown }: Step): Promise<true> {
    const { output, code } = await shell(commands);
    const showsChanges = shown?.includes('\n+++ planned/');
    expect(code, `${commands}${output}`).to.equal(showsChanges ? 1 : 0);
    if (shown) expect(steady(output), `${commands}${output}`).to.match(patternOf(shown));
    return true;
  }

  /** The steps of a section, which must be the next on the page. */
  function stepsOf(heading: string): Step[] {
    const [[next, steps]] = sections;
    expect(next).to.equal(heading);
    sections.delete(heading);
    return steps;
  }

  async function follow(heading: string): Promise<void> {
    for (const step of stepsOf(heading)) await run(step);
  }

  const history = async (name: string) => (await json(`helm history ${name}`)).map(({ status }) => status);
  const pods = async (name: string) => (await json(`kubectl get pods -l app=${name}`)).items;

  async function live(name: string) {
    const [release, configMap, deployment] = (await json(`kubectl get wvr/${name} cm/${name} deploy/${name}`)).items;
    const { phase, release: newest } = release.status;
    const [{ image }] = deployment.spec.template.spec.containers;
    return { phase, revision: newest.revision, greeting: configMap.data.greeting, image };
  }

  before(async function () {
    this.timeout(240_000);
    sections = sectionsOf(await readFile(join(ROOT, 'docs/tutorial.md'), 'utf8'));
    directory = await mkdtemp(join(tmpdir(), 'windvane-tutorial-'));
    checkout = join(directory, 'checkout');
    await mkdir(checkout);
    await symlink(join(ROOT, 'examples'), join(checkout, 'examples'));
    demo = await startCli(['demo'], { env: { TMPDIR: directory } });
    [exportLines] = await demo.shows(/( +export .*\n){2}/);
  });

  after(async () => {
    demo?.child.kill();
    await demo?.done;
    await rm(directory, { recursive: true, force: true });
  });

  it('installs', async () => {
    await follow('Install');
    expect(await live('hello')).to.eql({ phase: 'DEPLOYED', revision: 1, greeting: 'Hello', image: 'sim/slow:1' });
  });

  it('shows a diff that changes nothing, and upgrades', async () => {
    const [diff, apply] = stepsOf('Upgrade');
    await run(diff);
    expect(await live('hello')).to.include({ revision: 1, greeting: 'Hello' });
    await run(apply);
    expect(await live('hello')).to.include({ phase: 'DEPLOYED', revision: 2, greeting: 'Ahoy' });
  });

  it('fails on a bad image', async () => {
    await follow('Break it');
    expect(await live('hello')).to.include({ phase: 'FAILED', revision: 3, image: 'sim/bad-pull' });
  });

  it('says why', async () => {
    // On a busy machine the rollout may time out before its pod has tried to pull.
    for (const step of stepsOf('Read why')) await eventually(() => run(step), 'the status that the page shows');
  });

  it('deploys the fix without waiting for the retry', async () => {
    await follow('Fix it');
    expect(await live('hello')).to.eql({ phase: 'DEPLOYED', revision: 4, greeting: 'Welcome', image: 'sim/ready' });
    expect(await history('hello')).to.eql(['superseded', 'superseded', 'failed', 'deployed']);
  });

  it('rolls back and holds', async () => {
    await follow('Roll back');
    expect(await live('hello')).to.eql({ phase: 'WAITING', revision: 5, greeting: 'Ahoy', image: 'sim/slow:1' });
  });

  it('returns to the spec', async () => {
    await follow('End the hold');
    expect(await live('hello')).to.eql({ phase: 'DEPLOYED', revision: 6, greeting: 'Welcome', image: 'sim/ready' });
  });

  it('adopts with no new revision and no new pod', async () => {
    const [install, adopt] = stepsOf('Adopt');
    await run(install);
    const [{ metadata }] = await pods('blog');
    await run(adopt);
    expect(await live('blog')).to.include({ phase: 'DEPLOYED', revision: 1, greeting: 'Howdy' });
    expect(await history('blog')).to.eql(['deployed']);
    expect((await pods('blog')).map((pod) => pod.metadata.uid)).to.eql([metadata.uid]);
  });

  it('cleans up, and has no further commands', async () => {
    await follow('Clean up');
    const ofTheTour = ['legacy', 'shop', 'web'];
    expect((await json('helm list')).map(({ name }) => name)).to.eql(ofTheTour);
    expect((await json('kubectl get deployments')).items.map(({ metadata }) => metadata.name)).to.eql(ofTheTour);
    expect(await readdir(checkout)).to.eql(['examples']);
    expect([...sections.keys()]).to.eql([]);
  });
});
