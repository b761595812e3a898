import { expect } from 'chai';
import { cliIn } from '../support/cli.js';
import { createAccount, kubeconfigFor, tokenOf, userOf, writeInScene } from '../support/fixtures/accounts.js';
import { renderChart } from '../support/fixtures/own-chart.js';
import { configMap } from '../support/fixtures/templates.js';
import { Fleet } from '../support/fleet.js';
import { scenario } from '../support/scene.js';
import { eventually } from '../support/wait.js';

const NEEDS_VERB = 'needs the verb approve';
const APPROVING = { annotations: { 'windvane.dev/approve': 'abc' } };

/** Installs the policy, with the accounts `approver` and `editor`. Gives how the server answers their writes to a kind. */
async function enforce(scene, kind: string) {
  const objects = await renderChart({ approvers: { enabled: true }, watchNamespaces: [scene.namespace] });
  const policy = objects.filter(({ kind }) => kind.startsWith('ValidatingAdmissionPolicy'));
  const { rules } = objects.find(({ metadata }) => metadata.name === 'windvane-approver');
  await scene.create(...policy);
  scene.onClose(() => Promise.all(policy.map(({ kind, metadata }) => scene.delete(kind, metadata.name))));
  await createAccount(scene, 'approver', rules);
  await createAccount(scene, 'editor', [
    { ...rules[0], verbs: ['get', 'watch', 'create', 'update', 'patch'] },
    { apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['*'] },
  ]);
  return async (account: string, method: string, name: string | undefined, body) => {
    const options = { body, query: { dryRun: 'All' }, ...(name && { contentType: 'application/merge-patch+json' }) };
    return scene.server.client
      .as(userOf(scene, account))
      .request(method, await scene.path(kind, name), options)
      .then(() => 'accepted', String);
  };
}

describe("the chart's approvers", () => {
  scenario('alone may approve a plan, and may change nothing else', async (scene) => {
    const answer = await enforce(scene, 'HelmRelease');
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { approval: 'Always' });
    await scene.reason('web', 'AwaitingApproval');

    const patch = (account: string, body) => answer(account, 'PATCH', 'web', body);
    await eventually(async () => (await patch('editor', { metadata: APPROVING })).includes(NEEDS_VERB), 'the policy');
    const approved = {
      apiVersion: 'windvane.dev/v1',
      kind: 'HelmRelease',
      metadata: { name: 'new', ...APPROVING },
      spec: { chart: { path: 'web' } },
    };
    expect(await answer('editor', 'POST', undefined, approved)).to.include(NEEDS_VERB);
    for (const more of [
      { spec: { values: { a: 1 } } },
      { metadata: { labels: { a: 'b' } } },
      { metadata: { annotations: { 'windvane.dev/adopt': 'true' } } },
      { metadata: { finalizers: null } },
    ])
      expect(await patch('approver', more)).to.include('may change only the annotation');

    const kubeconfig = kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, 'approver') });
    await cliIn(scene, { KUBECONFIG: await writeInScene(scene, 'approver', kubeconfig) }).ok('approve', 'web');
    await scene.exists('ConfigMap', 'web');
    for (const body of [
      { spec: { values: { a: 1 } } },
      { metadata: { annotations: { 'windvane.dev/approve': null } } },
    ])
      expect(await patch('editor', body)).to.equal('accepted');
  });

  scenario(
    "alone may approve a set's stage, and the set still writes to a HelmRelease that they have approved",
    async (scene) => {
      const answer = await enforce(scene, 'HelmReleaseSet');
      const fleet = new Fleet(scene);
      await scene.chart('web', { config: configMap('web') });
      const template = { spec: { chart: { path: 'web' }, approval: 'Always' } };
      await fleet.apply({ targets: [{ name: 'a' }], template, stages: [{ name: 'prod', approval: true }] });
      const { status } = await fleet.reason('AwaitingApproval');
      const patch = (account: string, body) => answer(account, 'PATCH', 'shop', body);
      await eventually(async () => (await patch('editor', { metadata: APPROVING })).includes(NEEDS_VERB), 'the policy');
      expect(await patch('approver', { spec: { stages: null } })).to.include('may change only the annotation');

      const approve = async (kind: string, name: string, id: string) =>
        scene.server.client.as(userOf(scene, 'approver')).request('PATCH', await scene.path(kind, name), {
          body: { metadata: { annotations: { 'windvane.dev/approve': id } } },
          contentType: 'application/merge-patch+json',
        });
      await approve('HelmReleaseSet', 'shop', status.approval.id);
      const { plan } = (await scene.reason('shop-a', 'AwaitingApproval')).status;
      await approve('HelmRelease', 'shop-a', plan.id);
      await fleet.deployed(1);

      await fleet.edit({ stages: null, template: { spec: { approval: 'Never', values: { value: 'two' } } } });
      await fleet.deployed(2);
      expect((await fleet.child('a')).metadata.annotations).to.include({ 'windvane.dev/approve': plan.id });
      await fleet.edit({ template: { metadata: APPROVING } });
      await fleet.reason('InvalidSpec', /may not have windvane.dev\/approve/);
    },
    { defaultServiceAccount: 'editor' },
  );
});
