import { randomBytes } from 'node:crypto';
import { expect } from 'chai';

import { configMap, deployment, when } from '../../support/fixtures/templates.js';
import { cliOutputs, expectNoneOf, operatorOutputs, secret, valuesSecret } from '../../support/outputs.js';
import { conditionOf, messageOf, SLOW_RETRY, scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';

const FROM_SECRET = { valuesFrom: [{ kind: 'Secret', name: 'values' }], retry: SLOW_RETRY };

/** A pod that crashes, and whose log is this text. */
const crashing = (log, { env = '', container = '', pod = '' } = {}) =>
  deployment('app', {
    image: 'sim/crash:1',
    container: `env: [{name: SIM_LOG, value: "${log}"}, ${env}]\n          ${container}`,
    pod,
  });
const PASSWORD_ENV = '{name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}';

describe('secret values in what the operator says', () => {
  scenario("are masked in a pod's log, however the pod got them", async (scene) => {
    const words = ['from-key-ref', 'from-env-from', 'from-volume', 'from-projection'];
    await scene.create(...['db', 'b', 'c', 'd'].map((name, index) => secret(name, { password: words[index] })));
    await scene.chart('app', {
      app: crashing(`denied: ${words.join(' ')}`, {
        env: PASSWORD_ENV,
        container: 'envFrom: [{secretRef: {name: b}}, {secretRef: {name: absent, optional: true}}]',
        pod: 'volumes: [{name: c, secret: {secretName: c}}, {name: d, projected: {sources: [{secret: {name: d}}]}}]',
      }),
    });
    await scene.release('app', { timeout: '3s', retry: SLOW_RETRY });
    await scene.reason('app', 'NotReady', /its log ends: denied: \*\*\* \*\*\* \*\*\* \*\*\*$/);
    expectNoneOf(words, await operatorOutputs(scene));
  });

  scenario("keep a pod's log out of status if its Secret cannot be read", async (scene) => {
    const rule = (resources, more = {}) => ({ apiGroups: ['', 'apps'], resources, verbs: ['*'], ...more });
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'deployer' } };
    const rules = [
      rule(['deployments', 'pods', 'pods/log', 'events']),
      rule(['secrets'], { verbs: ['list', 'create', 'update', 'patch'] }),
      rule(['secrets'], { resourceNames: ['sh.helm.release.v1.app.v1'] }),
    ];
    await scene.create(
      secret('db', { password: 'unreadable-word' }),
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'deployer' } },
      { ...rbac, kind: 'Role', rules },
      {
        ...rbac,
        kind: 'RoleBinding',
        roleRef: { kind: 'Role', name: 'deployer' },
        subjects: [{ kind: 'ServiceAccount', name: 'deployer' }],
      },
    );
    await scene.chart('app', { app: crashing('denied: unreadable-word', { env: PASSWORD_ENV }) });
    await scene.release('app', { serviceAccountName: 'deployer' });
    await scene.reason('app', 'Progressing', /code 1; its log is not quoted, since Secret \S+\/db cannot be read/);
    expectNoneOf(['unreadable-word'], await operatorOutputs(scene));
  });

  scenario(
    "keep a pod's log out of status if its Secret has changed since it ran",
    async (scene) => {
      const pod = `{apiVersion: v1, kind: Pod, metadata: {name: once}, spec: {restartPolicy: Never, containers: [
        {name: main, image: "sim/crash:1", env: [{name: SIM_LOG, value: "denied: former-word"}, ${PASSWORD_ENV}]}]}}`;
      await scene.create(secret('db', { password: 'former-word' }));
      await scene.chart('app', { pod });
      await scene.start();
      await scene.release('app', { wait: false });
      await scene.condition('app', 'Healthy', 'False', /its log ends: denied: \*\*\*/);
      await scene.stop();
      await scene.create(secret('db', { password: 'latter-word' }));
      await scene.start();
      await scene.condition('app', 'Healthy', 'False', /not quoted, since Secret \S+\/db has changed since it started/);
      expectNoneOf(['former-word'], await operatorOutputs(scene));
    },
    false,
  );

  for (const [title, length] of [
    ['4,800 characters', 4800],
    ['more than 64 KiB', 200_000],
  ] as const) {
    scenario(`are masked in a template's error of ${title}, which names the template`, async (scene) => {
      const token = randomBytes(length / 2).toString('hex');
      await scene.create(valuesSecret('values', { token }));
      await scene.chart('app', { check: '{{ fail (printf "the token %s has expired" .Values.token) }}' });
      await scene.release('app', FROM_SECRET);
      const message = messageOf(await scene.reason('app', 'RenderFailed'));
      expect(message).to.match(/app\/templates\/check.yaml:1:3\): the token \*\*\*( … \*\*\*)? has expired$/);
      expectNoneOf([token.slice(0, 12), token.slice(-12)], await operatorOutputs(scene));
    });
  }

  scenario("are masked where the chart's schema quotes them in Helm's way", async (scene) => {
    await scene.create(valuesSecret('values', { password: `it's "Qz7"\\x` }));
    const schema = { properties: { password: { type: 'string', pattern: '^[a-z]+$' } } };
    await scene.chart('app', { app: configMap('app') }, { files: { 'values.schema.json': JSON.stringify(schema) } });
    await scene.release('app', FROM_SECRET);
    await scene.reason('app', 'InvalidValues', /at '\/password': '\*\*\*' does not match pattern/);
    expectNoneOf(['Qz7'], await operatorOutputs(scene));
  });

  scenario('are not quoted from a broken YAML anchor, in the Secret or in the render', async (scene) => {
    await scene.create(secret('values', { 'values.yaml': 'user: app\npassword: *Qz7anchor\n' }));
    await scene.chart('app', { app: configMap('app', 'password: {{ .Values.password }}') });
    await scene.release('app', FROM_SECRET);
    await scene.reason('app', 'InvalidValues', /^key values.yaml of Secret \S+\/values is not valid YAML: line 2: /);
    await scene.create(valuesSecret('values', { password: '*Qz7anchor and more' }));
    await scene.reason('app', 'RenderFailed', /app\/templates\/app.yaml.*an alias has no anchor/);
    expectNoneOf(['Qz7'], await operatorOutputs(scene));
  });

  scenario('are masked as keys in the field paths of a plan and of drift', async (scene) => {
    await scene.create(valuesSecret('values', { token: 'Qz7token' }));
    await scene.chart('app', { app: configMap('app', '{{ .Values.token }}: {{ .Values.role | default "reader" }}') });
    await scene.release('app', { ...FROM_SECRET, drift: { mode: 'Warn' } });
    await scene.ready('app', 1);
    await scene.patch('ConfigMap', 'app', { data: { Qz7token: 'owner' } });
    await scene.condition('app', 'Drifted', 'True', /data\.\*\*\* was changed/);
    await scene.edit('app', { approval: 'Always', values: { role: 'writer' } });
    const { status } = await scene.reason('app', 'AwaitingApproval');
    expect(status.plan.changes[0].fields).to.eql(['data.***']);
    const printed = await cliOutputs(scene, ['status', 'app'], ['diff', 'app'], ['history', 'app'], ['values', 'app']);
    expect(printed['windvane diff app']).to.include('-  ***: ***\n+  ***: ***');
    expectNoneOf(['Qz7token'], { ...printed, ...(await operatorOutputs(scene)) });
  });

  scenario('are known from older revisions after a rotation and a restart, which reads none at rest', async (scene) => {
    const quoteOld = '{{ fail (printf "was %s" (lookup "v1" "ConfigMap" .Release.Namespace "first").data.password) }}';
    await scene.chart('app', {
      app: configMap('app', 'password: {{ .Values.password }}'),
      check: when('.Values.check', quoteOld),
    });
    await scene.create(valuesSecret('values', { password: 'Qz7first' }), {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'first' },
      data: { password: 'Qz7first' },
    });
    await scene.release('app', FROM_SECRET);
    await scene.ready('app', 1);
    await scene.create(valuesSecret('values', { password: 'Qz7second' }));
    await scene.ready('app', 2);

    const proxy = await proxyFor(scene);
    await scene.start({ connection: proxy.connection });
    await scene.reconcile('app');
    const readsOfFirst = () => proxy.requests.filter(({ path }) => path.endsWith('v1.app.v1'));
    expect(readsOfFirst()).to.eql([]);
    await scene.edit('app', { values: { check: true } });
    await scene.reason('app', 'RenderFailed', /was \*\*\*$/);
    expect(readsOfFirst()).to.have.length(1);
    expectNoneOf(['Qz7'], await operatorOutputs(scene));
  });

  scenario("leave names, images and the operator's own words readable", async (scene) => {
    const { namespace } = scene;
    await scene.create(valuesSecret('values', { user: 'shop', home: namespace, state: 'deployed', verb: 'approve' }));
    await scene.chart('shop', { app: deployment('shop').replace('name: main', 'name: shop') });
    await scene.release('shop', { ...FROM_SECRET, timeout: '3s', values: { image: 'shop/sim/bad-pull' } });
    const cause = `Pod ${namespace}/shop-\\S+: container shop cannot pull the image shop/sim/bad-pull$`;
    await scene.reason('shop', 'NotReady', new RegExp(cause));

    await scene.edit('shop', { values: { image: 'sim/ready' }, timeout: '1m' });
    expect(messageOf(await scene.ready('shop', 2))).to.equal('Revision 2 is deployed');
    await scene.edit('shop', { values: { image: 'shop/sim/ready' }, approval: 'Always' });
    const held = await scene.reason('shop', 'AwaitingApproval');
    const { id, changes } = held.status.plan;
    expect(conditionOf(held, 'Ready').message).to.include(`windvane.dev/approve=${id}`);
    expect(changes[0]).to.deep.include({
      namespace,
      name: 'shop',
      fields: ['spec.template.spec.containers[shop].image'],
    });
    expect((await cliOutputs(scene, ['diff', 'shop']))['windvane diff shop'])
      .to.include(`windvane approve shop ${id} -n ${namespace}`)
      .and.match(/^\+ +- image: shop\/sim\/ready$/m)
      .and.match(/^ +name: shop$/m);
  });
});
