import { isObject, type Json } from '../../api/json.js';
import { type AllMasked, joined, type Masked, secretFree, words } from '../../api/masked.js';
import { isKind, type KubeObject } from '../../kube/objects.js';
import type { Change } from '../../plan/plan.js';
import type { Redactor } from '../../values/redactor.js';
import { toYaml } from '../../yaml/writer.js';
import { hunkHeading, hunksOf } from './hunks.js';
import { shownSide } from './masking.js';
import type { Origins } from './origins.js';

export type ObjectDiff = AllMasked<{
  action: Change['action'];
  apiVersion: string;
  kind: string;
  namespace?: string | undefined;
  name: string;
  destructive: boolean;
  /** What would be lost, and how to avoid that. */
  loss?: string | undefined;
  /** The hunks of a unified diff. */
  diff: string;
}>;

const FIELD = /^( *(?:- )?[\w./-]+: )("?)([^\s"]+)\2$/;

/** The server and a chart order keys differently. */
function sorted(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => sorted(item) ?? null);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, sorted(item)]));
}

function yamlOf(
  object: KubeObject | undefined,
  other: KubeObject | undefined,
  side: 'before' | 'after',
  origins: Origins,
): string {
  if (!object) return '';
  const shown = shownSide(object, other, side);
  const { apiVersion, kind, metadata } = shown;
  return toYaml(origins.conceal(Object.assign({ apiVersion, kind, metadata }, sorted(shown) as KubeObject)));
}

/** A name or an image that owes nothing to a secret stays, although a Secret may hold the same word. */
function maskedLine(line: string, redactor: Redactor, origins: Origins): Masked {
  const [, key = '', , value = ''] = FIELD.exec(line) ?? [];
  if (!redactor.isName(value)) return redactor.redact(origins.reveal(line));
  return words`${redactor.redact(origins.reveal(key))}${secretFree(line.slice(key.length))}`;
}

/** An object to be printed whole. It stays valid, with `***` as the text of each value that is masked. */
export function maskedObject(object: KubeObject, origins: Origins): Json {
  const visit = (value: Json | undefined): Json | undefined => {
    if (Array.isArray(value)) return value.map((item) => visit(item) ?? null);
    if (isObject(value))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [origins.reveal(key), visit(item)]));
    return typeof value === 'string' ? origins.reveal(value) : value;
  };
  return visit(origins.conceal(isKind(object, 'Secret') ? shownSide(object, undefined, 'after') : object)) ?? null;
}

/** Lines are compared first and masked afterwards, so that a changed secret still shows as a changed line. */
export function objectDiff(change: Change, redactor: Redactor, origins: Origins): ObjectDiff {
  const { action, ref, before, after, destructive, loss } = change;
  const hunks = hunksOf(yamlOf(before, after, 'before', origins), yamlOf(after, before, 'after', origins));
  const lines = hunks.flatMap((hunk) => {
    const masked = hunk.lines.map(
      (line) => words`${secretFree(line.slice(0, 1))}${maskedLine(line.slice(1), redactor, origins)}`,
    );
    return [secretFree(hunkHeading(hunk)), ...masked];
  });
  const { apiVersion, kind, namespace, name } = ref;
  return {
    action,
    ...secretFree({ apiVersion, kind, namespace }),
    name: redactor.redactName(name),
    destructive,
    loss: loss === undefined ? undefined : redactor.redact(loss),
    diff: joined(lines, '\n'),
  };
}
