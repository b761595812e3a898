import { type ChildProcess, type ChildProcessByStdio, spawn } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Writable } from 'node:stream';

const LOG_TAIL_LINES = 12;

/** Each line of input lists the live process groups. At the end of input it kills them and removes the directory. */
const JANITOR_SCRIPT = `
trap '' INT TERM HUP
while read -r line; do groups=$line; done
for group in $groups; do kill -9 "-$group"; done
for attempt in 1 2 3; do rm -rf -- "$1" && exit; sleep 1; done
`;

function endOf(child: ChildProcess): Promise<string> {
  return new Promise((resolve) => {
    child.on('error', (error) => resolve(error.message));
    child.on('exit', (code, signal) => resolve(signal ?? `status ${code}`));
  });
}

/** A long-running program in a process group of its own, with its output in a file. */
export class Daemon {
  readonly ended: Promise<void>;
  #ending: string | undefined;

  constructor(
    readonly name: string,
    private readonly child: ChildProcess,
    private readonly logFile: string,
  ) {
    this.ended = endOf(child).then((ending) => {
      this.#ending = ending;
    });
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  signal(signal: NodeJS.Signals): void {
    if (this.pid === undefined || this.#ending !== undefined) return;
    try {
      process.kill(-this.pid, signal);
    } catch {
      // It has just ended.
    }
  }

  /** Ends it at once: nothing in a sandbox is worth a graceful shutdown, which takes the API server a minute. */
  kill(): Promise<void> {
    this.signal('SIGKILL');
    return this.ended;
  }

  logTail(): string {
    return readFileSync(this.logFile, 'utf8').trimEnd().split('\n').slice(-LOG_TAIL_LINES).join('\n');
  }

  throwIfEnded(): void {
    if (this.#ending !== undefined) throw new Error(`${this.name} ended with ${this.#ending}:\n${this.logTail()}`);
  }
}

/**
 * A private temporary directory and the daemons that run in it, none of which outlives this process.
 *
 * A small shell waits on a pipe from this process and cleans up when the pipe closes. That covers exit, Ctrl-C and
 * even SIGKILL, and leaves this process's signal handlers to its owner.
 */
export class Workspace {
  readonly directory: string;
  readonly #daemons = new Set<Daemon>();
  readonly #janitor: ChildProcessByStdio<Writable, null, null>;
  readonly #janitorEnded: Promise<string>;
  readonly #path: string | undefined;
  #removed = false;

  constructor(parentDirectory: string, path: string | undefined) {
    this.directory = mkdtempSync(join(parentDirectory, 'windvane-sandbox-'));
    this.#path = path;
    this.#janitor = spawn('/bin/sh', ['-c', JANITOR_SCRIPT, 'windvane-janitor', this.directory], {
      env: { PATH: `/usr/bin:/bin:${path ?? ''}` },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    this.#janitor.stdin.on('error', () => {});
    this.#janitorEnded = endOf(this.#janitor);
  }

  /** Starts a daemon that inherits only PATH, so no proxy, kubeconfig or `ETCD_*` setting of the user reaches it. */
  start(name: string, program: string, args: string[], env: Record<string, string> = {}): Daemon {
    if (this.#removed) throw new Error('the sandbox has been stopped');
    const logFile = join(this.directory, `${name}.log`);
    const log = openSync(logFile, 'a');
    const child = spawn(program, args, {
      cwd: this.directory,
      env: { PATH: this.#path, HOME: this.directory, ...env },
      stdio: ['ignore', log, log],
      detached: true,
    });
    closeSync(log);
    const daemon = new Daemon(name, child, logFile);
    this.#daemons.add(daemon);
    this.#tellJanitor();
    void daemon.ended.then(() => {
      this.#daemons.delete(daemon);
      this.#tellJanitor();
    });
    return daemon;
  }

  /** Resolves when the daemons and the directory are gone. Safe to call again. */
  async remove(): Promise<void> {
    this.#removed = true;
    await Promise.all([...this.#daemons].map((daemon) => daemon.kill()));
    this.#janitor.stdin.end();
    await this.#janitorEnded;
  }

  #tellJanitor(): void {
    this.#janitor.stdin.write(`${[...this.#daemons].flatMap((daemon) => daemon.pid ?? []).join(' ')}\n`);
  }
}
