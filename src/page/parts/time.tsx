import { type ReactNode, useEffect, useState } from 'react';

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** Such as `2h 5m`, in at most so many units. */
export function duration(seconds: number, units = 2): string {
  const whole = Math.max(0, Math.floor(seconds));
  const parts = UNITS.map(([unit, size], index) => ({
    unit,
    count: Math.floor((whole % (UNITS[index - 1]?.[1] ?? Infinity)) / size),
  }));
  const shown = parts.slice(parts.findIndex(({ count }) => count > 0)).slice(0, units);
  return shown
    .filter(({ count }, index) => count > 0 || index === 0)
    .map(({ count, unit }) => `${count}${unit}`)
    .join(' ');
}

function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

export function Ago({ at, suffix = ' ago' }: { at: string | undefined; suffix?: string }): ReactNode {
  const now = useNow();
  if (!at) return null;
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {duration((now - Date.parse(at)) / 1000, 1)}
      {suffix}
    </time>
  );
}

export function TimeLeft({ until }: { until: string }): ReactNode {
  const now = useNow();
  return (
    <time dateTime={until} title={new Date(until).toLocaleString()}>
      {duration(Math.ceil((Date.parse(until) - now) / 1000))}
    </time>
  );
}
