import { expect } from 'chai';
import { messageOf, SLOW_RETRY } from '../support/scene.js';
import { eventually } from '../support/wait.js';
import type { Platform } from './platform.js';
import type { Site } from './site.js';

/** A container that a real node runs as `script` says, and the simulated one as `behaviour` and `log` say. */
const acting = (behaviour: string, script: string, log = '', fields = {}) => ({
  behaviour,
  command: ['sh', '-c', `${log ? `echo ${log}; ` : ''}${script}`],
  env: log ? [{ name: 'SIM_LOG', value: log }] : [],
  ...fields,
});
const exiting = (code: number, log: string, fields = {}) => acting(`crash:${code}`, `exit ${code}`, log, fields);
const sound = (fields = {}) => acting('ready', 'exec sleep 3600', '', fields);
const stuck = (log: string) => acting('never-ready', 'exec sleep 3600', log);
const NO_COMMAND = { behaviour: 'no-command', command: ['/nope'] };

/** Nothing listens there. */
const PROBE = { tcpSocket: { port: 8080 }, periodSeconds: 2 };
/** The kubelet warns of this at each look at the pod, and starts the pod all the same. */
const HARMLESS = { imagePullSecrets: [{ name: 'absent' }] };
const HARMLESS_WORDS = /pull secrets|ClusterDNS/;

interface Fault {
  main: object;
  init?: object;
  pod?: object;
  /** It is a hook's pod, and not a Deployment's. */
  isHook?: true;
  /** The pod of a second Deployment, which comes later in the chart. */
  peer?: object;
  /** Another object of the chart. */
  beside?: object;
  /** Of the first entry in `status.problems`. Its kind is `Pod` unless one is given. */
  kind?: string;
  reason: string;
  says: RegExp;
}

