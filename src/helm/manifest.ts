import { Failure } from '../api/failure.js';
import { isObject, type Json, stringAt } from '../api/json.js';
import type { KubeObject } from '../kube/objects.js';
import { parseYamlDocuments, YamlError } from '../yaml/yaml.js';

export interface ManifestDocument {
  /** The template that it came from. */
  source: string;
  text: string;
}

export interface ManifestObject {
  source: string;
  object: KubeObject;
}

export function splitManifest(manifest: string, defaultSource = 'the manifest'): ManifestDocument[] {
  let source = defaultSource;
  return manifest
    .split(/(?<=^|\n)---(?=\s|$)/)
    .filter((text) => text.trim() !== '')
    .map((text) => {
      source = /^\s*# Source: (.+)/.exec(text)?.[1] ?? source;
      return { source, text };
    });
}

function objectsIn(document: Json | undefined, source: string): KubeObject[] {
  if (document === null || document === undefined) return [];
  const kind = stringAt(document, 'kind');
  if (!isObject(document) || !kind || !stringAt(document, 'apiVersion')) {
    throw new Failure('RenderFailed', `${source} renders a document without apiVersion and kind`);
  }
  if (kind.endsWith('List') && (Array.isArray(document.items) || !stringAt(document, 'metadata', 'name'))) {
    const implied = kind === 'List' ? {} : { apiVersion: document.apiVersion, kind: kind.slice(0, -'List'.length) };
    const items = Array.isArray(document.items) ? document.items : [];
    return items.flatMap((item) => objectsIn(isObject(item) ? { ...implied, ...item } : item, source));
  }
  if (!stringAt(document, 'metadata', 'name') && !stringAt(document, 'metadata', 'generateName')) {
    throw new Failure('RenderFailed', `${source} renders a ${kind} whose metadata.name is missing or is not a string`);
  }
  return [document as KubeObject];
}

/** The objects of a manifest, in its order, with lists flattened. */
export function parseManifest(manifest: string, defaultSource?: string): ManifestObject[] {
  return splitManifest(manifest, defaultSource).flatMap(({ source, text }) => {
    try {
      const documents = parseYamlDocuments(text.endsWith('\n') ? text : `${text}\n`);
      return documents.flatMap((document) => objectsIn(document, source)).map((object) => ({ source, object }));
    } catch (error) {
      if (error instanceof YamlError)
        throw new Failure('RenderFailed', `${source} renders invalid YAML: ${error.message}`);
      throw error;
    }
  });
}

/** Someone else's unreadable manifest must not stop the next revision. */
export function readableObjects(manifest: string | undefined): KubeObject[] {
  try {
    return parseManifest(manifest ?? '').map(({ object }) => object);
  } catch (error) {
    if (error instanceof Failure) return [];
    throw error;
  }
}
