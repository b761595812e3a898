import { messageOf } from '../../api/failure.js';
import { secretFree } from '../../api/masked.js';
import type { ReleasePolicy } from '../../api/policy.js';
import type { Condition } from '../../api/status.js';
import { hasCode } from '../../kube/errors.js';
import type { Handle, Reconciler, Result, Supervision } from '../../operator/reconciler.js';
import type { Logger } from '../../telemetry/logger.js';
import { faultIn } from './rules.js';

function statusOf({ metadata, spec, status }: ReleasePolicy): ReleasePolicy['status'] {
  const fault = faultIn(spec);
  const { generation: observedGeneration } = metadata;
  const cause = fault
    ? { reason: 'InvalidSpec', message: `${fault}. Until that is corrected, it holds every upgrade that it selects` }
    : { reason: 'InForce', message: 'The policy is in force' };
  const condition = (type: string, holds: boolean): Condition => {
    const value = holds ? 'True' : 'False';
    const same = status?.conditions?.find((each) => each.type === type && each.status === value);
    const lastTransitionTime = same?.lastTransitionTime ?? new Date().toISOString().replace(/\.\d+/, '');
    return { type, status: value, ...cause, observedGeneration, lastTransitionTime };
  };
  return {
    observedGeneration,
    conditions: [condition('Ready', !fault), ...(fault ? [condition('Stalled', true)] : [])],
  };
}

/** Says in a policy's status that it has been taken up. The releases apply it themselves. */
export class PolicyReconciler implements Reconciler<never> {
  constructor(
    private readonly handle: Handle<ReleasePolicy>,
    private readonly logger: Logger,
  ) {}

  async reconcile(): Promise<Result<never>> {
    const { writer } = this.handle;
    // A namespaced operator may have been given the right to read policies, and no other.
    await writer
      .writeStatus(() => secretFree(statusOf(writer.resource)))
      .catch((error: unknown) => {
        if (!hasCode(error, 403)) throw error;
      });
    return { kind: 'settled' };
  }

  async supervise(): Promise<Supervision> {
    return { kind: 'continue' };
  }

  async report(error: unknown): Promise<void> {
    const { kind, metadata } = this.handle.writer.resource;
    this.logger.warn(
      { kind },
      secretFree(`will try again to write the status of ${metadata.name}: ${messageOf(error)}`),
    );
  }

  close(): void {}
}
