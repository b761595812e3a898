import { stripVTControlCharacters } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/**
 * The text of a file that a user wrote: UTF-8, or UTF-16 with a byte order mark, as Windows PowerShell saves it. The
 * mark is dropped, and bytes that stand for no character become U+FFFD.
 */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** Text from a chart or a log, with nothing left in it that a terminal would obey. Line breaks and tabs stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '');
}

export function oneLine(text: string): string {
  return printable(text)
    .trim()
    .replace(/\s*\n\s*/g, ' | ');
}

/** Cuts from the middle, since both the subject at the start and the cause at the end matter. */
export function shortened(text: string, maxLength: number): string {
  const half = Math.floor(maxLength / 2) - 2;
  return text.length <= maxLength
    ? text
    : `${text.slice(0, half)} … ${text.slice(-half)}`.replace(/\p{Surrogate}/gu, '');
}
