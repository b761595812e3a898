import { expect } from 'chai';
import { configMap } from '../../support/fixtures/templates.js';
import { scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { eventually } from '../../support/wait.js';

describe('work that someone waits for', () => {
  scenario(
    'is rendered ahead of the upgrades that a periodic check found',
    async (scene) => {
      const proxy = await proxyFor(scene);
      const publish = (version) => scene.chart('app', { config: configMap('{{ .Release.Name }}') }, { version });
      const renders = () => scene.metric('render_duration_seconds_count');
      const checks = () => scene.metric('source_check_duration_seconds_count');
      const names = ['a', 'b', 'c', 'd', 'e', 'f', 'edited'];
      await publish('1.0.0');
      await scene.start({ connection: proxy.connection, concurrency: 1 });
      for (const name of names) await scene.release(name, { chart: { path: 'app' }, interval: '1s' });
      for (const name of names) await scene.ready(name, 1);

      let allowed = names.length;
      proxy.intercept = async ({ isFromHelm }) => {
        if (isFromHelm) await eventually(async () => (await renders()) < allowed, 'its turn');
      };
      await publish('2.0.0');
      const before = await checks();
      await eventually(async () => (await checks()) >= before + 2 * names.length, 'all to find the new chart');
      await scene.edit('edited', { values: { value: 'two' } });
      await scene.reason('edited', 'Progressing');

      // One render had begun already.
      allowed += 2;
      await scene.ready('edited', 2);
      expect(await renders()).to.be.at.most(allowed);

      const waiting = (await scene.list('HelmRelease')).filter(({ status }) => status.release.revision === 1);
      const last = waiting.map(({ metadata }) => metadata.name).at(-1);
      await scene.reconcile(last);
      allowed += 2;
      await scene.ready(last, 2);
      expect(await renders()).to.be.at.most(allowed);
      allowed = Number.POSITIVE_INFINITY;
      for (const name of names) await scene.ready(name, 2);
    },
    false,
  );
});
