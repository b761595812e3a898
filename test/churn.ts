import { expect } from 'chai';
import { isReady } from '../src/api/release.js';
import { configMap } from './support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from './support/operator-process.js';
import { scenario } from './support/scene.js';
import { eventually } from './support/wait.js';

const RELEASES = 200;
const CHAIN = 4;
const RUNS = Number(process.env.WINDVANE_RUNS ?? 10);
const LIMIT_MS = 600_000;
const NAMES = Array.from({ length: RELEASES }, (_, index) => `app-${index}`);

const dependencyOf = (index) => (index % CHAIN === 0 ? undefined : NAMES[index - 1]);

/** The patches race with the operator's first write, which adds its finalizer. */
async function createAndTouch(scene, index) {
  const [name, dependency] = [NAMES[index], dependencyOf(index)];
  const dependsOn = dependency && [{ name: dependency }];
  await scene.release(name, { chart: { path: 'app' }, values: { value: name }, dependsOn });
  for (const round of ['1', '2'])
    for (const field of ['labels', 'annotations'])
      await scene.patch('HelmRelease', name, { metadata: { [field]: { round } } });
}

async function missedWakeUps(operator) {
  return /^windvane_missed_wakeups_total (\d+)$/m.exec((await operator.fetch('/metrics')).text)[1];
}

describe(`${RELEASES} releases in chains of ${CHAIN}, patched as they are created, with the operator killed twice,`, function () {
  this.timeout(2 * LIMIT_MS);

  for (let run = 1; run <= RUNS; run++) {
    scenario(
      `all deploy in run ${run}`,
      async (scene) => {
        const start = async () => {
          const started = await spawnOperator(scene, sceneFlags(scene));
          await started.logged('started');
          return started;
        };
        await scene.chart('app', { config: configMap('{{ .Release.Name }}') });
        let operator = await start();
        const creating = Promise.all(
          Array.from({ length: CHAIN }, async (_, lane) => {
            for (let index = lane; index < RELEASES; index += CHAIN) await createAndTouch(scene, index);
          }),
        );
        // The first kill falls among the creations or the first rollouts, and the second among later ones.
        for (const [kind, count] of [
          ['HelmRelease', run * 18],
          ['ConfigMap', 50 + run * 10],
        ]) {
          await eventually(async () => (await scene.list(kind)).length >= count, `${count} of ${kind}`, LIMIT_MS);
          expect(await missedWakeUps(operator)).to.equal('0');
          await operator.end('SIGKILL');
          operator = await start();
        }
        await creating;
        await eventually(async () => (await scene.list('ConfigMap')).length >= RELEASES, 'all objects', LIMIT_MS);
        await eventually(async () => (await scene.list('HelmRelease')).every(isReady), 'all to be Ready', LIMIT_MS);

        const objects = new Map((await scene.list('ConfigMap')).map((object) => [object.metadata.name, object]));
        expect(NAMES.map((name) => objects.get(name)?.data.value)).to.eql(NAMES);
        const writtenAt = (name) => Number(objects.get(name).metadata.resourceVersion);
        const early = NAMES.filter((name, i) => dependencyOf(i) && writtenAt(name) < writtenAt(dependencyOf(i)));
        expect(early, 'deployed before their dependency').to.eql([]);
        const records = (await scene.list('Secret')).map(({ metadata: { labels } }) => labels);
        expect(records.map(({ name, version, status }) => `${name} ${version} ${status}`)).to.have.members(
          NAMES.map((name) => `${name} 1 deployed`),
        );
        expect(await missedWakeUps(operator)).to.equal('0');
      },
      false,
    );
  }
});
