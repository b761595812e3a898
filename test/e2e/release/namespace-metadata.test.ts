import { expect } from 'chai';
import { configMap } from '../../support/fixtures/templates.js';
import { sideBySide } from '../../support/side-by-side.js';

describe('small settings', () => {
  const scenario = sideBySide();

  scenario(
    'namespaceMetadata is kept on a namespace that the release made, with no revision, and on no other',
    async (scene) => {
      const made = `${scene.namespace}-made`;
      const namespaceMetadata = { labels: { mesh: 'on', tier: 'one' }, annotations: { owner: 'shop' } };
      const spec = { chart: { path: 'web' }, createNamespace: true, namespaceMetadata };
      await scene.chart('web', { config: configMap('{{ .Release.Name }}') });
      await Promise.all([scene.release('web', { ...spec, targetNamespace: made }), scene.release('guest', spec)]);
      await Promise.all([scene.ready('web', 1), scene.ready('guest', 1)]);
      const metadataOf = async (name: string) => (await scene.get('Namespace', name)).metadata;
      expect((await metadataOf(made)).labels).to.include(namespaceMetadata.labels);

      await scene.patch('Namespace', made, { metadata: { labels: { theirs: 'kept' } } });
      const edit = { namespaceMetadata: { labels: { mesh: null, tier: 'two' } } };
      await Promise.all([scene.edit('web', edit), scene.edit('guest', edit)]);
      await Promise.all([scene.ready('web', 1), scene.ready('guest', 1)]);
      const { labels, annotations } = await metadataOf(made);
      expect(labels).to.include({ tier: 'two', theirs: 'kept' }).and.not.have.property('mesh');
      expect(annotations).to.include({ owner: 'shop' });
      expect((await metadataOf(scene.namespace)).labels).to.have.keys('kubernetes.io/metadata.name');

      await scene.edit('web', { namespaceMetadata: { labels: { 'no key': 'a' } } });
      await scene.reason('web', 'InvalidSpec', /namespaceMetadata.labels/);
    },
  );

  scenario('drift.mode may be Off without quotes, which YAML reads as false', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    await scene.create(
      'apiVersion: windvane.dev/v1\nkind: HelmRelease\nmetadata: {name: web}\nspec: {chart: {path: web}, drift: {mode: Off}}',
    );
    const { spec, status } = await scene.ready('web', 1);
    expect([spec.drift.mode, status.conditions.some(({ type }) => type === 'Drifted')]).to.eql([false, false]);
    expect(await scene.edit('web', { drift: { mode: true } }).catch(String)).to.include('Unsupported value');
  });
});
