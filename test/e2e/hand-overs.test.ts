import { chmod } from 'node:fs/promises';
import { expect } from 'chai';
import { writeInScene } from '../support/accounts.js';
import { SLOW_RETRY } from '../support/scene.js';
import { sideBySide } from '../support/side-by-side.js';
import { configMap } from '../support/templates.js';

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
