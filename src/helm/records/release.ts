import { promisify } from 'node:util';
import { gunzip, gunzipSync, gzip, gzipSync } from 'node:zlib';
import { Failure } from '../../api/failure.js';
import { digestOf, isObject, type Json, type JsonObject, stringAt } from '../../api/json.js';
import { pace } from '../../api/pace.js';
import type { Allowance } from '../../shares/allowance.js';
import { splitManifest } from '../manifest.js';

export type ReleaseStatus =
  | 'deployed'
  | 'failed'
  | 'superseded'
  | 'pending-install'
  | 'pending-upgrade'
  | 'pending-rollback'
  | 'uninstalling'
  | 'uninstalled'
  | 'unknown';

export type HookEvent = `${'pre' | 'post'}-${'install' | 'upgrade' | 'rollback' | 'delete'}` | 'test';

export interface Hook {
  name: string;
  kind: string;
  path: string;
  manifest: string;
  events: HookEvent[];
  weight?: number;
  delete_policies?: string[];
  last_run?: { started_at?: string | undefined; completed_at?: string; phase?: string };
}

export interface ChartFile {
  name: string;
  /** Base64. */
  data?: string | null;
}

export interface StoredChart {
  metadata: { name: string; version: string; appVersion?: string; dependencies?: JsonObject[] };
  templates?: ChartFile[] | null;
  files?: ChartFile[] | null;
  schema?: string | null;
  values?: JsonObject | null;
}

/** One revision as Helm stores it. Fields that Windvane does not know pass through. */
export interface Release {
  name: string;
  namespace: string;
  version: number;
  info: {
    status: ReleaseStatus;
    description?: string;
    first_deployed?: string | undefined;
    last_deployed?: string;
    deleted?: string | undefined;
    notes?: string;
    /** When its last attempt ended. The helm CLI ignores it. */
    windvane_ended?: string | undefined;
  };
  chart: StoredChart;
  config?: JsonObject | null;
  manifest?: string;
  hooks?: Hook[] | null;
  apply_method?: string;
  /** What the revision's hooks changed in its objects. The helm CLI ignores it. */
  windvane_hook_edits?: Json[] | undefined;
  /** Why the revision was made; see `storedChangeOf`. The helm CLI ignores it, and no digest covers it. */
  windvane_change?: Json | undefined;
}

const SECRET_LIMIT_BYTES = 1024 * 1024;
/** Left free for what later writes add: a description and the hooks' times. */
const HEADROOM_BYTES = 4096;
const ROOM_BYTES = SECRET_LIMIT_BYTES - HEADROOM_BYTES;
const MAX_UNPACKED_BYTES = 256 * 1024 * 1024;
/** A record of up to this size takes less time to pack or unpack than to hand to another thread. */
const MAX_IN_PLACE_BYTES = 64 * 1024;

/** The value of a record's `release` key. */
export async function packRelease(release: Release): Promise<string> {
  await pace();
  const json = JSON.stringify(release);
  await pace();
  const pack = json.length <= MAX_IN_PLACE_BYTES ? gzipSync : promisify(gzip);
  return (await pack(json)).toString('base64');
}

/** Undefined for a record that cannot be decoded, which Helm skips too. A large one first waits for `allowance`. */
export async function unpackRelease(packed: string, allowance?: Allowance): Promise<Release | undefined> {
  const zipped = Buffer.from(packed, 'base64');
  // gzip ends with the length of its content.
  const size = zipped.length < 4 ? 0 : Math.min(zipped.readUInt32LE(zipped.length - 4), MAX_UNPACKED_BYTES);
  await allowance?.run(async () => allowance.fit(size));
  try {
    const unpack = size <= MAX_IN_PLACE_BYTES ? gunzipSync : promisify(gunzip);
    const json = await unpack(zipped, { maxOutputLength: size });
    await pace();
    const release: Json = JSON.parse(json.toString());
    await pace();
    const whole = isObject(release) && isObject(release.info) && stringAt(release, 'chart', 'metadata', 'name');
    return whole ? (release as unknown as Release) : undefined;
  } catch {
    return undefined;
  }
}

/** Covers all that applying the revision would do, and nothing that changes in its lifetime. */
export function renderDigest({ name, namespace, manifest, config, hooks }: Release): string {
  const steps = (hooks ?? []).map((hook) => [
    hook.name,
    hook.manifest,
    hook.events,
    hook.weight ?? 0,
    hook.delete_policies ?? [],
  ]);
  return digestOf([name, namespace, manifest ?? '', config ?? {}, steps]);
}

function kibibytes(bytes: number): string {
  return `${Math.ceil(bytes / 1024)} KiB`;
}

async function largestParts(release: Release): Promise<string> {
  const texts = new Map([
    ['the values', JSON.stringify(release.config ?? {})],
    ['NOTES.txt', release.info.notes ?? ''],
  ]);
  const hooks = (release.hooks ?? []).map((hook) => ({ source: hook.path, text: hook.manifest }));
  for (const { source, text } of [...splitManifest(release.manifest ?? ''), ...hooks]) {
    texts.set(source, (texts.get(source) ?? '') + text);
  }
  const sizes = await Promise.all(
    [...texts].map(async ([name, text]) => ({ name, size: ((await promisify(gzip)(text)).length * 4) / 3 })),
  );
  return sizes
    .sort((a, b) => b.size - a.size)
    .slice(0, 3)
    .map(({ name, size }) => `${name} (${kibibytes(size)})`)
    .join(', ');
}

/** Whether the chart had subcharts, which no record stores. */
export function hasSubcharts({ manifest, chart }: Release): boolean {
  return /^# Source: [^/\n]+\/charts\//m.test(manifest ?? '') || Boolean(chart.metadata.dependencies?.length);
}

/** Whether `fitRelease` took from the chart. Helm itself writes null where a chart has no files. */
export function hasShedFiles({ chart }: Release): boolean {
  return chart.files?.length === 0;
}

function isSurelySmall(release: Release): boolean {
  // Packing cannot grow the JSON by more than base64's third.
  const isSmall = (text = ''): boolean => Buffer.byteLength(text) < ROOM_BYTES * 0.7;
  return isSmall(release.manifest) && isSmall(JSON.stringify(release));
}

/** Whether a Secret holds the release as it is. */
export async function fitsRecord(release: Release): Promise<boolean> {
  return isSurelySmall(release) || (await packRelease(release)).length <= ROOM_BYTES;
}

/**
 * The release as it fits in a Secret. The chart's own sources go first, since Helm rolls back and uninstalls from the
 * manifest alone. Throws if it is too large even without them.
 */
export async function fitRelease(release: Release): Promise<Release> {
  if (isSurelySmall(release)) return release;
  let size = 0;
  let { chart } = release;
  for (const shed of [{}, { files: [] }, { templates: [], schema: null }, { values: {} }]) {
    chart = { ...chart, ...shed };
    size = (await packRelease({ ...release, chart })).length;
    if (size <= ROOM_BYTES) return { ...release, chart };
  }
  throw new Failure(
    'Rejected',
    `the release record would take ${kibibytes(size)}, and a Secret holds ${kibibytes(SECRET_LIMIT_BYTES)}. ` +
      `Its largest parts are ${await largestParts(release)}. Split the chart, or move CRDs to crds/`,
  );
}
