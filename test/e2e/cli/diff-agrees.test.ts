import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import {
  createAccount,
  grant,
  kubeconfigFor,
  secret,
  tokenOf,
  userOf,
  writeInScene,
} from '../../support/fixtures/accounts.js';
import { configMap, deployment, widget, widgetCrd } from '../../support/fixtures/templates.js';
import { releaseOf } from '../../support/offline.js';
import { sideBySide } from '../../support/side-by-side.js';

const READ = ['get', 'list', 'watch'];

describe('windvane diff, beside the operator', () => {
  const scenario = sideBySide();

  async function reportOf(scene, code: number, stdin: string, account?: string) {
    const kubeconfig = account && kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, account) });
    const env = kubeconfig ? { KUBECONFIG: await writeInScene(scene, account, kubeconfig) } : {};
    const { stdout } = await cliIn(scene, env).expecting(code, ['diff', '-f', '-', '-o', 'json'], { stdin });
    const [report] = JSON.parse(stdout).releases;
    const lines = report.changes.flatMap(({ diff }) => diff.split('\n').filter((line) => /^[-+]/.test(line)));
    return { ...report, stdout, lines, said: report.notes.join('\n') };
  }

  scenario('works with read-only rights, also without Secrets, and says what it cannot know', async (scene) => {
    await Promise.all([
      scene.chart('web', {
        app: deployment('web'),
        config: configMap('web', '{value: "{{ .Values.value }}", key: "{{ .Values.key }}"}'),
      }),
      scene.create(secret('db', { key: 'marker-one' })),
      createAccount(scene, 'deployer'),
      createAccount(scene, 'reader', [{ apiGroups: ['*'], resources: ['*'], verbs: READ }]),
      createAccount(scene, 'viewer', [
        { apiGroups: ['windvane.dev', ''], resources: ['helmreleases', 'configmaps'], verbs: READ },
      ]),
    ]);
    const spec = (value: string) => ({
      serviceAccountName: 'deployer',
      values: { value },
      valuesFrom: [{ kind: 'Secret', name: 'db', valuesKey: 'key', targetPath: 'key' }],
    });
    await scene.release('web', spec('one'));
    await scene.ready('web', 1);
    const edited = releaseOf('web', spec('two'));
    const [admin, reader, viewer, misspelt] = await Promise.all([
      ...[undefined, 'reader', 'viewer'].map((account) => reportOf(scene, 1, edited, account)),
      reportOf(scene, 2, releaseOf('web', { valeus: {} }), 'reader'),
    ]);
    for (const { lines, stdout } of [admin, reader, viewer]) {
      expect(lines).to.eql(['-  value: one', '+  value: two']);
      expect(stdout).not.to.include('marker');
    }
    expect(admin.said).to.equal('');
    expect(reader.said).to.match(/may not send dry runs/);
    expect(viewer.said).to.match(/only the HelmRelease is compared.*You may not read Secret \S+\/db/s);
    const absent = releaseOf('web', { ...spec('two'), valuesFrom: [{ kind: 'ConfigMap', name: 'absent' }] });
    expect((await reportOf(scene, 2, absent, 'viewer')).summary).to.match(/Waiting for ConfigMap \S+\/absent/);
    expect(misspelt.summary).to.include('spec.valeus is no known field');
  });

  scenario(
    "shows a tenant a change, though the shared HelmRepository's Secret is the operator's alone",
    async (scene) => {
      const [platform, repository] = [await scene.addNamespace('platform'), await scene.repository()];
      await scene.start();
      await repository.publish(await scene.chart('web', { config: configMap('web') }));
      const shared = { url: repository.url, secretRef: { name: 'login' }, allowedNamespaces: ['*'] };
      await platform.create(secret('login', { token: 'marker' }), {
        apiVersion: 'windvane.dev/v1',
        kind: 'HelmRepository',
        metadata: { name: 'shared' },
        spec: shared,
      });
      await createAccount(scene, 'tenant');
      const chart = { name: 'shared/web', repositoryNamespace: platform.namespace };
      await scene.release('web', { chart });
      await scene.ready('web', 1);
      const edited = releaseOf('web', { chart, values: { value: 'two' } });
      expect((await reportOf(scene, 2, edited, 'tenant')).said).to.match(
        /may not read HelmRepository \S+\/shared; grant it get/,
      );
      await grant(platform, userOf(scene, 'tenant'), [
        { apiGroups: ['windvane.dev'], resources: ['helmrepositories'], verbs: ['get'] },
      ]);
      expect((await reportOf(scene, 1, edited, 'tenant')).lines).to.eql(['-  value: one', '+  value: two']);
    },
    false,
  );

  scenario('finds no change while a hold stands, and the change that ends it', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web');
    await scene.ready('web', 1);
    await scene.edit('web', { values: { value: 'two' } });
    await scene.ready('web', 2);
    await cliIn(scene).ok('rollback', 'web');
    const [held, ended] = await Promise.all([
      reportOf(scene, 0, releaseOf('web', { values: { value: 'two' }, timeout: '9m' })),
      reportOf(scene, 1, releaseOf('web', { values: { value: 'three' } })),
    ]);
    expect([held.summary, ended.lines, ended.said]).to.eql([
      'no changes while it is held at revision 1, until its chart or values are edited or the hold is cleared',
      ['-  value: one', '+  value: three'],
      '',
    ]);
  });

  scenario('names the fields that the server drops, and a freeze', async (scene) => {
    await scene.chart('web', { app: deployment('web', { spec: 'colour: {{ .Values.colour | default "red" }}' }) });
    const dropped = /server does not know spec.colour in Deployment/;
    expect((await reportOf(scene, 1, releaseOf('web'))).said).to.match(dropped);
    await scene.release('web');
    await scene.ready('web', 1);
    scene.onClose(() => scene.delete('ReleasePolicy', scene.namespace));
    await cliIn(scene).ok('freeze', '--name', scene.namespace, '--reason', 'stocktaking');
    const { said, changes } = await reportOf(scene, 1, releaseOf('web', { values: { colour: 'blue' } }));
    expect(said).to.match(dropped).and.include('stocktaking');
    expect(changes).to.eql([]);
  });

  scenario('shows a first apply whose kinds and values come from its dependency', async (scene) => {
    await scene.chart(
      'base',
      { config: configMap('address') },
      { files: { 'crds/widget.yaml': widgetCrd(scene.group) } },
    );
    await scene.chart('web', { own: widget(scene.group, 'own') });
    const valuesFrom = [{ kind: 'ConfigMap', name: 'address', valuesKey: 'value', targetPath: 'address' }];
    const files =
      releaseOf('web', { dependsOn: [{ name: 'base' }], valuesFrom }) + releaseOf('base', { chart: { path: 'base' } });
    const { action, changes, said } = await reportOf(scene, 1, files);
    expect([action, changes.map(({ kind }) => kind)]).to.eql(['install', ['Widget']]);
    expect(said).to.match(/goes after HelmRelease \S+\/base, which the files create/);
    await scene.create(files);
    await scene.ready('web', 1);
  });
});
