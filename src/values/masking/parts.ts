/** What in a secret value is a secret by itself. */
import { isObject } from '../../api/json.js';
import { linesOf } from '../../api/text.js';
import { goExponential } from '../../yaml/scalars.js';
import { printsDifferentlyAsDouble } from '../integers.js';

/** `password: x`, `"token": "x"` or `API_KEY=x`, in a file or a connection string. */
const SETTING =
  /(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:-data)?|auth|credentials?)["']?[ \t]{0,8}[:=][ \t]{0,8}(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s"',;&{[|>][^\s,;&]*))/gi;
const URL_PASSWORD = /:\/\/[^\s:/@]{0,256}:([^\s/]{1,1024})@/g;
/** What a chart would call a setting: words, with one number at most. */
const SETTING_NAME = /^[A-Za-z_./ -]*(?:\d{1,4}[A-Za-z_./ -]*)?$/;

/** Whether a map's key is data, such as a token, and not the name of a setting. */
export function isDataKey(key: string): boolean {
  return !SETTING_NAME.test(key);
}

/** Each value within this one, itself included, parents first. */
function valuesIn(value: unknown, found: unknown[] = []): unknown[] {
  found.push(value);
  if (Array.isArray(value) || isObject(value)) for (const each of Object.values(value)) valuesIn(each, found);
  return found;
}

function ownTextsOf(value: unknown): string[] {
  if (isObject(value)) return Object.keys(value).filter(isDataKey);
  // Helm holds numbers as doubles.
  if (typeof value === 'number' && printsDifferentlyAsDouble(value)) return [String(value), goExponential(value)];
  return ['string', 'number', 'bigint'].includes(typeof value) ? [String(value)] : [];
}

/** The strings, numbers and data keys within a value, as Helm may print them. */
export function textsIn(value: unknown): string[] {
  return valuesIn(value).flatMap(ownTextsOf);
}

/** The keys of all maps within a value. */
export function keysIn(value: unknown): string[] {
  return valuesIn(value).filter(isObject).flatMap(Object.keys);
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The passwords and keys in a file or a URL, which a program may print on their own. */
export function credentialsIn(text: string): string[] {
  const settings = [...text.matchAll(SETTING)].map(([, double, single, bare]) => double ?? single ?? bare ?? '');
  const inUrls = [...text.matchAll(URL_PASSWORD)].flatMap(([, password = '']) => [password, percentDecoded(password)]);
  return [...settings, ...inUrls];
}

/** A secret, its lines, the credentials in it, and what is left when a parser takes its punctuation for syntax. */
export function partsOf(secret: string): string[] {
  const core = secret.length < 256 ? /[\p{L}\p{N}].{2,}[\p{L}\p{N}]/u.exec(secret) : undefined;
  return [secret, ...linesOf(secret), ...credentialsIn(secret), ...(core ?? [])];
}
