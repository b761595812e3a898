const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const PART = '([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|ms|s|m|h)';
const PARTS = new RegExp(PART, 'gy');

export const DURATION_PATTERN = `^(${PART})+$`;

/** The most that Go's durations hold: about 292 years. */
const MAX_MS = 2 ** 63 / 1e6;

/** A duration as Go writes it (`90s`, `1h30m`), in milliseconds. Undefined if the text is none. */
export function parseDuration(text: string): number | undefined {
  if (text === '') return undefined;
  if (text === '0') return 0;
  // Part by part: a backtracking engine needs exponential time to refuse a text by the whole pattern.
  let ms = 0;
  const rest = text.replace(PARTS, (_, amount: string, unit: string) => {
    ms += Number(amount) * (UNIT_MS[unit] ?? 0);
    return '';
  });
  return rest === '' && ms <= MAX_MS ? Number(ms.toFixed(6)) : undefined;
}

/** To the nearest millisecond. A time that has run out gives `0s`. */
export function formatDuration(milliseconds: number): string {
  const ms = Math.max(0, Math.round(milliseconds));
  const parts = { h: Math.floor(ms / 3_600_000), m: Math.floor(ms / 60_000) % 60, s: (ms % 60_000) / 1000 };
  return Object.entries(parts).reduce((text, [unit, amount]) => (amount ? text + amount + unit : text), '') || '0s';
}
