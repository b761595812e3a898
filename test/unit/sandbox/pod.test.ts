import { expect } from 'chai';
import { behaviourOfImage, Overrides } from '../../../src/sandbox/node/behaviour.js';
import { advancePod, nextChangeOf, type PodRun } from '../../../src/sandbox/node/pod.js';

const pod = (restartPolicy: string, image: string, initContainers: object[] = [], container = {}) => ({
  metadata: {},
  spec: { restartPolicy, initContainers, containers: [{ name: 'main', image, ...container }] },
});
const probed = (image: string) => pod('Always', image, [], { readinessProbe: {} });
const advance = (previous: PodRun | undefined, subject, now = 0, override?: string) =>
  advancePod(previous, subject, {
    obstacles: { configErrors: new Map() },
    override: override ? behaviourOfImage(`sim/${override}`) : undefined,
    now,
  });

function summary({ phase, initContainers, containers }: PodRun) {
  const states = [...initContainers, ...containers].map(({ status: { state, ready } }) => {
    if (state.running) return ready ? 'ready' : 'unready';
    return state.waiting?.reason ?? `exit ${state.terminated?.exitCode}`;
  });
  return `${phase}: ${states.join(', ')}`;
}

describe('a simulated pod', () => {
  for (const [restartPolicy, image, atFirst, later = atFirst] of [
    ['Always', 'nginx:1.27', 'Running: ready'],
    ['Always', 'sim/ready:v2', 'Running: ready'],
    ['Always', 'notsim/crash:1', 'Running: ready'],
    ['Always', 'registry.test/sim/never-ready:1.0', 'Running: unready'],
    ['Always', 'sim/slow:1.5', 'Running: unready', 'Running: ready'],
    ['Always', 'sim/bad-pull', 'Pending: ErrImagePull', 'Pending: ImagePullBackOff'],
    ['Always', 'sim/raedy', 'Pending: ErrImagePull', 'Pending: ImagePullBackOff'],
    ['Always', 'sim/crash:256', 'Pending: ErrImagePull', 'Pending: ImagePullBackOff'],
    ['Always', 'sim/crash:3', 'Running: ready', 'Running: exit 3'],
    ['Always', 'sim/crash:0', 'Running: ready', 'Running: exit 0'],
    ['Always', 'sim/oom:2', 'Running: ready', 'Running: exit 137'],
    ['Always', 'sim/hung:2', 'Running: unready', 'Running: CrashLoopBackOff'],
    ['Always', 'sim/no-command', 'Running: RunContainerError', 'Running: CrashLoopBackOff'],
    ['Never', 'sim/no-command', 'Failed: exit 128'],
    ['Always', 'sim/bad-hook', 'Running: PostStartHookError', 'Running: CrashLoopBackOff'],
    ['Never', 'sim/evicted', 'Running: unready', 'Failed: exit 137'],
    ['Always', 'sim/Ready', 'Pending: InvalidImageName'],
    ['Never', 'sim/oom:2', 'Running: unready', 'Failed: exit 137'],
    ['OnFailure', 'busybox', 'Succeeded: exit 0'],
    ['OnFailure', 'sim/crash:3', 'Running: exit 3'],
    ['Never', 'sim/crash:3', 'Failed: exit 3'],
    ['Never', 'sim/slow:1', 'Running: unready', 'Succeeded: exit 0'],
    ['Never', 'sim/never-ready', 'Running: unready'],
  ]) {
    it(`of ${image} with restartPolicy ${restartPolicy} is ${later}`, () => {
      const subject = pod(restartPolicy, image);
      const run = advance(undefined, subject);
      expect(summary(run)).to.equal(atFirst);
      expect(summary(advance(run, subject, 2000))).to.equal(later);
    });
  }

  it('counts a restart after each doubling back-off, and none in between', () => {
    const subject = probed('sim/crash:3');
    let run: PodRun | undefined;
    const seen = [0, 9_999, 10_000, 10_500, 30_000, 30_500].map((now) => {
      run = advance(run, subject, now);
      return [run.containers[0].status.restartCount, nextChangeOf(run)];
    });
    expect(seen).to.eql([
      [1, 500],
      [1, 10_000],
      [2, 10_500],
      [2, 30_000],
      [3, 30_500],
      [3, 70_000],
    ]);
  });

  it('is ready for an instant at each restart of a crash loop, unless it has a readiness probe', () => {
    const readiness = (subject) => {
      let run: PodRun | undefined;
      return [0, 1000, 11_000, 12_000].map((now) => {
        run = advance(run, subject, now);
        return run.containers[0].status.ready;
      });
    };
    expect(readiness(pod('Always', 'sim/crash:3'))).to.eql([true, false, true, false]);
    expect(readiness(probed('sim/crash:3'))).to.eql([false, false, false, false]);
  });

  it('recovers from crashing at once, keeping its last termination', () => {
    const subject = probed('sim/crash:3');
    const run = advance(advance(undefined, subject), subject, 1, 'ready');
    expect(summary(run)).to.equal('Running: ready');
    expect(run.containers[0].status.lastState.terminated?.exitCode).to.equal(3);
  });

  it('restarts a container whose image is changed', () => {
    const run = advance(advance(undefined, pod('Always', 'web:1')), pod('Always', 'web:2'));
    expect(run.containers[0].status).to.include({ image: 'web:2', restartCount: 1, ready: true });
  });

  it('runs its init containers one after another', () => {
    const subject = pod('Always', 'web', [
      { name: 'a', image: 'sim/slow:1' },
      { name: 'b', image: 'busybox' },
    ]);
    const run = advance(undefined, subject);
    expect(summary(run)).to.equal('Pending: unready, PodInitializing, PodInitializing');
    expect(summary(advance(run, subject, 1000))).to.equal('Running: exit 0, exit 0, ready');
  });

  it('fails with its init container only if it may not restart', () => {
    const init = [{ name: 'a', image: 'sim/crash:2' }];
    expect(summary(advance(undefined, pod('Never', 'web', init)))).to.equal('Failed: exit 2, PodInitializing');
    const subject = pod('Always', 'web', init);
    expect(summary(advance(advance(undefined, subject), subject, 50))).to.equal(
      'Pending: CrashLoopBackOff, PodInitializing',
    );
  });

  it('stops its sidecar when its work is done', () => {
    const subject = pod('Never', 'sim/slow:1', [{ name: 'proxy', image: 'envoy', restartPolicy: 'Always' }]);
    const run = advance(undefined, subject);
    expect(summary(run)).to.equal('Running: ready, unready');
    expect(summary(advance(run, subject, 1000))).to.equal('Succeeded: exit 137, exit 0');
  });

  it('fails when it is deleted in the middle of a task', () => {
    const subject = pod('Never', 'sim/never-ready');
    const deleted = { ...subject, metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } };
    expect(summary(advance(advance(undefined, subject), deleted))).to.equal('Failed: exit 137');
  });

  it('stays ended', () => {
    const subject = pod('Never', 'sim/crash:3');
    expect(summary(advance(advance(undefined, subject), subject, 1, 'ready'))).to.equal('Failed: exit 3');
  });
});

describe('behaviour overrides', () => {
  it('choose the longest prefix within the namespace', () => {
    const overrides = new Overrides();
    overrides.set({ namespace: 'a', namePrefix: 'web' }, 'crash:3');
    overrides.set({ namespace: 'a' }, 'never-ready');
    expect(overrides.find('a', 'web-1')).to.eql({ kind: 'crash', exitCode: 3 });
    expect(overrides.find('b', 'web-1')).to.equal(undefined);
    overrides.set({ namespace: 'a', namePrefix: 'web' }, undefined);
    expect(overrides.find('a', 'web-1')).to.eql({ kind: 'never-ready' });
  });

  it('refuse an unknown behaviour', () => {
    expect(() => new Overrides().set({ namespace: 'a' }, 'slow')).to.throw('"slow" is no behaviour');
  });
});
