import { expect } from 'chai';
import { CUT } from '../../../src/api/text.js';
import { LogTails, printedIn } from '../../../src/health/diagnosis/log-tails.js';
import { isStarting, podProblem, withKills } from '../../../src/health/diagnosis/pod-problems.js';
import { podWait } from '../../../src/health/diagnosis/pod-waits.js';

const podWith = (main, status = {}, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web' },
  spec: { restartPolicy: 'Always', containers: [{ name: 'main' }], ...spec },
  status: { containerStatuses: [{ name: 'main', ready: false, ...main }], ...status },
});
const waiting = (reason, message?) => ({ waiting: { reason, message } });
const RUNNING = { running: {} };

describe("what a pod's status says is wrong", () => {
  /** The states through which a kubelet takes a container that it restarts. */
  const loopOf = (terminated, ...reasons) =>
    [{ terminated }, RUNNING, ...reasons.map((reason) => waiting(reason, `${reason} in other words`))].map((state) =>
      podWith({ state, lastState: { terminated }, restartCount: 2 }),
    );

  for (const [title, pods, message] of [
    [
      'a process that cannot be started',
      loopOf({ exitCode: 128, reason: 'StartError', message: 'no /nope' }, 'RunContainerError', 'CrashLoopBackOff'),
      'container main cannot start: no /nope',
    ],
    [
      'a server that ends without an error',
      loopOf({ exitCode: 0, reason: 'Completed' }, 'CrashLoopBackOff'),
      'container main keeps exiting with code 0',
    ],
    [
      'a postStart hook that fails',
      loopOf({ exitCode: 137, reason: 'Error' }, 'PostStartHookError', 'CrashLoopBackOff'),
      'container main keeps exiting with code 137',
    ],
  ]) {
    it(`is the same at each turn of ${title}`, () => {
      for (const pod of pods) expect(podProblem(pod).message).to.equal(message);
    });
  }

  it('is not an exit after which the container has been ready for long', () => {
    const main = {
      state: { running: { startedAt: '2026-01-01T00:00:00Z' } },
      lastState: { terminated: { exitCode: 1 } },
      restartCount: 1,
    };
    const unreadySince = (lastTransitionTime) =>
      podProblem(podWith(main, { conditions: [{ type: 'ContainersReady', status: 'False', lastTransitionTime }] }));
    expect(unreadySince('2026-01-02T00:00:00Z')).to.equal(undefined);
    // A kubelet that kills a ready container starts the next one before it reports either.
    expect(unreadySince('2026-01-01T00:00:03Z').reason).to.equal('CrashLoop');
  });

  it('is nothing for a server that is starting after one clean restart', () => {
    const pod = podWith({ state: RUNNING, lastState: { terminated: { exitCode: 0 } }, restartCount: 1 });
    expect(podProblem(pod)).to.equal(undefined);
  });

  it('is the eviction, and not the kill that came of it', () => {
    const evicted = { phase: 'Failed', reason: 'Evicted', message: 'The node was low on resource: memory.' };
    const pod = podWith({ state: { terminated: { exitCode: 137 } } }, evicted);
    expect(podProblem(pod)).to.eql({ reason: 'Evicted', message: evicted.message });
  });

  it("is nothing for a task's container that has done its work", () => {
    const pod = podWith({ state: { terminated: { exitCode: 0 } } }, {}, { restartPolicy: 'OnFailure' });
    expect(podProblem(pod)).to.equal(undefined);
  });

  it('has the check for which the kubelet killed that same container', () => {
    const crash = { reason: 'CrashLoop', message: 'it exits', log: { container: 'main', previous: true } };
    const said = (container, message) => withKills(crash, [{ reason: 'Killing', container, message }]).message;
    expect(said('main', 'Container main failed startup probe, will be restarted')).to.match(/its startup probe$/);
    expect(said('main', 'FailedPostStartHook')).to.match(/its postStart hook$/);
    expect(said('main', 'Stopping container main')).to.equal('it exits');
    expect(said('proxy', 'Container proxy failed liveness probe, will be restarted')).to.equal('it exits');
  });
});

describe('what holds up a pod that shows no fault', () => {
  const harmless = { reason: 'MissingClusterDNS', message: 'kubelet does not have ClusterDNS IP configured' };
  const mount = { reason: 'FailedMount', message: 'failed to sync configmap cache' };
  const probe = (kind, container = 'main') => ({ reason: 'Unhealthy', message: `${kind} probe failed`, container });
  const creating = { state: waiting('ContainerCreating') };
  const setUp = { conditions: [{ type: 'PodReadyToStartContainers', status: 'True' }] };
  const initializing = (setup) =>
    podWith(
      { state: waiting('PodInitializing') },
      { initContainerStatuses: [{ name: 'setup', started: false, state: RUNNING }] },
      { initContainers: [{ name: 'setup', ...setup }] },
    );

  for (const [title, pod, warnings, message] of [
    ['no harmless warning', podWith(creating), [harmless], undefined],
    ['the warning that blocks, under a newer one', podWith(creating), [harmless, mount], mount.message],
    ['no warning about a volume that has been mounted since', podWith(creating, setUp), [mount], undefined],
    ['nor that warning once a container runs', podWith({ state: RUNNING }), [mount], undefined],
    [
      'the probe that has its turn',
      podWith({ state: RUNNING, started: true }),
      [harmless, probe('Startup'), probe('Readiness', 'other'), probe('Readiness')],
      'container main is not ready: Readiness probe failed',
    ],
    ['an init container', initializing({}), [harmless, mount], 'init container setup has not finished'],
    [
      "a sidecar's startup probe",
      initializing({ restartPolicy: 'Always' }),
      [probe('Startup', 'setup')],
      'container setup is not ready: Startup probe failed',
    ],
  ]) {
    it(`is ${title}`, () => {
      expect(podWait(pod, warnings)?.message).to.equal(message);
      expect(isStarting(pod)).to.equal(true);
    });
  }
});

describe("the end of a container's log", () => {
  const stamped = (...lines) => lines.map((line) => `2026-01-02T03:04:05.678901234Z ${line}\n`).join('');

  it('is what the container printed', () => {
    const lines = ['2026-01-01T00:00:00Z its own time', '', '  unable to retrieve container logs for it'];
    expect(printedIn(stamped(...lines))).to.equal(lines.join('\n'));
  });

  it('is not an error that the kubelet sends in its place', () => {
    expect(printedIn('unable to retrieve container logs for containerd://dccaec')).to.equal('');
    expect(printedIn('failed to try resolving symlinks in path "/var/log/pods/x/0.log": no such file')).to.equal('');
  });

  it('is marked where the limit cut it, so that half a secret is masked', () => {
    expect(printedIn(stamped('x'.repeat(20_000)).slice(0, 16 * 1024)).slice(-2)).to.equal(`x${CUT}`);
  });

  it('is read again at intervals that double while the container runs, and never after it has ended', () => {
    const tails = new LogTails();
    tails.set('ended', 'bye', { isGrowing: false, now: 0 });
    const reads = [0];
    for (let now = 0; reads.length < 5; reads.push(now)) {
      expect(tails.get('runs', now)).to.equal('');
      tails.set('runs', 'waiting', { isGrowing: true, now });
      now = tails.nextStaleAfter(now);
      expect(tails.get('runs', now - 1)).to.equal('waiting');
    }
    expect(reads).to.eql([0, 5000, 10_000, 20_000, 40_000]);
    expect(tails.nextStaleAfter(40_000)).to.equal(undefined);
    expect(tails.get('ended', 1e9)).to.equal('bye');
  });
});
