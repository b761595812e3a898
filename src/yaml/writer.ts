import { isObject, type Json, toJson } from '../api/json.js';

/** Narrower than YAML allows, so that no reader, of YAML 1.1 or 1.2, takes it for a number, a date or syntax. */
const PLAIN = /^[A-Za-z_/][\w./@+=,:() -]*$/;
const NOT_PLAIN = /^(?:y|n|yes|no|on|off|true|false|null)$|: |[: ]$/i;
const NOT_LITERAL =
  /^\s|[ \t]$|\n\n$|[^\t\n\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\u{10000}-\u{10ffff}]/u;

/** A longer key must be announced with `?`. */
const MAX_IMPLICIT_KEY = 1000;

function inlineString(text: string): string {
  // YAML has no spelling for half a surrogate pair; Go's JSON reader makes the same replacement.
  return PLAIN.test(text) && !NOT_PLAIN.test(text) ? text : toJson(text.replace(/\p{Surrogate}/gu, '\ufffd'));
}

function inline(value: Json): string {
  if (typeof value === 'string') return inlineString(value);
  if (typeof value === 'number' && Number.isInteger(value) && !Number.isSafeInteger(value))
    return value.toExponential();
  return toJson(value);
}

function isBlock(value: Json): boolean {
  return Array.isArray(value) ? value.length > 0 : isObject(value) && Object.values(value).some((v) => v !== undefined);
}

function entry(key: string, value: Json, indent: string): string {
  const name = inlineString(key);
  const head = name.length > MAX_IMPLICIT_KEY ? `? ${name}\n${indent}:` : `${name}:`;
  const inner = `${indent}  `;
  return head + (isBlock(value) ? `\n${inner}` : ' ') + node(value, inner);
}

/** The text of a value whose first line is already indented. */
function node(value: Json, indent: string): string {
  if (typeof value === 'string' && indent && value.includes('\n') && !NOT_LITERAL.test(value)) {
    const lines = value.replace(/\n$/, '').split('\n');
    return [value.endsWith('\n') ? '|' : '|-', ...lines.map((line) => line && indent + line)].join('\n');
  }
  if (!isBlock(value)) return inline(value);
  const entries = isObject(value)
    ? Object.entries(value).flatMap(([key, item]) => (item === undefined ? [] : entry(key, item, indent)))
    : (value as Json[]).map((item) => `- ${node(item ?? null, `${indent}  `)}`);
  return entries.join(`\n${indent}`);
}

/** One document of block YAML, without anchors or folded lines, that kubectl and Helm read back as the same data. */
export function toYaml(value: Json): string {
  return `${node(value, '')}\n`;
}
