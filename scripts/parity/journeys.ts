import { findCondition, type HelmRelease } from '../../src/api/release.js';
import { JSON_PATCH } from '../../src/kube/client.js';
import { startRepository } from '../../test/support/repository.js';
import { SLOW_RETRY } from '../../test/support/scene.js';
import { adopt } from './adoption.js';
import { type State, stateOf } from './fields.js';
import { type Lab, RELEASE, TIMEOUT } from './lab.js';
import { helmFailure, windvaneFailure } from './runs.js';
import { withStandInSecrets } from './stand-in.js';
import type { Chart } from './subject.js';

export type Leg = 'install' | 'adopt' | 'upgrade' | 'roll back';

/** One tool's way from an old chart to a new one and back. It ends at the first leg that fails. */
export interface Journey {
  states: Partial<Record<Leg, State>>;
  failure?: { leg: Leg; message: string };
}

/** Each action resolves to the reason why it failed, if it did. */
async function travel(lab: Lab, legs: [Leg, () => Promise<string | undefined>][]): Promise<Journey> {
  await lab.reset();
  const states: Journey['states'] = {};
  for (const [leg, action] of legs) {
    const message = await withStandInSecrets(lab.scene, action);
    if (message !== undefined) return { states, failure: { leg, message } };
    states[leg] = await stateOf(await lab.objects());
  }
  return { states };
}

function helm3(lab: Lab, ...args: string[]): () => Promise<string | undefined> {
  return () => helmFailure(lab.scene.helm3(...args, '--wait', `--timeout=${TIMEOUT}`));
}

function install(lab: Lab, { path, flags }: Chart): [Leg, () => Promise<string | undefined>] {
  return ['install', helm3(lab, 'install', RELEASE, path, ...flags)];
}

export function installAfresh(lab: Lab, chart: Chart): Promise<Journey> {
  return travel(lab, [install(lab, chart)]);
}

export function travelWithHelm(lab: Lab, old: Chart, next: Chart): Promise<Journey> {
  return travel(lab, [
    install(lab, old),
    ['upgrade', helm3(lab, 'upgrade', RELEASE, next.path, ...next.flags, '--reset-values')],
    ['roll back', helm3(lab, 'rollback', RELEASE, '1')],
  ]);
}

function isRolledBack({ status }: HelmRelease): boolean {
  return findCondition(status, 'Ready')?.reason === 'HeldAtRevision';
}

/** Helm 3 installs, and the operator does the rest, with both charts served from a repository on loopback. */
export async function travelWithWindvane(lab: Lab, old: Chart, next: Chart): Promise<Journey> {
  const { scene } = lab;
  const repository = await startRepository();
  const upgrade = async (): Promise<string | undefined> => {
    const spec = {
      'chart/version': next.version,
      values: next.values,
      timeout: TIMEOUT,
      retry: SLOW_RETRY,
      approval: 'Never',
    };
    const body = Object.entries(spec).map(([path, value]) => ({ op: 'add', path: `/spec/${path}`, value }));
    await scene.patch('HelmRelease', RELEASE, body, { contentType: JSON_PATCH });
    return windvaneFailure(lab);
  };
  const rollBack = async (): Promise<string | undefined> => {
    await scene.annotate(RELEASE, 'rollback-to', '1');
    return windvaneFailure(lab, isRolledBack);
  };
  try {
    for (const { path } of [old, next]) await repository.publish(path);
    return await travel(lab, [
      install(lab, old),
      ['adopt', () => adopt(lab, repository.url)],
      ['upgrade', upgrade],
      ['roll back', rollBack],
    ]);
  } finally {
    await scene.stop();
    await repository.close();
  }
}
