import { Failure } from '../api/failure.js';

export const MIB = 1024 * 1024;

/** What a source may send. `docs/guides/sources.md` states each of these. */
export const LIMITS = {
  archiveBytes: 50 * MIB,
  /** Helm's own limit, here with subcharts unpacked. */
  unpackedBytes: 100 * MIB,
  /** Helm's own limit. */
  fileBytes: 5 * MIB,
  files: 20_000,
  subchartDepth: 10,
  /** Chart.yaml and lock files, which are parsed in one piece. */
  metadataBytes: MIB,
  /** Every rule is tried on every file. */
  helmignoreBytes: 64 * 1024,
  schemaDepth: 200,
  indexBytes: 256 * MIB,
  /** What is kept of one index: some 500,000 versions. */
  indexTableBytes: 96 * MIB,
  /** Manifests, tag lists, tokens and signatures. */
  documentBytes: 4 * MIB,
  gitBytes: 1024 * MIB,
  gitFiles: 200_000,
  redirects: 10,
  /** For a transfer that never falls silent. */
  transferMs: 10 * 60_000,
} as const;

export function inMebibytes(bytes: number): string {
  return `${bytes / MIB} MiB`;
}

export function checkArchiveSize(bytes: number, origin: string): void {
  if (bytes <= LIMITS.archiveBytes) return;
  throw new Failure('InvalidChart', `${origin} is larger than the limit of ${inMebibytes(LIMITS.archiveBytes)}`);
}
