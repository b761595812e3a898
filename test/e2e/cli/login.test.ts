import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'chai';
import { KubeClient } from '../../../src/kube/client.js';
import { loadConnection } from '../../../src/kube/kubeconfig.js';
import { MAIN, startCli } from '../../support/cli.js';
import { kubeconfigFor, writeInScene } from '../../support/fixtures/accounts.js';
import { scenario } from '../../support/scene.js';
import { eventually } from '../../support/wait.js';

const withoutOperator = (title, body) => scenario(title, body, false);

/** A kubeconfig whose plugin runs the script, and then issues `$TOKEN`. */
async function withPlugin(scene, script: string, interactiveMode = 'IfAvailable') {
  const issue = `echo "{\\"status\\":{\\"token\\":\\"$TOKEN\\"}}"`;
  await writeInScene(scene, 'plugin', `#!/bin/sh\ncd "$(dirname "$0")"\n${script}\n${issue}\n`, 0o700);
  const env = [{ name: 'TOKEN', value: scene.sandbox.token }];
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: './plugin', env, interactiveMode };
  return writeInScene(scene, 'kubeconfig', kubeconfigFor(scene.sandbox, { exec }));
}

const IN_BROWSER = 'echo "open the page" >&2; until [ -e approved ]; do sleep 0.05; done';

async function startLogin(scene) {
  const KUBECONFIG = await withPlugin(scene, IN_BROWSER);
  const cli = await startCli(['status', '-n', scene.namespace, '-o', 'json'], { env: { KUBECONFIG } });
  scene.onClose(() => cli.child.kill());
  await eventually(() => cli.output.stderr.includes('open the page'), "the plugin's words");
  return cli;
}

describe("a command's credential plugin", () => {
  withoutOperator('is heard while it waits', async (scene) => {
    const { done } = await startLogin(scene);
    await writeInScene(scene, 'approved', '');
    const { code, stdout } = await done;
    expect([code, JSON.parse(stdout).items]).to.eql([0, []]);
  });

  withoutOperator('ends with the command', async (scene) => {
    const { child, done } = await startLogin(scene);
    child.kill('SIGINT');
    // The plugin shares standard error, which closes only when both are gone.
    expect((await done).code).to.equal(130);
  });

  withoutOperator('may prompt at a terminal, unless interactiveMode is Never', async (scene) => {
    const prompt = `case "$KUBERNETES_EXEC_INFO" in *'"interactive":true'*) printf 'code: ' >&2; read TOKEN;; *) [ ! -t 0 ] || exit 1;; esac`;
    for (const mode of ['Always', 'IfAvailable', 'Never']) {
      const env = { PATH: process.env.PATH, KUBECONFIG: await withPlugin(scene, prompt, mode) };
      const command = `"${process.execPath}" "${MAIN}" status -n ${scene.namespace}`;
      const terminal = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { env });
      scene.onClose(() => terminal.kill());
      let screen = '';
      terminal.stdout.on('data', (text) => {
        screen += text;
        if (screen.endsWith('code: ')) terminal.stdin.write(`${scene.sandbox.token}\n`);
      });
      const [code] = await once(terminal, 'close');
      expect([code, screen.includes('code: ')], screen).to.eql([0, mode !== 'Never']);
    }
  });

  withoutOperator("has neither the operator's time limit nor a request's, also after a refusal", async (scene) => {
    const kubeconfig = await withPlugin(scene, '[ -e ran ] || TOKEN=stale; touch ran');
    let logins = 0;
    const attend = async (login) => {
      // The second login outlasts a request that started after it, and has the same limit.
      if (++logins === 2) await expectTimeOut();
      return login();
    };
    const options = { kubeconfig, env: { PATH: process.env.PATH }, pluginTimeoutMs: 1 };
    const connection = await loadConnection({ ...options, attend });
    const client = new KubeClient(connection);
    const stuck = new KubeClient({ ...connection, attended: false, credentials: () => new Promise(() => {}) });
    scene.onClose(() => client.close());
    const limit = { timeoutMs: 3000 };
    const expectTimeOut = async () =>
      expect(await stuck.get('/api', limit).catch((error) => error.message)).to.include('did not answer within 3s');
    expect(await client.get('/api', limit)).to.include({ kind: 'APIVersions' });
    expect(logins).to.equal(2);
  });
});
