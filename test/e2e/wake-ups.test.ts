import { expect } from 'chai';
import { proxyFor } from '../support/api-proxy.js';
import { sideBySide } from '../support/side-by-side.js';
import { configMap } from '../support/templates.js';

describe('a release is looked at again', () => {
  const scenario = sideBySide();

  scenario('when its labels were edited while the finalizer was being added', async (scene) => {
    const proxy = await proxyFor(scene);
    let edits = 0;
    proxy.intercept = async ({ isWrite, body }) => {
      if (isWrite && body.includes('finalizers') && edits < 3)
        await scene.patch('HelmRelease', 'web', { metadata: { labels: { edit: String(++edits) } } });
    };
    await scene.start({ connection: proxy.connection });
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web');
    await scene.ready('web', 1);
    expect(edits).to.equal(3);
    expect((await scene.get('ConfigMap', 'web')).data).to.eql({ value: 'one' });
  });
});
