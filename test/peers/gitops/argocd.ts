import { expect } from 'chai';
import { Watch } from '../../../src/kube/watch.js';
import { eventually } from '../../support/wait.js';
import { startArgoCd } from '../support/argocd.js';
import { behavesUnderEitherTool, prunes, type Tool } from './either-tool.js';
import { example, Platform } from './platform.js';

const APPLICATIONS = {
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Application',
  plural: 'applications',
  namespaced: true,
};
const APPLICATION = `${APPLICATIONS.apiVersion}/${APPLICATIONS.kind}`;
const SHOWN = {
  deployed: 'Healthy',
  waiting: 'Progressing',
  held: 'Suspended',
  suspended: 'Suspended',
  retried: 'Degraded',
  stalled: 'Degraded',
  unhealthy: 'Degraded',
};

describe('examples/gitops under Argo CD', () => {
  let argo: Awaited<ReturnType<typeof startArgoCd>>;
  let commit: string;
  /** Each health that the Application has had, without repeats. */
  const course: string[] = [];

  function until(check) {
    let status: unknown;
    return eventually(
      async () => {
        ({ status } = await tool.platform.scene.get(APPLICATION, 'releases'));
        return check(status);
      },
      () => `the Application to pass ${check} at ${commit}: ${JSON.stringify({ ...status, history: undefined })}`,
    );
  }

  async function commitAndRefresh() {
    commit = await tool.platform.commit();
    const annotations = { 'argocd.argoproj.io/refresh': 'normal' };
    await tool.platform.scene.patch(APPLICATION, 'releases', { metadata: { annotations } });
  }

  const isSynced = ({ sync, operationState }) =>
    sync.revision === commit && sync.status === 'Synced' && operationState.phase !== 'Running';
  const tool: Tool = {
    platform: undefined,
    push: () => commitAndRefresh().then(() => until(isSynced)),
    async pushRemoval() {
      await commitAndRefresh();
      await until(({ operationState }) => operationState.syncResult.revision === commit && operationState.finishedAt);
    },
    shows: (state) => until((status) => isSynced(status) && status.health.status === SHOWN[state]),
  };

  const runAction = (action: string) =>
    argo.cli(
      ...`app actions run releases ${action} --kind HelmRelease --group windvane.dev --resource-name web`.split(' '),
    );
  const approveInWebUi = (value: string) =>
    argo.api('v1/applications/releases/resource/actions/v2', {
      group: 'windvane.dev',
      version: 'v1',
      kind: 'HelmRelease',
      namespace: tool.platform.scene.namespace,
      resourceName: 'web',
      action: 'approve',
      resourceActionParameters: [{ name: 'plan', value }],
    });

  before(async () => {
    const platform = await Platform.open();
    const { scene } = platform;
    tool.platform = platform;
    argo = await startArgoCd(scene);
    await scene.kubectl('patch', 'configmap', 'argocd-cm', '--patch-file', example('argocd/argocd-cm.yaml'));
    const watch = new Watch(scene.server.client, {
      resource: APPLICATIONS,
      namespace: scene.namespace,
      keep: ({ status }) => status?.health?.status ?? 'Unknown',
      onChange: (_key, health) => health === course.at(-1) || course.push(health),
    });
    scene.onClose(() => watch.stop());
    commit = await platform.git.git('rev-parse', 'HEAD');
    await scene.create(await platform.read('argocd/application.yaml'));
  });

  after(() => tool.platform?.scene.close());

  behavesUnderEitherTool(tool);

  it('is Progressing, and never Degraded, through a scale-up and a restart', async () => {
    const { scene, resources } = tool.platform;
    resources.web.spec.values.image = 'sim/slow:4';
    await tool.push();
    await scene.ready('web');
    await tool.shows('deployed');
    await eventually(() => course.at(-1) === 'Healthy');
    const start = course.length;
    for (const command of ['scale --replicas=3', 'rollout restart']) {
      await scene.kubectl(...command.split(' '), 'deployment/web');
      await tool.shows('waiting');
      await tool.shows('deployed');
    }
    delete resources.web.spec.values.image;
    expect(course.slice(start)).to.include('Progressing').and.not.include('Degraded');
  });

  it('runs reconcile, redeploy, suspend and resume, and self-healing undoes none', async () => {
    const { scene, resources } = tool.platform;
    Object.assign(resources.web.spec.values, { none: null, map: {}, list: [], big: 12345678, text: '1' });
    await tool.push();
    const before = await scene.ready('web');
    await runAction('reconcile');
    await scene.until('web', ({ status }) => status.lastHandled.reconcile.startsWith('argocd-'));
    expect((await scene.get('HelmRelease', 'web')).spec).to.eql(before.spec);
    await runAction('redeploy');
    await scene.ready('web', before.status.release.revision + 1);

    await runAction('suspend');
    await tool.shows('suspended');
    resources.web.spec.values.value = 'while suspended';
    await tool.push();
    await scene.reason('web', 'Suspended');
    await runAction('resume');
    await scene.ready('web', before.status.release.revision + 2);
    await tool.shows('deployed');
  });

  it('approves only the plan that is named, and refuses in a sentence', async () => {
    const { scene, resources } = tool.platform;
    const refusal = () => runAction('approve').catch((error) => error.stderr);
    expect(await refusal()).to.include('action: No plan waits for approval"');
    resources.web.spec.approval = 'Always';
    resources.web.spec.values.value = 'approved in Argo CD';
    await tool.push();
    const { plan } = (await scene.reason('web', 'AwaitingApproval')).status;
    expect(await refusal()).to.include('id of the plan');
    expect((await approveInWebUi('another')).message).to.include('id of the plan');
    expect(await approveInWebUi(plan.id)).to.eql({});
    await scene.exists('ConfigMap', 'web', ({ data }) => data.value === 'approved in Argo CD');
    delete resources.web.spec.approval;
    await tool.push();
    await tool.shows('deployed');
  });

  it('holds a later wave back behind a bad commit, and takes the fix once that has failed', async () => {
    const { scene, resources } = tool.platform;
    const data = { value: 'later' };
    const annotations = { 'argocd.argoproj.io/sync-wave': '1' };
    resources.later = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'later', annotations }, data };
    Object.assign(resources.web.spec, { values: { image: 'sim/bad-pull' }, timeout: '5s' });
    await commitAndRefresh();
    await scene.reason('web', 'NotReady');
    expect(await scene.get('ConfigMap', 'later')).to.equal(undefined);
    Object.assign(resources.web.spec, { values: { value: 'mended' }, timeout: '5m' });
    await tool.push();
    expect((await scene.get('ConfigMap', 'later')).data).to.eql(data);
    await tool.shows('deployed');
  });

  it('takes no approval from git while a later wave waits, until the sync is terminated', async () => {
    const { scene, resources } = tool.platform;
    resources.later.data.value = 'after the approval';
    Object.assign(resources.web.spec, { values: { value: 'in a wave' }, approval: 'Always' });
    await commitAndRefresh();
    const [held, { status }] = [commit, await scene.reason('web', 'AwaitingApproval')];
    resources.web.metadata.annotations = { 'windvane.dev/approve': status.plan.id };
    await commitAndRefresh();
    const { operationState } = await until((now) => now.sync.revision === commit && now);
    expect([operationState.phase, operationState.syncResult.revision]).to.eql(['Running', held]);
    await argo.cli('app', 'terminate-op', 'releases');
    await tool.shows('deployed');
    expect((await scene.get('ConfigMap', 'later')).data.value).to.equal('after the approval');
    delete resources.web.spec.approval;
  });

  it('loses the nulls of values to an action under server-side apply, but not those of set', async () => {
    const { scene, resources } = tool.platform;
    resources.web.metadata.annotations = { 'argocd.argoproj.io/sync-options': 'ServerSideApply=true' };
    Object.assign(resources.web.spec, { values: { none: null, kept: 1 }, set: [{ path: 'gone', value: null }] });
    await tool.push();
    expect((await scene.ready('web')).spec.values).to.eql({ none: null, kept: 1 });
    await scene.patch(APPLICATION, 'releases', { spec: { syncPolicy: { automated: { selfHeal: false } } } });
    await runAction('reconcile');
    expect((await scene.get('HelmRelease', 'web')).spec).to.deep.include({
      values: { kept: 1 },
      set: [{ path: 'gone' }],
    });
    await scene.ready('web');
    expect(JSON.parse(await scene.helm4('get', 'values', 'web', '-o', 'json'))).to.eql({ kept: 1, gone: null });
    await scene.create(await tool.platform.read('argocd/application.yaml'));
  });

  prunes(tool);
});
