#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { messageOf } from '../api/failure.js';
import { secretFree, words } from '../api/masked.js';
import { printable } from '../api/text.js';
import { addDemo } from './commands/demo.js';
import { addDiff } from './commands/diff.js';
import { addFreeze } from './commands/freeze.js';
import { addGraph } from './commands/graph.js';
import { addHistory } from './commands/history.js';
import { addImport } from './commands/import.js';
import { addOffline } from './commands/offline.js';
import { addRequests } from './commands/requests.js';
import { addRun } from './commands/run.js';
import { addStatus } from './commands/status.js';
import { addUi } from './commands/ui.js';
import { addWait } from './commands/wait.js';
import { inKubectlStyle } from './flags.js';
import { Terminal } from './terminal.js';

const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;

// On Node 20, AWS's SDK would print nine lines about its future versions.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

const interrupt = new AbortController();
// A second signal finds no listener, and ends the process at once.
for (const signal of ['SIGINT', 'SIGTERM'] as const) process.once(signal, () => interrupt.abort());

const terminal = new Terminal(process.stdout, process.stderr, process.env);
const args = inKubectlStyle(process.argv.slice(2));
// For diff, 1 means that there are changes, and for validate that the files have errors.
const failureCode = args[0] === 'diff' || args[0] === 'validate' ? 2 : 1;

function fail(error: unknown): void {
  // A command that reads secret values masks its own errors, since only it knows them.
  terminal.note(words`error: ${secretFree(messageOf(error))}`);
  process.exitCode = failureCode;
}

process.stderr.on('error', () => {});
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader that has had enough, such as `head`, is no error.
  if (error.code !== 'EPIPE' && !interrupt.signal.aborted) fail(error);
  interrupt.abort();
});

const program = new Command('windvane')
  .description(description ?? '')
  .version(version ?? '')
  .configureOutput({ outputError: (text, write) => write(printable(text)) })
  .exitOverride();
for (const add of [
  addRun,
  addDemo,
  addStatus,
  addHistory,
  addDiff,
  addOffline,
  addImport,
  addRequests,
  addWait,
  addFreeze,
  addGraph,
  addUi,
])
  add(program, { env: process.env, signal: interrupt.signal, terminal });

try {
  await program.parseAsync(args, { from: 'user' });
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && failureCode;
  else if (!interrupt.signal.aborted) fail(error);
  // Work that was cut short must not pass for a success, unless only its reader went away.
  else if (process.stdout.writable) process.exitCode = 130;
}
