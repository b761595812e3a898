/**
 * What a helmfile shows in clear of a release's values. Only its files count, since `helmfile build` prints what templates
 * have fetched or decrypted like any other value. The keys of a SOPS file are readable, so nothing is decrypted here.
 */
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { dig, isObject, type Json } from '../../../api/json.js';
import { decodeText } from '../../../api/text.js';
import type { Path } from '../../../values/paths.js';
import { parseYamlDocuments } from '../../../yaml/yaml.js';
import { leavesOf } from '../secrets/find.js';
import { without } from '../secrets/withhold.js';
import { ClearText } from './clear-text.js';

/** The parts of a built helmfile that values come from. */
interface Helmfile {
  /** The file that it was built from. */
  source: string;
  /** Where its relative paths start. */
  directory: string;
  environments?: Json | undefined;
  /** What every environment starts from. */
  values?: Json | undefined;
  /** The values of the environment that it was built for, decrypted. */
  renderedvalues?: Json | undefined;
}

/** Each entry of a list is a file's path, or its content. */
type Release = Record<'values' | 'secrets' | 'patches', Json[]> &
  Partial<Record<'name' | 'namespace' | 'valuesPathPrefix', string | undefined>>;

/** What all releases of one build share, since a helmfile may pass its values to another. */
export interface Environment {
  shown: ClearText;
  plain: Json[];
  secrets: Json[];
}

/** One that is part of a URL, such as `ref+file://`, holds secrets. */
const FILE_NAME = /(?<=^|[\s"'[,])[\w./-]+\.(?:ya?ml|json|gotmpl)(?=$|[\s"'\],])/g;

function documentsIn(text: string): Json[] {
  try {
    return parseYamlDocuments(text);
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

/** Gives the file's text, which is empty if it cannot be read. What it would have shown then counts as secret. */
async function showFile(clear: ClearText, path: string): Promise<string> {
  const text = await readFile(path).then(decodeText, () => '');
  clear.showText(text.replace(/ENC\[.*?\]/g, ''));
  clear.show(documentsIn(text));
  return text;
}

async function showEntry(clear: ClearText, directory: string, entry: Json): Promise<void> {
  const documents = typeof entry === 'string' ? documentsIn(await showFile(clear, resolve(directory, entry))) : [entry];
  clear.hide(encryptedPathsIn(documents));
}

export async function environmentOf(helmfiles: readonly Helmfile[]): Promise<Environment> {
  const shown = new ClearText();
  for (const { source, directory, environments, values: defaults } of helmfiles) {
    // These are its bases, and the files that `--embed-values` no longer names.
    const named = new Set((await showFile(shown, source)).match(FILE_NAME));
    for (const name of named) await showFile(shown, resolve(directory, name));
    for (const environment of [{ values: defaults }, ...Object.values(isObject(environments) ? environments : {})])
      for (const entry of ['values', 'secrets'].flatMap((list) => dig(environment, list) ?? []))
        await showEntry(shown, directory, entry ?? null);
  }
  const all = helmfiles.map(({ renderedvalues }) => renderedvalues).filter(isObject);
  const split = all.map((values) => ({ values, paths: shown.secretPathsIn(values) }));
  return {
    shown,
    plain: split.map(({ values, paths }) => without(values, paths)),
    secrets: split.flatMap(({ values, paths }) => paths.map((path) => dig(values, ...path) ?? null)),
  };
}

export async function clearTextOf(release: Release, directory: string, environment: Environment): Promise<ClearText> {
  const { name = '', namespace = '', valuesPathPrefix = '', values, secrets, patches } = release;
  const clear = new ClearText(environment.shown);
  clear.showParts([name, namespace, environment.plain]);
  clear.hideCopiesOf(environment.secrets);
  for (const entry of [...values, ...secrets, ...patches])
    await showEntry(clear, directory, typeof entry === 'string' ? valuesPathPrefix + entry : entry);
  return clear;
}
