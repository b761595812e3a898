import { readFile } from 'node:fs/promises';
import { addAbortSignal } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../api/failure.js';
import { decodeText } from '../api/text.js';

/** The text of a file, or of standard input for `-`. `origin` names it in messages. */
export async function readInput(path: string, signal: AbortSignal): Promise<{ text: string; origin: string }> {
  const origin = path === '-' ? 'standard input' : path;
  const bytes = await (path === '-' ? buffer(addAbortSignal(signal, process.stdin)) : readFile(path)).catch(
    (error: NodeJS.ErrnoException) => {
      throw new Error(
        error.code === 'ENOENT' ? `${origin} does not exist` : `${origin} cannot be read: ${messageOf(error)}`,
      );
    },
  );
  return { text: decodeText(bytes), origin };
}
