import { readdir } from 'node:fs/promises';
import { expect } from 'chai';
import { createAccount, grant, kubeconfigFor, tokenOf, userOf, writeInScene } from '../../support/fixtures/accounts.js';
import { claim, configMap, deployment, hook, job } from '../../support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from '../../support/operator-process.js';
import { scenario } from '../../support/scene.js';
import { startServer } from '../../support/servers/repository.js';
import { eventually } from '../../support/wait.js';

const withoutOperator = (title, body) => scenario(title, body, false);

describe('windvane run', () => {
  withoutOperator('takes variables and flags, logs JSON, serves its endpoints and stops cleanly', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    await scene.chart('slow', { app: deployment('slow', { image: 'sim/never-ready' }) });
    const operator = await spawnOperator(scene, ['--log-level=info'], {
      WINDVANE_KUBECONFIG: scene.sandbox.kubeconfig,
      WINDVANE_WATCH_NAMESPACE: `${scene.namespace}, ${scene.namespace}-other`,
      WINDVANE_CHART_ROOT: scene.chartRoot,
      WINDVANE_HELM: scene.sandbox.programs.helm,
      WINDVANE_LISTEN: '127.0.0.1:0',
      WINDVANE_MULTI_TENANT: 'false',
      WINDVANE_CACHE_SIZE: '64Mi',
      WINDVANE_LOG_LEVEL: 'error',
    });
    await Promise.all([scene.release('web'), scene.release('slow')]);
    await Promise.all([scene.ready('web', 1), scene.exists('Deployment', 'slow')]);
    for (const path of ['/healthz', '/readyz'])
      expect(await operator.fetch(path)).to.eql({ status: 200, text: 'ok\n' });
    const sample = `windvane_release_ready{namespace="${scene.namespace}",name="web"} 1`;
    await eventually(async () => (await operator.fetch('/metrics')).text.includes(sample), sample);

    expect(await operator.end('SIGTERM')).to.eql({ code: 0, signal: null, stderr: '' });
    for (const entry of operator.entries()) expect(entry).to.include.keys('level', 'time', 'msg');
    expect(operator.entries().find(({ reason }) => reason === 'Deployed').release).to.equal(`${scene.namespace}/web`);
    expect(operator.entries().at(-1).msg).to.equal('stopped');
    expect(await scene.history('slow')).to.eql({ 1: 'pending-install' });
    expect(await readdir(operator.temporary)).to.eql([]);
  });

  withoutOperator('refuses bad settings in one line that names them', async (scene) => {
    const taken = await startServer(() => {});
    scene.onClose(() => taken.close());
    const cases = [
      [['--concurrency=0'], /--concurrency.*whole number/],
      [['--cache-size=lots'], /--cache-size.*512Mi/],
      [['--source-timeout=1d'], /--source-timeout.*30s/],
      [['--listen=127.0.0.1'], /--listen.*HOST:PORT/],
      [[`--listen=${new URL(taken.url).host}`], /address already in use/],
      [['--selector=a in b'], /--selector/],
      [['--allowed-cluster=nowhere'], /--allowed-cluster.*URL/],
      [['--kubeconfig=absent'], /kubeconfig absent does not exist/],
      [['--context=absent'], /no context "absent"/],
      // Each of these would otherwise lift a limit.
      [['--watch-namespace='], /--watch-namespace.*namespace's name/],
      [['--multi-tenant', '--default-service-account='], /--default-service-account.*ServiceAccount's name/],
      [[], /WINDVANE_ALLOWED_SOURCE.*URL/, { WINDVANE_ALLOWED_SOURCE: '' }],
      [[], /WINDVANE_MULTI_TENANT.*true or false/, { WINDVANE_MULTI_TENANT: 'yes' }],
    ];
    await Promise.all(
      cases.map(async ([args, message, env]) => {
        const { code, stderr } = await (await spawnOperator(scene, [...sceneFlags(scene), ...args], env)).ended;
        expect(stderr)
          .to.match(/^error: /)
          .and.match(message);
        expect(code).to.equal(1);
      }),
    );
  });

  withoutOperator('needs no right outside its namespace, and outlives its token', async (scene) => {
    await createAccount(scene, 'operator', [{ apiGroups: [''], resources: ['events'], verbs: ['create'] }]);
    const anchor = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'successor' } };
    await scene.create(anchor);
    await grant(scene, userOf(scene, 'successor'));
    const tokenFile = await writeInScene(scene, 'token', await tokenOf(scene, 'operator'));
    const kubeconfig = await writeInScene(scene, 'kubeconfig', kubeconfigFor(scene.sandbox, { tokenFile }));
    const operator = await spawnOperator(scene, [...sceneFlags(scene, kubeconfig), '--leader-elect']);
    await eventually(async () => /lease cannot be used.*forbidden/.test((await operator.fetch('/readyz')).text));
    await grant(scene, userOf(scene, 'operator'));

    const found = 'found: {{ (lookup "v1" "ServiceAccount" .Release.Namespace "successor").metadata.name }}';
    await scene.chart('web', {
      app: deployment('web'),
      config: configMap('web', `${found}\n  value: "{{ .Values.value }}"`),
      data: claim('web'),
      migrate: job('migrate', { metadata: hook('pre-install') }),
    });
    await scene.release('web', { values: { value: 'one' }, drift: { mode: 'Correct' } });
    await scene.ready('web', 1);
    expect((await operator.fetch('/readyz')).status).to.equal(200);
    await scene.patch('ConfigMap', 'web', { data: { value: 'edited' } });
    await scene.exists('ConfigMap', 'web', ({ data }) => data.value === 'one');

    // The server trusts a token for some seconds after its account has gone.
    const old = await writeInScene(
      scene,
      'old',
      kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, 'operator') }),
    );
    await writeInScene(scene, 'token', await tokenOf(scene, 'successor'));
    await scene.delete('ServiceAccount', 'operator');
    await eventually(() =>
      scene.kubectl(`--kubeconfig=${old}`, 'get', '--raw=/api').then(
        () => false,
        (error) => /Unauthorized|credentials/.test(error.message),
      ),
    );
    await eventually(async () => /code="401"/.test((await operator.fetch('/metrics')).text), 'a refused token');
    await scene.edit('web', { values: { value: 'two' } });
    await scene.ready('web', 2);
    expect((await scene.get('ConfigMap', 'web')).data).to.eql({ found: 'successor', value: 'two' });
    expect(operator.entries().filter(({ msg }) => msg === 'leading')).to.have.length(1);

    await scene.remove('web');
    expect([await scene.history('web'), await scene.list('Deployment')]).to.eql([{}, []]);
  });
});
