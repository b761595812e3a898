import { expect } from 'chai';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { sideBySide } from '../../support/side-by-side.js';

describe("a target's kind in any letter case", () => {
  const scenario = sideBySide();

  scenario('selects what is protected, checked, patched and ignored', async (scene) => {
    await scene.chart('web', {
      app: deployment('web', { image: 'sim/never-ready' }),
      config: configMap('web'),
      kept: 'apiVersion: v1\nkind: Secret\nmetadata: {name: kept}',
    });
    const patch = '- {op: add, path: /data/added, value: x}';
    await scene.release('web', {
      protect: [{ kind: 'secret' }],
      healthChecks: [{ target: { kind: 'DEPLOYMENT' }, ready: 'true' }],
      postRenderers: [{ kustomize: { patches: [{ target: { kind: 'configmap|role' }, patch }] } }],
      drift: { mode: 'Correct', ignore: [{ target: { kind: 'configMap' }, paths: ['/data/value'] }] },
    });
    await scene.ready('web', 1);
    await scene.patch('ConfigMap', 'web', { data: { value: 'edited', added: 'edited' } });
    expect((await scene.exists('ConfigMap', 'web', ({ data }) => data.added === 'x')).data.value).to.equal('edited');
    await scene.remove('web');
    expect(await scene.get('Secret', 'kept')).to.not.equal(undefined);
  });
});
