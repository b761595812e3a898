import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import { writeInScene } from '../../support/fixtures/accounts.js';
import { deployment } from '../../support/fixtures/templates.js';
import { releaseOf } from '../../support/offline.js';
import { SLOW_RETRY, scenario } from '../../support/scene.js';
import { addNotifier, QUICK_NOTIFY, startReceiver } from '../../support/servers/receiver.js';

describe("a team's day", function () {
  this.timeout(240_000);

  scenario(
    'goes from a pull request through a failure, a freeze and a rollback to the fix',
    async (scene) => {
      const [cli, offline] = [cliIn(scene), cliIn(scene, { KUBECONFIG: '/dev/null' })];
      const commit = (name: string, values: object, timeout = '1m') =>
        writeInScene(scene, `${name}.yaml`, releaseOf('web', { values, timeout, retry: SLOW_RETRY }));
      const running = async () => (await scene.get('Deployment', 'web')).spec.template.spec.containers[0].image;
      const { namespace } = scene;
      scene.onClose(() => scene.delete('ReleasePolicy', namespace));
      await scene.chart('web', { app: deployment('web') }, { files: { 'values.yaml': 'image: sim/ready\n' } });
      const base = await commit('base', { image: 'sim/ready:1' });
      await scene.kubectl('apply', '-f', base);
      await scene.ready('web', 1);
      const chat = await startReceiver(scene);
      await addNotifier(scene, 'team', { url: chat.url }, { type: 'Slack' });

      const mistyped = await commit('mistyped', { imgae: 'sim/bad-pull:2' });
      expect((await offline.expecting(1, ['validate', '--strict', '-f', mistyped])).stdout).to.match(
        /mistyped.yaml:10: warning: .*imgae; did you mean image\?/,
      );

      const bad = await commit('bad', { image: 'sim/bad-pull:2' }, '2s');
      await offline.ok('validate', '--strict', '-f', bad);
      const { stdout: review } = await offline.expecting(1, ['diff', '-f', bad, '--base', base]);
      const before = await running();
      await scene.kubectl('apply', '-f', bad);
      expect((await chat.message(1)).body).to.match(/Pod \S+\/web-.*sim\/bad-pull:2/);
      expect([...review.matchAll(/^([-+]) +(.*)/gm)].map(([, sign, line]) => sign + line)).to.eql([
        `-- image: ${before}`,
        `+- image: ${await running()}`,
      ]);
      const { revisions } = JSON.parse(await cli.ok('history', 'web', '-o', 'json'));
      expect(revisions[1]).to.deep.include({
        status: 'failed',
        causes: ['Values'],
        changedValues: ['image'],
        by: 'kubectl-client-side-apply',
      });

      await cli.ok('freeze', '--name', namespace, '--reason', 'the shop is down');
      await cli.ok('rollback', 'web');
      expect(await running()).to.equal('sim/ready:1');
      await scene.kubectl('apply', '-f', await commit('fix', { image: 'sim/ready:2' }));
      await scene.reason('web', 'Frozen', /the shop is down/);
      expect([await running(), chat.messages.length]).to.eql(['sim/ready:1', 1]);

      await cli.ok('unfreeze', '--name', namespace);
      await scene.ready('web', 4);
      expect((await chat.message(2)).body).to.match(/recovered.*Revision 4/);
      await scene.exists('Notifier', 'team', ({ status }) => !status.ledger.outbox);
      expect([await running(), chat.requests.length]).to.eql(['sim/ready:2', 2]);
    },
    { notifyTiming: QUICK_NOTIFY },
  );
});
