import { existsSync } from 'node:fs';
import { readdir, realpath, writeFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { stringAt } from '../../api/json.js';
import { ProgramError, runProgram } from '../../helm/program.js';
import { makeScratch } from '../../helm/scratch.js';
import { parseFirstYamlDocument } from '../../yaml/yaml.js';
import type { Environment } from '../environment.js';
import { FileFault, type Manifest } from './manifest.js';

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const ORIGIN = 'config.kubernetes.io/origin';
const BUILD_MS = 300_000;

export interface Kustomizing extends Pick<Environment, 'env' | 'signal'> {
  kustomize: string;
  parse(text: string, origin: string): Promise<Manifest[]>;
  /** Gives none for a file that can't be read. */
  readFile(path: string): Promise<Manifest[]>;
}

export function kustomizationIn(directory: string): string | undefined {
  return FILE_NAMES.map((name) => join(directory, name)).find(existsSync);
}

/** A kustomization above the user's makes kustomize say which file each object is from, as a path from `above`. */
async function build(directory: string, file: string, how: Kustomizing): Promise<{ text: string; above: string }> {
  const scratch = await makeScratch('kustomize');
  try {
    const above = await realpath(scratch.path);
    const resources = [relative(above, await realpath(directory))];
    await writeFile(
      join(above, 'kustomization.yaml'),
      JSON.stringify({ resources, buildMetadata: ['originAnnotations'] }),
    );
    const options = { env: { ...how.env }, signal: how.signal, timeoutMs: BUILD_MS };
    return { text: String(await runProgram(how.kustomize, ['build', above], options)), above };
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    if (error.kind !== 'failed') throw new Error(`${error.message}; -k needs kustomize on PATH, or --kustomize`);
    // Kustomize quotes what a generator was given, and the text of a patch.
    const cause = /loading KV pairs/.test(error.message)
      ? 'a generator has a literal without "=", or a file that is missing or is not UTF-8'
      : error.message.replace(/^.*?recursed accumulation of path '[^']*': /s, '').replace(/\[patch: .*/s, '');
    throw new FileFault({ file }, `kustomize cannot build ${directory}: ${cause}`);
  } finally {
    await scratch.remove();
  }
}

/** What `kubectl apply -k` would apply. */
export async function kustomizedManifests(directory: string, how: Kustomizing): Promise<Manifest[]> {
  const file = kustomizationIn(directory);
  if (!file) throw new Error(`${directory} is no directory with a kustomization.yaml`);
  const { text, above } = await build(directory, file, how);
  const files = new Map<string, Promise<Manifest[]>>();
  const read = (path: string): Promise<Manifest[]> =>
    files.get(path) ?? (files.set(path, how.readFile(path)).get(path) as Promise<Manifest[]>);

  return (await how.parse(text, file)).map((manifest) => {
    const { metadata, kind } = manifest.object;
    const { [ORIGIN]: origin = '', ...annotations } = metadata.annotations ?? {};
    // The copy has no lines, which would be those of kustomize's output.
    const object = structuredClone({ ...manifest.object, metadata: { ...metadata, annotations } });
    const sources = async (): Promise<Manifest[]> => {
      const base = stringAt(parseFirstYamlDocument(origin), 'path');
      const beside = (await readdir(directory))
        .filter((name) => /\.ya?ml$/.test(name))
        .map((name) => join(directory, name));
      const paths = [...beside, ...(base ? [relative('.', resolve(above, base))] : [])];
      // A prefix or a suffix may have been added to the name, so the longest that it contains is the likeliest.
      const candidates = (await Promise.all(paths.map(read)))
        .flat()
        .filter((each) => each.object.kind === kind && metadata.name.includes(each.object.metadata.name));
      const longest = Math.max(...candidates.map((each) => each.object.metadata.name.length));
      return candidates.filter((each) => each.object.metadata.name.length === longest);
    };
    return { ...manifest, object, sources };
  });
}
