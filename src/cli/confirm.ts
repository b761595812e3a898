import { createInterface } from 'node:readline';
import type { Environment } from './environment.js';

/** Whether a person both sees the output and can answer. */
export function isAttended(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY);
}

/** Asks a question that only `y` or `yes` agrees to. The terminal keeps its own line editing, so Ctrl-C interrupts as usual. */
export async function confirm(question: string, { terminal, signal }: Environment): Promise<boolean> {
  terminal.data(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  const answer = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (answer.done) terminal.data('\n');
  signal.throwIfAborted();
  return /^y(es)?$/i.test(String(answer.value).trim());
}
