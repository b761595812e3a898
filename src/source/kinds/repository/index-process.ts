/** A program that reads the index file named by its argument, and prints its rows or what is wrong, as JSON. */

import { readFileSync } from 'node:fs';
import { decodeText } from '../../../api/text.js';
import { parseWholeIndex } from './index-parser.js';
import { IndexError } from './index-table.js';

export type IndexProcessOutput = { charts: [string, readonly string[]][] } | { error: string };

function read(path: string): IndexProcessOutput {
  try {
    return { charts: [...parseWholeIndex(decodeText(readFileSync(path))).rows()] };
  } catch (error) {
    if (error instanceof IndexError) return { error: error.message };
    throw error;
  }
}

process.stdout.write(JSON.stringify(read(process.argv[2] ?? '')));
