import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { setPriority } from 'node:os';

/* What Linux tells of a child process. Elsewhere nothing is known, and nothing is done. */

const TICK_MS = 10;
const LOW_PRIORITY = 15;

function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Zero for a process that has ended. */
export function residentBytesOf(pid: number): number {
  return Number(orNothing(() => /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1]) ?? 0) * 1024;
}

export function cpuMsOf(pid: number): number | undefined {
  return orNothing(() => {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    const [user, system] = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12, 14);
    return (Number(user) + Number(system)) * TICK_MS;
  });
}

/** Leaves it the processor time that nothing else wants. Each thread has its own priority, and so has each session. */
export function giveWay(pid: number): void {
  for (const thread of orNothing(() => readdirSync(`/proc/${pid}/task`)) ?? [])
    orNothing(() => setPriority(Number(thread), LOW_PRIORITY));
  orNothing(() => writeFileSync(`/proc/${pid}/autogroup`, String(LOW_PRIORITY)));
}
