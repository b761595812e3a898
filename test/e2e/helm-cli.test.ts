import { expect } from 'chai';
import { configMap, deployment, hook, when } from '../support/fixtures/templates.js';
import { scenario } from '../support/scene.js';

describe('the helm CLI on a release that Windvane made', () => {
  for (const version of [3, 4]) {
    scenario(`works in Helm ${version}, and Windvane then returns the release to its spec`, async (scene) => {
      const helm = (...args) => scene[`helm${version}`](...args);
      const json = async (...args) => JSON.parse(await helm(...args, '--output=json'));
      const data = async () => (await scene.get('ConfigMap', 'web')).data;
      const chart = await scene.chart('web', {
        app: deployment('web'),
        config: configMap('web', 'value: {{ .Values.value }}\n  {{ if .Values.extra }}extra: here{{ end }}'),
        extra: when('.Values.extra', configMap('extra')),
        hook: configMap('hook', 'a: b', hook('pre-install,pre-upgrade,pre-rollback,pre-delete')),
        'NOTES.txt': 'The value is {{ .Values.value }}.',
      });
      await scene.release('web', { values: { value: 'one' } });
      await scene.ready('web', 1);
      await scene.edit('web', { values: { value: 'two' } });
      await scene.ready('web', 2);
      const uid = await scene.uid('Deployment', 'web');

      const [list, history, values, all] = await Promise.all([
        json('list'),
        json('history', 'web'),
        json('get', 'values', 'web'),
        helm('get', 'all', 'web'),
      ]);
      expect(list).to.have.length(1);
      expect(list[0]).to.include({ name: 'web', revision: '2', status: 'deployed', chart: 'web-1.0.0' });
      expect(history.map(({ status, description }) => `${status}: ${description}`)).to.eql([
        'superseded: Install complete',
        'deployed: Upgrade complete',
      ]);
      expect(values).to.eql({ value: 'two' });
      for (const part of ['# Source: web/templates/app.yaml', 'helm.sh/hook:', 'The value is two.'])
        expect(all).to.include(part);

      // The operator is stopped only so that the CLI's result can be seen.
      await scene.stop();
      await helm('rollback', 'web', '1');
      expect(await data()).to.eql({ value: 'one' });
      await scene.start();
      await scene.ready('web', 4);
      expect(await data()).to.eql({ value: 'two' });

      await helm('upgrade', 'web', chart, '--set=value=three,extra=true');
      await scene.ready('web', 6);
      expect(await helm('get', 'manifest', 'web', '--revision=5')).to.include('value: three');
      expect(await data()).to.eql({ value: 'two' });
      expect(await scene.get('ConfigMap', 'extra')).to.equal(undefined);
      expect(await scene.uid('Deployment', 'web')).to.equal(uid);
      expect(Object.values(await scene.history('web'))).to.eql([...Array(5).fill('superseded'), 'deployed']);

      await helm('uninstall', 'web');
      await scene.exists('Deployment', 'web', ({ metadata }) => metadata.uid !== uid);
      await scene.until('web', ({ status }) => status.phase === 'DEPLOYED' && status.release.revision !== 6);
      expect(await data()).to.eql({ value: 'two' });
      expect(Object.values(await scene.history('web'))).to.eql(['deployed']);
    });
  }
});
