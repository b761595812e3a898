import { expect } from 'chai';
import { secretWith } from '../../support/fixtures/objects.js';
import { configMap, when } from '../../support/fixtures/templates.js';
import { conditionOf } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

const valuesFrom = [{ kind: 'Secret', name: 'values' }];
const setValues = (scene, text) => scene.create(secretWith('values', { 'values.yaml': text }));
const WAITING = /inputs to stop changing/;

async function deployWeb(scene) {
  await scene.chart('web', { config: configMap('web'), extra: when('.Values.extra', configMap('extra')) });
  await setValues(scene, 'extra: true');
  await scene.release('web', { valuesFrom });
  await scene.ready('web', 1);
}

describe('a change to a release that has references', () => {
  const scenario = sideBySide();

  scenario('is not deployed half made, when values move from a Secret to the spec and back', async (scene) => {
    await deployWeb(scene);
    const uid = await scene.uid('ConfigMap', 'extra');
    await setValues(scene, '');
    await scene.reason('web', 'Progressing', WAITING);
    await scene.edit('web', { values: { extra: true } });
    await scene.ready('web');
    await scene.edit('web', { values: null });
    expect(conditionOf(await scene.until('web', () => true), 'Ready').message).to.match(WAITING);
    await setValues(scene, 'extra: true');
    await scene.ready('web');
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
    expect(await scene.uid('ConfigMap', 'extra')).to.equal(uid);
  });

  for (const [place, finish] of Object.entries({
    Secret: (scene) => setValues(scene, 'extra: true'),
    spec: (scene) => scene.edit('web', { values: { extra: true } }),
  })) {
    scenario(`is read again before the first write, though no watch has told of the ${place}`, async (scene) => {
      const proxy = await proxyFor(scene);
      await scene.start({ connection: proxy.connection });
      await deployWeb(scene);
      const uid = await scene.uid('ConfigMap', 'extra');
      let finished: Promise<unknown> | undefined;
      await setValues(scene, '');
      await scene.reason('web', 'Progressing', WAITING);
      proxy.intercept = async ({ isWatch, isFromHelm, path }) => {
        // Without its policies the operator would hold every upgrade.
        if (isWatch && !path.endsWith('/releasepolicies')) return 'hold-request';
        if (!isFromHelm) return;
        finished ??= finish(scene);
        await finished;
      };
      proxy.disconnect();
      await eventually(() => finished?.then(() => true));
      await scene.ready('web');
      expect(await scene.history('web')).to.eql({ 1: 'deployed' });
      expect(await scene.uid('ConfigMap', 'extra')).to.equal(uid);
    });
  }

  scenario('is deployed although the references never stop changing', async (scene) => {
    await deployWeb(scene);
    let count = 0;
    await eventually(async () => {
      await setValues(scene, `value: v${++count}`);
      return (await scene.get('ConfigMap', 'web')).data.value !== 'one';
    });
    await scene.exists('ConfigMap', 'web', ({ data }) => data.value === `v${count}`);
    await scene.ready('web');
  });

  scenario('keeps its dependents from going ahead of it', async (scene) => {
    await deployWeb(scene);
    const seen = 'value: {{ (lookup "v1" "ConfigMap" .Release.Namespace "web").data.value }}-{{ .Values.step }}';
    await scene.chart('app', { config: configMap('app', seen) });
    await scene.release('app', { dependsOn: [{ name: 'web' }], values: { step: 1 } });
    await scene.ready('app', 1);
    await setValues(scene, 'value: two');
    await scene.edit('app', { values: { step: 2 } });
    await scene.ready('app', 2);
    expect((await scene.get('ConfigMap', 'app')).data.value).to.equal('two-2');
  });
});
