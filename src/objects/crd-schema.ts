import { dig, isObject, type Json, objectsAt, sameJson } from '../api/json.js';
import type { KubeObject } from '../kube/objects.js';
import type { FieldPath } from './differences.js';

const OPEN = 'x-kubernetes-preserve-unknown-fields';

function servedSchemas(crd: KubeObject): Map<string, Json | undefined> {
  const served = objectsAt(crd, 'spec', 'versions').filter((version) => version.served);
  return new Map(served.map((version) => [String(version.name), dig(version, 'schema', 'openAPIV3Schema')]));
}

function schemaOfField(schema: Json | undefined, name: string): Json | undefined {
  return dig(schema, 'properties', name) ?? (dig(schema, 'additionalProperties') || undefined);
}

function lostBetween(before: Json | undefined, after: Json | undefined, path: string): string[] {
  if (!isObject(before)) return [];
  const [allowed, wasAllowed] = [dig(after, 'enum'), before.enum];
  const losesValue =
    Array.isArray(allowed) &&
    (!Array.isArray(wasAllowed) || wasAllowed.some((value) => !allowed.some((other) => sameJson(value, other))));
  if (after === undefined || losesValue || (before[OPEN] && !dig(after, OPEN))) return [path];
  const parts: [Json | undefined, Json | undefined, string][] = [
    ...Object.keys(before.properties ?? {}).map((name): [Json | undefined, Json | undefined, string] => [
      schemaOfField(before, name),
      schemaOfField(after, name),
      `${path}.${name}`,
    ]),
    [before.items, dig(after, 'items'), `${path}[]`],
    [before.additionalProperties, dig(after, 'additionalProperties'), `${path}.*`],
  ];
  return parts.flatMap(([was, is, where]) => (is === undefined && dig(after, OPEN) ? [] : lostBetween(was, is, where)));
}

/** The versions and fields that one copy of a CRD accepts and the next does not, as `v1.spec.colour`. */
export function narrowedFields(before: KubeObject, after: KubeObject): string[] {
  const next = servedSchemas(after);
  return [...servedSchemas(before)].flatMap(([version, schema]) =>
    lostBetween(schema ?? {}, next.get(version), version),
  );
}

/** Whether a CRD has a place for a field of one of its resources. */
export function declares(crd: KubeObject, { apiVersion }: KubeObject, path: FieldPath): boolean {
  let schema = servedSchemas(crd).get(apiVersion.slice(apiVersion.indexOf('/') + 1));
  if (path[0] === 'metadata') return false;
  for (const step of path) {
    const below = typeof step === 'string' ? schemaOfField(schema, step) : dig(schema, 'items');
    if (below === undefined) return Boolean(dig(schema, OPEN));
    schema = below;
  }
  return true;
}
