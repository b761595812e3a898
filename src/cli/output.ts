import { type Json, toJson } from '../api/json.js';
import { type AllMasked, type Masked, secretFree } from '../api/masked.js';
import { withoutManagedFields } from '../kube/objects.js';
import type { ReleaseOrSet } from '../views/kinds.js';
import { toYaml } from '../yaml/writer.js';
import type { DataFormat } from './flags.js';

/** JSON allows these bare, and a terminal obeys them. */
const CONTROLS = /[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

export function serialize<T>(value: T & AllMasked<T>, format: DataFormat): Masked {
  return spell(value, format) as Masked;
}

/** For values of any shape that a view has masked, which their type cannot say. */
export function serializeMasked(value: object, format: DataFormat): Masked {
  return spell(value, format) as Masked;
}

/** A release or a set holds what its author wrote, and a status that the operator has masked. */
export function serializeResource(resource: ReleaseOrSet, format: DataFormat): Masked {
  return serialize(secretFree(withoutManagedFields(resource)), format);
}

function spell(value: unknown, format: DataFormat): string {
  if (format === 'yaml') return toYaml(value as Json);
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${toJson(value, 2).replace(CONTROLS, escaped)}\n`;
}

/** Several objects, as `kubectl apply -f -` takes them. */
export function serializeObjects(items: readonly unknown[], format: DataFormat): string {
  return format === 'json'
    ? spell({ apiVersion: 'v1', kind: 'List', items }, format)
    : items.map((item) => `---\n${spell(item, format)}`).join('');
}

/** A word that a POSIX shell reads back as it is, for commands that are printed to be pasted. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
