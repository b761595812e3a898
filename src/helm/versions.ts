/** Helm's versions and ranges. The ranges follow Masterminds/semver, whose grammar and rules differ from npm's. */
import type { SemVer as Version } from 'semver';
import parseSemver from 'semver/functions/parse.js';

export type Range = (version: Version) => boolean;

/** The leftmost part that a range leaves open, as `1.x` and `1` leave the minor. */
type Wildcard = 'major' | 'minor' | 'patch' | undefined;
type Comparison = (version: Version, bound: Version, wildcard: Wildcard) => boolean;

const MAX_VERSION_LENGTH = 256;
const MAX_RANGE_LENGTH = 512;
const MAX_ALTERNATIVES = 32;
const NEAREST_COUNT = 5;

const IDENTIFIERS = String.raw`[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`;
const VERSION = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?([-+]\S+)?$/;
const PART = '[0-9xX*|]+';
const PATTERN = String.raw`v?(${PART})(?:\.(${PART}))?(?:\.(${PART}))?(-${IDENTIFIERS})?(?:\+${IDENTIFIERS})?`;
const HYPHEN_RANGE = new RegExp(String.raw`\s*(?<from>${PATTERN})\s+-\s+(?<to>${PATTERN})\s*`, 'g');
const TERM = new RegExp(String.raw`(!=|>=|=>|<=|=<|~>|[=><~^]|)\s*${PATTERN}(?:\s*,\s*(?=\S)|\s+|$)`, 'gy');

/** Also takes `v1.2`, `1` and `2024.01.05`, as Helm does. */
export function parseVersion(text: string): Version | undefined {
  const match = text.length <= MAX_VERSION_LENGTH ? VERSION.exec(text) : null;
  if (!match) return undefined;
  const [, major, minor = 0, patch = 0, suffix = ''] = match;
  return parseSemver([major, minor, patch].map(Number).join('.') + suffix) ?? undefined;
}

const tilde: Comparison = (version, bound, wildcard) => {
  if (version.compare(bound) < 0) return false;
  if (wildcard === 'major' || (!wildcard && bound.major + bound.minor + bound.patch === 0)) return true;
  return version.major === bound.major && (wildcard === 'minor' || version.minor === bound.minor);
};

const caret: Comparison = (version, bound, wildcard) => {
  if (version.compare(bound) < 0 || version.major !== bound.major) return false;
  if (bound.major > 0 || wildcard === 'minor') return true;
  return version.minor === bound.minor && (bound.minor > 0 || wildcard === 'patch' || version.patch === bound.patch);
};

const equal: Comparison = (version, bound, wildcard) =>
  wildcard ? tilde(version, bound, wildcard) : version.compare(bound) === 0;

const notEqual: Comparison = (version, bound, wildcard) => {
  if (wildcard === 'minor') return version.major !== bound.major;
  if (wildcard !== 'patch') return version.compare(bound) !== 0;
  return version.major !== bound.major || version.minor !== bound.minor || version.comparePre(bound) !== 0;
};

const greater: Comparison = (version, bound, wildcard) => {
  if (wildcard === 'minor') return version.major > bound.major;
  if (wildcard === 'patch') return (version.major - bound.major || version.minor - bound.minor) > 0;
  return version.compare(bound) > 0;
};

const atMost: Comparison = (version, bound, wildcard) =>
  !greater(version, bound, wildcard === 'major' ? 'patch' : wildcard);
const atLeast: Comparison = (version, bound) => version.compare(bound) >= 0;
const less: Comparison = (version, bound) => version.compare(bound) < 0;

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
    if (range(version) && (!best || version.compare(best.version) > 0)) best = { text, version };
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
    .sort((a, b) => a.version.compare(b.version));
  const mentioned = parseVersion(/\d+(\.\d+){0,2}/.exec(wanted ?? '')?.[0] ?? '');
  const older = sorted.filter(({ version }) => !mentioned || version.compare(mentioned) < 0).length;
  const start = Math.max(0, Math.min(older - Math.ceil(NEAREST_COUNT / 2), sorted.length - NEAREST_COUNT));
  return sorted.slice(start, start + NEAREST_COUNT).map(({ text }) => text);
}

export function withoutBuildMetadata(version: string): string {
  return version.replace(/\+.*/, '');
}

/** The version that templates are to see in place of a chart's own: `wanted`, if only its build metadata differs. */
export function renderedVersionOf(own: string, wanted: string | undefined): string | undefined {
  return wanted && wanted !== own && withoutBuildMetadata(wanted) === withoutBuildMetadata(own) ? wanted : undefined;
}