/** Each fault of a pod that status explains. */
const FAULTS: Record<string, Fault> = {
  'an image that cannot be pulled': {
    main: { behaviour: 'bad-pull' },
    reason: 'ImagePull',
    says: /^container main cannot pull the image \S+$/,
  },
  'an image that is not to be pulled': {
    main: { behaviour: 'bad-pull', imagePullPolicy: 'Never' },
    reason: 'ImagePull',
    says: /^container main has imagePullPolicy Never, and its node does not have the image \S+$/,
  },
  'an invalid image name': {
    main: { image: 'localhost/sim/Capital' },
    reason: 'ImagePull',
    says: /^container main has an invalid image name: localhost\/sim\/Capital$/,
  },
  'a command that does not exist': {
    main: NO_COMMAND,
    reason: 'StartError',
    says: /^container main cannot start: (?!.*log ends).*\/nope.*no such file or directory/i,
  },
  'a Secret that is missing from the environment': {
    main: sound({ envFrom: [{ secretRef: { name: 'absent' } }] }),
    reason: 'CreateContainerConfigError',
    says: /^container main cannot start: secret "absent" not found$/,
  },
  'a container that may not run as root': {
    main: sound({ securityContext: { runAsUser: 0, runAsNonRoot: true } }),
    reason: 'CreateContainerConfigError',
    says: /^container main cannot start: container's runAsUser breaks non-root policy/,
  },
  'a Secret that is missing from a volume': {
    main: sound({ volumeMounts: [{ name: 'keys', mountPath: '/keys' }] }),
    pod: { ...HARMLESS, volumes: [{ name: 'keys', secret: { secretName: 'absent' } }] },
    reason: 'FailedMount',
    says: /volume "keys" : secret "absent" not found$/,
  },
  'a node selector that no node matches': {
    main: sound(),
    pod: { nodeSelector: { 'example.com/disk': 'none' } },
    reason: 'Unschedulable',
    says: /^it cannot be scheduled: 0\/\d+ nodes are available: (?!.*(preemption|deallocate)).*affinity\/selector/,
  },
  'a claim that does not exist': {
    main: sound(),
    pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'absent' } }] },
    reason: 'Unschedulable',
    says: /: persistentvolumeclaim "absent" not found\.$/,
  },
  'a claim that nothing binds': {
    main: sound(),
    pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'unbound' } }] },
    beside: {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'unbound' },
      spec: { storageClassName: 'absent', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
    },
    kind: 'PersistentVolumeClaim',
    reason: 'ProvisioningFailed',
    says: /"absent" not found$/,
  },
  'an account that does not exist': {
    main: sound(),
    pod: { serviceAccountName: 'absent' },
    kind: 'Deployment',
    reason: 'FailedCreate',
    says: /its pods are forbidden: .*serviceaccount "absent" not found$/,
  },
  'a crash loop': {
    main: exiting(42, 'no licence key'),
    reason: 'CrashLoop',
    says: /^container main keeps exiting with code 42; its log ends: no licence key$/,
  },
  'a server that ends without an error': {
    main: exiting(0, 'nothing to do', { readinessProbe: PROBE }),
    reason: 'CrashLoop',
    says: /^container main keeps exiting with code 0; its log ends: nothing to do$/,
  },
  'a container that runs out of memory': {
    main: acting('oom:0.1', 'exec tail /dev/zero', 'loading', {
      readinessProbe: PROBE,
      resources: { limits: { memory: '32Mi' } },
    }),
    reason: 'CrashLoop',
    says: /^container main keeps exiting with code 137 \(out of memory\); its log ends: loading$/,
  },
  'a liveness probe that has a container killed': {
    main: acting('hung:0.1', 'exec sleep 3600', 'warming up', { readinessProbe: PROBE, livenessProbe: PROBE }),
    reason: 'CrashLoop',
    says: /^container main keeps exiting with code 137, and has been restarted for failing its liveness probe; its log ends: warming up$/,
  },
  'a postStart hook that has a container killed': {
    main: acting('bad-hook', 'exec sleep 3600', 'warming up', {
      lifecycle: { postStart: { exec: { command: ['sh', '-c', 'sleep 1; exit 1'] } } },
    }),
    reason: 'CrashLoop',
    says: /^container main keeps exiting with code 137, and has been restarted for failing its postStart hook; its log ends: warming up$/,
  },
  'a startup probe that fails': {
    main: sound({ behaviour: 'bad-probe', startupProbe: { ...PROBE, failureThreshold: 1000 } }),
    reason: 'Unhealthy',
    says: /^container main is not ready: Startup probe failed: .*:8080/,
  },
  'a readiness probe that fails, beside a harmless warning': {
    main: sound({ behaviour: 'bad-probe', readinessProbe: PROBE }),
    pod: HARMLESS,
    reason: 'Unhealthy',
    says: /^container main is not ready: Readiness probe failed: .*:8080/,
  },
  'a readiness gate that nothing opens': {
    main: sound(),
    pod: { readinessGates: [{ conditionType: 'example.com/balanced' }] },
    reason: 'ReadinessGate',
    says: /^it waits for its readiness gate example\.com\/balanced$/,
  },
  'an init container that crashes': {
    init: exiting(9, 'no schema'),
    main: sound(),
    reason: 'CrashLoop',
    says: /^container setup keeps exiting with code 9; its log ends: no schema$/,
  },
  'an init container that waits for ever, beside a harmless warning': {
    init: stuck('waiting for the database'),
    main: sound(),
    pod: HARMLESS,
    reason: 'Initializing',
    says: /^init container setup has not finished; its log ends: waiting for the database$/,
  },
  'a bad image, before the pod that waits for it': {
    init: stuck('waiting for the peer'),
    main: sound(),
    peer: { behaviour: 'bad-pull' },
    reason: 'ImagePull',
    says: /^container main cannot pull the image \S+$/,
  },
  'a hook that fails, and not the sidecar that is stopped with it': {
    isHook: true,
    init: sound({ restartPolicy: 'Always' }),
    main: exiting(3, 'no such table'),
    reason: 'ContainerFailed',
    says: /^container main exited with code 3; its log ends: no such table$/,
  },
  'a hook whose command does not exist': {
    isHook: true,
    main: NO_COMMAND,
    reason: 'StartError',
    says: /^container main cannot start: (?!.*log ends).*\/nope.*no such file or directory/i,
  },
  "a hook that outlasts its pod's deadline": {
    isHook: true,
    main: stuck(''),
    pod: { activeDeadlineSeconds: 2 },
    reason: 'DeadlineExceeded',
    says: /longer than the specified deadline$/,
  },
  'a hook that is evicted': {
    isHook: true,
    main: acting('evicted', 'head -c 3000000 /dev/zero > /scratch/file; exec sleep 3600', '', {
      volumeMounts: [{ name: 'scratch', mountPath: '/scratch' }],
    }),
    pod: { volumes: [{ name: 'scratch', emptyDir: { sizeLimit: '1Mi' } }] },
    reason: 'Evicted',
    says: /^Usage of EmptyDir volume .*exceeds the limit/,
  },
};

