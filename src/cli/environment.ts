import type { Terminal } from './terminal.js';

/** What a command has of its process. */
export interface Environment {
  env: Readonly<Record<string, string | undefined>>;
  /** Fires on SIGINT or SIGTERM, and when nobody reads standard output any more. */
  signal: AbortSignal;
  terminal: Terminal;
}
