import { expect } from 'chai';
import { atTerminal, cliIn } from '../../support/cli.js';
import { secret } from '../../support/fixtures/accounts.js';
import { claim, configMap, hook, job, when } from '../../support/fixtures/templates.js';
import { releaseOf } from '../../support/offline.js';
import { Scene, SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';

describe('commands that make a request and follow it', () => {
  let scene: Scene;
  let cli: ReturnType<typeof cliIn>;
  const value = async (name) => (await scene.get('ConfigMap', name)).data.value;
  const deploy = async (name, ...values) => {
    await scene.chart(name, { config: configMap(name) });
    for (const [index, each] of values.entries()) {
      await scene.release(name, { values: { value: each } });
      await scene.ready(name, index + 1);
    }
  };

  before(async () => {
    scene = await Scene.open();
    cli = cliIn(scene);
    await scene.start();
  });

  after(() => scene.close());

  it('approves the held plan, and no other', async () => {
    await scene.chart('db', { config: configMap('db'), data: when('not .Values.slim', claim('data')) });
    await scene.release('db');
    await scene.ready('db', 1);
    await cli.refuses(['approve', 'db'], /has no plan/);
    await scene.edit('db', { values: { slim: true } });
    const { id } = (await scene.reason('db', 'AwaitingApproval')).status.plan;
    await cli.refuses(['approve', 'db', 'abc'], new RegExp(`is ${id}, not abc`));
    expect((await scene.get('HelmRelease', 'db')).metadata.annotations ?? {}).to.not.have.property(
      'windvane.dev/approve',
    );
    const text = await cli.ok('approve', 'db', id);
    expect(text).to.match(
      /delete PersistentVolumeClaim .*\/data \(can lose data\).*DEPLOYED +Revision 2 is deployed\n$/s,
    );
    await scene.gone('PersistentVolumeClaim', 'data');
  });

  it('asks at a terminal before a plan that can lose data, unless told not to', async () => {
    const approve = (args: string, answer = 'n\n') => atTerminal(scene, `approve asked ${args}`, answer);
    const claims = ['a', 'b', 'c', 'd'];
    await scene.chart(
      'asked',
      Object.fromEntries(claims.map((key) => [key, when(`not .Values.${key}`, claim(`asked-${key}`))])),
    );
    await scene.release('asked');
    await scene.ready('asked', 1);
    const hold = async (spec) => {
      await scene.edit('asked', spec);
      return (await scene.reason('asked', 'AwaitingApproval')).status.plan.id;
    };

    await hold({ values: { a: true } });
    const [enter, end, interrupt] = await Promise.all(['\n', '\u0004', '\u0003'].map((answer) => approve('', answer)));
    expect([enter.code, end.code, interrupt.code], enter.screen + end.screen + interrupt.screen).to.eql([1, 1, 130]);
    expect(enter.screen).to.match(/delete PersistentVolumeClaim .*asked-a \(can lose data\).*\[y\/N\].*not approved/s);
    expect((await scene.get('HelmRelease', 'asked')).metadata.annotations ?? {}).to.eql({});
    expect(await approve('', 'y\n')).to.include({ code: 0, asked: true });
    await scene.gone('PersistentVolumeClaim', 'asked-a');

    await hold({ values: { b: true } });
    expect(await approve('--yes')).to.include({ code: 0, asked: false });
    expect(await approve(await hold({ values: { c: true } }))).to.include({ code: 0, asked: false });
    await hold({ values: { d: true } });
    expect(await approve('| cat')).to.include({ code: 0, asked: false });
    await hold({ values: { harmless: true }, approval: 'Always' });
    expect(await approve('')).to.include({ code: 0, asked: false });
    await scene.ready('asked', 6);
  });

  it('waits for the new revision of an update that was held while the release stayed Ready', async () => {
    await deploy('held', 'one');
    await scene.edit('held', { approval: 'Always' });
    await scene.chart('held', { config: configMap('held', 'value: newer') }, { version: '1.1.0' });
    await scene.reconcile('held');
    await scene.condition('held', 'UpdatePending', 'True');
    const { status } = JSON.parse(await cli.ok('approve', 'held', '-o', 'json'));
    expect(status.release).to.include({ revision: 2, status: 'deployed', version: '1.1.0' });
  });

  it('reconciles to the chart that the source has now, and redeploys the same inputs', async () => {
    await deploy('web', 'one');
    await scene.chart('web', { config: configMap('web', 'value: edited') });
    expect(await cli.ok('reconcile', 'web')).to.match(/DEPLOYED +Revision 2 is deployed\n$/);
    expect(await value('web')).to.equal('edited');
    expect(await cli.ok('redeploy', 'web')).to.match(/DEPLOYED +Revision 3 is deployed\n$/);
  });

  it('fails with the cause when the retry fails, and succeeds once the cause is gone', async () => {
    await scene.chart('shop', { migrate: job('migrate', { metadata: hook('pre-install') }) });
    scene.pods('migrate', 'crash:3');
    await scene.release('shop', { retry: SLOW_RETRY });
    await scene.reason('shop', 'HookFailed');
    const { stdout, stderr } = await cli.expecting(1, ['reconcile', 'shop']);
    expect(stdout).to.match(/FAILED .*code 3/);
    expect(stderr).to.match(/^error: .* is FAILED \(HookFailed\), and the operator will try again.*\n$/);
    expect(scene.startedPods('migrate')).to.have.length(2);
    scene.pods('migrate', undefined);
    expect(await cli.ok('reconcile', 'shop')).to.match(/DEPLOYED +Revision 1 is deployed\n$/);
  });

  it('rolls back, also to the same revision a second time, and ends the hold', async () => {
    await deploy('api', 'one', 'two');
    await cli.refuses(['rollback', 'api', '7'], /has no revision 7; it has 1, 2$/m);
    expect(await cli.ok('rollback', 'api')).to.include('Rolled back to revision 1');
    expect(await value('api')).to.equal('one');
    await cli.ok('rollback', 'api', '1');
    expect(await scene.history('api')).to.have.keys('1', '2', '3');

    await scene.edit('api', { values: { value: 'three' } });
    await scene.ready('api', 4);
    await cli.ok('rollback', 'api', '1');
    expect(await value('api')).to.equal('one');
    expect(await cli.ok('rollback', 'api', '--clear')).to.match(/Revision 6 is deployed\n$/);
    expect(await value('api')).to.equal('three');
  });

  it('reaches a release through its kubeConfig to show it, compare it and roll it back', async () => {
    const [proxy, target] = [await proxyFor(scene), await scene.addNamespace('far')];
    await scene.create(secret('remote', { config: await proxy.kubeconfig() }));
    await scene.chart('far', { config: configMap('far') });
    const spec = { kubeConfig: { secretRef: { name: 'remote', key: 'config' } }, targetNamespace: target.namespace };
    for (const revision of [1, 2]) {
      await scene.release('far', { ...spec, values: { value: `v${revision}` } });
      await scene.ready('far', revision);
    }
    expect(await cli.ok('rollback', 'far')).to.include('Rolled back to revision 1');
    const stdin = releaseOf('far', { ...spec, chart: { path: 'far' }, values: { value: 'v3' } });
    const [tree, diff] = await Promise.all([cli.ok('status', 'far'), cli.expecting(1, ['diff', '-f', '-'], { stdin })]);
    expect(tree).to.include('✓ ConfigMap far');
    expect(diff.stdout).to.include('-  value: v1\n+  value: v3');

    proxy.intercept = () => 'drop-request';
    const [blind] = await Promise.all([
      cli.ok('status', 'far'),
      cli.refuses(['diff', 'far'], /cannot reach/),
      cli.refuses(['rollback', 'far', '2'], /cannot reach/),
    ]);
    expect(blind).to.match(/^Objects: +not known: cannot reach/m);
    proxy.intercept = () => undefined;
  });

  it('suspends and resumes', async () => {
    await deploy('cache', 'one');
    expect(await cli.ok('suspend', 'cache')).to.match(/Suspended\. Revision 1/);
    await scene.edit('cache', { values: { value: 'two' } });
    await cli.refuses(['redeploy', 'cache'], /is suspended; run windvane resume/);
    expect(await value('cache')).to.equal('one');
    expect(await cli.ok('resume', 'cache')).to.match(/Revision 2 is deployed\n$/);
  });

  it('says so when no operator answers, unless told not to wait', async () => {
    await deploy('idle', 'one');
    await scene.stop();
    const { stderr } = await cli.expecting(1, ['reconcile', 'idle', '--timeout', '200ms']);
    expect(stderr).to.match(/^error: timed out .* no operator has answered.*\n$/);
    await cli.ok('suspend', 'idle', '--no-wait');
    expect((await scene.get('HelmRelease', 'idle')).spec.suspend).to.equal(true);
  });
});
