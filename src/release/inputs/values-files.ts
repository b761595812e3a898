import { posix } from 'node:path';
import { Failure } from '../../api/failure.js';
import type { JsonObject } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import type { OpenChart } from '../../source/types.js';
import { parseValuesFile, valuesText } from '../../values/merge.js';
import type { Redactor } from '../../values/redactor.js';
import { refuseCiphertext, splitDecrypted } from '../../values/sops/ciphertext.js';
import { asEncryptedFile } from '../../values/sops/file.js';
import type { Decryptor } from './decryption.js';
import type { Identity, ReadReference } from './references.js';

export interface FileContext {
  read: ReadReference;
  home: Identity;
  redactor: Redactor;
  decryptor: Decryptor;
}

export interface ValuesFile {
  text: string;
  /** Names it in messages. */
  origin: string;
  /** It is no part of the chart, so it can change while the chart does not. */
  isNearby?: boolean;
}

export interface FileLayer {
  merge: JsonObject;
  /** Of a decrypted file: the same, with a null for each value that was encrypted. */
  plain?: { merge: JsonObject } | undefined;
}

/** A file of values, decrypted if SOPS wrote it. The redactor is told of the values that were encrypted. */
export async function fileLayer(
  { text, origin }: ValuesFile,
  resource: HelmRelease,
  context: FileContext,
): Promise<FileLayer> {
  const encrypted = asEncryptedFile(text, origin);
  const written = parseValuesFile(text, origin);
  if (!encrypted) return { merge: written };
  const plaintext = valuesText(await context.decryptor.decrypt(encrypted, resource, context), origin);
  const merge = parseValuesFile(plaintext, origin);
  const { plain, secrets } = splitDecrypted(merge, written);
  context.redactor.addValues(secrets);
  refuseCiphertext(merge, `${origin}, once decrypted,`);
  return { merge, plain: { merge: plain } };
}

export function leavesChart(path: string): boolean {
  return /^(\.\.)?\//.test(posix.normalize(path));
}

export async function valuesFilesIn(chart: OpenChart, paths: readonly string[]): Promise<ValuesFile[]> {
  const files: ValuesFile[] = [];
  for (const path of paths) {
    const own = await chart.readFile(path);
    const content = own ?? (await chart.readNearby(path));
    if (!content) {
      const hint = leavesChart(path) ? ', which may leave a chart only in git or under --chart-root' : '';
      throw new Failure('InvalidValues', `the chart has no file ${path}; correct chart.valuesFiles${hint}`);
    }
    const origin = `${path} ${own ? 'in' : 'beside'} the chart`;
    files.push({ text: valuesText(content, origin), origin, isNearby: !own });
  }
  return files;
}

export async function fileLayers(
  files: readonly ValuesFile[],
  resource: HelmRelease,
  context: FileContext,
): Promise<FileLayer[]> {
  const layers: FileLayer[] = [];
  for (const file of files) layers.push(await fileLayer(file, resource, context));
  return layers;
}

/** The layers that `chart.valuesFiles` gives. */
export async function readValuesFiles(
  chart: OpenChart,
  resource: HelmRelease,
  context: FileContext,
): Promise<FileLayer[]> {
  return fileLayers(await valuesFilesIn(chart, resource.spec.chart.valuesFiles ?? []), resource, context);
}
