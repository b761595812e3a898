import { type Json, tryJson } from '../../../api/json.js';
import { newAliasBudget, parseFirstYamlDocument, YamlError } from '../../../yaml/yaml.js';
import { MIB } from '../../limits.js';
import { fieldOf, IndexError, IndexTable } from './index-table.js';

/** A piece is cut at the first chance after this size. */
export const PIECE_CHARS = 64 * 1024;
export const MAX_PIECE_CHARS = 2 * MIB;
/** How many times larger than their text aliases may make the data. */
const MAX_EXPANSION = 8;

/** Parses an index or a piece of one, YAML or JSON. Like Helm, it reads the first document only. */
export function parseIndex(text: string): Json | undefined {
  try {
    return parseFirstYamlDocument(text, {
      scalarsAsText: true,
      aliases: newAliasBudget(MIB + text.length * MAX_EXPANSION),
    });
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    // Helm has a JSON parser for indexes, which takes what YAML does not, such as an escape for half an emoji.
    const json = tryJson(text);
    if (json === undefined) throw new IndexError(`it is not valid YAML (${error.message})`);
    return json;
  }
}

export function checkHead(index: Json | undefined): void {
  if (index === undefined || index === null) throw new IndexError('it is empty');
  if (!fieldOf(index, 'apiVersion')) throw new IndexError('it has no apiVersion');
}

/** Reads an index of any layout, at several times its size in memory. */
export function parseWholeIndex(text: string): IndexTable {
  const index = parseIndex(text);
  checkHead(index);
  const table = new IndexTable();
  table.addAll(fieldOf(index, 'entries'));
  return table;
}
