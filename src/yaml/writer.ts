import {
  type Document,
  defineScalarTag,
  dump,
  FAILSAFE_SCHEMA,
  NOT_RESOLVED,
  SCALAR_STYLE,
  strTag,
  visit,
} from 'js-yaml';
import { type Json, toJson } from '../api/json.js';

/** Narrower than YAML allows, so that no reader, of YAML 1.1 or 1.2, takes it for a number, a date or syntax. */
const PLAIN = /^[A-Za-z_/][\w./@+=,:() -]*$/;
const NOT_PLAIN = /^(?:y|n|yes|no|on|off|true|false|null)$|: |[: ]$/i;
const NOT_LITERAL =
  /^\s|[ \t]$|\n\n$|[^\t\n\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\u{10000}-\u{10ffff}]/u;

/** Null, booleans, numbers and bigints are written as in JSON. A double that is no exact integer gets an exponent. */
const jsonTag = defineScalarTag('!json', {
  implicit: true,
  resolve: () => NOT_RESOLVED,
  identify: (value) => value === null || ['boolean', 'number', 'bigint'].includes(typeof value),
  represent: (value) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? value.toExponential() : toJson(value),
});
const schema = FAILSAFE_SCHEMA.withTags(jsonTag);

/**
 * Strings are spelled here and not by js-yaml, and the spelling must not change: stored digests cover the text of
 * post-rendered manifests, and secrets are masked in a diff by their JSON escapes.
 */
function spellStrings(documents: Document[]): void {
  visit(documents, (node, { parent, isKey }) => {
    if (node.kind !== 'scalar' || node.tag !== strTag.tagName) return;
    const text = node.value;
    if (parent && !isKey && text.includes('\n') && !NOT_LITERAL.test(text)) node.style = SCALAR_STYLE.LITERAL_BLOCK;
    // YAML has no spelling for half a surrogate pair; Go's JSON reader makes the same replacement.
    else if (!PLAIN.test(text) || NOT_PLAIN.test(text)) node.value = toJson(text.replace(/\p{Surrogate}/gu, '\ufffd'));
  });
}

/** One document of block YAML, without anchors or folded lines, that kubectl and Helm read back as the same data. */
export function toYaml(value: Json): string {
  return dump(value, { schema, noRefs: true, transform: spellStrings, scalarStyleRules: [] });
}
