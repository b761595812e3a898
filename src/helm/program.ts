import { spawn } from 'node:child_process';
import { CUT } from '../api/text.js';
import type { Room } from '../shares/memory-budget.js';
import { cpuMsOf, giveWay, residentBytesOf } from './child-usage.js';
import { janitor } from './janitor.js';

export interface ProgramOptions {
  /** The child's whole environment: nothing is inherited. */
  env: Record<string, string | undefined>;
  timeoutMs: number;
  stdin?: string | Buffer;
  cwd?: string;
  signal?: AbortSignal | undefined;
  /** Resident memory past which the child is ended. Enforced where `/proc` exists. */
  maxMemoryBytes?: number;
  /** Told of the child's memory, and of what its output will take here. The child is ended with what it throws. */
  room?: Room | undefined;
  /** What to keep of each chunk of its output. By default, all. */
  keep?: ((chunk: Buffer) => Buffer[]) | undefined;
}

/** A program that is not installed, passed a limit or exited with an error. */
export class ProgramError extends Error {
  constructor(
    readonly kind: 'missing' | 'limit' | 'failed',
    message: string,
  ) {
    super(message);
  }
}

const MIB = 1024 * 1024;
const MAX_OUTPUT_BYTES = 64 * MIB;
/** As chunks, joined, as text and parsed. */
const COPIES_OF_OUTPUT = 4;
/** The start is kept, which names the template. It is cut so late since only whole secrets can be masked for certain. */
const MAX_STDERR_CHARS = 4 * MIB;
/** A Go program can take 50 MiB in this time. */
const CHECK_MS = 40;
/** One that computes for longer goes on at a low priority, so that a template which loops slows nobody else. */
const BRISK_CPU_MS = 700;
/** Its time limit is then put off while it has had less than this share of it, up to this many times the limit. */
const STARVED = { share: 1 / 5, limits: 5 };

/**
 * Runs a program without a shell and gives its standard output. On failure the message is its standard error, which is
 * not masked. The program never outlives this process.
 */
export function runProgram(program: string, args: string[], options: ProgramOptions): Promise<Buffer> {
  options.signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    // Its own process group, so that ending it also ends what it started (git starts ssh).
    const child = spawn(program, args, { env: options.env, cwd: options.cwd, detached: true });
    const unwatch = child.pid === undefined ? undefined : janitor.watch(child.pid);
    const output: Buffer[] = [];
    let outputBytes = 0;
    let stderr = '';
    let endedBecause: unknown;

    const end = (reason: unknown): void => {
      endedBecause ??= reason;
      try {
        if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // Already gone.
      }
    };
    const pastLimit = (what: string): void => end(new ProgramError('limit', what));
    const onAbort = (): void => end(options.signal?.reason);
    const { maxMemoryBytes, timeoutMs, room } = options;
    let [cpuMs, limitsPassed] = [0, 0];
    const deadline = setInterval(() => {
      const isStarved = cpuMs > BRISK_CPU_MS && cpuMs < timeoutMs * STARVED.share;
      if (!isStarved || ++limitsPassed >= STARVED.limits) pastLimit(`it ran for more than ${timeoutMs / 1000}s`);
    }, timeoutMs);
    const startedAt = performance.now();
    const checkUsage = (pid: number, limit: number): void => {
      const usedMs = performance.now() - startedAt > BRISK_CPU_MS ? (cpuMsOf(pid) ?? cpuMs) : 0;
      if (cpuMs <= BRISK_CPU_MS && usedMs > BRISK_CPU_MS) giveWay(pid);
      cpuMs = usedMs;
      const bytes = residentBytesOf(pid);
      try {
        if (bytes > limit) pastLimit(`it used more than ${Math.floor(limit / MIB)} MiB of memory`);
        else if (bytes > 0) room?.fit(bytes + outputBytes * COPIES_OF_OUTPUT);
      } catch (error) {
        end(error);
      }
    };
    const memoryCheck = maxMemoryBytes && child.pid && setInterval(checkUsage, CHECK_MS, child.pid, maxMemoryBytes);
    options.signal?.addEventListener('abort', onAbort);

    // A child that could not start for lack of file descriptors has no pipes.
    child.stdout?.on('data', (chunk: Buffer) => {
      for (const piece of options.keep?.(chunk) ?? [chunk]) {
        outputBytes += piece.length;
        if (outputBytes > MAX_OUTPUT_BYTES) pastLimit(`it printed more than ${MAX_OUTPUT_BYTES / MIB} MiB`);
        else if (piece.length > 0) output.push(piece);
      }
    });
    child.stderr?.setEncoding('utf8').on('data', (chunk: string) => {
      if (stderr.length <= MAX_STDERR_CHARS) stderr += chunk;
    });
    // A child may exit without reading its input; its exit status tells the story.
    child.stdin?.on('error', () => {}).end(options.stdin);
    child.on('error', (error: NodeJS.ErrnoException) => {
      const isMissing = error.code === 'ENOENT' || error.code === 'EACCES';
      endedBecause ??= isMissing ? new ProgramError('missing', `cannot run ${program} (${error.code})`) : error;
    });
    child.on('close', (code, signal) => {
      unwatch?.();
      if (stderr.length > MAX_STDERR_CHARS) stderr += CUT;
      clearInterval(deadline);
      clearInterval(memoryCheck);
      options.signal?.removeEventListener('abort', onAbort);
      if (endedBecause) reject(endedBecause);
      else if (code === 0) resolve(Buffer.concat(output));
      else reject(new ProgramError('failed', stderr.trim() || `${program} ended with ${signal ?? `status ${code}`}`));
    });
  });
}
