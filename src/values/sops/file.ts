import { Failure } from '../../api/failure.js';
import { dig, type Json, sameJson } from '../../api/json.js';
import { parseValues } from '../merge.js';
import { findCiphertext, hasEncryptedComment, macOf, mentionsCiphertext } from './ciphertext.js';
import { changedOrCut, type EncryptedFile } from './program.js';

function documentsOf(text: string, origin: string): Json[] {
  try {
    return parseValues(text, origin).filter((document) => document !== null);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure('InvalidValues', `${error.message}. It has SOPS ciphertext, and may have been changed or cut`);
  }
}

/**
 * The text as a file that SOPS wrote, or undefined for a plain one. Throws for what is left of such a file. A text that
 * `isOpaque` is not read as values afterwards, so any ciphertext in it counts.
 */
export function asEncryptedFile(text: string, origin: string, { isOpaque = false } = {}): EncryptedFile | undefined {
  if (!mentionsCiphertext(text)) return undefined;
  if (/^(sops_mac=|\[sops\]\s*$)/m.test(text)) {
    const advice = 'encrypt it with "--input-type binary --output-type binary"';
    throw new Failure('InvalidValues', `${origin} is a dotenv or INI file of SOPS, which is not supported; ${advice}`);
  }
  const documents = documentsOf(text, origin);
  const blocks = documents.map((document) => (macOf(document) ? dig(document, 'sops') : undefined));
  const [metadata] = blocks;
  if (blocks.some((block) => !sameJson(block, metadata)))
    throw changedOrCut(origin, 'its documents do not all have the same sops block');
  // A ConfigMap's text keeps the byte order mark of the file that it was made from.
  if (metadata) return { text: text.replace(/^\ufeff/, ''), metadata, origin };
  if (isOpaque || hasEncryptedComment(text) || documents.some((document) => findCiphertext(document)))
    throw changedOrCut(origin, 'it has ciphertext, and no sops block with a MAC');
  return undefined;
}
