/** Helm's versions and ranges. They follow Masterminds/semver, which differs from npm's grammar and rules. */

export interface Version {
  major: bigint;
  minor: bigint;
  patch: bigint;
  prerelease: string[];
}

export type Range = (version: Version) => boolean;

/** The leftmost part that a range leaves open, as `1.x` and `1` leave the minor. */
type Wildcard = 'major' | 'minor' | 'patch' | undefined;
type Comparison = (version: Version, bound: Version, wildcard: Wildcard) => boolean;

const MAX_VERSION_LENGTH = 256;
const MAX_RANGE_LENGTH = 512;
const MAX_ALTERNATIVES = 32;
const NEAREST_COUNT = 5;
const MAX_NUMBER = 2n ** 64n - 1n;

const IDENTIFIERS = String.raw`[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`;
const VERSION = new RegExp(String.raw`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-(${IDENTIFIERS}))?(?:\+${IDENTIFIERS})?$`);
const PART = '[0-9xX*|]+';
const PATTERN = String.raw`v?(${PART})(?:\.(${PART}))?(?:\.(${PART}))?(-${IDENTIFIERS})?(?:\+${IDENTIFIERS})?`;
const HYPHEN_RANGE = new RegExp(String.raw`\s*(?<from>${PATTERN})\s+-\s+(?<to>${PATTERN})\s*`, 'g');
const TERM = new RegExp(String.raw`(!=|>=|=>|<=|=<|~>|[=><~^]|)\s*${PATTERN}(?:\s*,\s*(?=\S)|\s+|$)`, 'gy');

/** Also takes `v1.2`, `1` and `2024.01.05`, as Helm does. */
export function parseVersion(text: string): Version | undefined {
  const match = text.length <= MAX_VERSION_LENGTH ? VERSION.exec(text) : null;
  if (!match) return undefined;
  const [major, minor, patch] = [BigInt(match[1] ?? 0), BigInt(match[2] ?? 0), BigInt(match[3] ?? 0)];
  const prerelease = match[4]?.split('.') ?? [];
  if ([major, minor, patch].some((part) => part > MAX_NUMBER)) return undefined;
  if (prerelease.some((part) => /^0\d+$/.test(part))) return undefined;
  return { major, minor, patch, prerelease };
}

