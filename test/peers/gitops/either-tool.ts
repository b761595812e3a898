import { readFile } from 'node:fs/promises';
import { expect } from 'chai';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { configMapWith } from '../../support/fixtures/objects.js';
import type { Platform } from './platform.js';

const ROLLBACK = 'windvane.dev/rollback-to';

/** A syncing tool that follows a platform's repository. */
export interface Tool {
  platform: Platform;
  /** Commits, tells the tool as a webhook would, and waits until it has applied that commit. */
  push(): Promise<unknown>;
  /** In place of `push`, where the tool stays out of sync over an object that it may not prune. */
  pushRemoval?(): Promise<unknown>;
  /** Waits until the tool shows what the guide says of a release in this state. */
  shows(state: 'deployed' | 'waiting' | 'held' | 'retried' | 'stalled' | 'unhealthy' | 'suspended'): Promise<unknown>;
}

/** What holds under Flux and Argo CD alike. The tests run in order, and each leaves `web` deployed. */
export function behavesUnderEitherTool(tool: Tool) {
  const scene = () => tool.platform.scene;
  const web = () => tool.platform.resources.web;
  const valueInUse = async () => (await scene().get('ConfigMap', 'web')).data.value;
  const revision = async () => (await scene().ready('web')).status.release.revision;
  const annotateInGit = (annotations?) => {
    web().metadata = { name: 'web', ...(annotations && { annotations }) };
    return tool.push();
  };
  /** Commits a spec that is the example's with these additions. */
  const pushSpec = (values = {}, more = {}) => {
    const { chart, dependsOn } = web().spec;
    web().spec = { chart, dependsOn, values: { replicaCount: 2, ...values }, ...more };
    return tool.push();
  };
  const deploys = async (value: string) => {
    await pushSpec({ value });
    await scene().ready('web');
    expect(await valueInUse()).to.equal(value);
    await tool.shows('deployed');
  };

  it('deploys the example, and changes nothing at the next sync', async () => {
    await tool.shows('deployed');
    expect((await scene().get('Deployment', 'web')).status.readyReplicas).to.equal(2);
    const before = await scene().ready('web', 1);
    await tool.push();
    await tool.shows('deployed');
    expect((await scene().get('HelmRelease', 'web')).metadata.resourceVersion).to.equal(
      before.metadata.resourceVersion,
    );
  });

  it('shows a change that Windvane has not seen yet', async () => {
    await scene().stop();
    await pushSpec({ value: 'unseen' });
    await tool.shows('waiting');
    await scene().start();
    await tool.shows('deployed');
    expect(await valueInUse()).to.equal('unseen');
  });

  it('makes one revision of a commit that changes a release and its values', async () => {
    const { resources } = tool.platform;
    const pushBoth = async (value: string) => {
      resources.settings = configMapWith('settings', { 'values.yaml': `value: ${value}` });
      await pushSpec({ unused: value }, { valuesFrom: [{ kind: 'ConfigMap', name: 'settings' }] });
      await scene().exists('ConfigMap', 'web', ({ data }) => data.value === value);
      return revision();
    };
    expect((await pushBoth('first')) + 1).to.equal(await pushBoth('second'));
  });

  it('shows a release that waits for a reference', async () => {
    await pushSpec({}, { valuesFrom: [{ kind: 'ConfigMap', name: 'late' }] });
    await scene().reason('web', 'ValuesNotFound');
    await tool.shows('waiting');
    await deploys('one');
  });

  it('applies the fix of a bad commit at once', async () => {
    await pushSpec({ image: 'sim/bad-pull' });
    await scene().reason('web', 'Progressing', /cannot pull/);
    await tool.shows('waiting');
    await deploys('fixed');
  });

  it('shows a failure that is retried, and one that has stalled', async () => {
    await pushSpec({ image: 'sim/bad-pull' }, { timeout: '3s' });
    await scene().reason('web', 'NotReady');
    await tool.shows('retried');
    await pushSpec({ image: 'sim/bad-pull' }, { timeout: '3s', retry: { limit: 0 } });
    await scene().reason('web', 'RetryLimitReached');
    await tool.shows('stalled');
    await deploys('fixed again');
  });

  it('applies an approval in git at once', async () => {
    await pushSpec({ value: 'approved' }, { approval: 'Always' });
    const { plan } = (await scene().reason('web', 'AwaitingApproval')).status;
    await tool.shows('held');
    await annotateInGit({ 'windvane.dev/approve': plan.id });
    await tool.shows('deployed');
    expect(await valueInUse()).to.equal('approved');
    await annotateInGit();
  });

  const holders = {
    kubectl: (to) => scene().kubectl('annotate', 'wvr/web', `${ROLLBACK}=${to}`),
    'windvane rollback': (to) => cliIn(scene()).ok('rollback', 'web', String(to)),
  };
  for (const [name, hold] of Object.entries(holders)) {
    it(`keeps a hold by ${name} until it is removed, by hand or in git`, async () => {
      await deploys('good');
      const good = await revision();
      await deploys('bad');
      const holds = async () => {
        await hold(good);
        await scene().reason('web', 'HeldAtRevision');
        await tool.push();
        await tool.shows('held');
        expect((await scene().reconcile('web')).metadata.annotations[ROLLBACK]).to.equal(String(good));
        expect(await valueInUse()).to.equal('good');
      };
      const hasEnded = async () => {
        await scene().ready('web');
        expect(await valueInUse()).to.equal('bad');
      };
      await holds();
      await scene().kubectl('annotate', 'wvr/web', `${ROLLBACK}-`);
      await hasEnded();

      await holds();
      await annotateInGit({ [ROLLBACK]: String(good), 'example.com/reason': 'an incident' });
      await annotateInGit();
      await hasEnded();
    });
  }

  it('holds a release from git alone', async () => {
    await deploys('good');
    const good = await revision();
    await deploys('bad');
    await annotateInGit({ [ROLLBACK]: String(good) });
    await scene().reason('web', 'HeldAtRevision');
    expect(await valueInUse()).to.equal('good');
    await annotateInGit();
    await tool.shows('deployed');
    expect(await valueInUse()).to.equal('bad');
  });

  it('obeys suspend in git', async () => {
    await deploys('before');
    await pushSpec({ value: 'before' }, { suspend: true });
    await scene().reason('web', 'Deployed', /^Suspended/);
    await tool.shows('suspended');
    await pushSpec({ value: 'after' }, { suspend: true });
    await scene().reason('web', 'Suspended');
    await tool.shows('held');
    expect(await valueInUse()).to.equal('before');
    await deploys('after');
  });

  it('keeps a suspension by the command line through a sync', async () => {
    await cliIn(scene()).ok('suspend', 'web');
    await pushSpec({ value: 'resumed' });
    await scene().reason('web', 'Suspended');
    await cliIn(scene()).ok('resume', 'web');
    expect(await valueInUse()).to.equal('resumed');
    await tool.shows('deployed');
  });

  it('shows a deployed release whose pods crash', async () => {
    scene().pods('web', 'crash:1');
    await scene().condition('web', 'Healthy', 'False', /code 1/);
    await tool.push();
    await tool.shows('unhealthy');
    scene().pods('web', undefined);
    await scene().condition('web', 'Healthy', 'True');
    await tool.shows('deployed');
  });

  it('renames a HelmRelease in one commit, with no revision and no new pod', async () => {
    const [before, pods] = [await revision(), scene().startedPods()];
    for (const [from, to] of [
      ['web', 'storefront'],
      ['storefront', 'web'],
    ]) {
      web().metadata.name = to;
      web().spec.releaseName = 'web';
      await tool.push();
      await scene().gone('HelmRelease', from);
      await scene().ready(to, before);
      await tool.shows('deployed');
    }
    expect(scene().startedPods()).to.eql(pods);
  });
}

