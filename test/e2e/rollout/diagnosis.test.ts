import { expect } from 'chai';
import { statefulSet } from '../../support/fixtures/stateful-set.js';
import { claim, configMap, deployment, hook, job } from '../../support/fixtures/templates.js';
import { messageOf, SLOW_RETRY } from '../../support/scene.js';
import { startWebhook } from '../../support/servers/admission.js';
import { sideBySide } from '../../support/side-by-side.js';

const PASSWORD = 'correct  horse-battery';
const LOG = 'env: [{name: SIM_LOG, value: "1\\n2\\n3\\n4\\n5\\n6\\nlogin with {{ .Values.password }} refused"}]';

async function noPods(scene) {
  await scene.create('apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: tight}\nspec: {hard: {pods: "0"}}');
  await scene.exists('ResourceQuota', 'tight', (quota) => quota.status?.used);
}

async function refusingWebhook(scene) {
  const webhook = await startWebhook(scene);
  webhook.refusal = `the value ${PASSWORD} is too weak`;
  await scene.create(webhook.configuration());
  await webhook.refusing();
}

const BLOCKERS = {
  'an image that cannot be pulled': {
    template: deployment('web', { image: 'sim/bad-pull:7', spec: 'replicas: 3' }),
    problem: { kind: 'Pod', reason: 'ImagePull' },
    says: /container main cannot pull the image sim\/bad-pull:7/,
  },
  'a crash loop, with its exit code and the end of its log': {
    template: deployment('web', { image: 'sim/crash:42', container: LOG }),
    problem: { kind: 'Pod', reason: 'CrashLoop' },
    says: /keeps exiting with code 42; its log ends: 3\W+4\W+5\W+6\W+login with \*\*\* refused/,
  },
  'a crashing init container': {
    template: statefulSet('web', { pod: 'initContainers: [{name: setup, image: "sim/crash:9"}]' }),
    problem: { kind: 'Pod', reason: 'CrashLoop' },
    says: /container setup keeps exiting with code 9/,
  },
  'a pod that cannot be scheduled': {
    template: deployment('web', { pod: 'nodeSelector: {disk: none}' }),
    problem: { kind: 'Pod', reason: 'Unschedulable' },
    says: /cannot be scheduled: .*selector/,
  },
  "a quota on a Deployment's pods": {
    prepare: noPods,
    template: deployment('web'),
    problem: { kind: 'Deployment', reason: 'FailedCreate' },
    says: /its pods are forbidden: exceeded quota: tight/,
  },
  "a quota on a StatefulSet's pods": {
    prepare: noPods,
    template: statefulSet('web'),
    problem: { kind: 'StatefulSet', reason: 'FailedCreate' },
    says: /exceeded quota: tight/,
  },
  'a Secret that is missing from the environment': {
    template: deployment('web', { container: 'envFrom: [{secretRef: {name: absent}}]' }),
    problem: { kind: 'Pod', reason: 'CreateContainerConfigError' },
    says: /secret "absent" not found/,
  },
  'a Secret that is missing from a volume': {
    template: deployment('web', {
      pod: 'volumes: [{name: keys, secret: {secretName: absent}}]',
      container: 'volumeMounts: [{name: keys, mountPath: /keys}]',
    }),
    problem: { kind: 'Pod', reason: 'FailedMount' },
    says: /secret "absent" not found/,
  },
  'an unbound claim, before the pod that waits for it': {
    template: `${claim('data', { spec: 'storageClassName: absent' })}---${deployment('web', { pod: 'volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]' })}`,
    problem: { kind: 'PersistentVolumeClaim', name: 'data', reason: 'ProvisioningFailed' },
    says: /"absent" not found/,
  },
  "the unbound claim of a StatefulSet's pod": {
    template: statefulSet('web', {
      spec: 'volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]',
    }),
    problem: { kind: 'PersistentVolumeClaim', name: 'data-web-0', reason: 'ProvisioningFailed' },
    says: /"absent" not found/,
  },
  "a webhook's refusal": {
    prepare: refusingWebhook,
    template: configMap('guarded'),
    problem: { kind: 'ConfigMap', name: 'guarded', reason: 'Denied' },
    says: /webhook "guard\.\S+" denied the request: the value \*\*\* is too weak/,
  },
  'a failed hook, with its log': {
    template: job('migrate', {
      metadata: hook('pre-install', { policy: 'hook-failed' }),
      image: 'sim/crash:3',
      container: LOG,
    }),
    problem: { kind: 'Pod', reason: 'ContainerFailed' },
    says: /exited with code 3; its log ends: .*login with \*\*\* refused/s,
    reason: 'HookFailed',
  },
  'a hook whose pod cannot be created': {
    template: job('migrate', { metadata: hook('pre-install'), pod: 'serviceAccountName: absent' }),
    problem: { kind: 'Job', name: 'migrate', reason: 'FailedCreate' },
    says: /serviceaccount "absent" not found/,
  },
};

