import { Failure } from '../../api/failure.js';
import { dig, isObject, type Json, stringAt } from '../../api/json.js';
import { HELM_RELEASES, type HelmRelease } from '../../api/release.js';
import type { Spec, ValuesSource } from '../../api/spec.js';
import { decodeText } from '../../api/text.js';
import { CONFIG_MAPS, describe, isKind, type KubeObject, SECRETS } from '../../kube/objects.js';
import { compileExpression, type ExpressionLayer } from '../../values/expressions.js';
import { asDoubles, asIntegers } from '../../values/integers.js';
import { exactString, type Layer, parseValues, valuesText } from '../../values/merge.js';
import { type Path, parsePath } from '../../values/paths.js';
import { refuseCiphertext } from '../../values/sops/ciphertext.js';
import { asEncryptedFile } from '../../values/sops/file.js';
import { withExactIntegers } from './exact-integers.js';
import { valuesAsApplied } from './last-applied.js';
import { type Identity, notServed } from './references.js';
import { type FileContext, fileLayer } from './values-files.js';

export interface ValuesContext extends FileContext {
  /** Reads the HelmRelease itself. */
  operator: Identity;
  /** Asks to be called again soon, for a wait that no watch can end. */
  lookAgain(): void;
}

function fieldPathOf(text: string): Path {
  return parsePath(text.replace(/^\./, ''));
}

/** A layer that has its value. `stored` is the same as the spec has it, where that lacks a null. */
export type GivenLayer = Layer & {
  stored?: Layer | undefined;
  /** Of a decrypted layer: the same, with a null for each value that was encrypted. */
  plain?: Layer | undefined;
};

/** A layer as it was written. */
export type WrittenLayer = GivenLayer | ExpressionLayer;

function pick(object: KubeObject, { fieldPath, valuesKey = 'values.yaml' }: ValuesSource): Json | Buffer | undefined {
  const decodedAt = (...path: Path): Buffer | undefined => {
    const encoded = stringAt(object, ...path);
    return encoded === undefined ? undefined : Buffer.from(encoded, 'base64');
  };
  const isSecret = isKind(object, 'Secret');
  if (!fieldPath)
    return isSecret
      ? decodedAt('data', valuesKey)
      : (stringAt(object, 'data', valuesKey) ?? decodedAt('binaryData', valuesKey));
  const path = fieldPathOf(fieldPath);
  return isSecret && path[0] === 'data' && path.length === 2 ? decodedAt(...path) : dig(object, ...path);
}

/** What a text gives at a `targetPath`, decrypted if SOPS wrote it. */
async function placedText(
  found: string | Buffer,
  { origin, isYaml }: { origin: string; isYaml: boolean },
  release: HelmRelease,
  context: ValuesContext,
): Promise<{ value: Json; wasEncrypted: boolean }> {
  const written = typeof found === 'string' ? found : decodeText(found);
  const encrypted = asEncryptedFile(written, origin, { isOpaque: !isYaml });
  const content = encrypted ? await context.decryptor.decrypt(encrypted, release, context) : found;
  const text = typeof content === 'string' ? content : (isYaml ? valuesText : exactString)(content, origin);
  const documents = isYaml ? parseValues(text, origin, { keepIntegers: true }) : [text];
  const value = asIntegers(documents.findLast((document) => document !== null) ?? null);
  return { value, wasEncrypted: Boolean(encrypted) };
}

/** What an entry of `valuesFrom` points at. */
export interface FoundValue {
  /** Text, bytes, or a field's JSON with its whole numbers as integers if it goes to a `targetPath`. */
  found: NonNullable<Json> | Buffer;
  /** Names it in messages. */
  origin: string;
}