/** It leaves no HelmRelease, so it comes last. */
export function prunes(tool: Tool) {
  it('uninstalls a pruned release, but not one with deletionPolicy: Orphan', async () => {
    const { platform } = tool;
    const { scene } = platform;
    platform.resources = { charts: platform.resources.charts };
    await tool.push();
    await Promise.all(['web', 'database'].map((name) => scene.gone('HelmRelease', name)));
    expect((await scene.list('Deployment')).map(({ metadata }) => metadata.name)).to.eql(['database']);
    expect([await scene.history('web'), await scene.history('database')]).to.eql([{}, { 1: 'deployed' }]);
    await tool.shows('deployed');
  });

  it("syncs Windvane's CRDs, and never prunes them", async () => {
    const { platform } = tool;
    const { charts } = platform.resources;
    const crds = parseYamlDocuments(await readFile(new URL('../../../deploy/crds.yaml', import.meta.url), 'utf8'));
    platform.resources = { charts, ...crds };
    await tool.push();
    await tool.shows('deployed');
    charts.metadata.labels = { changed: 'with-the-removal' };
    platform.resources = { charts };
    await (tool.pushRemoval ?? tool.push)();
    for (const { kind, metadata } of crds)
      expect((await platform.scene.get(kind, metadata.name)).metadata).to.not.have.property('deletionTimestamp');
  });
}
