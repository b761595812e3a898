import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../api/failure.js';
import type { Json } from '../../api/json.js';
import type { Cluster } from '../../health/cluster.js';
import { groupKind, isKind, type KubeObject, storedData } from '../../kube/objects.js';
import type { ReadReference } from '../../release/inputs/references.js';
import { mentionsCiphertext } from '../../values/sops/ciphertext.js';
import { parseYamlDocuments } from '../../yaml/yaml.js';
import { readInput } from '../input.js';
import { objectsIn, yamlStreamsIn } from './documents.js';
import { decryptedManifests, type Manifest, type OwnDecryption } from './encrypted.js';

function documentsIn(stream: string, origin: string): Json[] {
  try {
    return parseYamlDocuments(stream);
  } catch (error) {
    throw new Error(`${origin} is not valid YAML: ${messageOf(error)}`);
  }
}

async function manifestsAtPath(path: string, decryption: OwnDecryption): Promise<Manifest[]> {
  if (path !== '-' && (await stat(path).catch(() => undefined))?.isDirectory()) {
    const names = (await readdir(path)).filter((name) => /\.(ya?ml|json)$/.test(name)).sort();
    return readManifests(
      names.map((name) => join(path, name)),
      decryption,
    );
  }
  const { text, origin } = await readInput(path, decryption.signal);
  const manifests: Manifest[] = [];
  for (const stream of yamlStreamsIn(text)) {
    const documents = documentsIn(stream, origin);
    if (mentionsCiphertext(stream)) manifests.push(...(await decryptedManifests(stream, origin, decryption)));
    else for (const object of documents.flatMap((each) => objectsIn(each, origin))) manifests.push({ object, origin });
  }
  return manifests;
}

/** The objects in files, directories and standard input, as `kubectl apply -f` finds them. */
export async function readManifests(paths: readonly string[], decryption: OwnDecryption): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  for (const path of paths) manifests.push(...(await manifestsAtPath(path, decryption)));
  return manifests;
}

/** Which object is meant. Without a namespace, one of any. */
export interface Named {
  apiVersion: string;
  kind: string;
  namespace: string | undefined;
  name: string;
}

/** An object of the files that names no namespace goes to `fallback`. */
function isNamed(object: KubeObject, named: Named, fallback: string): boolean {
  const { name, namespace = fallback } = object.metadata;
  return name === named.name && groupKind(object) === groupKind(named) && namespace === (named.namespace ?? namespace);
}

export type FindManifest = (named: Named) => Manifest | undefined;

export function finderIn(manifests: readonly Manifest[], namespace: string): FindManifest {
  return (named) => manifests.findLast(({ object }) => isNamed(object, named, namespace));
}

function asStored(object: KubeObject): KubeObject {
  return isKind(object, 'Secret') ? { ...object, data: storedData(object) } : object;
}

/** Reads values, credentials and repositories as if the files had been applied to the managing cluster. */
export function asIfApplied(
  objects: readonly KubeObject[],
  home: { cluster: Cluster; namespace: string },
  read: ReadReference,
): ReadReference {
  const passive = objects.filter((object) => isKind(object, 'Secret', 'ConfigMap', 'HelmRepository.windvane.dev'));
  return async (as, resource, namespace, name) => {
    const found = passive.findLast((object) => isNamed(object, { ...resource, namespace, name }, home.namespace));
    return found && as.cluster === home.cluster ? asStored(found) : read(as, resource, namespace, name);
  };
}
