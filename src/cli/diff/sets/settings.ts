/** The changes to a set that show in no target's objects. */
import { sameJson } from '../../../api/json.js';
import { type Masked, secretFree } from '../../../api/masked.js';
import { requestsOf } from '../../../api/release.js';
import { type HelmReleaseSet, stagesOf } from '../../../api/set.js';
import { discoveredKind } from '../../../fleet/targets.js';
import { targetsText } from './alike.js';

function changedKeys(before: object, after: object): string[] {
  return Object.keys({ ...before, ...after }).filter(
    (key) => !sameJson(Reflect.get(before, key), Reflect.get(after, key)),
  );
}

/** With `hasUnseenTargets`, it also names what may matter only to targets that are not compared. */
export function settingsNotes(
  before: HelmReleaseSet,
  after: HelmReleaseSet,
  { hasUnseenTargets }: { hasUnseenTargets: boolean },
): Masked[] {
  const settingsOf = ({ spec: { template, targets, overrides, setFromTarget, ...rest } }: HelmReleaseSet): object => ({
    ...(hasUnseenTargets && { targets: targets.filter(discoveredKind), overrides, setFromTarget }),
    'template.metadata': template.metadata,
    ...rest,
  });
  const fields = changedKeys(settingsOf(before), settingsOf(after));
  const requests = changedKeys(requestsOf(before), requestsOf(after));
  return secretFree([
    ...(fields.length > 0 ? [`These settings change: ${fields.join(', ')}`] : []),
    ...(requests.length > 0 ? [`These requests in its annotations change: ${requests.join(', ')}`] : []),
  ]);
}

/** `from` and `to` are the indexes of a target's stage on each side. */
export function stageMoveNotes(
  before: HelmReleaseSet,
  after: HelmReleaseSet,
  targets: readonly { name: string; from: number; to: number }[],
): Masked[] {
  const moves = new Map<string, string[]>();
  for (const { name, from, to } of targets) {
    const [old, next] = [stagesOf(before.spec)[from]?.name, stagesOf(after.spec)[to]?.name];
    if (old === next) continue;
    const move = `From stage ${old} to ${next}`;
    const names = moves.get(move) ?? [];
    moves.set(move, names);
    names.push(name);
  }
  return [...moves].map(([move, names]) => secretFree(`${move}: ${targetsText(names)}`));
}
