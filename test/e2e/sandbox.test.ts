import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { KubeClient, MERGE_PATCH } from '../../src/kube/client.js';
import { conditionOf } from '../../src/kube/objects.js';
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.js';
import { pinnedEnvironment } from '../support/programs.js';
import { sharedSandbox } from '../support/sandbox.js';

const run = promisify(execFile);
const GROUPS = { deployments: 'apps', daemonsets: 'apps', statefulsets: 'apps', jobs: 'batch' };
const STORAGE_CLASSES = '/apis/storage.k8s.io/v1/storageclasses';

const refusalOf = (promise: Promise<unknown>) =>
  promise.then(
    () => expect.fail('it was not refused'),
    (error: Error) => error.message,
  );

/** Reads until the value passes the check, and gives that value. */
async function until(read, passes = (value) => value) {
  const deadline = Date.now() + 45_000;
  for (;;) {
    const value = await read();
    if (passes(value)) return value;
    if (Date.now() > deadline) expect.fail(`never passed ${passes}: ${JSON.stringify(value)}`);
    await sleep(20);
  }
}

describe('the sandbox', () => {
  let sandbox: Sandbox;
  let client: KubeClient;
  let namespace: string;

  const clientWith = (token: string) =>
    new KubeClient({ server: sandbox.server, credentials: async () => ({ ca: sandbox.caCertificate, token }) });
  const at = (plural: string, name = '') =>
    `${GROUPS[plural] ? `/apis/${GROUPS[plural]}` : '/api'}/v1/namespaces/${namespace}/${plural}${name && `/${name}`}`;
  const create = (plural: string, name: string, fields: object) =>
    client.request('POST', at(plural), { body: { metadata: { name }, ...fields } });
  const patch = (path: string, body: object) => client.request('PATCH', path, { body, contentType: MERGE_PATCH });
  const when = (plural: string, name: string, passes) =>
    until(
      () => client.get(at(plural, name)),
      (object) => object && passes(object),
    );
  const gone = (path: string) => until(async () => !(await client.get(path)));
  const podSpec = (image: string, spec = {}, container = {}) => ({
    containers: [{ name: 'main', image, ...container }],
    ...spec,
  });
  const createPod = (name: string, image: string, spec = {}, container = {}) =>
    create('pods', name, { spec: podSpec(image, spec, container) });
  const workload = (app: string, spec = {}) => ({
    spec: {
      selector: { matchLabels: { app } },
      template: { metadata: { labels: { app } }, spec: podSpec('nginx') },
      ...spec,
    },
  });
  const createJob = (name: string, image: string, restartPolicy: string, spec = {}) =>
    create('jobs', name, { spec: { template: { spec: podSpec(image, { restartPolicy }) }, ...spec } });
  const has = (type: string) => (object) => conditionOf(object, type)?.status === 'True';
  const waitingOf = (pod) => pod.status.containerStatuses?.[0].state.waiting;
  const whenWaiting = async (name: string, reason: string) =>
    waitingOf(await when('pods', name, (pod) => waitingOf(pod)?.reason === reason));
  const whyUnschedulable = async (name: string) =>
    conditionOf(
      await when('pods', name, (pod) => conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable'),
      'PodScheduled',
    )?.message;
  const log = (name: string, query = {}) => client.text('GET', at('pods', `${name}/log`), { query });

  before(async () => {
    sandbox = await sharedSandbox();
    client = clientWith(sandbox.token);
  });
  after(() => client?.close());
  beforeEach(async () => {
    namespace = `sandbox-${randomUUID().slice(0, 8)}`;
    await client.request('POST', '/api/v1/namespaces', { body: { metadata: { name: namespace } } });
    await when('serviceaccounts', 'default', () => true);
  });

  describe('control plane', () => {
    it('serves kubectl and helm through its kubeconfig', async () => {
      const options = { env: { KUBECONFIG: sandbox.kubeconfig, HOME: sandbox.directory } };
      expect((await run(sandbox.programs.kubectl, ['get', 'nodes'], options)).stdout).to.match(/sandbox +Ready/);
      expect((await run(sandbox.programs.helm, ['list', '-n', namespace], options)).stdout).to.contain('NAME');
    });

    it('issues service account tokens, and holds them to aggregated roles', async () => {
      const { status } = await client.request('POST', at('serviceaccounts', 'default/token'), { body: { spec: {} } });
      const account = clientWith(status.token);
      try {
        expect(await refusalOf(account.list(at('pods')))).to.contain('forbidden');
        await client.request('POST', `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}/rolebindings`, {
          body: {
            metadata: { name: 'view' },
            roleRef: { kind: 'ClusterRole', name: 'view' },
            subjects: [{ kind: 'ServiceAccount', name: 'default', namespace }],
          },
        });
        await until(() => account.list(at('pods')).catch(() => undefined));
      } finally {
        await account.close();
      }
    });

    it('enforces pod security', async () => {
      const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
      await patch(`/api/v1/namespaces/${namespace}`, { metadata: { labels } });
      const attempt = () =>
        client.request('POST', at('pods'), {
          query: { dryRun: 'All' },
          body: { metadata: { name: 'web' }, spec: podSpec('nginx') },
        });
      await until(
        () => attempt().then(String, String),
        (outcome) => outcome.includes('violates PodSecurity'),
      );
    });

    it('deletes a namespace with running pods', async () => {
      await createPod('web', 'nginx');
      await when('pods', 'web', has('Ready'));
      await client.request('DELETE', `/api/v1/namespaces/${namespace}`);
      await gone(at('pods', 'web'));
    });

    it('holds its controllers while they are paused', async () => {
      sandbox.pauseControllers();
      try {
        await create('deployments', 'web', workload('web'));
        await createPod('bare', 'nginx');
        await when('pods', 'bare', has('Ready'));
        expect((await client.get(at('deployments', 'web')))?.status).to.eql({});
      } finally {
        sandbox.resumeControllers();
      }
      await when('deployments', 'web', ({ status }) => status.readyReplicas === 1);
    });

    it('keeps its data, controllers and node across a restart of the API server', async () => {
      await createPod('old', 'nginx');
      await sandbox.restartApiServer();
      await create('deployments', 'web', workload('web'));
      await when('deployments', 'web', ({ status }) => status.readyReplicas === 1);
      await when('pods', 'old', has('Ready'));
      expect(await log('old')).to.contain('nginx');
      expect(sandbox.node.startedPods(namespace)).to.have.length(2);
    });
  });

  describe('node', () => {
    it('runs every kind of workload on loopback addresses, and lets it be collected', async () => {
      await create('deployments', 'web', workload('web', { replicas: 3 }));
      await create('daemonsets', 'agent', workload('agent'));
      await create('statefulsets', 'db', workload('db', { replicas: 2 }));
      await when('deployments', 'web', ({ status }) => status.availableReplicas === 3);
      await when('daemonsets', 'agent', ({ status }) => status.numberReady === 1);
      await when('statefulsets', 'db', ({ status }) => status.readyReplicas === 2);
      const addresses = (await client.list(at('pods'))).map(({ status }) => status.podIP);
      expect(new Set(addresses.filter((address) => address.startsWith('127.'))).size).to.equal(6);

      await client.request('DELETE', at('deployments', 'web'));
      await until(async () => (await client.list(at('pods'))).length === 3);
    });

    it('completes and fails Jobs', async () => {
      await createJob('good', 'sim/slow:0.1', 'Never');
      await createJob('bad', 'sim/crash:3', 'Never', { backoffLimit: 0 });
      await createJob('restarted', 'sim/crash:3', 'OnFailure', { backoffLimit: 2 });
      await createJob('brief', 'busybox', 'OnFailure', { ttlSecondsAfterFinished: 0 });
      await when('jobs', 'good', has('Complete'));
      await when('jobs', 'bad', has('Failed'));
      await when('jobs', 'restarted', has('Failed'));
      await gone(at('jobs', 'brief'));
    });

    it('reports an image that cannot be pulled', async () => {
      await createPod('web', 'sim/bad-pull');
      expect((await whenWaiting('web', 'ImagePullBackOff')).message).to.contain('pulling image "sim/bad-pull"');
      expect(await refusalOf(log('web'))).to.contain('is waiting to start');
    });

    it('serves the logs of running and crashed containers', async () => {
      const initContainers = [{ name: 'setup', image: 'busybox' }];
      await createPod(
        'web',
        'sim/crash:7',
        { initContainers },
        { env: [{ name: 'SIM_LOG', value: 'one\ntwo\nthree' }] },
      );
      await whenWaiting('web', 'CrashLoopBackOff');
      expect(await log('web', { container: 'main', previous: true })).to.equal('one\ntwo\nthree\n');
      expect(await log('web', { container: 'main', tailLines: 2, limitBytes: 6 })).to.equal('two\nth');
      expect(await log('web', { container: 'setup' })).to.contain('busybox');
      expect(await refusalOf(log('web', { container: 'setup', previous: true }))).to.contain('not found');
    });

    it('applies an override to present and later pods, until it is removed', async () => {
      await createPod('web-1', 'nginx');
      await when('pods', 'web-1', has('Ready'));
      sandbox.node.setBehaviour({ namespace, namePrefix: 'web' }, 'crash:3');
      await createPod('web-2', 'nginx');
      await createPod('other', 'nginx');
      for (const name of ['web-1', 'web-2']) await whenWaiting(name, 'CrashLoopBackOff');
      await when('pods', 'other', has('Ready'));
      sandbox.node.setBehaviour({ namespace, namePrefix: 'web' }, undefined);
      for (const name of ['web-1', 'web-2']) await when('pods', name, has('Ready'));
    });

    it('holds a task until it is released, and lists each run of it', async () => {
      sandbox.node.setBehaviour({ namespace }, 'never-ready');
      await createPod('hook', 'busybox', { restartPolicy: 'Never' });
      await when('pods', 'hook', ({ status }) => status.phase === 'Running');
      await client.request('DELETE', at('pods', 'hook'));
      await gone(at('pods', 'hook'));
      await createPod('hook', 'busybox', { restartPolicy: 'Never' });
      await when('pods', 'hook', ({ status }) => status.phase === 'Running');
      sandbox.node.setBehaviour({ namespace }, undefined);
      await when('pods', 'hook', ({ status }) => status.phase === 'Succeeded');
      expect(sandbox.node.startedPods(namespace)).to.eql(['hook', 'hook']);
    });

    it('schedules a pod only once its node selector matches', async () => {
      await createPod('web', 'nginx', { nodeSelector: { [namespace]: 'yes' } });
      expect(await whyUnschedulable('web')).to.contain("didn't match Pod's node affinity/selector");
      await patch('/api/v1/nodes/sandbox', { metadata: { labels: { [namespace]: 'yes' } } });
      await when('pods', 'web', has('Ready'));
    });

    it('waits for a Secret and its key in the environment', async () => {
      const env = [{ name: 'A', valueFrom: { secretKeyRef: { name: 'x', key: 'a' } } }];
      await createPod('web', 'nginx', {}, { env, envFrom: [{ configMapRef: { name: 'absent', optional: true } }] });
      expect((await whenWaiting('web', 'CreateContainerConfigError')).message).to.equal('secret "x" not found');
      await create('secrets', 'x', {});
      await when('pods', 'web', (pod) => waitingOf(pod).message === `couldn't find key a in Secret ${namespace}/x`);
      await patch(at('secrets', 'x'), { stringData: { a: '1' } });
      await when('pods', 'web', has('Ready'));
    });

    it('waits for a ConfigMap in a volume that is mounted', async () => {
      const volumes = ['unused', 'config'].map((name) => ({
        name,
        configMap: { name: name === 'config' ? 'x' : 'y' },
      }));
      await createPod('web', 'nginx', { volumes }, { volumeMounts: [{ name: 'config', mountPath: '/config' }] });
      await whenWaiting('web', 'ContainerCreating');
      const query = { fieldSelector: 'involvedObject.name=web,type=Warning,reason=FailedMount' };
      const event = await until(async () => (await client.list(at('events'), { query }))[0]);
      expect(event.message).to.equal('MountVolume.SetUp failed for volume "config" : configmap "x" not found');
      await create('configmaps', 'x', {});
      await when('pods', 'web', has('Ready'));
    });
  });

  describe('cloud', () => {
    const createClaim = (name: string, storageClassName?: string) =>
      create('persistentvolumeclaims', name, {
        spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      });
    const createClass = (fields = {}) =>
      client.request('POST', STORAGE_CLASSES, {
        body: { metadata: { name: namespace }, provisioner: 'windvane.dev/sandbox', ...fields },
      });
    const mounting = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
    const whenBound = (name: string) => when('persistentvolumeclaims', name, ({ status }) => status.phase === 'Bound');

    it('binds a claim of the default class, and deletes its volume after it', async () => {
      await createClaim('data');
      const { spec } = await whenBound('data');
      await client.request('DELETE', at('persistentvolumeclaims', 'data'));
      await gone(`/api/v1/persistentvolumes/${spec.volumeName}`);
    });

    it('binds a WaitForFirstConsumer claim only for a pod', async () => {
      await createClass({ volumeBindingMode: 'WaitForFirstConsumer' });
      await createClaim('late', namespace);
      await createClaim('early');
      await whenBound('early');
      expect((await client.get(at('persistentvolumeclaims', 'late')))?.status.phase).to.equal('Pending');
      await createPod('db', 'postgres', mounting('late'));
      await when('pods', 'db', has('Ready'));
      await whenBound('late');
    });

    it("leaves another provisioner's claim unbound, and its pod unscheduled", async () => {
      await createClass({ provisioner: 'example.test/disks' });
      await createClaim('data', namespace);
      await createPod('db', 'postgres', mounting('data'));
      await until(async () => (await whyUnschedulable('db')).includes('unbound immediate PersistentVolumeClaims'));
      await client.request('DELETE', `${STORAGE_CLASSES}/${namespace}`);
      await createClass();
      await when('pods', 'db', has('Ready'));
    });

    it('gives a LoadBalancer Service a loopback address, unless it names a class', async () => {
      const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
      await create('services', 'classed', { spec: { ...spec, loadBalancerClass: 'example.test/none' } });
      await create('services', 'plain', { spec });
      const plain = await when('services', 'plain', ({ status }) => status.loadBalancer.ingress);
      expect(plain.status.loadBalancer.ingress[0].ip).to.match(/^127\./);
      expect(plain.spec.clusterIP).to.match(/^127\./);
      expect((await client.get(at('services', 'classed')))?.status.loadBalancer).to.eql({});
    });
  });
});

describe("a sandbox's end", () => {
  const isRunning = async (pid: string) =>
    /^[^Z]/.test((await run('ps', ['-o', 'stat=', '-p', pid]).catch((it) => it)).stdout);

  it('leaves no process and no directory after Ctrl-C', async () => {
    const script = `import { startSandbox } from './src/sandbox/sandbox.js';
      const sandbox = await startSandbox({ env: process.env });
      sandbox.pauseControllers();
      console.log(sandbox.directory);`;
    const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], {
      env: await pinnedEnvironment(),
      stdio: ['ignore', 'pipe', 'inherit'],
      detached: true,
    });
    try {
      const directory = String(await once(child.stdout, 'data')).trim();
      const { stdout } = await run('ps', ['-A', '-o', 'ppid=,pid=']);
      const rows = stdout.split('\n').map((row) => row.trim().split(/ +/));
      const pids = rows.filter(([parent]) => parent === String(child.pid)).map(([, pid]) => pid);
      expect(pids).to.have.length.of.at.least(4);
      expect(existsSync(directory)).to.equal(true);

      // A terminal signals the whole foreground group.
      process.kill(-Number(child.pid), 'SIGINT');
      await once(child, 'exit');
      await until(() => !existsSync(directory));
      for (const pid of pids) await until(async () => !(await isRunning(pid)));
    } finally {
      child.kill('SIGKILL');
    }
  });

  it('names a program that cannot start, and leaves nothing behind', async () => {
    const directory = await mkdtemp(join(tmpdir(), 'windvane-test-'));
    try {
      await writeFile(join(directory, 'etcd'), '#!/bin/sh\necho "no space left on device"; exit 2', { mode: 0o755 });
      const env = await pinnedEnvironment();
      const start = startSandbox({ env: { ...env, TMPDIR: directory, PATH: directory + delimiter + env.PATH } });
      expect(await refusalOf(start)).to.equal('etcd ended with status 2:\nno space left on device');
      expect(await readdir(directory)).to.eql(['etcd']);
    } finally {
      await rm(directory, { recursive: true });
    }
  });
});
