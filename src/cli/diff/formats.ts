import { joined, type Masked, secretFree, split, words } from '../../api/masked.js';
import { oneLine } from '../../api/text.js';
import { describe, keyOf } from '../../kube/objects.js';
import type { ObjectDiff } from '../../views/diff/object-diff.js';
import { BLANK, type Line, type Style, spansOf, styled, textOf } from '../terminal.js';
import type { Report } from './report.js';
import { targetsText } from './sets/alike.js';

const LINE_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' };

const VERBS = { install: words`install`, upgrade: words`upgrade to`, uninstall: words`uninstall` };
/** For the sentence that says what was left out. */
const SPARE_LENGTH = 200;

/** Such as `apps/web`, or `apps/shop, targets east, west`. */
export function subjectOf({ namespace, name, targets }: Report): Masked {
  return words`${namespace}/${name}${targets ? words`, ${secretFree(targetsText(targets))}` : words``}`;
}

function kindOf({ kind }: Report): Masked {
  return secretFree<string>(kind ?? 'HelmRelease');
}

function headline({ action, summary, chart, revision }: Report): Masked {
  if (action === 'error') return words`error: ${summary}`;
  if (action === 'none') return summary;
  return words`${joined([VERBS[action], ...(chart ? [chart] : [])], ' ')}${revision ? words` as revision ${revision}` : words``}: ${summary}`;
}

function remarks({ notes, hooks }: Report): Masked[] {
  return [...notes, ...(hooks.length > 0 ? [words`Hooks that would run: ${joined(hooks, ', ')}`] : [])].map(oneLine);
}

function title(change: ObjectDiff): Masked {
  return oneLine(secretFree(`${change.action} ${describe(change)}${change.destructive ? ' (can lose data)' : ''}`));
}

export function hunkLines(diff: Masked): Line[] {
  return split(diff, '\n').map((line) => [styled(LINE_STYLES[line.charAt(0)], line)]);
}

export function patchLines(
  change: ObjectDiff,
  { before, after } = { before: words`live`, after: words`planned` },
): Line[] {
  const path = oneLine(words`${change.kind}/${secretFree(keyOf(change))}`);
  return [
    BLANK,
    [styled(change.destructive ? 'red' : 'yellow', words`# ${title(change)}`)],
    ...(change.loss ? [[styled('red', words`# ${oneLine(change.loss)}`)]] : []),
    [styled('bold', change.action === 'create' ? words`--- /dev/null` : words`--- ${before}/${path}`)],
    [styled('bold', change.action === 'delete' ? words`+++ /dev/null` : words`+++ ${after}/${path}`)],
    ...hunkLines(change.diff),
  ];
}

/** A unified diff for each object, with all else in comment lines. */
export function asText(report: Report): Line[] {
  return [
    [styled('bold', oneLine(words`# ${kindOf(report)} ${subjectOf(report)}: ${headline(report)}`))],
    ...remarks(report).map((remark) => words`# ${remark}`),
    ...report.changes.flatMap((change) => patchLines(change)),
  ];
}

/** Entities are text both in Markdown and in its HTML. */
function escaped(text: Masked): Masked {
  return oneLine(text).replace(/[&<>`*_[\]\\|~@#$]/g, (character) => `&#${character.charCodeAt(0)};`) as Masked;
}

function foldedPatch(change: ObjectDiff): Line[] {
  // A fence that is longer than any in the text cannot be closed by it.
  const longest = (change.diff.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = secretFree('`'.repeat(longest + 1));
  return [
    BLANK,
    words`<details${change.destructive ? words` open` : words``}><summary>${escaped(title(change))}</summary>`,
    BLANK,
    ...(change.loss ? [escaped(change.loss), BLANK] : []),
    words`${fence}diff`,
    change.diff,
    fence,
    BLANK,
    words`</details>`,
  ];
}

function heading(report: Report): Line[] {
  const list = remarks(report).map((remark) => words`- ${escaped(remark)}`);
  return [
    BLANK,
    words`### ${kindOf(report)} ${escaped(subjectOf(report))}`,
    BLANK,
    words`**${escaped(headline(report))}**`,
    ...(list.length > 0 ? [BLANK, ...list] : []),
  ];
}

function lengthOf(lines: readonly Line[]): number {
  return lines.reduce((sum, line) => sum + spansOf(line).map(textOf).join('').length + 1, 0);
}

/**
 * For a pull request. Each object is folded, unless its change can lose data. Within `maxLength`, what a reviewer must
 * not miss goes first: errors, uninstalls and losses, then the other headings, then the other objects.
 */
export function asMarkdown(reports: readonly Report[], maxLength = Number.POSITIVE_INFINITY): Line[] {
  const blocks = reports.flatMap((report) => {
    const isGrave =
      ['error', 'uninstall'].includes(report.action) || report.changes.some(({ destructive }) => destructive);
    const head = { lines: heading(report), rank: isGrave ? 0 : 2, head: undefined };
    return [
      head,
      ...report.changes.map((change) => ({ lines: foldedPatch(change), rank: change.destructive ? 1 : 3, head })),
    ];
  });
  const kept = new Set<object>();
  let room = maxLength - SPARE_LENGTH;
  for (const block of blocks.toSorted((a, b) => a.rank - b.rank)) {
    if (lengthOf(block.lines) > room || (block.head && !kept.has(block.head))) continue;
    room -= lengthOf(block.lines);
    kept.add(block);
  }
  const left = blocks.filter((block) => !kept.has(block));
  const objects = left.filter(({ head }) => head).length;
  const apology = words`**Left out for lack of room: ${left.length - objects} releases and ${objects} objects.** The full diff has them.`;
  return [
    ...blocks.flatMap((block) => (kept.has(block) ? block.lines : [])),
    ...(left.length > 0 ? [BLANK, apology] : []),
  ].slice(1);
}
