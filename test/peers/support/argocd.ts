import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, LOOPBACK } from '../../../src/sandbox/addresses.js';
import { Workspace } from '../../../src/sandbox/workspace.js';
import { pinnedEnvironment } from '../../support/programs.js';
import { eventually } from '../../support/wait.js';
import { listensOnLoopback } from './listeners.js';
import { peer } from './programs.js';

/** What Argo CD's own manifests would make in its namespace. */
const SETTINGS = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}
`;

/** Starts Argo CD in the scene's namespace, with no login. It takes the sandbox for the cluster that it runs in. */
export async function startArgoCd(scene) {
  for (const file of await readdir(peer('crds')))
    if (/^app.*-crd\.yaml$/.test(file)) await scene.create(await readFile(join(peer('crds'), file), 'utf8'));
  for (const kind of ['Application', 'ApplicationSet', 'AppProject']) await scene.path(`argoproj.io/v1alpha1/${kind}`);
  await scene.create(SETTINGS);
  const path = [(await pinnedEnvironment()).PATH, dirname(peer('git-verify-wrapper.sh'))].join(delimiter);
  const workspace = new Workspace(scene.directory, path);
  const { directory } = workspace;
  const daemons = [];
  scene.onClose(async () => {
    await Promise.all(daemons.map((daemon) => daemon.kill()));
    // The repository server takes all permissions from its clones.
    await promisify(execFile)('chmod', ['-R', 'u+rwX', directory]);
    await workspace.remove();
  });
  const env = {
    KUBECONFIG: scene.server.kubeconfig,
    TMPDIR: directory,
    ARGOCD_FAKE_IN_CLUSTER: 'true',
    ARGOCD_GPG_ENABLED: 'false',
    ARGOCD_ASK_PASS_SOCK: join(directory, 'ask.sock'),
    ARGOCD_PLUGINSOCKFILEPATH: directory,
  };
  const [redisPort, repoPort, apiPort, unusedPort] = await Promise.all([0, 1, 2, 3].map(() => freePort()));
  const redisArgs = ['--bind', LOOPBACK, '--port', String(redisPort), '--save', ''];
  await listensOnLoopback(workspace.start('redis', peer('redis-server'), redisArgs), 1);

  const start = async (name: string, listeners: number, flags: string[]) => {
    const common = [`--redis=${LOOPBACK}:${redisPort}`, `--metrics-port=${await freePort()}`];
    daemons.push(workspace.start(name, peer('argocd'), [...common, ...flags], { ...env, ARGOCD_BINARY_NAME: name }));
    await listensOnLoopback(daemons.at(-1), listeners);
  };
  const listening = (port: number) => [`--address=${LOOPBACK}`, `--port=${port}`, `--metrics-address=${LOOPBACK}`];
  const asClient = [`--namespace=${scene.namespace}`, `--repo-server=${LOOPBACK}:${repoPort}`];
  const nowhere = `${LOOPBACK}:${unusedPort}`;
  await start('argocd-repo-server', 2, listening(repoPort));
  const open = ['--insecure', '--disable-auth', `--dex-server=http://${nowhere}`];
  await start('argocd-server', 2, [...listening(apiPort), ...asClient, ...open]);
  await start('argocd-application-controller', 1, [...asClient, `--commit-server=${nowhere}`]);

  const server = `${LOOPBACK}:${apiPort}`;
  /** What the web UI calls. With a body it is a POST. */
  const api = async (path: string, body?: object) => {
    const request = body && {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    };
    return (await fetch(`http://${server}/api/${path}`, request)).json();
  };
  await eventually(() => api('version'));
  return {
    api,
    /** The `argocd` command. It rejects with standard error in the message. */
    async cli(...args: string[]) {
      const options = { env: { HOME: directory } };
      return (await promisify(execFile)(peer('argocd'), [`--server=${server}`, '--plaintext', ...args], options))
        .stdout;
    },
  };
}
