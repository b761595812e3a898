/** Counts of API requests. `status` is writes to a HelmRelease's status, and `write` all others, dry runs included. */
export type Requests = Record<'lease' | 'watch' | 'read' | 'status' | 'write', number>;

export type ContenderName = 'Windvane' | 'baseline' | 'helm CLI' | 'Flux' | 'floor';

/** What Windvane's helm children account for. */
export interface HelmShare {
  renders: number;
  /** Summed over renders, which overlap. */
  renderSeconds: number;
  cpuSeconds: number;
  /** What as many runs of `helm version` cost. */
  startUpCpuSeconds: number;
  /** The part of the elapsed time in which at least one ran. */
  busyFraction: number;
}

/** One contender's work on one batch of releases. */
export interface Measurement {
  work: string;
  contender: ContenderName;
  concurrency: number | undefined;
  releases: number;
  seconds: number;
  /** Children included. Absent for the floor, which runs in the benchmark's process. */
  cpuSeconds: number | undefined;
  peakMiB: number | undefined;
  controlPlaneCpuSeconds: number;
  /** The benchmark's own process, which also runs the simulated node. */
  harnessCpuSeconds: number;
  requests: Requests;
  /** Live objects that were found to hold the new value, besides each release's record. */
  objectsChecked: number;
  helm?: HelmShare | undefined;
}

export type Target = { atLeast: number } | { atMost: number };

export interface Figure {
  measure: string;
  value: number;
  unit: string;
  target?: Target | undefined;
}

export interface Latency {
  work: string;
  contender: ContenderName;
  seconds: number[];
}

export interface ChurnSample {
  minute: number;
  memoryMiB: number;
  sockets: number;
  files: number;
  diskKiB: number;
}

/** What `--json` writes. */
export interface Results {
  setup: Record<string, string | number>;
  probes: { contender: ContenderName; concurrency: number; releasesPerSecond: number }[];
  measurements: Measurement[];
  latencies: Latency[];
  churn: ChurnSample[];
  figures: Figure[];
  failures: string[];
}

export function meets(value: number, target: Target): boolean {
  return 'atLeast' in target ? value >= target.atLeast : value <= target.atMost;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Whole numbers as they are, and others to about three digits. */
export function formatNumber(value: number): string {
  if (Number.isInteger(value) || Math.abs(value) >= 100) return value.toFixed(0);
  return value.toFixed(Math.abs(value) >= 10 ? 1 : 2);
}
