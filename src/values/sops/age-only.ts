/**
 * sops tries every key service that a file's metadata names, and runs the plugin that a key names. It has no flag
 * against either, so it is given only metadata and keys that are rebuilt here. The MAC covers neither.
 */
import {
  dig,
  isObject,
  type Json,
  type JsonObject,
  jsonPunctuation,
  objectsAt,
  stringAt,
  toJson,
  tryJson,
} from '../../api/json.js';
import { linesOf } from '../../api/text.js';

/** As sops names them. `binary` is any other file, which it wraps in JSON. */
export type SopsFormat = 'yaml' | 'json' | 'binary';

/** X25519 and post-quantum keys. A plugin's starts with AGE-PLUGIN-. */
const AGE_KEY = /^AGE-SECRET-KEY-(PQ-)?1[0-9A-Z]+$/;
const SETTINGS = [
  'mac',
  'lastmodified',
  'version',
  'shamir_threshold',
  'mac_only_encrypted',
  'encrypted_suffix',
  'unencrypted_suffix',
  'encrypted_regex',
  'unencrypted_regex',
  'encrypted_comment_regex',
  'unencrypted_comment_regex',
];

/** The private keys in a file such as `age-keygen` writes. */
export function ageKeysIn(text: string): string[] {
  return linesOf(text.replaceAll('\r', '\n')).filter((line) => AGE_KEY.test(line));
}

function ageEntriesOf(group: Json | undefined): { recipient: string; enc: string }[] {
  return objectsAt(group, 'age').map((entry) => ({
    recipient: stringAt(entry, 'recipient') ?? '',
    enc: stringAt(entry, 'enc') ?? '',
  }));
}

/** The public keys for which a file is encrypted. */
export function ageRecipientsOf(metadata: Json | undefined): string[] {
  return [metadata, ...objectsAt(metadata, 'key_groups')].flatMap(ageEntriesOf).map(({ recipient }) => recipient);
}

function ageOnly(metadata: Json | undefined): JsonObject {
  const settings = SETTINGS.map((key) => [key, dig(metadata, key)]).filter(([, value]) => typeof value !== 'object');
  const groups = objectsAt(metadata, 'key_groups').map((group) => ({ age: ageEntriesOf(group) }));
  return {
    ...Object.fromEntries(settings),
    ...(groups.length > 0 ? { key_groups: groups } : { age: ageEntriesOf(metadata) }),
  };
}

/** The members of a valid JSON object, as they are written. Parsing would reorder some, and the MAC covers their order. */
function membersOf(json: string): string[] {
  const members: string[] = [];
  let start = json.indexOf('{') + 1;
  for (const { token, index, depth } of jsonPunctuation(json)) {
    if (depth !== (token === ',' ? 1 : 0)) continue;
    members.push(json.slice(start, index));
    start = index + 1;
  }
  return members;
}

/** Older versions of sops take the key in any letter case. */
function isMetadata(member: string): boolean {
  return Object.keys(JSON.parse(`{${member}}`)).some((key) => key.toUpperCase() === 'SOPS');
}

/** An encrypted file with no keys in its metadata but age's. */
export function withAgeOnly(text: string, metadata: Json | undefined): { text: string; format: SopsFormat } {
  const block = `"sops":${toJson(ageOnly(metadata))}`;
  const json = tryJson(text);
  // sops takes a YAML stream's metadata from the first document alone. A new one leaves it nothing to read otherwise.
  if (!isObject(json)) return { text: `{${block}}\n${/^---\s/.test(text) ? '' : '---\n'}${text}`, format: 'yaml' };
  const members = membersOf(text).filter((member) => !isMetadata(member));
  const isWrapped = members.length === 1 && typeof json.data === 'string';
  return { text: `{${[...members, block].join(',')}}`, format: isWrapped ? 'binary' : 'json' };
}

/** What sops would have printed for the file as it was. */
export function withoutAddedDocument(output: Buffer, format: SopsFormat): Buffer {
  const separator = '\n---\n';
  return format === 'yaml' ? output.subarray(output.indexOf(separator) + separator.length) : output;
}
