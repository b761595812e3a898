import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { configMap, hook, job, when } from '../../support/fixtures/templates.js';
import { helm3, helm4 } from '../../support/programs.js';
import { messageOf, QUICK_RETRY, SLOW_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';

const password = (value) => `
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: ${value}`;

const REUSED = password(
  '{{ dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace .Release.Name) }}',
);

const FACTS = configMap(
  '{{ .Release.Name }}',
  `version: {{ .Capabilities.KubeVersion.Version }}
  served: {{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" | quote }}
  removed: {{ .Capabilities.APIVersions.Has "policy/v1beta1" | quote }}
  release: {{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Service }}`,
);

const dataOf = async (scene, kind, name) => (await scene.get(kind, name)).data;

async function expectStillAtFirstRevision(scene) {
  expect(await dataOf(scene, 'ConfigMap', 'web')).to.eql({ value: 'one' });
  expect(await scene.history('web')).to.eql({ 1: 'deployed' });
}

describe('rendering', () => {
  const scenario = sideBySide();

  for (const [version, helm] of Object.entries({ 'Helm 4': helm4, 'Helm 3': helm3 })) {
    scenario(
      `shows templates chart.renderedVersion under ${version}, until the chart has another version`,
      async (scene) => {
        await scene.start({ helm: await helm() });
        const facts = configMap('web', 'chart: {{ .Chart.Name }} {{ .Chart.Version }} {{ .Values.size }}');
        const set = [{ path: 'size', value: 12345678 }];
        const files = Object.fromEntries([...'abcdefgh'].map((name) => [name, name.repeat(300_000)]));
        await scene.chart('web', { facts }, { files });
        await scene.release('web', { chart: { path: 'web', renderedVersion: '1.0.0+0a1b' }, set });
        await scene.ready('web', 1);
        expect(await dataOf(scene, 'ConfigMap', 'web')).to.eql({ chart: 'web 1.0.0+0a1b 12345678' });
        await scene.chart('web', { facts }, { version: '1.0.1' });
        await scene.reconcile('web');
        await scene.ready('web', 2);
        expect(await dataOf(scene, 'ConfigMap', 'web')).to.eql({ chart: 'web 1.0.1 12345678' });
        await scene.release('web', { set });
        await scene.ready('web');
        expect(await scene.history('web')).to.have.keys(1, 2);
      },
      false,
    );

    scenario(
      `sees the cluster as a real upgrade by ${version} does`,
      async (scene) => {
        await scene.start({ helm: await helm() });
        const path = await scene.chart('web', { secret: REUSED, facts: FACTS });
        const passwords = new Set();
        for (const revision of [1, 2]) {
          await scene.release('web', { values: { revision } });
          await scene.run(helm(), ['upgrade', '--install', 'cli', path]);
          await scene.ready('web', revision);
          const facts = await dataOf(scene, 'ConfigMap', 'web');
          expect(facts).to.eql(await dataOf(scene, 'ConfigMap', 'cli'));
          expect(facts).to.include({ served: 'true', removed: 'false' });
          passwords.add((await dataOf(scene, 'Secret', 'web')).password);
        }
        expect(passwords.size).to.equal(1);
      },
      false,
    );

    scenario(
      `shows templates the stored revision, also after failed ones, through ${version}`,
      async (scene) => {
        await scene.start({ helm: await helm() });
        const migrate = job('migrate-{{ .Release.Revision }}', { image: '{{ .Values.image }}' });
        const files = { 'crds/stray.yaml': configMap('stray', 'a: b') };
        await scene.chart('web', { facts: FACTS, migrate }, { files });
        for (const [index, [works, flags]] of [
          [false, 'true false'],
          [true, 'true false'],
          [false, 'false true'],
          [true, 'false true'],
        ].entries()) {
          const revision = index + 1;
          await scene.release('web', { values: { image: works ? 'sim/ready' : 'sim/crash:1' }, retry: SLOW_RETRY });
          const release = await (works ? scene.ready('web') : scene.reason('web', 'NotReady'));
          expect(release.status.release.revision).to.equal(revision);
          expect((await dataOf(scene, 'ConfigMap', 'web')).release).to.equal(`${revision} ${flags} Helm`);
          expect((await scene.list('Job')).map(({ metadata }) => metadata.name)).to.eql([`migrate-${revision}`]);
        }
        expect(await dataOf(scene, 'ConfigMap', 'stray')).to.eql({ a: 'b' });
      },
      false,
    );
  }

  scenario("looks objects up as the release's own account", async (scene) => {
    const role = (resources) => `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: deployer}
rules: [{apiGroups: [""], resources: [${resources}], verbs: ["*"]}]`;
    await scene.create(
      'apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: deployer}',
      role('secrets, configmaps'),
      `apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: deployer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer}
subjects: [{kind: ServiceAccount, name: deployer, namespace: ${scene.namespace}}]`,
    );
    const found = 'found: {{ (lookup "v1" "ServiceAccount" .Release.Namespace "deployer").metadata.name }}';
    await scene.chart('web', { config: configMap('web', found) });
    await scene.release('web', { serviceAccountName: 'deployer', retry: QUICK_RETRY });
    await scene.reason('web', 'RenderFailed', /serviceaccount:\S+:deployer.* cannot get resource "serviceaccounts"/);
    await scene.create(role('secrets, configmaps, serviceaccounts'));
    await scene.ready('web', 1);
    expect(await dataOf(scene, 'ConfigMap', 'web')).to.eql({ found: 'deployer' });
  });

  scenario('makes one revision of a chart that never renders the same, and repairs from the record', async (scene) => {
    await scene.chart('web', {
      secret: password('{{ randAlphaNum 20 | b64enc }}'),
      config: configMap('web', undefined, 'annotations: {at: {{ now | quote }} }'),
      check: job('check', { metadata: hook('post-install') }),
    });
    scene.pods('check', 'crash:1');
    await scene.release('web', { drift: { mode: 'Correct' }, retry: QUICK_RETRY });
    const { data } = await scene.exists('Secret', 'web');
    await scene.reason('web', 'HookFailed');
    scene.pods('check', undefined);
    await scene.ready('web', 1);
    await scene.start();
    for (let pass = 0; pass < 20; pass++) await scene.reconcile('web');
    await scene.delete('Secret', 'web');
    expect((await scene.exists('Secret', 'web')).data).to.eql(data);
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
  });

  scenario('names the template and line of an error, and leaves what is deployed', async (scene) => {
    await scene.chart('web', {
      config: configMap('web'),
      broken: `{{ if eq .Values.fault "nil" }}{{ .Values.absent.field }}{{ end }}
{{ if eq .Values.fault "required" }}{{ required "set db.host" .Values.host }}{{ end }}
{{ if eq .Values.fault "yaml" }}a: b: c{{ end }}
{{ if eq .Values.fault "kindless" }}metadata: {name: x}{{ end }}`,
    });
    await scene.release('web', { values: { fault: 'none' }, retry: SLOW_RETRY });
    await scene.ready('web', 1);
    for (const [fault, cause] of Object.entries({
      nil: /templates\/broken\.yaml:1:.*nil pointer/,
      required: /templates\/broken\.yaml:2:.*set db\.host/,
      yaml: /templates\/broken\.yaml.*mapping values are not allowed/,
      kindless: /templates\/broken\.yaml.*apiVersion and kind/,
    })) {
      await scene.edit('web', { values: { fault, value: 'two' } });
      expect(messageOf(await scene.reason('web', 'RenderFailed', cause))).to.not.match(/--debug|^Error/);
      await expectStillAtFirstRevision(scene);
    }
  });

  scenario('keeps a secret value out of a template error', async (scene) => {
    const stringData = { 'values.yaml': 'password: "correct  horse"' };
    await scene.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'values' }, stringData });
    await scene.chart('web', { broken: '{{ fail (printf "%s is too weak" .Values.password) }}' });
    await scene.release('web', { valuesFrom: [{ kind: 'Secret', name: 'values' }] });
    await scene.reason('web', 'RenderFailed', /: \*\*\* is too weak/);
    expect(scene.logs.join()).to.not.include('horse');
  });

  scenario('names a missing helm, leaves what is deployed, and goes on once it is there', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { retry: QUICK_RETRY });
    await scene.ready('web', 1);
    const helm = join(scene.directory, 'helm');
    await scene.start({ helm });
    await scene.reconcile('web');
    await scene.ready('web', 1);
    await scene.edit('web', { values: { value: 'two' } });
    expect(messageOf(await scene.reason('web', 'InternalError')))
      .to.include(helm)
      .and.include('--helm');
    await expectStillAtFirstRevision(scene);
    await symlink(await helm4(), helm);
    await scene.ready('web', 2);
  });

  for (const [limit, renderLimits, template, cause] of [
    [
      'time',
      { timeoutMs: 8000 },
      '{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}',
      /ran for more than 8s/,
    ],
    [
      'memory',
      { maxMemoryBytes: 2 ** 28 },
      '{{ $all := list }}{{ range until 100 }}{{ $all = append $all (repeat 20000000 "x") }}{{ end }}',
      /used more than 256 MiB/,
    ],
  ]) {
    scenario(
      `stops a render at its ${limit} limit, and fails only that release`,
      async (scene) => {
        await scene.chart('web', { config: configMap('web'), greedy: when('.Values.value', template) });
        await scene.chart('other', { config: configMap('other') });
        await scene.release('web', { retry: SLOW_RETRY });
        await scene.ready('web', 1);
        await scene.edit('web', { values: { value: 'two' } });
        await scene.release('other');
        await Promise.all([scene.ready('other', 1), scene.reason('web', 'RenderFailed', cause)]);
        await expectStillAtFirstRevision(scene);
        await scene.edit('web', { values: null });
        await scene.ready('web', 1);
      },
      { renderLimits },
    );
  }

  scenario("refuses values that break the chart's schema, unless skipSchemaValidation is set", async (scene) => {
    const files = { 'values.schema.json': JSON.stringify({ properties: { value: { type: 'string' } } }) };
    await scene.chart('web', { config: configMap('web') }, { files });
    await scene.release('web', { values: { value: 5 }, retry: SLOW_RETRY });
    await scene.reason('web', 'InvalidValues', /value.*string/);
    expect(await scene.history('web')).to.eql({});
    await scene.edit('web', { skipSchemaValidation: true });
    await scene.ready('web', 1);
    expect(await dataOf(scene, 'ConfigMap', 'web')).to.eql({ value: '5' });
  });
});