/** Undefined for an optional one that is missing. `own` is the namespace of the resource that has the entry. */
export async function findValue(
  source: ValuesSource,
  own: string,
  { read, home, lookAgain }: Pick<ValuesContext, 'read' | 'home' | 'lookAgain'>,
): Promise<FoundValue | undefined> {
  const { apiVersion = 'v1', kind, name, namespace = own, fieldPath } = source;
  const resource =
    [SECRETS, CONFIG_MAPS].find((core) => core.kind === kind && apiVersion === 'v1') ??
    (await home.cluster.discovery.find({ apiVersion, kind }));
  const object = resource && (await read(home, resource, namespace, name));
  const subject = describe({ kind, name, namespace: resource?.namespaced === false ? undefined : namespace });
  const origin = `${fieldPath ?? `key ${source.valuesKey ?? 'values.yaml'}`} of ${subject}`;
  const found = object && pick(object, source);
  if (!resource) lookAgain();
  if (!resource || !object || found === undefined || found === null) {
    // A kind that is served under another version is a mistake, which being optional must not hide.
    if (source.optional && (resource || home.cluster.discovery.alternatives({ apiVersion, kind }).length === 0))
      return undefined;
    throw new Failure(
      'ValuesNotFound',
      `Waiting for ${object ? origin : subject}${resource ? '' : `; ${notServed(home, { apiVersion, kind })}`}`,
    );
  }
  if (!fieldPath || !source.targetPath || Buffer.isBuffer(found)) return { found, origin };
  const exact = await withExactIntegers(found, { as: home, resource, object, path: fieldPathOf(fieldPath) });
  return { found: exact ?? found, origin };
}

async function layerOf(
  source: ValuesSource,
  release: HelmRelease,
  context: ValuesContext,
): Promise<GivenLayer | undefined> {
  const { redactor } = context;
  const { apiVersion = 'v1', kind, targetPath } = source;
  const given = await findValue(source, release.metadata.namespace, context);
  if (!given) return undefined;
  const { found, origin } = given;
  const tell = (value: Json, isSecret = isKind({ apiVersion, kind }, 'Secret')): void =>
    isSecret ? redactor.addValues(value) : redactor.addPlainValues(value);
  if (!targetPath) {
    const text = Buffer.isBuffer(found) ? valuesText(found, origin) : found;
    const layer = isObject(text) ? { merge: text } : await fileLayer({ text: String(text), origin }, release, context);
    if (isObject(text)) refuseCiphertext(text, origin);
    tell(layer.merge);
    return layer;
  }
  const path = parsePath(targetPath);
  const { value, wasEncrypted = false } =
    typeof found === 'string' || Buffer.isBuffer(found)
      ? await placedText(found, { origin, isYaml: source.format === 'YAML' }, release, context)
      : { value: found };
  tell([value, asDoubles(value)], wasEncrypted || undefined);
  refuseCiphertext(value, origin, path);
  return wasEncrypted ? { path, value, plain: { path, value: null } } : { path, value };
}

async function setLayers(
  resource: HelmRelease,
  written: Spec['set'],
  { operator, redactor }: ValuesContext,
): Promise<WrittenLayer[]> {
  const layers: WrittenLayer[] = [];
  for (const [index, { path: text, value = null, expr }] of (resource.spec.set ?? []).entries()) {
    const path = parsePath(text);
    if (expr) {
      layers.push({
        path,
        expr,
        evaluate: await compileExpression(expr, `set[${index}].expr, for ${text},`, redactor),
      });
      continue;
    }
    refuseCiphertext(value, `set[${index}]`, path);
    const origin = { as: operator, resource: HELM_RELEASES, object: resource, path: ['spec', 'set', index, 'value'] };
    const placed = { path, value: await withExactIntegers(written?.[index]?.value ?? value, origin) };
    layers.push({ ...placed, stored: written && { ...placed, value } });
  }
  return layers;
}

/** The layers that the resource gives, in the order in which they merge. `evaluated` gives each its value. */
export async function valueLayers(resource: HelmRelease, context: ValuesContext): Promise<WrittenLayer[]> {
  const { spec } = resource;
  const referenced: GivenLayer[] = [];
  for (const source of spec.valuesFrom ?? []) {
    const layer = await layerOf(source, resource, context);
    if (layer) referenced.push(layer);
  }
  refuseCiphertext(spec.values, 'spec.values');
  context.redactor.addPlainValues([spec.values, spec.set]);
  const applied = valuesAsApplied(resource);
  const inline = { merge: spec.values ?? {} };
  return [
    ...referenced.filter((layer) => 'merge' in layer),
    applied ? { merge: applied.values ?? {}, stored: inline } : inline,
    ...referenced.filter((layer) => 'path' in layer),
    ...(await setLayers(resource, applied?.set, context)),
  ];
}
