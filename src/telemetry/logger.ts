import { type DestinationStream, pino } from 'pino';
import type { Literal, Masked } from '../api/masked.js';

/** Names, and text that is masked. */
interface Fields {
  release?: string | { namespace: string; name: string };
  set?: string;
  notifier?: string;
  lease?: { namespace: string; name: string };
  kind?: string;
  reason?: string;
  server?: string;
  port?: number | undefined;
  stack?: Masked;
}

interface Log {
  <Text extends string>(message: Masked | Literal<Text>): void;
  <Text extends string>(fields: Fields, message: Masked | Literal<Text>): void;
}

/** It takes a message that is masked or written out in the source. */
export type Logger = Record<'info' | 'warn' | 'error', Log> & { debug(fields: Fields, message: string): void };

/** One JSON object for each line, on standard output unless told otherwise. */
export function createLogger(level: string, destination?: DestinationStream): Logger {
  const options = {
    level,
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  return pino(options, destination);
}
