import type { Peers } from './peers.js';
import type { Priority } from './queue.js';
import type { Managed, ResourceWriter } from './resource-writer.js';

/** What else brings the next pass, besides a change of anything that this one subscribed to and then read. */
interface Timing {
  /** Epoch ms. */
  until?: number | undefined;
  /** Something was read that no watch reports, so it is read again after a growing pause. */
  poll?: boolean;
  /** A change has been put off or is being looked for, and status may not tell of it yet. */
  isBusy?: boolean;
}

/** How a pass ends. The controller turns each of these into a wake-up, so no pass can end without one. */
export type Result<Task> =
  /** Something was changed, and the next pass follows at once. */
  | { kind: 'again' }
  /** `run` goes on beside later passes, and its end brings another. */
  | ({ kind: 'start'; task: Task; run(signal: AbortSignal): Promise<void> } & Timing)
  | ({ kind: 'settled' } & Timing)
  | ({ kind: 'waiting'; reason: string } & Timing);

/** How a pass ends while a task runs. */
export type Supervision = { kind: 'continue'; until?: number | undefined } | { kind: 'interrupt' };

/** The rules of one resource. Its passes never overlap. A pass or a task that throws is tried again after a pause. */
export interface Reconciler<Task> {
  reconcile(): Promise<Result<Task>>;
  supervise(task: Task): Promise<Supervision>;
  /** Tells of an error that ended a pass or a task. */
  report(error: unknown, errorsInARow: number): Promise<void>;
  /** Called once no pass or task is left. */
  close(): void;
}

/** What the controller gives to the reconciler of one resource. */
export interface Handle<R extends Managed> {
  writer: ResourceWriter<R>;
  peers: Peers<R>;
  /** Asks for a pass. One that is asked for during a pass follows it. */
  wake(priority: Priority): void;
  hasTask(): boolean;
  /** Fires when the resource is gone or has left this shard, and when the controller stops. */
  signal: AbortSignal;
  /** Whether the resource was there before the controller started. */
  isFromStartUp: boolean;
}
