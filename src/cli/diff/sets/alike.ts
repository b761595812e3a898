/** Finds the targets of a set of which the same can be said. */
import type { HelmRelease } from '../../../api/release.js';

export interface Member {
  /** Names the target for people. */
  label: string;
  /** The words that are its own: its name, and its namespace. */
  names: string[];
}

const MAX_NAMED = 10;

export function memberOf(target: string, { spec }: HelmRelease): Member {
  return { label: target, names: [target, ...(spec.targetNamespace ? [spec.targetNamespace] : [])] };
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
 * go together first, since a target's name may also be a word that all the texts have.
 */
export function groupAlike<T extends { member: Member }>(
  items: readonly T[],
  contentOf: (item: T) => { exact: unknown; text: string },
): [T, ...T[]][] {
  const contents = items.map((item) => {
    const { exact, text } = contentOf(item);
    const prefix = JSON.stringify(exact);
    return { item, prefix, text, whole: prefix + text };
  });
  const counts = new Map<string, number>();
  for (const { whole } of contents) counts.set(whole, (counts.get(whole) ?? 0) + 1);
  const groups = new Map<string, [T, ...T[]]>();
  for (const { item, prefix, text, whole } of contents) {
    const key = counts.get(whole) === 1 ? prefix + withoutNames(text, item.member) : whole;
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}
