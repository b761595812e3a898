/** What a key's name, or a text's own form, says about whether a value is secret. */
import { isUtf8 } from 'node:buffer';
import { dig, type Json, stringAt } from '../../api/json.js';
import type { Path } from '../paths.js';

/** These also count at the end of a longer word, as in `PGPASSWORD`. */
const SECRET_WORD =
  /(?:pass(?:word|wd|phrase|code)|token|secret|credential|(?:api|access|secret|private)key)s?$|(?<!by|com|sur|over|under|low|high|multi)pass$|pwd?$|^(?:creds|psk|salt|dsn|authorization)$/;
/** `key` alone is as often a label's or a toleration's. */
const SECRET_PAIR =
  /\b(?:api|app|access|account|private|encryption|signing|license|licence|master|client|auth|shared|session|cookie|fernet|hmac|jwt|ssh|tls|routing|service|integration) keys?\b|\b(?:connection string|webhook url|erlang cookie)\b/;
const SECRET_VARIABLE = /^[A-Z\d_]+(?<!PUBLIC|PARTITION|SORT|LABEL)_(?:KEY|PAT)$/;
/** A key that ends so tells of a secret, and holds none. */
const ABOUT_A_SECRET =
  /\b(?:names?|namespace|refs?|file|filename|path|dir|mount|ttl|expiry|expiration|lifetime|duration|timeout|interval|seconds|length|size|policy|strategy|selector|template|retention|type|mode|method|provider|class|store|engine|backend|enabled|create|annotations|labels|header|endpoint|audience|issuer|username|user)$/;
/** These name a Secret, or a key in one. */
const REFERENCE =
  /\bexisting\b|\b(?:pull|tls|from) secrets?$|\bsecret (?:name|ref)$|\b(?:password|token|user(?:name)?) key$/;
/** All that is in such a map is secret, as in Grafana's `secureJsonData`. */
const SECURE_MAP = /^secure (?:json )?(?:data|settings|fields)$/;
/** A `key` that is longer names nothing. */
const MAX_KEY_NAME_LENGTH = 40;
const OBJECT_NAME = /^[\w.-]+$/;

const SECRET_FORMS = [
  /:\/\/[^\s/@:]*:[^\s/]+@/, // A URL with a password
  /https?:\/\/[^\s/@]+@/, // or with a token for its user
  /^[\w.-]+:[^\s/]+@(?:tcp|unix)\(/, // Go's address of a MySQL database
  /[?&](?:sig|signature|x-amz-signature)=/i,
  /hooks\.slack\.com\/services\/|\/api\/webhooks\/\d/,
  /-----BEGIN [A-Z ]*PRIVATE KEY/,
  /\b(?:[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|sk-|SG\.|hvs\.|AIza|eyJ[\w-]+\.eyJ)[\w.-]{16,}/, // Makers' tokens
  /\b(?:Bearer|Basic) [\w+/.=-]{16,}/,
  /^[ -]*kind: *["']?Secret["']?\r?$/m,
];
/** `name=value`, `name: value` or `--name value` within a text. A variable or a template is no value. */
const ASSIGNMENT =
  /(?<![\w.-])(?:([\w.-]+)["']?[ \t]*[=:][ \t]*|(--[\w.-]+) +)(?=["']?([^\s"'${<&,;-][^\s"'&,;]{0,63}))/g;

/** `<name>value<`, a line that is `name value`, and the same in a `.netrc`. */
const OTHER_ASSIGNMENTS = [
  /<([\w.-]+)(?: [^<>]{0,256})?>\s*([^\s<${][^<]{0,63})/g,
  /^[ \t]*([a-z][\w.-]*)[ \t]+["']?([^\s"'${<][^\s;]*)[ \t\r]*$/gm,
  /\blogin\s+\S+\s+(password)\s+(\S+)/g,
];
const BASE64 = /^[A-Za-z\d+/\s]{16,}(?:=+\s*)?$/;

/** `adminPassword`, `ADMIN_PASSWORD` and `--admin-password` all give `admin password`. */
function wordsOf(key: string): string {
  return (key.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).join(' ').toLowerCase();
}

/** Whether a key with this value names another object, as `existingSecret: db-login` does. */
export function isReference(key: string, value: Json): boolean {
  return REFERENCE.test(wordsOf(key)) && OBJECT_NAME.test(String(value));
}

export function isSecretKey(key: string, value: Json): boolean {
  const [, annotation] = /^[\w.-]+\.[a-z]+\/(.+)/.exec(key) ?? [];
  // An annotation with a domain speaks of Secret objects, as in `vault.hashicorp.com/agent-inject-secret-db`.
  const words = annotation ? wordsOf(annotation).replace(/(?<!client )\bsecrets?\b/g, 'object') : wordsOf(key);
  if (SECRET_VARIABLE.test(key) || (/\bauth$/.test(words) && /^[^\s:]+:[^\s/]\S*$/.test(String(value)))) return true;
  if (ABOUT_A_SECRET.test(words) || isReference(key, value)) return false;
  if (SECRET_PAIR.test(words)) return true;
  return !/ ur[il]$/.test(words) && words.split(' ').some((word) => SECRET_WORD.test(word));
}

/** The key that describes a value: its own, the `name` beside a `value`, or the flag before an argument. */
export function keyAt(values: Json, path: Path): string {
  const [step, parent] = [path.at(-1), dig(values, ...path.slice(0, -1))];
  if (step === 'value') return stringAt(parent, 'name') ?? stringAt(parent, 'key') ?? keyAt(values, path.slice(0, -1));
  if (typeof step !== 'number') return step ?? '';
  const before = stringAt(parent, step - 1) ?? '';
  const isArgument = /^--[\w.-]+$/.test(before) && !stringAt(parent, step)?.startsWith('-');
  return isArgument ? before : keyAt(values, path.slice(0, -1));
}

/** Whether a text is an entry of a map such as `secrets` or `credentials`, whose keys are the user's own. */
export function isInSecretMap(values: Json, path: Path, value: string): boolean {
  const [key, map] = [keyAt(values, path), keyAt(values, path.slice(0, -1))];
  if (SECURE_MAP.test(wordsOf(map))) return true;
  if (key === 'key' && value.length > MAX_KEY_NAME_LENGTH && SECRET_PAIR.test(`${wordsOf(map)} key`)) return true;
  const isPlain = path.at(-1) === 'key' || ABOUT_A_SECRET.test(wordsOf(key)) || isReference(key, value);
  return !isPlain && isSecretKey(map, value) && SECRET_WORD.test(wordsOf(map).split(' ').at(-1) ?? '');
}

/** Whether a text, such as a URL, a flag or a configuration file, has a secret in it. */
export function holdsSecret(text: string): boolean {
  const settings = [
    ...[...text.matchAll(ASSIGNMENT)].map(([, key, flag, value]) => [key ?? flag, value]),
    ...OTHER_ASSIGNMENTS.flatMap((form) => [...text.matchAll(form)].map((match) => match.slice(1))),
  ];
  const decoded = Buffer.from(BASE64.test(text) ? text : '', 'base64');
  return (
    SECRET_FORMS.some((form) => form.test(text)) ||
    settings.some(([key = '', value = '']) => !/^(?:true|false|null)$/i.test(value) && isSecretKey(key, value)) ||
    (decoded.length > 0 && isUtf8(decoded) && holdsSecret(decoded.toString()))
  );
}
