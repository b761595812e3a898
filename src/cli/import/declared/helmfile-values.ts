/** What a helmfile shows in clear of a release's values. The keys of a SOPS file are readable, so nothing is decrypted. */
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { dig, isObject, type Json } from '../../../api/json.js';
import { decodeText } from '../../../api/text.js';
import type { Path } from '../../../values/paths.js';
import { parseYamlDocuments } from '../../../yaml/yaml.js';
import { leavesOf } from '../secrets/find.js';
import { ClearText } from './clear-text.js';

/** The parts of a helmfile that values come from. Its relative paths start at `directory`. */
interface Helmfile {
  directory: string;
  environments?: Json | undefined;
  /** What every environment starts from. */
  values?: Json | undefined;
  /** The values of the environment that it was built for, decrypted. */
  renderedvalues?: Json | undefined;
}

/** Each entry of `values` and `secrets` is a file's path, or its content. */
type ValuesLists = Record<'values' | 'secrets' | 'set' | 'setString', Json[]> & {
  valuesPathPrefix?: string | undefined;
};

/** Empty if it cannot be read. What it would have shown then counts as secret. */
function textAt(directory: string, path: string): Promise<string> {
  return readFile(resolve(directory, path)).then(decodeText, () => '');
}

async function contentOf(directory: string, entry: Json): Promise<Json[]> {
  if (typeof entry !== 'string') return [entry];
  try {
    return parseYamlDocuments(await textAt(directory, entry));
  } catch {
    return [];
  }
}

function encryptedPathsIn(documents: readonly Json[]): Path[] {
  return documents
    .flatMap(leavesOf)
    .filter(({ value }) => /^(?:ENC\[|ref\+\w+:)/.test(String(value)))
    .map(({ path }) => path);
}

/**
 * What the environments of these helmfiles have decrypted or fetched, which is all that their files do not show in clear.
 * One helmfile may pass its values to another.
 */
export async function environmentSecrets(helmfiles: readonly Helmfile[]): Promise<Json[]> {
  const clear = new ClearText();
  for (const { directory, environments, values: defaults } of helmfiles)
    for (const environment of [{ values: defaults }, ...Object.values(isObject(environments) ? environments : {})])
      for (const entry of ['values', 'secrets'].flatMap((list) => dig(environment, list) ?? []))
        await showEntry(clear, directory, entry ?? null);
  return helmfiles.flatMap(({ renderedvalues: values }) =>
    isObject(values) ? clear.secretPathsIn(values).map((path) => dig(values, ...path) ?? null) : [],
  );
}

async function showEntry(clear: ClearText, directory: string, entry: Json): Promise<void> {
  if (typeof entry === 'string' && entry.endsWith('.gotmpl')) return clear.showText(await textAt(directory, entry));
  const documents = await contentOf(directory, entry);
  clear.show(documents);
  clear.hide(encryptedPathsIn(documents));
}

export async function clearTextOf(
  release: ValuesLists,
  { directory, renderedvalues }: Helmfile,
  secrets: readonly Json[],
): Promise<ClearText> {
  const clear = new ClearText();
  const prefixed = (entry: Json): Json =>
    typeof entry === 'string' ? (release.valuesPathPrefix ?? '') + entry : entry;
  clear.show(renderedvalues);
  clear.hideCopiesOf(secrets);
  for (const entry of [...release.values, ...release.secrets]) await showEntry(clear, directory, prefixed(entry));
  // With `--embed-values`, these may be decrypted.
  clear.hide(
    release.secrets
      .filter(isObject)
      .flatMap(leavesOf)
      .map(({ path }) => path),
  );
  clear.show(
    [...release.set, ...release.setString].map((each) => [dig(each, 'value') ?? null, dig(each, 'values') ?? null]),
  );
  return clear;
}
