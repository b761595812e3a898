import { chmod } from 'node:fs/promises';
import { expect } from 'chai';
import { writeInScene } from '../../support/fixtures/accounts.js';
import { configMap, hook } from '../../support/fixtures/templates.js';
import { SLOW_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';

describe('the values that helm is given', () => {
  const scenario = sideBySide();

  scenario('arrive when they fill its read buffer exactly', async (scene) => {
    await scene.chart('app', { config: configMap('{{ .Release.Name }}') });
    for (const size of [4095, 4096, 8191, 8192]) {
      const value = 'x'.repeat(size - '{"value":""}'.length);
      await scene.release(`size-${size}`, { chart: { path: 'app' }, values: { value } });
      await scene.ready(`size-${size}`, 1);
      expect((await scene.get('ConfigMap', `size-${size}`)).data.value, `${size} bytes`).to.equal(value);
    }
  });

  scenario('must be those in the record that it returns, or the render is not used', async (scene) => {
    const deaf = await writeInScene(scene, 'helm', `#!/bin/sh\nexec ${scene.sandbox.programs.helm} "$@" </dev/null\n`);
    await chmod(deaf, 0o755);
    await scene.start({ helm: deaf });
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { values: { value: 'two' }, retry: SLOW_RETRY });
    await scene.reason('web', 'RenderFailed', /other values than it was given/);
    expect(await scene.get('ConfigMap', 'web')).to.equal(undefined);
  });
});

describe('the objects that kustomize is given', () => {
  const scenario = sideBySide();
  const LOCAL = 'config.kubernetes.io/local-config';
  const patching = (target) => [
    { kustomize: { patches: [{ target, patch: '- {op: add, path: /data/added, value: x}' }] } },
  ];

  scenario('stay when they are annotated as local configuration', async (scene) => {
    const local = configMap('local', undefined, `annotations: {${LOCAL}: "true"}`);
    const early = configMap('early', undefined, hook('pre-upgrade').replace('{', `{${LOCAL}: "yes", `));
    await scene.chart('web', { config: configMap('web'), local, early });
    await scene.release('web');
    await scene.ready('web', 1);
    const uid = await scene.uid('ConfigMap', 'local');
    await scene.edit('web', { postRenderers: patching({ name: 'web' }), commonMetadata: { labels: { team: 'a' } } });
    await scene.ready('web', 2);
    const { metadata } = await scene.get('ConfigMap', 'local');
    expect([metadata.uid, metadata.annotations[LOCAL], metadata.labels.team]).to.eql([uid, 'true', 'a']);
    expect((await scene.get('ConfigMap', 'early')).metadata.annotations[LOCAL]).to.equal('yes');
  });

  scenario('must all come back unless a patch deletes them, or the render is not used', async (scene) => {
    const lossy = `#!/bin/sh\n${scene.sandbox.programs.kustomize} "$@" | awk -v RS='---\\n' -v ORS='---\\n' '!/name: lost/'\n`;
    await scene.start({ kustomize: await writeInScene(scene, 'kustomize', lossy, 0o755) });
    await scene.chart('web', { config: configMap('web'), lost: configMap('lost'), unwanted: configMap('unwanted') });
    await scene.release('web', { retry: SLOW_RETRY });
    await scene.ready('web', 1);
    const deletion = { patch: '$patch: delete\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: unwanted}' };
    for (const postRenderers of [patching({ name: 'web' }), [{ kustomize: { patches: [deletion] } }]]) {
      await scene.edit('web', { postRenderers });
      await scene.reason('web', 'RenderFailed', /lost ConfigMap lost, which no patch deletes/);
    }
    expect(await scene.get('ConfigMap', 'lost')).to.not.equal(undefined);
  });
});
