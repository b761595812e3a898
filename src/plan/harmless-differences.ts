/** Ways in which a revision that Helm 3 or Flux made earlier differs from our render of the same chart and values. */
import { isObject, type Json, sameJson } from '../api/json.js';
import { FLUX_LABEL_PREFIX } from '../helm/ownership.js';
import type { Mismatch } from '../helm/render/comparison.js';
import { parseYamlDocuments, YamlError } from '../yaml/yaml.js';

const DAY_MS = 86_400_000;
const WHOLE_DIGEST = /^[0-9a-f]{32,}$/;
/** In a configuration file. An image's digest is none of these. */
const DIGEST_IN_TEXT = /(?<!@sha256:)\b[0-9a-f]{64}\b/g;
const PART_OF_DIGEST = /^(sha\d+[:-])?[0-9a-f]{5,}$/;

/** Helm 3 keeps null defaults and Helm 4 drops them. */
export function withoutEmpties(value: Json | undefined): Json | undefined {
  if (!isObject(value)) return value ?? undefined;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, withoutEmpties(item)] as const)
    .filter(([, item]) => item !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function differOnlyInNulls(stored: string, fresh: string): boolean {
  const data = (text: string): unknown => parseYamlDocuments(text).map(withoutEmpties);
  try {
    return stored.includes('null') && sameJson(data(stored), data(fresh));
  } catch (error) {
    if (error instanceof YamlError) return false;
    throw error;
  }
}

/** A digest of `.Values` or `.Chart` differs between the two Helms. What else it may cover is compared for itself. */
function areDigests(path: string[], stored: string, fresh: string): boolean {
  const shape = /checksum|hash|sha\d*\b/i.test(path.at(-1) ?? '') ? PART_OF_DIGEST : WHOLE_DIGEST;
  return shape.test(stored) && shape.test(fresh) && path.some((key) => ['annotations', 'labels', 'env'].includes(key));
}

/** Two renders in a row may well agree on the time. */
export function tellsTime(line: string, now: number): boolean {
  const digits = line.replace(/[-/._]/g, '');
  const days = [-DAY_MS, 0, DAY_MS].map((offset) => new Date(now + offset).toISOString().slice(0, 10));
  return (
    days.some((day) => digits.includes(day.replaceAll('-', ''))) ||
    (line.match(/\d{10}/g) ?? []).some((seconds) => Math.abs(Number(seconds) * 1000 - now) < DAY_MS)
  );
}

/** A date may also be a part of a value, such as an image's tag, so all but the time and its zone must be the same. */
function differInTime(stored: string, fresh: string): boolean {
  const rest = (line: string): string => line.replace(/[\d:.+-]|(?<=\d)Z|\b[A-Z]{3,5}\b/g, '');
  return tellsTime(fresh, Date.now()) && rest(stored) === rest(fresh);
}

/** Helm 3 also trims the blank lines at the end of a document, and with them those of a `|+` text. */
function hasSameLines(stored: string, fresh: string): boolean {
  const linesOf = (text: string): string[] =>
    (text.includes('\n') ? text.replace(DIGEST_IN_TEXT, '') : text).trimEnd().split('\n');
  const [before, after] = [linesOf(stored), linesOf(fresh)];
  return (
    before.length === after.length &&
    after.every((line, index) => line === before[index] || differInTime(before[index] ?? '', line))
  );
}

export function isHarmless({ path, actual: stored, expected: fresh }: Mismatch): boolean {
  if (path.at(-1)?.startsWith(FLUX_LABEL_PREFIX)) return true;
  if (typeof stored !== 'string' || typeof fresh !== 'string') return false;
  return areDigests(path, stored, fresh) || hasSameLines(stored, fresh) || differOnlyInNulls(stored, fresh);
}
