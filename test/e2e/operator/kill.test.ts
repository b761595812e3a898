import { join } from 'node:path';
import { expect } from 'chai';
import { deployment, hook, job } from '../../support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from '../../support/operator-process.js';
import { scenario } from '../../support/scene.js';

const runProgram = (scene) =>
  spawnOperator(scene, [...sceneFlags(scene), `--cache-dir=${join(scene.directory, 'cache')}`]);

describe('the program, killed with SIGKILL', () => {
  scenario(
    'finishes a waiting install, upgrade and rollback, and a running hook, when it is started again',
    async (scene) => {
      await scene.chart('app', {
        app: deployment('{{ .Release.Name }}').replaceAll('{app: {{ .Release.Name }}}', '{app: "{{ .Release.Name }}"}'),
      });
      await scene.chart('hooked', { migrate: job('migrate', { metadata: hook('pre-install') }) });
      const release = (name, tag) =>
        scene.release(name, { chart: { path: 'app' }, values: { image: `sim/ready:${tag}` } });
      const operator = await runProgram(scene);
      await Promise.all([release('upgrade', 1), release('rollback', 1)]);
      await Promise.all([scene.ready('upgrade', 1), scene.ready('rollback', 1)]);
      await release('rollback', 2);
      await scene.ready('rollback', 2);

      const names = ['install', 'upgrade', 'rollback'];
      for (const prefix of [...names, 'migrate']) scene.pods(prefix, 'never-ready');
      await Promise.all([
        release('install', 1),
        release('upgrade', 2),
        scene.annotate('rollback', 'rollback-to', '1'),
        scene.release('hooked'),
      ]);
      await Promise.all([...names, 'hooked'].map((name) => scene.reason(name, 'Progressing', /^Waiting for/)));
      const uids = () =>
        Promise.all([...names.map((name) => scene.uid('Deployment', name)), scene.uid('Job', 'migrate')]);
      const histories = async () => (await Promise.all(names.map((name) => scene.history(name)))).map(Object.values);
      const before = await uids();
      expect((await operator.end('SIGKILL')).signal).to.equal('SIGKILL');
      expect(await histories()).to.eql([
        ['pending-install'],
        ['deployed', 'pending-upgrade'],
        ['superseded', 'deployed', 'pending-rollback'],
      ]);

      await runProgram(scene);
      await Promise.all(['install', 'upgrade', 'hooked'].map((name) => scene.reconcile(name)));
      for (const prefix of [...names, 'migrate']) scene.pods(prefix, undefined);
      await Promise.all([
        scene.ready('install', 1),
        scene.ready('upgrade', 2),
        scene.reason('rollback', 'HeldAtRevision'),
        scene.ready('hooked', 1),
      ]);
      expect(await histories()).to.eql([
        ['deployed'],
        ['superseded', 'deployed'],
        ['superseded', 'superseded', 'deployed'],
      ]);
      expect(await uids()).to.eql(before);
      expect(scene.startedPods('migrate')).to.have.length(1);
    },
    false,
  );
});
