import { dig, toJson } from '../api/json.js';
import { pacedMap } from '../api/pace.js';
import { containerStatusesOf } from '../health/readiness/containers.js';
import { parseManifestInSlices } from '../helm/manifest.js';
import { lastDeployed } from '../helm/records/history.js';
import type { Release } from '../helm/records/release.js';
import { textOf } from '../helm/render/comparison.js';
import { ignoring } from '../kube/errors.js';
import { idOf, isKind, type KubeObject, PODS, pathOf, refOf } from '../kube/objects.js';
import { place } from '../objects/identity.js';
import { credentialsIn, passwordsIn } from '../objects/loss/lockout/credentials.js';
import type { Transition } from '../objects/loss/transition.js';
import { namedClaimsOf } from '../objects/volumes/templates.js';
import { Needles } from '../values/masking/needles.js';
import type { PlanContext } from './context.js';
import { nextPosition, type RenderInputs, render } from './render.js';

/* Tells the values that a chart makes up from those that someone chose. */

/** A workload's first pod is made within moments of its claim. */
const FIRST_POD_MS = 5000;

/** The passwords among a stored revision's objects that its values and its chart do not state. */
export async function generatedIn(release: Release, objects: readonly KubeObject[]): Promise<string[]> {
  const stores = objects.filter((object) => isKind(object, 'Secret', 'ConfigMap'));
  const passwords = (await pacedMap(stores, (store) => [...passwordsIn(store).values()])).flat();
  if (passwords.length === 0) return [];
  const templates = (release.chart.templates ?? []).map(({ data }) => Buffer.from(data ?? '', 'base64').toString());
  const stated = toJson([release.config ?? {}, release.chart.values ?? {}, templates]);
  const spellings = (line: string): string[] => [toJson(line).slice(1, -1), Buffer.from(line).toString('base64')];
  const needles = new Needles();
  const lines = new Set(passwords.flatMap((password) => [password, ...password.split('\n')]).filter(Boolean));
  await pacedMap(lines, (line) => {
    for (const text of spellings(line)) needles.add(text);
  });
  const found = new Set(await pacedMap(needles.in(stated), (range) => stated.slice(...range)));
  const isStated = (line: string): boolean => line === '' || spellings(line).some((text) => found.has(text));
  return [...new Set(passwords)].filter(
    (password) => !found.has(spellings(password)[1] ?? '') && !password.split('\n').every(isStated),
  );
}

function hasNeverStarted(pod: KubeObject): boolean {
  return containerStatusesOf(pod).every(
    (status) => dig(status, 'state', 'waiting') && !status.restartCount && !dig(status, 'lastState', 'terminated'),
  );
}

/** Whether these claims came with a first install whose pods have not yet run, as when an image is misspelt. */
async function areUnwritten({ client, revisions }: PlanContext, claims: readonly KubeObject[]): Promise<boolean> {
  const [first] = claims;
  if (!first || lastDeployed(revisions.store.history)) return false;
  const pods = (await client.list(pathOf(PODS, first.metadata.namespace)).catch(ignoring(403))) ?? [];
  const createdAt = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? '');
  return claims.every((claim) => {
    const users = pods.filter((pod) =>
      namedClaimsOf({ ...pod, apiVersion: 'v1', kind: 'Pod' }).includes(claim.metadata.name),
    );
    return users.some((pod) => createdAt(pod) - createdAt(claim) <= FIRST_POD_MS) && users.every(hasNeverStarted);
  });
}

/** A value is generated if a second render gives another. That render is made only when data is at stake. */
export function isGeneratedBy(context: PlanContext, inputs: RenderInputs): NonNullable<Transition['isUnchosen']> {
  const renderAgain = async (): Promise<Map<string, KubeObject>> => {
    const release: Release = await render(context, inputs, nextPosition(context.revisions.store.history));
    const placed = await place(context, await parseManifestInSlices(textOf(release)));
    return new Map(placed.map(({ id, object }) => [id, object]));
  };
  let again: ReturnType<typeof renderAgain> | undefined;
  return async ({ after, key }, claims) => {
    if (await areUnwritten(context, claims)) return false;
    again ??= renderAgain();
    return credentialsIn((await again).get(idOf(refOf(after)))).get(key) !== credentialsIn(after).get(key);
  };
}
