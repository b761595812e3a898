/** Finds the targets of a set of which the same can be said. */
import type { HelmRelease } from '../../../api/release.js';

export interface Member {
  /** Names the target for people. */
  label: string;
  /** The words that are its own: its name, and its namespace. */
  names: string[];
}

const MAX_NAMED = 10;

export function memberOf(target: string, { metadata, spec }: HelmRelease): Member {
  return { label: target, names: [target, spec.targetNamespace ?? metadata.namespace] };
}

export function targetsText(labels: readonly string[]): string {
  const more = labels.length > MAX_NAMED ? ` and ${labels.length - MAX_NAMED} more` : '';
  return `${labels.length === 1 ? 'target' : 'targets'} ${labels.slice(0, MAX_NAMED).join(', ')}${more}`;
}

function withoutNames(text: string, { names }: Member): string {
  // Of all that a name may have, only the dot is special in a pattern.
  const choices = names.toSorted((a, b) => b.length - a.length).map((name) => name.replaceAll('.', '\\.'));
  return text.replace(new RegExp(`(?<![A-Za-z0-9])(${choices.join('|')})(?![A-Za-z0-9])`, 'g'), '\0');
}

/**
 * Groups those whose `exact` is equal, and whose `text` is equal or differs only in each target's own names. Equal texts
 * stay together although a target's name may also be a word that all the texts have.
 */
export function groupAlike<T extends { member: Member }>(
  items: readonly T[],
  contentOf: (item: T) => { exact: unknown; text: string },
): [T, ...T[]][] {
  const contents = items.map((item) => {
    const { exact, text } = contentOf(item);
    const prefix = JSON.stringify(exact);
    return { item, whole: prefix + text, nameless: prefix + withoutNames(text, item.member) };
  });
  const keys = new Map<string, string>();
  for (const { whole, nameless } of contents)
    keys.set(whole, (keys.get(whole) ?? nameless) === nameless ? nameless : whole);
  const groups = new Map<string, [T, ...T[]]>();
  for (const { item, whole } of contents) {
    const key = keys.get(whole) ?? whole;
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}
