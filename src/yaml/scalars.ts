/** A scalar as written. What it means depends on whether it is a key. */
export class Scalar {
  /** As in `!!int`, also if it was spelled out in full. */
  tag: string | undefined;

  constructor(
    readonly text: string,
    readonly plain: boolean,
    readonly position: number,
  ) {}
}

/** A bigint is any integer, and a number any float. */
type Typed = null | boolean | bigint | number | string;

type Refuse = (reason: string) => never;

const spelled = (value: Typed, words: string): [string, Typed][] => words.split(' ').map((word) => [word, value]);
const WORDS = new Map([
  ...spelled(true, 'y Y yes Yes YES true True TRUE on On ON'),
  ...spelled(false, 'n N no No NO false False FALSE off Off OFF'),
  ...spelled(null, '~ null Null NULL'),
  ...spelled(Number.NaN, '.nan .NaN .NAN'),
  ...spelled(Number.POSITIVE_INFINITY, '.inf .Inf .INF +.inf +.Inf +.INF'),
  ...spelled(Number.NEGATIVE_INFINITY, '-.inf -.Inf -.INF'),
]);
const LONGEST_WORD = 5;

const INTEGER = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const MISPLACED_UNDERSCORE = /(?<!\d)_|_(?!\d)/;
const TIMESTAMP = /^\d{4}-\d\d?-\d\d?(?:[Tt ]\d\d?:\d\d?:\d\d?\S*)?$/;
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
const INT64_END = 2n ** 63n;

function integerOf(text: string): bigint | undefined {
  // go-yaml takes a sign after the prefix of a binary number too.
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])/, '$10b')) ?? [];
  // Converting takes more than linear time, and no integer of 64 bits is this long.
  if (digits === undefined || digits.replace(/^0[xob]?0*/i, '').length > 64) return undefined;
  const value = BigInt(digits.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
  return value >= -INT64_END && value < (sign ? INT64_END : 2n * INT64_END) ? value : undefined;
}

function implicitValue(text: string): Typed {
  if (text === '') return null;
  const word = text.length <= LONGEST_WORD ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  if (!'+-.0123456789'.includes(text.charAt(0))) return text;
  if (text.startsWith('.') && MISPLACED_UNDERSCORE.test(text)) return text;
  const bare = text.replaceAll('_', '');
  return integerOf(bare) ?? (FLOAT.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) : text);
}

function decodeBinary(text: string): string | undefined {
  const joined = text.replace(/[\r\n]/g, '');
  return joined.length % 4 === 0 && BASE64.test(joined) ? Buffer.from(joined, 'base64').toString() : undefined;
}

/** Undefined if the text is not of the tag's type. An unknown tag makes a string. */
function taggedValue(text: string, tag: string): Typed | undefined {
  const value = implicitValue(text);
  switch (tag) {
    case '!!null':
      return value === null ? value : undefined;
    case '!!bool':
      return typeof value === 'boolean' ? value : undefined;
    case '!!int':
      return typeof value === 'bigint' ? value : undefined;
    case '!!float':
      return typeof value === 'bigint' || typeof value === 'number' ? Number(value) : undefined;
    case '!!timestamp':
      return TIMESTAMP.test(text) ? text : undefined;
    case '!!binary':
      return decodeBinary(text);
    default:
      return text;
  }
}

function typed({ text, plain, tag }: Scalar, refuse: Refuse): Typed {
  if (tag === undefined) return plain ? implicitValue(text) : text;
  const value = taggedValue(text, tag);
  return value === undefined ? refuse('a value does not fit its tag') : value;
}

/** The JSON value that sigs.k8s.io/yaml makes of a scalar. */
export function scalarValue(scalar: Scalar, refuse: Refuse): Typed {
  const value = typed(scalar, refuse);
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value !== 'number') return value;
  return Number.isFinite(value) ? value || 0 : refuse('JSON has no infinity and no NaN; put the value in quotes');
}

/** As Go prints a float with an exponent, which has at least two digits: 12345678 is `1.2345678e+07`. */
export function goExponential(value: number): string {
  return value.toExponential().replace(/(?<=e[-+])\d$/, '0$&');
}

/** Go's `%g` for the nearest 32-bit float. Chart digests depend on it. */
export function float32Text(double: number): string {
  const single = Math.fround(double);
  if (!Number.isFinite(single)) return Number.isNaN(single) ? 'NaN' : `${single < 0 ? '-' : '+'}Inf`;
  if (Object.is(single, -0)) return '-0';
  let digits = 1;
  while (Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  const shortest = Number(single.toPrecision(digits));
  const fixed = shortest === 0 || (Math.abs(shortest) >= 1e-4 && Math.abs(shortest) < 1e6);
  return fixed ? String(shortest) : goExponential(shortest);
}

function floatKey(value: number): string {
  return float32Text(value)
    .replace('NaN', '.nan')
    .replace(/\+?Inf/, '.inf');
}

/** The JSON key that sigs.k8s.io/yaml makes of a scalar: `on` gives "true", and `0x10` "16". */
export function scalarKey(scalar: Scalar, refuse: Refuse): string {
  const value = typed(scalar, refuse);
  if (value === null) refuse('a key is empty or null; put it in quotes');
  if (typeof value === 'bigint' && value >= INT64_END) refuse('a key is too large a number; put it in quotes');
  return typeof value === 'number' ? floatKey(value) : String(value);
}

export function isNull({ text, plain }: Scalar): boolean {
  return plain && text.length <= LONGEST_WORD && implicitValue(text) === null;
}

export function isMergeKey({ text, plain, tag }: Scalar): boolean {
  return text === '<<' && (tag === undefined ? plain : tag === '!' || tag === '!!merge');
}
