/** What an import keeps out of its output, unless it was asked for secrets. */
import { dig, isObject, type Json, type JsonObject, objectsAt, sameJson, stringAt } from '../../../api/json.js';
import type { Spec } from '../../../api/spec.js';
import type { Release } from '../../../helm/records/release.js';
import { formatPath, type Path, parsePath } from '../../../values/paths.js';
import { parseYamlDocuments } from '../../../yaml/yaml.js';
import { reusablePaths, secretPathsIn } from './find.js';
import { RenderedSecrets } from './rendered.js';

export interface SecretFlags {
  valuesSecret?: boolean | undefined;
  showSecrets?: boolean | undefined;
  secretPath?: string[] | undefined;
}

export const HOW_TO_PRINT = 'or print it with --values-secret or --show-secrets';

export function printsSecrets({ valuesSecret, showSecrets }: SecretFlags): boolean {
  return Boolean(valuesSecret || showSecrets);
}

/** The entries of `--secret-path` that these values have. */
export function namedPathsIn(values: JsonObject, { secretPath = [] }: SecretFlags): string[] {
  return secretPath.filter((text) => dig(values, ...parsePath(text)) !== undefined);
}

/**
 * The paths in `values` to leave to `reusePaths`. `release` is the revision whose objects show what is secret, and
 * `known` are paths that are secret for another reason.
 */
export function withheldPaths(
  values: JsonObject,
  release: Release | undefined,
  flags: SecretFlags,
  known: readonly Path[] = [],
): Path[] {
  if (printsSecrets(flags)) return [];
  const rendered = new RenderedSecrets(release);
  const recorded = release?.config ?? {};
  // A value that has changed since that revision would reach the Secret that its predecessor did.
  const changed = (path: Path): boolean =>
    Boolean(dig(values, ...path)) && !sameJson(dig(values, ...path), dig(recorded, ...path));
  return reusablePaths(values, [
    ...secretPathsIn(values, rendered),
    ...secretPathsIn(recorded, rendered).filter(changed),
    ...known.filter((path) => (dig(values, ...path) ?? '') !== ''),
    ...namedPathsIn(values, flags).map(parsePath),
  ]);
}

/** The values without those at the paths, and without the maps that held nothing else. */
export function without(values: JsonObject, paths: readonly Path[]): JsonObject {
  const gone = new Set(paths.map((path) => JSON.stringify(path)));
  const strip = (value: Json, path: Path): Json | undefined => {
    if (gone.has(JSON.stringify(path))) return undefined;
    if (Array.isArray(value)) return value.map((item, index) => strip(item, [...path, index]) ?? null);
    if (!isObject(value) || Object.keys(value).length === 0) return value;
    const entries = Object.entries(value).map(([key, item]) => [key, strip(item ?? null, [...path, key])]);
    const left = entries.filter(([, item]) => item !== undefined);
    return left.length > 0 ? Object.fromEntries(left) : undefined;
  };
  return (strip(values, []) ?? {}) as JsonObject;
}

export function describeWithheld(paths: readonly Path[], isDeployed: boolean): string[] {
  if (paths.length === 0) return [];
  const list = paths.map(formatPath).join(', ');
  return [
    isDeployed
      ? `not printed, and kept from the deployed revision through reusePaths: ${list}`
      : `not printed: ${list}. No revision is deployed to keep that from, so the release waits until valuesFrom gives it`,
  ];
}

/** A patch has no path that `reusePaths` could keep. */
export function refuseSecretPatches({ postRenderers }: Spec, release: Release | undefined, flags: SecretFlags): void {
  if (printsSecrets(flags)) return;
  const rendered = new RenderedSecrets(release);
  for (const { patch, target } of (postRenderers ?? []).flatMap((step) => objectsAt(step, 'kustomize', 'patches'))) {
    const secretFieldIn = (part: Json): string | undefined => {
      const path = stringAt(part, 'path');
      // An operation of a JSON patch is judged as the field that it writes.
      const [first = '', ...rest] =
        path
          ?.split('/')
          .slice(1)
          .map((step) => step.replaceAll('~1', '/')) ?? [];
      const written = path ? { [rest.at(-1) ?? first]: dig(part, 'value') ?? null } : part;
      const data = path
        ? /^(?:data|stringData)$/.test(first) && dig(part, 'value')
        : (dig(part, 'data') ?? dig(part, 'stringData'));
      if (data && /^secret$/i.test(stringAt(target, 'kind') ?? stringAt(part, 'kind') ?? '')) return 'data';
      const found = secretPathsIn(written, new RenderedSecrets(undefined)).find(
        (at) => !rendered.isNameOfOne(dig(written, ...at) ?? null),
      );
      return found && (path ?? formatPath(found));
    };
    const field = parseYamlDocuments(String(patch)).flat().map(secretFieldIn).find(Boolean);
    if (field)
      throw new Error(
        `a patch in its postRenderers holds a secret value at ${field}; move that into the values, ${HOW_TO_PRINT}`,
      );
  }
}
