import { expect } from 'chai';
import { configMap } from '../../support/fixtures/templates.js';
import { conditionOf, SLOW_RETRY, scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { eventually } from '../../support/wait.js';

describe('a new object', () => {
  scenario(
    'goes to one of two releases that both found it absent',
    async (scene) => {
      const proxy = await proxyFor(scene);
      const held = [];
      proxy.intercept = ({ isWrite, path }) =>
        isWrite && path.endsWith('/configmaps/shared') ? new Promise((pass) => held.push(pass)) : undefined;
      await scene.start({ connection: proxy.connection });
      await scene.chart('app', { config: configMap('shared', 'value: {{ .Release.Name }}') });
      for (const [index, name] of ['first', 'second'].entries()) {
        await scene.release(name, { chart: { path: 'app' }, retry: SLOW_RETRY });
        await eventually(() => held.length > index);
      }
      proxy.intercept = () => undefined;
      held[0]();
      await scene.ready('first', 1);
      held[1]();
      const second = await scene.until('second', ({ status }) => status.phase !== 'DEPLOYING');
      expect((await scene.get('ConfigMap', 'shared')).data.value).to.equal('first');
      expect(conditionOf(second, 'Ready').message).to.match(/belongs to the release .*first/);
    },
    false,
  );

  scenario(
    'is not read first where a watch knows of none, and a watch that is behind leads to no overwrite',
    async (scene) => {
      const proxy = await proxyFor(scene);
      proxy.intercept = ({ isWatch, path }) => (isWatch && path.endsWith('/configmaps') ? 'hold-request' : undefined);
      await scene.start({ connection: proxy.connection });
      await scene.chart('app', { config: configMap('{{ .Release.Name }}') });
      const firstRequestFor = (name) => proxy.requests.find(({ path }) => path.endsWith(`/configmaps/${name}`)).method;
      for (const name of ['watched', 'unread']) {
        await scene.release(name, { chart: { path: 'app' } });
        await scene.ready(name, 1);
      }
      expect(['watched', 'unread'].map(firstRequestFor)).to.eql(['GET', 'PATCH']);

      await scene.create(configMap('theirs', 'value: theirs'));
      const theirs = await scene.get('ConfigMap', 'theirs');
      await scene.release('theirs', { chart: { path: 'app' }, retry: SLOW_RETRY });
      await scene.reason('theirs', 'ObjectConflict', /belongs to no release/);
      expect(firstRequestFor('theirs')).to.equal('PATCH');
      expect(await scene.get('ConfigMap', 'theirs')).to.eql(theirs);
    },
    false,
  );
});
