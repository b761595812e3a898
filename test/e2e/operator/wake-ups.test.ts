import { expect } from 'chai';
import { secretWith } from '../../support/fixtures/objects.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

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

  scenario('when its dependency turned Ready while it was being observed', async (scene) => {
    const proxy = await proxyFor(scene);
    await scene.start({ connection: proxy.connection });
    await scene.chart('db', { app: deployment('db') });
    await scene.chart('app', { config: configMap('app') });
    await scene.create(secretWith('values', { 'values.yaml': 'value: two' }));
    await scene.release('db');
    await scene.release('app', { dependsOn: [{ name: 'db' }] });
    await scene.ready('app', 1);
    scene.pods('db', 'never-ready');
    await scene.edit('db', { values: { image: 'sim/ready:2' } });
    await scene.reason('db', 'Progressing', /Deployment/);
    // Values are read after the dependencies have been judged.
    proxy.intercept = async ({ path }) => {
      if (!path.endsWith('/secrets/values')) return;
      scene.pods('db', undefined);
      await eventually(async () => (await scene.events('db')).some(({ message }) => /^Revision 2/.test(message)));
    };
    await scene.edit('app', { valuesFrom: [{ kind: 'Secret', name: 'values' }] });
    await scene.ready('app', 2);
    expect((await scene.get('ConfigMap', 'app')).data).to.eql({ value: 'two' });
  });
});
