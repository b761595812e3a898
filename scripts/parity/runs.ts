import { messageOf } from '../../src/api/failure.js';
import { findCondition, type HelmRelease, isReady } from '../../src/api/release.js';
import { SLOW_RETRY } from '../../test/support/scene.js';
import { startRepository } from '../../test/support/servers/repository.js';
import { eventually } from '../../test/support/wait.js';
import { type Run, STEPS, type Step } from './compare.js';
import { stateOf } from './fields.js';
import { type Lab, PATIENCE_MS, RELEASE, TIMEOUT } from './lab.js';
import { withStandInSecrets } from './stand-in.js';
import type { Subject } from './subject.js';

/** Resolves to the reason why it failed, if it did. */
export type Action = () => Promise<string | undefined>;

async function record(lab: Lab, actions: Record<Step, Action>): Promise<Run> {
  await lab.reset();
  const run: Run = { states: {} };
  for (const step of STEPS) {
    const message = await (step === 'install' ? withStandInSecrets(lab.scene, actions.install) : actions[step]());
    if (message !== undefined) return { ...run, failure: { step, message } };
    run.states[step] = await stateOf(await lab.objects());
  }
  return run;
}

/** Helm's error on one line, or undefined if the command worked. */
export function helmFailure(command: Promise<unknown>): Promise<string | undefined> {
  return command.then(
    () => undefined,
    (error: unknown) =>
      messageOf(error)
        .replace(/^.*?\nError: /s, '')
        .replace(/\s+/g, ' ')
        .trim(),
  );
}

export function timeOutFaults(helmError: string): string[] {
  return /deadline exceeded|timed out/.test(helmError) ? ['a time-out says nothing about the chart'] : [];
}

export function runWithHelm(lab: Lab, { first, second, flags }: Subject): Promise<Run> {
  const helm = (...args: string[]): Promise<string | undefined> =>
    helmFailure(lab.scene.helm4(...args, '--wait', `--timeout=${TIMEOUT}`));
  return record(lab, {
    install: () => helm('install', RELEASE, first, ...flags),
    upgrade: () => helm('upgrade', RELEASE, second, ...flags),
    uninstall: () => helm('uninstall', RELEASE),
  });
}

/** Waits until the HelmRelease is as wanted, is gone or has failed, and gives the message of a failure. */
export async function windvaneFailure({ scene }: Lab, isAsWanted = isReady): Promise<string | undefined> {
  let release: HelmRelease | undefined;
  const hasFailed = (): boolean => release?.status?.phase === 'FAILED' || Boolean(release?.status?.failures);
  await eventually(
    async () => {
      release = await scene.get('HelmRelease', RELEASE);
      if (!release) return true;
      const { metadata, status } = release;
      const done = hasFailed() || (isAsWanted(release) && !metadata.deletionTimestamp);
      return done && status?.observedGeneration === metadata.generation;
    },
    () => `the HelmRelease to settle: ${JSON.stringify(release?.status)}`,
    PATIENCE_MS,
  );
  return hasFailed() ? findCondition(release?.status, 'Ready')?.message : undefined;
}

/** Through the operator, with the chart served from a repository on loopback. */
export async function runWithWindvane(lab: Lab, subject: Subject, whenInstalled: () => Promise<void>): Promise<Run> {
  const { scene } = lab;
  const repository = await startRepository();
  return record(lab, {
    async install() {
      await repository.publish(subject.first);
      await repository.publish(subject.second);
      await scene.start();
      await scene.release(RELEASE, {
        chart: { repository: repository.url, name: subject.name, version: subject.versions[0] },
        values: subject.values,
        timeout: TIMEOUT,
        retry: SLOW_RETRY,
        approval: 'Never',
        deletionPolicy: 'Purge',
        drift: { mode: 'Correct' },
      });
      const failure = await windvaneFailure(lab);
      if (failure === undefined) await whenInstalled();
      return failure;
    },
    async upgrade() {
      await scene.edit(RELEASE, { chart: { version: subject.versions[1] } });
      return windvaneFailure(lab);
    },
    async uninstall() {
      await scene.delete('HelmRelease', RELEASE);
      return windvaneFailure(lab);
    },
  }).finally(() => repository.close());
}
