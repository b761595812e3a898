import { findCondition, type HelmRelease } from '../../src/api/release.js';
import { verdictOf } from '../../src/health/readiness/verdicts.js';
import { JSON_PATCH } from '../../src/kube/client.js';
import type { KubeObject } from '../../src/kube/objects.js';
import { SLOW_RETRY } from '../../test/support/scene.js';
import { startRepository } from '../../test/support/servers/repository.js';
import { adopt } from './adoption.js';
import { type State, stateOf } from './fields.js';
import { type Lab, RELEASE, TIMEOUT } from './lab.js';
import { type Action, helmFailure, windvaneFailure } from './runs.js';
import { withStandInSecrets } from './stand-in.js';
import type { Chart } from './subject.js';

export type Leg = 'install' | 'adopt' | 'upgrade' | 'roll back';

/** One tool's way from an old chart to a new one and back. It ends at the first leg that fails. */
export interface Journey {
  states: Partial<Record<Leg, State>>;
  failure?: { leg: Leg; message: string };
}

async function travel(lab: Lab, legs: [Leg, Action][]): Promise<Journey> {
  await lab.reset();
  const states: Journey['states'] = {};
  for (const [leg, action] of legs) {
    const message = await withStandInSecrets(lab.scene, action);
    if (message !== undefined) return { states, failure: { leg, message } };
    states[leg] = await stateOf(await lab.objects());
  }
  return { states };
}

type Helm = 'helm3' | 'helm4';

function run(lab: Lab, helm: Helm, ...args: string[]): Action {
  return () => helmFailure(lab.scene[helm](...args, '--wait', `--timeout=${TIMEOUT}`));
}

function install(lab: Lab, helm: Helm, { path, flags }: Chart): Action {
  return run(lab, helm, 'install', RELEASE, path, ...flags);
}

/** `crds` are in the cluster first. Helm 3 leaves them as they are. */
export function installAfresh(lab: Lab, helm: Helm, chart: Chart, crds: KubeObject[] = []): Promise<Journey> {
  const overCrds: Action = async () => {
    const { client } = lab.scene.server;
    const path = await lab.scene.path('CustomResourceDefinition');
    for (const {
      apiVersion,
      kind,
      metadata: { name },
      spec,
    } of crds) {
      const body = { apiVersion, kind, metadata: { name }, spec };
      await client.request('POST', path, { body, query: { fieldManager: 'helm' } });
      await lab.scene.exists(kind, name, (live) => verdictOf(live).state === 'ready');
    }
    return install(lab, helm, chart)();
  };
  return travel(lab, [['install', overCrds]]);
}

export function travelWithHelm(lab: Lab, old: Chart, next: Chart): Promise<Journey> {
  return travel(lab, [
    ['install', install(lab, 'helm3', old)],
    ['upgrade', run(lab, 'helm3', 'upgrade', RELEASE, next.path, ...next.flags, '--reset-values')],
    ['roll back', run(lab, 'helm3', 'rollback', RELEASE, '1')],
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
    // `approval: Never` would also consent to the deletion of protected objects.
    await scene.edit(RELEASE, { approval: null });
    await scene.ready(RELEASE);
    await scene.annotate(RELEASE, 'rollback-to', '1');
    return windvaneFailure(lab, isRolledBack);
  };
  try {
    for (const { path } of [old, next]) await repository.publish(path);
    return await travel(lab, [
      ['install', install(lab, 'helm3', old)],
      ['adopt', async () => (await adopt(lab, repository.url)).failure],
      ['upgrade', upgrade],
      ['roll back', rollBack],
    ]);
  } finally {
    await scene.stop();
    await repository.close();
  }
}
