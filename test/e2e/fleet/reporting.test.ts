import { expect } from 'chai';
import { isSyncedByGitOps } from '../../../src/api/release.js';
import { HELM_RELEASE_SETS } from '../../../src/api/set.js';
import { Watch } from '../../../src/kube/watch.js';
import { ACTIONS, DISCOVERY, runLua, scriptsOf } from '../../support/argocd.js';
import { secret } from '../../support/fixtures/accounts.js';
import { configMap, hook, job, when } from '../../support/fixtures/templates.js';
import { Fleet, selecting } from '../../support/fleet.js';
import { kstatus } from '../../support/kstatus.js';
import { Scene, SLOW_RETRY } from '../../support/scene.js';
import { addNotifier, QUICK_NOTIFY, startReceiver } from '../../support/servers/receiver.js';
import { eventually } from '../../support/wait.js';

const SECRET_VALUE = 'never-in-a-message';
const SYNCED = {
  labels: { shard: 'a', 'app.kubernetes.io/instance': 'apps', 'kustomize.toolkit.fluxcd.io/name': 'apps' },
  annotations: { 'argocd.argoproj.io/tracking-id': 'apps:windvane.dev/HelmReleaseSet:apps/shop' },
};

describe('a set that is approved, rolled back, halted and mended', () => {
  let scene: Scene;
  let events = [];
  let approvalId: string;
  let offered: string[];
  /** Every version of the set that the API server stored. */
  const seen = [];
  const withoutRepeats = (verdicts) => verdicts.filter((each, index) => each !== verdicts[index - 1]).join(' ');

  before(async function () {
    this.timeout(180_000);
    scene = await Scene.open();
    const targets = [];
    for (const name of ['dev', 'east', 'west'])
      targets.push({ name, labels: { name }, targetNamespace: (await scene.addNamespace(name)).namespace });
    const watch = new Watch(scene.server.client, {
      resource: HELM_RELEASE_SETS,
      namespace: scene.namespace,
      keep: (object) => object,
      onChange: (_key, object) => object && seen.push(object),
    });
    scene.onClose(() => watch.stop());
    const check = when('.Values.image', job('check', { image: '{{ .Values.image }}', metadata: hook('post-upgrade') }));
    await scene.chart('app', { config: configMap('app'), check }, { version: '1.0.0' });
    await watch.started;
    await scene.start({ selector: 'shard=a', notifyTiming: QUICK_NOTIFY });
    const receiver = await startReceiver(scene);
    const all = ['Deployed', 'Failed', 'Stalled', 'AwaitingApproval', 'Unhealthy', 'Recovered'];
    await addNotifier(scene, 'team', { url: receiver.url }, { events: all }, { shard: 'a' });
    await scene.create(secret('login', { 'values.yaml': `password: ${SECRET_VALUE}` }));
    const heard = (count: number) => eventually(() => receiver.told().length >= count, `event ${count}`);

    const fleet = new Fleet(scene);
    const valuesFrom = [{ kind: 'Secret', name: 'login' }];
    const spec = { chart: { path: 'app' }, valuesFrom, retry: SLOW_RETRY };
    const stagesWith = (approval: boolean) => [
      { name: 'dev', ...selecting({ name: 'dev' }), soak: '1s' },
      { name: 'prod', approval },
    ];
    await fleet.apply({ targets, template: { spec }, stages: stagesWith(true), onFailure: 'Rollback' }, SYNCED);
    const held = await fleet.reason('AwaitingApproval');
    approvalId = held.status.approval.id;
    await heard(1);
    const [actions] = await runLua(DISCOVERY, [held]);
    offered = Object.keys(actions).filter((name) => !actions[name].disabled);
    const [{ metadata }] = await runLua(ACTIONS.approve, [held], { plan: approvalId });
    await scene.patch('HelmReleaseSet', 'shop', { metadata: { annotations: metadata.annotations } });
    await heard(2);

    const inProd = (image: string) => ['east', 'west'].map((name) => ({ ...selecting({ name }), values: { image } }));
    await fleet.edit({ stages: stagesWith(false), overrides: inProd('sim/crash:2') });
    await fleet.reason('RolledBack', /^Rolled back/);
    await heard(3);
    await fleet.edit({ onFailure: 'Halt', overrides: inProd('sim/crash:3') });
    await fleet.until(({ status }) => status.revision === 3 && status.stages[1].failed === 2);
    await heard(4);
    await fleet.edit({ overrides: null, template: { spec: { values: { value: 'mended' } } } });
    await fleet.deployed(4);
    await heard(5);
    await fleet.edit({ suspend: true });
    const last = await fleet.reason('Deployed', /^Suspended/);
    await eventually(() => seen.at(-1).metadata.resourceVersion === last.metadata.resourceVersion);
    events = receiver.messages.flatMap(({ json }) => json.events);
  });

  after(() => scene.close());

  it('makes one message for each of those, and none for a target or a soak', () => {
    expect(events.map(({ type, kind, name, reason }) => `${type} ${kind} ${name} ${reason}`)).to.eql([
      'AwaitingApproval HelmReleaseSet shop AwaitingApproval',
      'Deployed HelmReleaseSet shop Deployed',
      'Stalled HelmReleaseSet shop RolledBack',
      'Stalled HelmReleaseSet shop Halted',
      'Recovered HelmReleaseSet shop Deployed',
    ]);
  });

  it('names the stage, the target, the cause and what to type', () => {
    const [approval, , rolledBack, halted] = events;
    const place = `-n ${scene.namespace}`;
    expect(approval.message).to.include(approvalId).and.include('stage prod');
    expect(approval.commands).to.include(`windvane approve set/shop ${approvalId} ${place}`);
    for (const { message, commands } of [rolledBack, halted]) {
      expect(message).to.match(/in stage prod\. (east|west): .*exited with code [23]/);
      expect(commands[0]).to.equal(`windvane status set/shop ${place}`);
    }
    expect(halted.commands[1]).to.match(/^windvane status shop-(east|west) -n /);
    expect(halted).to.include({ revision: 3, chart: 'app', version: '1.0.0' });
    expect(halted.change).to.match(/^Revision 3 \(app 1.0.0\) was to replace revision 1\. Cause: /);
    expect(JSON.stringify(events)).to.not.include(SECRET_VALUE);
  });

  it('is Current to kstatus only with every stage through, and Failed when it has stopped', () => {
    expect(withoutRepeats(seen.map(kstatus))).to.equal(
      'InProgress Current InProgress Failed InProgress Failed InProgress Current InProgress Current',
    );
    for (const { status } of seen.filter((set) => kstatus(set) === 'Current'))
      expect(status.stages.map(({ ready }) => ready)).to.eql([1, 2]);
  });

  it('has the right health and actions in Argo CD', async () => {
    expect(scriptsOf('HelmReleaseSet')).to.eql(scriptsOf('HelmRelease'));
    const health = await runLua(scriptsOf('HelmReleaseSet')[0], seen);
    expect(withoutRepeats(health.map(({ status }) => status))).to.equal(
      'Progressing Suspended Progressing Healthy Progressing Degraded Progressing Degraded Progressing Healthy Progressing Suspended',
    );
    expect(health.find(({ status }) => status === 'Degraded').message).to.include('exited with code 2');
    expect(offered).to.have.members(['reconcile', 'approve', 'suspend']);
  });

  it('gives nothing that it makes a mark by which either tool would take it for its own', async () => {
    for (const kind of ['HelmRelease', 'Secret', 'ControllerRevision']) {
      const made = await scene.list(kind, 'windvane.dev/set=shop');
      expect(made, kind).to.not.eql([]);
      expect(made.filter((each) => isSyncedByGitOps(each) || each.metadata.ownerReferences)).to.eql([]);
    }
  });
});
