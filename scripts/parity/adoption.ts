import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { sameJson } from '../../src/api/json.js';
import { idOf, refOf } from '../../src/kube/objects.js';
import { kubectl } from '../../test/support/programs.js';
import { startRepository } from '../../test/support/servers/repository.js';
import { stateOf } from './fields.js';
import { type Lab, RELEASE, TIMEOUT } from './lab.js';
import { driftFaults, waitForSilence } from './quiet.js';
import { helmFailure, timeOutFaults, windvaneFailure } from './runs.js';
import { withStandInSecrets } from './stand-in.js';
import type { Subject } from './subject.js';
import type { Verdict } from './verdict.js';

const WINDVANE = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** The content, UID and generation of each object. A pod restart begins with a change to one of these. */
async function fingerprints(lab: Lab): Promise<Map<string, string>> {
  const objects = await lab.objects();
  const state = await stateOf(objects);
  return new Map(
    objects.map((object) => {
      const id = idOf(refOf(object));
      return [id, JSON.stringify([object.metadata.generation, ...(state.get(id) ?? [])])];
    }),
  );
}

/** What `windvane import` prints, also for a release that its next upgrade would change. */
function imported({ scene }: Lab, repository: string): Promise<{ stdout: string; stderr: string }> {
  const args = [WINDVANE, 'import', RELEASE, '--namespace', scene.namespace, '--repository', repository];
  const env = { KUBECONFIG: scene.sandbox.kubeconfig, PATH: dirname(scene.sandbox.programs.helm) };
  return promisify(execFile)(process.execPath, [...args, '--allow-changes'], { env });
}

/** Starts an operator and hands the release over with `windvane import | kubectl apply`. */
export async function adopt(
  lab: Lab,
  repository: string,
): Promise<{ failure: string | undefined; warnings: string[] }> {
  const { stdout, stderr } = await imported(lab, repository);
  await lab.scene.start();
  await lab.scene.run(kubectl(), ['apply', '--validate=false', '--filename=-'], stdout);
  return { failure: await windvaneFailure(lab), warnings: stderr.match(/^warning: .*/gm) ?? [] };
}

async function importAndCompare(lab: Lab, repository: string): Promise<Verdict> {
  const { scene } = lab;
  const before = await fingerprints(lab);
  const podsBefore = scene.startedPods().length;
  const { failure, warnings } = await adopt(lab, repository);
  if (failure !== undefined) return { summary: 'not adopted', faults: [failure] };
  await waitForSilence(scene);

  const after = await fingerprints(lab);
  const history = await scene.history(RELEASE);
  const faults = [
    ...(sameJson(history, { 1: 'deployed' }) ? [] : [`the history is ${JSON.stringify(history)}`]),
    ...[...new Set([...before.keys(), ...after.keys()])]
      .filter((id) => before.get(id) !== after.get(id))
      .map((id) => `${id} changed`),
    ...scene
      .startedPods()
      .slice(podsBefore)
      .map((pod: string) => `the pod ${pod} was started`),
    ...(await driftFaults(scene, 'after adoption')),
  ];
  return { summary: [`adopted with ${before.size} objects`, ...warnings].join('; '), faults };
}

/** Installs with Helm 3, and checks that adopting the release changes nothing. */
export async function checkAdoption(lab: Lab, { first, flags }: Subject): Promise<Verdict> {
  await lab.reset();
  const args = ['install', RELEASE, first, ...flags, '--wait', `--timeout=${TIMEOUT}`];
  const failure = await helmFailure(withStandInSecrets(lab.scene, () => lab.scene.helm3(...args)));
  if (failure !== undefined) {
    const faults = timeOutFaults(failure);
    return { summary: `Helm 3 cannot install it: ${failure.slice(0, 400)}`, faults };
  }
  const repository = await startRepository();
  try {
    await repository.publish(first);
    return await importAndCompare(lab, repository.url);
  } finally {
    await lab.scene.stop();
    await repository.close();
  }
}
