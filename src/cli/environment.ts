import { type Command, Option } from 'commander';
import type { Terminal } from './terminal.js';

/** What a command has of its process. */
export interface Environment {
  env: Readonly<Record<string, string | undefined>>;
  /** Fires on SIGINT or SIGTERM, and when nobody reads standard output any more. */
  signal: AbortSignal;
  terminal: Terminal;
}

/** An option that `WINDVANE_<NAME>` can also set. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`WINDVANE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}