function objectsOf(name: string, { main, init, pod, isHook, peer }: Fault, platform: Platform) {
  const container = (name, { behaviour = '', ...fields }) => ({ name, image: platform.image(behaviour), ...fields });
  const podSpec = (main, more = {}) => ({
    terminationGracePeriodSeconds: 1,
    containers: [container('main', main)],
    ...more,
  });
  const deployment = (app: string, spec) => ({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: app },
    spec: { selector: { matchLabels: { app } }, template: { metadata: { labels: { app } }, spec } },
  });
  const spec = podSpec(main, { ...pod, initContainers: init ? [container('setup', init)] : [] });
  if (!isHook) return [deployment(name, spec), ...(peer ? [deployment(`${name}-peer`, podSpec(peer))] : [])];
  const metadata = { name, annotations: { 'helm.sh/hook': 'pre-install' } };
  const template = { spec: { ...spec, restartPolicy: 'Never' } };
  return [{ apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { backoffLimit: 0, template } }];
}

async function check(site: Site, name: string, fault: Fault) {
  const objects = objectsOf(name, fault, site.platform);
  const kind = fault.kind ?? 'Pod';
  const values = { objects: [...objects, ...(fault.beside ? [fault.beside] : [])] };
  await site.app(name, { values, timeout: '1h', soak: '1m', retry: SLOW_RETRY });
  try {
    let release: Awaited<ReturnType<Site['get']>>;
    const problem = await eventually(
      async () => {
        release = await site.get('HelmRelease', name);
        const { problems, phase } = release.status;
        const isComplete = problems.length === objects.length && (!fault.isHook || phase === 'FAILED');
        return (
          isComplete &&
          problems.every((each) => each.kind === kind) &&
          fault.says.test(problems[0].message) &&
          problems[0]
        );
      },
      () => `${name} to say ${fault.says}\nStatus: ${JSON.stringify(release?.status)}`,
      // A kubelet measures volumes every minute or two.
      150_000,
    );
    expect(problem.reason).to.equal(fault.reason);
    expect(messageOf(release)).to.include(`${kind} ${site.namespace}/${problem.name}: ${problem.message}`);
    const { conditions = [] } = (await site.get(kind, problem.name)).status;
    expect(conditions.find(({ type }) => type === 'Ready')?.status).to.not.equal('True');
    expect(JSON.stringify(await site.events(name))).to.not.match(HARMLESS_WORDS);
  } finally {
    await site.remove(name);
    await site.delete('Job', name);
  }
}

/** One test for each fault, on a site where Windvane is installed. While one is awaited, the next few already run. */
export function podFaults(site: () => Site) {
  const faults = Object.entries(FAULTS);
  const runs: Promise<void>[] = [];
  after(() => Promise.allSettled(runs));

  for (const [index, [title]] of faults.entries()) {
    it(title, () => {
      const end = Math.min(index + site().platform.podsAtOnce, faults.length);
      for (let next = index; next < end; next++) {
        runs[next] ??= check(site(), `fault-${String(next).padStart(2, '0')}`, faults[next][1]);
        // Its own test reports the failure.
        runs[next].catch(() => {});
      }
      return runs[index];
    });
  }
}
