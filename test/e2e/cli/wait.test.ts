import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import { createAccount, kubeconfigFor, secret, tokenOf, writeInScene } from '../../support/fixtures/accounts.js';
import { configMap, hook, job, when } from '../../support/fixtures/templates.js';
import { SLOW_RETRY, scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';

const TEMPLATES = {
  config: configMap('web'),
  check: when('eq (.Values.value | default "") "broken"', '{{ fail "the value is refused" }}'),
  migrate: when('.Values.migrate', job('migrate', { metadata: hook('pre-upgrade') })),
};
const FROM_SECRET = { valuesFrom: [{ kind: 'Secret', name: 'values', valuesKey: 'value', targetPath: 'value' }] };

const value = async (scene) => (await scene.get('ConfigMap', 'web')).data.value;

async function deployed(scene, spec = {}) {
  await scene.chart('web', TEMPLATES);
  await scene.create(secret('values', { value: 'first' }));
  await scene.release('web', { retry: SLOW_RETRY, ...spec });
  await scene.ready('web', 1);
  return cliIn(scene);
}

describe('windvane wait', () => {
  scenario('takes neither the success nor the failure of an earlier spec for an answer', async (scene) => {
    const cli = await deployed(scene);
    const { resourceVersion } = (await scene.get('HelmRelease', 'web')).metadata;
    const printed = JSON.parse(await cli.ok('wait', 'web', '-o', 'json'));
    expect(printed.metadata.resourceVersion, 'nothing is written').to.equal(resourceVersion);

    await scene.stop();
    await scene.edit('web', { values: { migrate: true } });
    await cli.refuses(['wait', 'web', '--timeout', '200ms'], /timed out .* no operator has answered/);
    scene.pods('migrate', 'crash:3');
    await scene.start();
    const { stderr } = await cli.expecting(1, ['wait', 'web']);
    expect(stderr).to.match(/^error: .*\/web is FAILED \(HookFailed\).* code 3.*\n$/);

    // The inputs stay the same, so the phase is FAILED throughout the retry that this edit starts.
    scene.pods('migrate', 'slow:2');
    await scene.edit('web', { timeout: '1m' });
    expect(await cli.ok('wait', 'web')).to.match(/DEPLOYED +Revision 2 is deployed\n$/);
  });

  scenario('follows a change of a Secret alone, and starts no retry by asking', async (scene) => {
    const cli = await deployed(scene, { ...FROM_SECRET, retry: { limit: 0 } });
    await scene.stop();
    await scene.create(secret('values', { value: 'broken' }));
    await cli.refuses(['wait', 'web', '--timeout', '200ms'], /no operator has answered/);
    await scene.start();
    const results = await Promise.all([1, 2].map(() => cli.expecting(1, ['wait', 'web'])));
    for (const { stderr } of results) expect(stderr).to.match(/RetryLimitReached.*the value is refused/);
    await cli.expecting(1, ['wait', 'web']);
    expect(await scene.metric('action_duration_seconds_count', { result: 'failure' })).to.equal(1);

    await scene.stop();
    await scene.create(secret('values', { value: 'mended' }));
    const waiting = await cli.start(['wait', 'web']);
    const asked = (await scene.get('HelmRelease', 'web')).status.observedToken;
    await scene.exists('HelmRelease', 'web', ({ metadata }) => metadata.annotations['windvane.dev/observe'] !== asked);
    await scene.start();
    expect((await waiting.done).code).to.equal(0);
    expect(await value(scene)).to.equal('mended');
  });

  scenario('does not depend on the operator having heard of the Secret from its watch', async (scene) => {
    const proxy = await proxyFor(scene);
    await scene.start({ connection: proxy.connection });
    const cli = await deployed(scene, FROM_SECRET);
    proxy.intercept = ({ isWatch, path }) => (isWatch && path.endsWith('/secrets') ? 'hold-request' : undefined);
    proxy.disconnect();
    await scene.create(secret('values', { value: 'second' }));
    await cli.ok('wait', 'web');
    expect(await value(scene)).to.equal('second');
  });

  scenario('works with the right to read alone', async (scene) => {
    const cli = await deployed(scene, FROM_SECRET);
    const rule = { apiGroups: ['windvane.dev'], resources: ['helmreleases'], verbs: ['get', 'list', 'watch'] };
    await createAccount(scene, 'viewer', [rule]);
    const kubeconfig = kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, 'viewer') });
    const env = { KUBECONFIG: await writeInScene(scene, 'viewer', kubeconfig) };
    await scene.create(secret('values', { value: 'second' }));
    const { stderr } = await cli.expecting(0, ['wait', 'web'], { env });
    expect(stderr).to.match(/may not patch/);
    expect(await value(scene)).to.equal('second');
  });

  scenario('waits through a held plan, an edit and a dropped watch', async (scene) => {
    const cli = await deployed(scene);
    const proxy = await proxyFor(scene);
    const env = { KUBECONFIG: await writeInScene(scene, 'proxied', await proxy.kubeconfig()) };
    await scene.edit('web', { approval: 'Always', values: { value: 'two' } });
    const { id } = (await scene.reason('web', 'AwaitingApproval')).status.plan;
    const { stderr } = await cli.expecting(1, ['wait', 'web', '--timeout', '200ms']);
    expect(stderr).to.match(new RegExp(`timed out .* WAITING: .*${id}`));

    const waiting = await cli.start(['wait', 'web'], { env });
    await waiting.shows(/WAITING/);
    proxy.intercept = () => 410;
    proxy.disconnect();
    await scene.edit('web', { approval: 'Never', values: { value: 'three' } });
    await scene.ready('web', 2);
    proxy.intercept = () => undefined;
    const { code, stdout } = await waiting.done;
    expect(stdout).to.match(/spec was edited.*Revision 2 is deployed\n$/s);
    expect([code, await value(scene)]).to.deep.equal([0, 'three']);
  });

  scenario('fails at once where the spec is set aside, or cannot be tried', async (scene) => {
    const cli = await deployed(scene);
    const failure = async (command = 'wait') => (await cli.expecting(1, [command, 'web', '--timeout', '1m'])).stderr;
    await scene.edit('web', { suspend: true });
    await cli.ok('wait', 'web');
    await scene.edit('web', { values: { value: 'two' } });
    expect(await failure()).to.match(/is WAITING \(Suspended\)/);
    await cli.ok('resume', 'web');
    await scene.annotate('web', 'rollback-to', '1');
    expect(await failure()).to.match(/is WAITING \(HeldAtRevision\)/);
    expect(await value(scene)).to.equal('one');

    await scene.release('web', { set: [{ path: 'a..b', value: 1 }] });
    expect(await failure()).to.match(/is FAILED \(Invalid\w+\).* is no path/);
    await scene.release('web', { chart: { path: 'web', valuesFiles: ['absent.yaml'] } });
    for (const command of ['wait', 'reconcile']) expect(await failure(command)).to.match(/is FAILED \(InvalidValues\)/);
  });

  scenario('fails when the resource is deleted, though its status still says Ready', async (scene) => {
    const cli = await deployed(scene);
    await cli.refuses(['wait', 'wbe'], /there is no HelmRelease .*wbe; this namespace has web/);
    await scene.release('late', { chart: { path: 'web' }, dependsOn: [{ name: 'absent' }] });
    const waiting = await cli.start(['wait', 'late']);
    await waiting.shows(/WAITING/);
    await scene.remove('late');
    expect(await waiting.done)
      .to.have.property('stderr')
      .that.matches(/late (is being|was) deleted/);
    await scene.stop();
    await scene.delete('HelmRelease', 'web');
    await cli.refuses(['wait', 'web'], /web is being deleted/);
  });
});
