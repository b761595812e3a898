import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { addAbortSignal } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../api/failure.js';
import { isObject, type Json, objectsAt, stringAt } from '../../api/json.js';
import { API_VERSION } from '../../api/release.js';
import { decodeText } from '../../api/text.js';
import type { Cluster } from '../../health/cluster.js';
import { groupKind, isKind, type KubeObject, storedData } from '../../kube/objects.js';
import type { ReadReference } from '../../release/inputs/references.js';
import { parseYamlDocuments } from '../../yaml/yaml.js';

/** Documents that are no Kubernetes objects, such as a kustomization, are passed over. */
function objectsIn(document: Json): KubeObject[] {
  if (stringAt(document, 'kind') === 'List') return objectsAt(document, 'items').flatMap(objectsIn);
  if (!isObject(document) || !stringAt(document, 'apiVersion') || !stringAt(document, 'kind')) return [];
  if (isObject(document.metadata)) return [document as KubeObject];
  // One of ours that has lost its metadata must be refused later, or a review would miss it.
  return document.apiVersion === API_VERSION ? [{ ...document, metadata: { name: '' } } as KubeObject] : [];
}

async function objectsAtPath(path: string, signal: AbortSignal): Promise<KubeObject[]> {
  const origin = path === '-' ? 'standard input' : path;
  const refuse = (error: NodeJS.ErrnoException): never => {
    throw new Error(
      error.code === 'ENOENT' ? `${origin} does not exist` : `${origin} cannot be read: ${messageOf(error)}`,
    );
  };
  if (path !== '-' && (await stat(path).catch(refuse)).isDirectory()) {
    const names = (await readdir(path)).filter((name) => /\.(ya?ml|json)$/.test(name)).sort();
    return readObjects(
      names.map((name) => join(path, name)),
      signal,
    );
  }
  const bytes = await (path === '-' ? buffer(addAbortSignal(signal, process.stdin)) : readFile(path)).catch(refuse);
  try {
    return parseYamlDocuments(decodeText(bytes)).flatMap(objectsIn);
  } catch (error) {
    throw new Error(`${origin} is not valid YAML: ${messageOf(error)}`);
  }
}

/** The objects in files, directories and standard input, as `kubectl apply -f` finds them. */
export async function readObjects(paths: readonly string[], signal: AbortSignal): Promise<KubeObject[]> {
  const objects: KubeObject[] = [];
  for (const path of paths) objects.push(...(await objectsAtPath(path, signal)));
  return objects;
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
    const found = passive.findLast(
      (object) =>
        groupKind(object) === groupKind(resource) &&
        object.metadata.name === name &&
        (object.metadata.namespace ?? home.namespace) === namespace,
    );
    return found && as.cluster === home.cluster ? asStored(found) : read(as, resource, namespace, name);
  };
}
