import { isObject, type Json, type JsonObject } from '../../api/json.js';
import { ANNOTATIONS, API_VERSION, checkSpec, HELM_RELEASES, HELM_REPOSITORIES } from '../../api/release.js';
import type { Spec, ValuesSource } from '../../api/spec.js';
import { asDoubles, mayBeRounded } from '../../values/integers.js';
import { formatPath, type Path } from '../../values/paths.js';
import { toYaml } from '../../yaml/writer.js';
import type { Draft, SourceSecret } from './draft.js';
import { without } from './secrets/withhold.js';

interface Split {
  rest: JsonObject;
  placed: { path: string; value: Json }[];
}

/** Takes out the values that are to be placed at a path. No path can name an empty key. */
function split(values: JsonObject, isPlaced: (value: Json, key: string | number) => boolean): Split {
  const placed: Split['placed'] = [];
  const strip = (value: Json, path: Path): Json | undefined => {
    const key = path.at(-1);
    if (key !== undefined && !path.includes('') && isPlaced(value, key)) {
      placed.push({ path: formatPath(path), value: mayBeRounded(asDoubles(value)) ? value : asDoubles(value) });
      return undefined;
    }
    if (Array.isArray(value)) return value.map((item, index) => strip(item, [...path, index]) ?? null);
    if (!isObject(value)) return asDoubles(value);
    const entries = Object.entries(value).map(([name, item]) => [name, strip(item ?? null, [...path, name])]);
    return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
  };
  return { rest: strip(values, []) as JsonObject, placed };
}

/** In `set` an integer stays one, and a null in a map survives any client. */
function inSpec(values: JsonObject): Pick<Spec, 'values' | 'set'> {
  const { rest, placed } = split(
    values,
    (value, key) => typeof value === 'bigint' || (value === null && typeof key === 'string'),
  );
  return { values: Object.keys(rest).length > 0 ? rest : undefined, set: placed.length > 0 ? placed : undefined };
}

/** Each integer has a key of its own, since a values file would make a double of it. */
function inSecret(values: JsonObject, name: string): { stringData: JsonObject; sources: ValuesSource[] } {
  const { rest, placed } = split(values, (value) => typeof value === 'bigint');
  const integers = placed.map((each, index) => ({ ...each, valuesKey: `integer-${index + 1}` }));
  return {
    stringData: {
      'values.yaml': toYaml(rest),
      ...Object.fromEntries(integers.map(({ valuesKey, value }) => [valuesKey, String(value)])),
    },
    sources: [
      { kind: 'Secret', name },
      ...integers.map(
        ({ valuesKey, path }): ValuesSource => ({ kind: 'Secret', name, valuesKey, targetPath: path, format: 'YAML' }),
      ),
    ],
  };
}

/** A HelmRelease that adopts a release, after the Secret with its values if one is wanted. Throws if it is invalid. */
export function adoptingObjects(draft: Draft, valuesInSecret: boolean): JsonObject[] {
  const { name, namespace, labels, recordsIn, values, withheld } = draft;
  const secretName = `${name}-values`;
  const secret = valuesInSecret && Object.keys(values).length > 0 ? inSecret(values, secretName) : undefined;
  const reusePaths = withheld.length > 0 ? withheld.map(formatPath) : undefined;
  const spec: Spec = secret
    ? { ...draft.spec, valuesFrom: [...(draft.spec.valuesFrom ?? []), ...secret.sources] }
    : { ...draft.spec, ...inSpec(without(values, withheld)), reusePaths };
  checkSpec(spec);
  const annotations = {
    [ANNOTATIONS.adopt]: 'true',
    [ANNOTATIONS.adoptFrom]: recordsIn,
    [ANNOTATIONS.rollbackTo]: draft.heldAt?.toString(),
  };
  const resource = {
    apiVersion: API_VERSION,
    kind: HELM_RELEASES.kind,
    metadata: { name, namespace, labels, annotations },
    spec,
  };
  if (!secret) return [resource];
  const { stringData } = secret;
  return [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: secretName, namespace }, stringData }, resource];
}

export function secretObject({ namespace, name, data }: SourceSecret): JsonObject {
  const encoded = Object.entries(data).map(([key, bytes]) => [key, bytes.toString('base64')]);
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, data: Object.fromEntries(encoded) };
}

/** A HelmRepository that is open to the namespaces of its `users`. */
export function repositoryObject(
  { namespace, name, spec }: NonNullable<Draft['repository']>,
  users: readonly string[],
): JsonObject {
  const allowed = [...new Set(users)].filter((user) => user !== namespace).sort();
  return {
    apiVersion: API_VERSION,
    kind: HELM_REPOSITORIES.kind,
    metadata: { name, namespace },
    spec: { ...spec, allowedNamespaces: allowed.length > 0 ? allowed : undefined },
  };
}