/** Each attempt of a hook has a pod of its own. */
const wordsOf = (release) => messageOf(release).replace(/migrate-\w{5}/, 'migrate');

describe('naming what blocks a release', () => {
  const scenario = sideBySide();

  for (const [title, { prepare, template, problem, says, reason }] of Object.entries(BLOCKERS)) {
    scenario(`names ${title}`, async (scene) => {
      await prepare?.(scene);
      await scene.create({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'values' },
        stringData: { password: PASSWORD },
      });
      await scene.chart('web', { template });
      const valuesFrom = [{ kind: 'Secret', name: 'values', valuesKey: 'password', targetPath: 'password' }];
      await scene.release('web', { valuesFrom, retry: SLOW_RETRY });
      const isNamed = (release) =>
        says.test(messageOf(release)) && (!reason || release.status.conditions.some((each) => each.reason === reason));
      const first = await scene.until('web', isNamed);
      expect(first.status.problems).to.have.length(1);
      expect(first.status.problems[0]).to.include({ namespace: scene.namespace, ...problem });
      expect(first.status.problems[0].message).to.match(says);
      expect(messageOf(first)).to.have.length.below(350);

      // A new operator finds the cause afresh, and must choose the same words.
      await scene.start();
      await scene.edit('web', { interval: '1h' });
      const second = await scene.until('web', isNamed);
      expect(wordsOf(second)).to.equal(wordsOf(first));
      expect(JSON.stringify([first.status, second.status, await scene.events('web'), scene.logs])).to.not.include(
        'horse',
      );
    });
  }

  scenario('names a quota that refuses some pods, while the others are starting', async (scene) => {
    await scene.create('apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: tight}\nspec: {hard: {pods: "1"}}');
    await scene.exists('ResourceQuota', 'tight', (quota) => quota.status?.used);
    await scene.chart('web', { app: deployment('web', { image: 'sim/bad-probe', spec: 'replicas: 2' }) });
    await scene.release('web');
    const { status } = await scene.until('web', ({ status }) => status.problems.length === 2);
    expect(status.problems.map(({ reason }) => reason)).to.eql(['FailedCreate', 'Unhealthy']);
  });

  scenario("masks a Secret in the runtime's error", async (scene) => {
    await scene.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'db' },
      stringData: { key: 'tiger-lily' },
    });
    // A kubelet would fill this in from `$(key)`.
    const container = 'command: [/opt/tiger-lily]\n          envFrom: [{secretRef: {name: db}}]';
    await scene.chart('web', { app: deployment('web', { image: 'sim/no-command', container }) });
    await scene.release('web');
    await scene.reason('web', 'Progressing', /cannot start: .*exec: "\/opt\/\*\*\*"/);
    expect(JSON.stringify([await scene.events('web'), scene.logs])).to.not.include('tiger');
  });

  scenario('takes a recurring warning for the newest by when it was last seen', async (scene) => {
    await scene.chart('web', { claim: claim('data', { spec: 'storageClassName: ""' }) });
    await scene.release('web');
    const { namespace } = scene;
    const involvedObject = { namespace, name: 'data', uid: await scene.uid('PersistentVolumeClaim', 'data') };
    const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().replace('Z', '000Z');
    const warning = (reason, times) => ({
      ...{ apiVersion: 'v1', kind: 'Event', metadata: { name: `data.${reason.toLowerCase()}` }, type: 'Warning' },
      ...{ involvedObject, reason, message: reason, ...times },
    });
    const reporter = { reportingComponent: 'example.com/storage', reportingInstance: 'one', action: 'Provision' };
    await scene.create(
      warning('Recurring', { ...reporter, eventTime: inHours(-1), series: { count: 9, lastObservedTime: inHours(2) } }),
      warning('Once', { lastTimestamp: inHours(1) }),
    );
    // A new operator sees both at its first look.
    await scene.start();
    const { status } = await scene.until('web', ({ status }) => /Recurring|Once/.test(status.problems[0].reason));
    expect(status.problems[0].reason).to.equal('Recurring');
  });
});
