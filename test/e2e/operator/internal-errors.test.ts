import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { configMap, when } from '../../support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from '../../support/operator-process.js';
import { messageOf, QUICK_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

/** One counted attempt would end the retries. */
const NO_RETRY = { retry: { ...QUICK_RETRY, limit: 0 } };
const valueIn = async (scene) => (await scene.get('ConfigMap', 'web')).data.value;
const failureOf = (scene) => scene.until('web', ({ status }) => status.phase === 'FAILED');

async function expectInternalError(scene, cause) {
  const release = await failureOf(scene);
  expect(release.status.conditions[0]).to.include({ type: 'Ready', reason: 'InternalError' });
  expect(messageOf(release)).to.match(cause);
  expect(release.status).to.not.have.property('failures');
  const stacks = scene.logs.flatMap((line) => JSON.parse(line).stack ?? []);
  expect(stacks.join('\n'))
    .to.match(cause)
    .and.match(/\n +at /);
}

describe("an error that is the operator's own", () => {
  const scenario = sideBySide();

  scenario(
    'costs no attempt when the cache directory cannot be used',
    async (scene) => {
      const cacheDir = join(scene.directory, 'cache');
      await writeFile(cacheDir, '');
      await scene.start({ cacheDir });
      await scene.chart('web', { config: configMap('web') });
      await scene.release('web', NO_RETRY);
      await expectInternalError(scene, /ENOTDIR.*--cache-dir/);
      expect(await scene.history('web')).to.eql({});
      await rm(cacheDir);
      await scene.ready('web', 1);
      expect(await valueIn(scene)).to.equal('one');
    },
    false,
  );

  scenario(
    'costs no attempt when the temporary directory is gone',
    async (scene) => {
      const flags = [...sceneFlags(scene), `--cache-dir=${join(scene.directory, 'cache')}`];
      const { temporary } = await spawnOperator(scene, flags);
      await scene.chart('web', { config: configMap('web') });
      await scene.release('web', NO_RETRY);
      await scene.ready('web', 1);
      await rm(temporary, { recursive: true });
      await scene.edit('web', { values: { value: 'two' } });
      await expectInternalError(scene, /ENOENT.*mkdtemp/);
      expect(await scene.history('web')).to.eql({ 1: 'deployed' });
      await mkdir(temporary);
      await scene.ready('web', 2);
      expect(await valueIn(scene)).to.equal('two');
    },
    false,
  );

  for (const [part, approval] of [
    ['a plan', 'Always'],
    ['the ledger', 'Never'],
  ]) {
    scenario(
      `is told when the server refuses a status for what is in ${part}, and a corrected spec deploys`,
      async (scene) => {
        const proxy = await proxyFor(scene);
        const isRefused = ({ path, body }) => path.endsWith('/status') && body.includes('unwritable');
        proxy.intercept = (request) => (isRefused(request) ? 422 : undefined);
        const other = await scene.addNamespace('other');
        await scene.start({ connection: proxy.connection });
        await scene.chart('web', {
          config: configMap('web'),
          extra: when('.Values.extra', configMap('unwritable', 'a: b', `namespace: ${other.namespace}`)),
        });
        await scene.release('web', NO_RETRY);
        await scene.ready('web', 1);
        await scene.edit('web', { approval, values: { extra: true } });
        await expectInternalError(scene, /status was refused/);

        const refusals = () => proxy.requests.filter(isRefused).length;
        const pauses = () => scene.logs.map(JSON.parse).filter(({ stack }) => stack);
        await eventually(() => refusals() >= 6 && pauses().length >= 6, 'more tries');
        const [before, last] = pauses()
          .slice(4, 6)
          .map(({ time }) => new Date(time).getTime());
        expect(last - before, 'the pause before the sixth try').to.be.above(1200);

        await scene.edit('web', { approval: 'Never', values: { extra: false, value: 'two' } });
        await scene.ready('web', 2);
        expect([await valueIn(scene), await other.get('ConfigMap', 'unwritable')]).to.eql(['two', undefined]);
      },
      false,
    );
  }
});
