import { expect } from 'chai';
import { cliIn } from '../support/cli.js';
import { createAccount, kubeconfigFor, tokenOf, userOf, writeInScene } from '../support/fixtures/accounts.js';
import { renderChart } from '../support/fixtures/own-chart.js';
import { configMap } from '../support/fixtures/templates.js';
import { scenario } from '../support/scene.js';
import { eventually } from '../support/wait.js';

describe("the chart's approvers", () => {
  scenario('alone may approve a plan, and may change nothing else', async (scene) => {
    const objects = await renderChart({ approvers: { enabled: true }, watchNamespaces: [scene.namespace] });
    const policy = objects.filter(({ kind }) => kind.startsWith('ValidatingAdmissionPolicy'));
    const { rules } = objects.find(({ metadata }) => metadata.name === 'windvane-approver');
    await scene.create(...policy);
    scene.onClose(() => Promise.all(policy.map(({ kind, metadata }) => scene.delete(kind, metadata.name))));
    await createAccount(scene, 'approver', rules);
    await createAccount(scene, 'editor', [{ ...rules[0], verbs: ['get', 'watch', 'create', 'update', 'patch'] }]);
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { approval: 'Always' });
    await scene.reason('web', 'AwaitingApproval');

    const answer = async (account: string, method: string, name: string | undefined, body) => {
      const options = { body, query: { dryRun: 'All' }, ...(name && { contentType: 'application/merge-patch+json' }) };
      const path = await scene.path('HelmRelease', name);
      return scene.server.client
        .as(userOf(scene, account))
        .request(method, path, options)
        .then(() => 'accepted', String);
    };
    const patch = (account: string, body) => answer(account, 'PATCH', 'web', body);
    const approving = { annotations: { 'windvane.dev/approve': 'abc' } };
    const NEEDS_VERB = 'needs the verb approve';
    await eventually(async () => (await patch('editor', { metadata: approving })).includes(NEEDS_VERB), 'the policy');
    const approved = {
      apiVersion: 'windvane.dev/v1',
      kind: 'HelmRelease',
      metadata: { name: 'new', ...approving },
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
});
