import { randomBytes } from 'node:crypto';
import { expect } from 'chai';
import { packRelease, unpackRelease } from '../../../src/helm/records/release.js';
import { configMap } from '../../support/fixtures/templates.js';
import { messageOf, QUICK_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';

const DATA = `value: {{ .Values.value | quote }}
  rest: {{ list .Chart.AppVersion .Values.size .Values.region (.Files.Get "note.txt") | toJson | quote }}`;
const FILES = {
  'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\nappVersion: "1.10"\n',
  'values.yaml': 'value: one\nsize: 20000000\n',
  'values.schema.json': '{"properties": {"value": {"type": "string"}}}',
  'eu.yaml': 'region: eu\n',
  'note.txt': 'grüß',
};
const dataIn = async (scene) => (await scene.get('ConfigMap', 'web')).data;

/** Deploys the chart, and starts a new operator, with an empty cache, while the repository is down. */
async function restartInOutage(scene, files, chart = {}) {
  const repository = await scene.repository();
  await repository.publish(await scene.chart('web', { config: configMap('web', DATA) }, { files }));
  const source = { repository: repository.url, name: 'web', version: '1.0.0', ...chart };
  await scene.release('web', { chart: source, retry: QUICK_RETRY });
  await scene.ready('web', 1);
  repository.setFault((_, response) => response.writeHead(502).end());
  await scene.start();
  return repository;
}

async function expectWait(scene, repository, edit = {}) {
  const before = await dataIn(scene);
  await scene.edit('web', { values: { value: 'two' }, ...edit });
  const message = messageOf(await scene.reason('web', 'SourceUnavailable', /502/));
  expect([await dataIn(scene), await scene.history('web')]).to.eql([before, { 1: 'deployed' }]);
  repository.setFault(undefined);
  return message;
}

describe('new values, after a restart while the source is down,', () => {
  const scenario = sideBySide();

  scenario('are rendered from the stored chart, and the source brings no further revision', async (scene) => {
    const repository = await restartInOutage(scene, FILES, { valuesFiles: ['eu.yaml'] });
    const { rest } = await dataIn(scene);
    expect(rest).to.equal('["1.10",20000000,"eu","grüß"]');
    await scene.edit('web', { values: { value: 2 } });
    await scene.reason('web', 'InvalidValues', /value/);
    for (const [revision, value] of [
      [2, 'two'],
      [3, 'three'],
    ]) {
      await scene.edit('web', { values: { value } });
      await scene.ready('web', revision);
      expect(await dataIn(scene)).to.eql({ value, rest });
    }
    repository.setFault(undefined);
    await scene.condition('web', 'SourceReady', 'True');
    expect((await scene.reconcile('web')).status.release.revision).to.equal(3);
  });

  scenario('are rendered from a stored chart that has nothing but templates', async (scene) => {
    await restartInOutage(scene, {});
    await scene.edit('web', { values: { value: 'two' } });
    await scene.ready('web', 2);
    expect((await dataIn(scene)).value).to.equal('two');
  });

  for (const [what, files] of [
    ['has a subchart', { 'charts/part/Chart.yaml': 'apiVersion: v2\nname: part\nversion: 1.0.0\n' }],
    ['was too large to be stored whole', { ...FILES, 'stray.bin': randomBytes(1_200_000) }],
  ]) {
    scenario(`wait and say why if the chart ${what}`, async (scene) => {
      const message = await expectWait(scene, await restartInOutage(scene, files));
      expect(message).to.match(/cannot be rendered from the chart that revision 1 stores.*subcharts/);
      await scene.ready('web', 2);
      expect((await dataIn(scene)).value).to.equal('two');
    });
  }

  scenario("wait if the record's templates were edited", async (scene) => {
    const repository = await restartInOutage(scene, FILES);
    const name = 'sh.helm.release.v1.web.v1';
    const release = await unpackRelease(atob((await scene.get('Secret', name)).data.release));
    release.chart.templates.push({ name: 'templates/planted.yaml', data: btoa(configMap('planted', 'a: b')) });
    await scene.patch('Secret', name, { data: { release: btoa(await packRelease(release)) } });
    expect(await expectWait(scene, repository)).to.match(/cannot be rendered from the chart that revision 1 stores/);
    await scene.ready('web', 2);
    expect(await scene.get('ConfigMap', 'planted')).to.equal(undefined);
  });

  scenario('wait if the version is a range', async (scene) => {
    await expectWait(scene, await restartInOutage(scene, FILES, { version: '1.x' }));
  });

  scenario('wait if the version changes too', async (scene) => {
    const message = await expectWait(scene, await restartInOutage(scene, FILES), { chart: { version: '1.0.1' } });
    expect(message).to.not.include('stores');
  });
});
