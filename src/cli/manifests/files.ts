import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Json } from '../../api/json.js';
import { mentionsCiphertext } from '../../values/sops/ciphertext.js';
import { parseYamlDocuments, YamlError } from '../../yaml/yaml.js';
import type { Environment } from '../environment.js';
import { programPath } from '../flags.js';
import { readInput } from '../input.js';
import { ownKeysOf, sopsOf } from '../sops.js';
import { objectsIn, type Stream, yamlStreamsIn } from './documents.js';
import { decryptedManifests, type OwnDecryption } from './encrypted.js';
import { kustomizedManifests } from './kustomized.js';
import { FileFault, type Manifest } from './manifest.js';

export interface FileFlags {
  filename?: string[] | undefined;
  recursive?: boolean | undefined;
  /** The directories of `-k`. */
  kustomization?: string[] | undefined;
  kustomize: string;
  sops?: string | undefined;
}

function documentsIn({ text, linesBefore }: Stream, origin: string): Json[] {
  try {
    return parseYamlDocuments(text, { keepsLines: true, linesBefore });
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw new FileFault({ file: origin, line: error.line }, `${origin} is not valid YAML: ${error.message}`);
  }
}

async function manifestsIn(text: string, origin: string, decryption: OwnDecryption): Promise<Manifest[]> {
  const manifests: Manifest[][] = [];
  for (const stream of yamlStreamsIn(text)) {
    const documents = documentsIn(stream, origin);
    manifests.push(
      mentionsCiphertext(stream.text)
        ? await decryptedManifests(stream, origin, decryption)
        : documents.flatMap((each) => objectsIn(each, origin)).map((object) => ({ object, origin })),
    );
  }
  return manifests.flat();
}

/** Unlike kubectl, it stays out of a chart, whose templates are no YAML yet, and out of directories such as `.git`. */
async function filesAt(path: string, recursive: boolean): Promise<string[]> {
  if (path === '-' || !(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const files: string[][] = [];
  const entries = await readdir(path, { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const below = join(path, entry.name);
    if (!entry.isDirectory()) files.push(/\.(ya?ml|json)$/.test(entry.name) ? [below] : []);
    else if (recursive && !entry.name.startsWith('.') && !(await readdir(below)).includes('Chart.yaml'))
      files.push(await filesAt(below, true));
  }
  return files.flat();
}

export function hasFiles({ filename, kustomization }: FileFlags): boolean {
  return Boolean(filename ?? kustomization);
}

/** The objects of `-f` and `-k`, as `kubectl apply` finds them. With `onFault`, a file that is at fault is left out. */
export async function readManifests(
  flags: FileFlags,
  { env, signal }: Environment,
  onFault?: (fault: FileFault) => void,
): Promise<Manifest[]> {
  const decryption = { sops: sopsOf(flags, env), keys: () => ownKeysOf(env), signal };
  const parse = (text: string, origin: string): Promise<Manifest[]> => manifestsIn(text, origin, decryption);
  const read = (path: string): Promise<Manifest[]> =>
    readInput(path, signal).then(({ text, origin }) => parse(text, origin));
  const leaveOut = (error: unknown): Manifest[] => {
    if (!onFault || !(error instanceof FileFault)) throw error;
    onFault(error);
    return [];
  };
  const manifests: Manifest[][] = [];
  const paths = await Promise.all((flags.filename ?? []).map((path) => filesAt(path, flags.recursive ?? false)));
  for (const path of new Set(paths.flat())) manifests.push(await read(path).catch(leaveOut));
  const readFile = (path: string): Promise<Manifest[]> => read(path).catch(() => []);
  const how = { env, signal, kustomize: programPath(flags.kustomize), parse, readFile };
  for (const directory of flags.kustomization ?? [])
    manifests.push(await kustomizedManifests(directory, how).catch(leaveOut));
  return manifests.flat();
}