function order<T extends bigint | string | number>(a: T, b: T): number {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

function compareIdentifiers(a: string, b: string): number {
  const [aIsNumber, bIsNumber] = [a, b].map((part) => /^\d+$/.test(part) && BigInt(part) <= MAX_NUMBER);
  if (aIsNumber && bIsNumber) return order(BigInt(a), BigInt(b));
  if (aIsNumber !== bIsNumber) return aIsNumber ? -1 : 1;
  return order(a, b);
}

function comparePrereleases(a: string[], b: string[]): number {
  if (a.length === 0 || b.length === 0) return order(b.length, a.length);
  for (const [index, part] of a.slice(0, b.length).entries()) {
    const result = compareIdentifiers(part, b[index] ?? '');
    if (result !== 0) return result;
  }
  return order(a.length, b.length);
}

/** Negative if `a` is older. Build metadata does not count. */
export function compareVersions(a: Version, b: Version): number {
  return (
    order(a.major, b.major) ||
    order(a.minor, b.minor) ||
    order(a.patch, b.patch) ||
    comparePrereleases(a.prerelease, b.prerelease)
  );
}

const tilde: Comparison = (version, bound, wildcard) => {
  if (compareVersions(version, bound) < 0) return false;
  if (wildcard === 'major' || (!wildcard && bound.major + bound.minor + bound.patch === 0n)) return true;
  return version.major === bound.major && (wildcard === 'minor' || version.minor === bound.minor);
};

const caret: Comparison = (version, bound, wildcard) => {
  if (compareVersions(version, bound) < 0 || version.major !== bound.major) return false;
  if (bound.major > 0n || wildcard === 'minor') return true;
  return version.minor === bound.minor && (bound.minor > 0n || wildcard === 'patch' || version.patch === bound.patch);
};

const equal: Comparison = (version, bound, wildcard) =>
  wildcard ? tilde(version, bound, wildcard) : compareVersions(version, bound) === 0;

const notEqual: Comparison = (version, bound, wildcard) => {
  if (wildcard === 'minor') return version.major !== bound.major;
  return compareVersions(wildcard === 'patch' ? { ...version, patch: bound.patch } : version, bound) !== 0;
};

const greater: Comparison = (version, bound, wildcard) => {
  if (wildcard === 'minor') return version.major > bound.major;
  if (wildcard === 'patch') return (order(version.major, bound.major) || order(version.minor, bound.minor)) > 0;
  return compareVersions(version, bound) > 0;
};

const atMost: Comparison = (version, bound, wildcard) =>
  !greater(version, bound, wildcard === 'major' ? 'patch' : wildcard);
const atLeast: Comparison = (version, bound) => compareVersions(version, bound) >= 0;
const less: Comparison = (version, bound) => compareVersions(version, bound) < 0;

const COMPARISONS: Record<string, Comparison> = {
  '': equal,
  '=': equal,
  '!=': notEqual,
  '>': greater,
  '<': less,
  '>=': atLeast,
  '=>': atLeast,
  '<=': atMost,
  '=<': atMost,
  '~': tilde,
  '~>': tilde,
  '^': caret,
};

/** Terms that must all hold. One term that names a prerelease admits prereleases to all of them. */
function parseTerms(text: string): Range | undefined {
  const matches = [...text.matchAll(TERM)];
  if (text === '' || matches.map(([whole]) => whole).join('') !== text) return undefined;
  const terms: Range[] = [];
  let admitsPrereleases = false;
  for (const [, operator = '', major, minor, patch, prerelease = ''] of matches) {
    const parts = [major, minor, patch];
    const open = parts.findIndex((part) => part === undefined || /^[xX*]$/.test(part));
    const bound = parseVersion(
      parts.map((part, index) => (open >= 0 && index >= open ? 0 : part)).join('.') + prerelease,
    );
    const comparison = COMPARISONS[operator];
    if (!bound || !comparison) return undefined;
    const wildcard = (['major', 'minor', 'patch'] as const)[open];
    admitsPrereleases ||= prerelease !== '';
    terms.push((version) => comparison(version, bound, wildcard));
  }
  return (version) => (admitsPrereleases || version.prerelease.length === 0) && terms.every((term) => term(version));
}

/** Undefined if Helm would refuse the range. */
export function parseRange(text: string): Range | undefined {
  if (text.length > MAX_RANGE_LENGTH) return undefined;
  const alternatives = text
    .replace(HYPHEN_RANGE, '>= $<from>, <= $<to> ')
    .split('||')
    .map((terms) => parseTerms(terms.trim()));
  if (alternatives.length > MAX_ALTERNATIVES || alternatives.includes(undefined)) return undefined;
  return (version) => alternatives.some((alternative) => alternative?.(version));
}

/** False also if either is malformed. No range stands for any stable version. */
export function satisfies(version: string, range: string | undefined): boolean {
  const parsed = parseVersion(version);
  return parsed !== undefined && (parseRange(range || '*')?.(parsed) ?? false);
}

/** The version that Helm picks: one spelled exactly as wanted, else the newest in the range. The first wins a tie. */
export function selectVersion(available: readonly string[], wanted: string | undefined): string | undefined {
  const range = parseRange(wanted || '*');
  if (!range) return undefined;
  let best: { text: string; version: Version } | undefined;
  for (const text of available) {
    const version = parseVersion(text);
    if (!version) continue;
    if (text === wanted) return text;
    if (range(version) && (!best || compareVersions(version, best.version) > 0)) best = { text, version };
  }
  return best?.text;
}

/** A few versions around the first one that `wanted` mentions, oldest first; the newest if it mentions none. */
export function nearestVersions(available: readonly string[], wanted: string | undefined): string[] {
  const sorted = [...new Set(available)]
    .flatMap((text) => {
      const version = parseVersion(text);
      return version ? [{ text, version }] : [];
    })
    .sort((a, b) => compareVersions(a.version, b.version));
  const mentioned = parseVersion(/\d+(\.\d+){0,2}/.exec(wanted ?? '')?.[0] ?? '');
  const older = sorted.filter(({ version }) => !mentioned || compareVersions(version, mentioned) < 0).length;
  const start = Math.max(0, Math.min(older - Math.ceil(NEAREST_COUNT / 2), sorted.length - NEAREST_COUNT));
  return sorted.slice(start, start + NEAREST_COUNT).map(({ text }) => text);
}
