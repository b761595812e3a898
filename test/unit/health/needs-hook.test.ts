import { expect } from 'chai';
import { mayNeedHook } from '../../../src/health/diagnosis/needs-hook.js';

const podWith = (status) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web-1' }, status });
const container = (state, rest = {}) => podWith({ containerStatuses: [{ name: 'main', state, ...rest }] });
const waitingFor = (reason, message = '') => container({ waiting: { reason, message } });

const UNREADY = container({ running: {} });
const READY = podWith({ conditions: [{ type: 'Ready', status: 'True' }] });
const CREATING = waitingFor('ContainerCreating');

function fixes(pods, { problem, apiVersion = 'apps/v1', kind = 'Deployment', state = 'waiting' } = {}) {
  const blockers = [{ ref: { apiVersion, kind, name: 'web' }, verdict: { state } }];
  return mayNeedHook({ blockers, problems: problem ? [{ kind: 'Pod', message: '', ...problem }] : [] }, [pods]);
}

describe('what a post hook may cure', () => {
  const crashed = { lastState: { terminated: { exitCode: 1 } } };
  const mount = (message) => ({ problem: { reason: 'FailedMount', message } });
  const unschedulable = podWith({ conditions: [{ type: 'PodScheduled', status: 'False' }] });

  for (const [title, expected, pods, options] of [
    ['a pod that runs unready beside a ready one', true, [UNREADY, READY]],
    ['a failing probe', true, [UNREADY], { problem: { reason: 'Unhealthy' } }],
    ['a running init container', true, [podWith({ initContainerStatuses: [{ state: { running: {} } }] })]],
    ['a crash loop', true, [container({ waiting: { reason: 'CrashLoopBackOff' } }, crashed)]],
    ['a missing Secret in a variable', true, [waitingFor('CreateContainerConfigError', 'secret "db" not found')]],
    ['a missing ConfigMap in a volume', true, [CREATING], mount('volume "c" : configmap "c" not found')],
    ['another fault of a volume', false, [CREATING], mount('mount failed: exit status 32')],
    ['an image that runs as root', false, [waitingFor('CreateContainerConfigError', 'image will run as root')]],
    ['a pod that is still being created', false, [CREATING]],
    ['a bad image beside an unready pod', false, [UNREADY, waitingFor('ImagePullBackOff')]],
    ['an unschedulable pod', false, [unschedulable]],
    ['a quota', false, [UNREADY], { problem: { reason: 'FailedCreate' } }],
    ['an unbound claim', false, [UNREADY], { problem: { kind: 'PersistentVolumeClaim', reason: 'Unbound' } }],
    ['a workload with no pod', false, []],
    ['a workload whose pods are all ready', false, [READY]],
    ['a Job that has failed', false, [UNREADY], { apiVersion: 'batch/v1', kind: 'Job', state: 'failed' }],
    ['a Service', false, [UNREADY], { apiVersion: 'v1', kind: 'Service' }],
  ]) {
    it(`${expected ? 'includes' : 'leaves out'} ${title}`, () => expect(fixes(pods, options)).to.equal(expected));
  }
});
