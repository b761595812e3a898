import { expect } from 'chai';
import { Renderer } from '../../../src/helm/render/renderer.js';
import { toKubeconfig } from '../../../src/kube/connection.js';
import { configMap, either, hook } from '../../support/fixtures/templates.js';
import { conditionOf, messageOf, SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';

const WANTED = '"v1" "ConfigMap" .Release.Namespace "wanted"';
const isLookup = ({ path }) => path.endsWith('/configmaps/wanted');

async function errorOfLookup(scene, call: string, connection) {
  const renderer = new Renderer({ ...scene.sandbox.programs, path: process.env.PATH, concurrency: 1 });
  const chartPath = await scene.chart('web', { config: configMap('web', `found: {{ lookup ${call} | len | quote }}`) });
  const request = { name: 'web', namespace: scene.namespace, chartPath, values: {}, revision: 1, upgrade: false };
  return renderer.render({ ...request, kubeconfig: () => toKubeconfig(connection) }).catch((error) => error);
}

describe('a render that goes wrong', () => {
  const scenario = sideBySide();

  for (const [what, broken, cause] of [
    ['namespace is a number', configMap('web', undefined, 'namespace: 4401'), /metadata.namespace is not a string/],
    [
      'hook has a list for a namespace',
      configMap('web', undefined, `namespace: [a]\n  ${hook('pre-install')}`),
      /metadata.namespace is not a string/,
    ],
    ['name is a number', configMap('4401', undefined, 'generateName: web-'), /metadata.name is .*not a string/],
    ['name is no path segment', configMap('".."'), /metadata.name may not be/],
    ['kind is a number', configMap('web').replace('ConfigMap', '4401'), /kind/],
    ['apiVersion is a number', configMap('web').replace('v1', '1'), /apiVersion/],
  ]) {
    scenario(`fails a chart whose ${what}, and deploys the corrected chart`, async (scene) => {
      await scene.chart('web', { config: either(broken, configMap('web')) });
      await scene.release('web', { retry: SLOW_RETRY });
      const { status } = await scene.reason('web', 'RenderFailed', cause);
      expect(status.phase).to.equal('FAILED');
      await scene.edit('web', { values: { next: true } });
      await scene.ready('web', 1);
      expect((await scene.get('ConfigMap', 'web')).data).to.eql({ value: 'one' });
    });
  }

  scenario(
    'costs no attempt while the API server fails a lookup',
    async (scene) => {
      const proxy = await proxyFor(scene);
      proxy.intercept = (request) => (isLookup(request) ? 500 : undefined);
      await scene.start({ connection: proxy.connection });
      await scene.create(configMap('wanted', 'value: here'));
      await scene.chart('web', { config: configMap('web', `found: {{ (lookup ${WANTED}).data.value }}`) });
      await scene.release('web', { retry: { ...SLOW_RETRY, limit: 0 } });
      const during = await scene.until('web', (release) => /calling lookup/.test(messageOf(release)));
      expect(conditionOf(during, 'Ready').reason).to.equal('ClusterUnavailable');
      expect(during.status.failures ?? 0).to.equal(0);
      proxy.intercept = () => undefined;
      await scene.ready('web', 1);
      expect((await scene.get('ConfigMap', 'web')).data).to.eql({ found: 'here' });
    },
    false,
  );

  for (const answer of ['drop-request', 429, 503, 504]) {
    scenario(
      `blames the cluster when a lookup meets ${answer}`,
      async (scene) => {
        const proxy = await proxyFor(scene);
        proxy.retryAfterSeconds = 0;
        proxy.intercept = (request) => (isLookup(request) ? answer : undefined);
        const error = await errorOfLookup(scene, WANTED, proxy.connection);
        expect(error.reason, error.message).to.equal('ClusterUnavailable');
      },
      false,
    );
  }

  scenario(
    'blames the chart for a lookup that can never work',
    async (scene) => {
      for (const call of [
        '"nowhere.example.com/v1" "Widget" "" ""',
        '"a/b/c" "Widget" "" ""',
        '"v1" "ConfigMap" "default" "a/b"',
        '"v1" "ConfigMap" "a/b" "c"',
        '"v1" "Binding" "default" ""',
      ]) {
        const error = await errorOfLookup(scene, call, scene.server.connection);
        expect(error.reason, error.message).to.equal('RenderFailed');
      }
    },
    false,
  );
});
