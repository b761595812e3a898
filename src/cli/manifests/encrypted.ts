/** Manifests that SOPS has encrypted as a whole, which a tool such as Flux decrypts before it applies them. */
import { Failure } from '../../api/failure.js';
import { dig, isObject, type Json } from '../../api/json.js';
import { isKind, type KubeObject } from '../../kube/objects.js';
import { textsIn } from '../../values/masking/parts.js';
import { parseValues } from '../../values/merge.js';
import { findCiphertext, isCiphertext, macOf } from '../../values/sops/ciphertext.js';
import { type AgeKeys, changedOrCut, type EncryptedFile, type Sops, Undecryptable } from '../../values/sops/program.js';
import { parseYamlDocuments } from '../../yaml/yaml.js';
import { hasOwnGroup, lineBreaksIn, objectsIn, type Stream } from './documents.js';
import type { Manifest } from './manifest.js';

export interface OwnDecryption {
  sops: Sops;
  keys(): Promise<AgeKeys | undefined>;
  signal: AbortSignal;
}

export function isNameless({ apiVersion, kind, metadata }: KubeObject): boolean {
  return [apiVersion, kind, metadata.name, metadata.namespace].some(isCiphertext);
}

function mayMatter(object: KubeObject): boolean {
  return isKind(object, 'Secret', 'ConfigMap') || hasOwnGroup(object) || isCiphertext(object.kind);
}

function valuesIn(text: Json | undefined): Json[] {
  try {
    return typeof text === 'string' ? parseValues(text, '') : [];
  } catch {
    return [];
  }
}

function secretsOf(object: KubeObject, inSight: ReadonlySet<string>): Json[] {
  if (isKind(object, 'Secret')) return [];
  const files = Object.values(isObject(object.data) ? object.data : {}).filter((text) => !inSight.has(String(text)));
  return textsIn([object.spec, files, files.map(valuesIn)]).filter((text) => !inSight.has(text));
}

/** The plain text, or why there is no key. */
async function decrypted(
  file: EncryptedFile,
  { sops, keys, signal }: OwnDecryption,
): Promise<{ text: string } | { why: string }> {
  const own = await keys();
  if (!own) return { why: 'SOPS_AGE_KEY_FILE is not set' };
  try {
    return { text: String(await sops.decrypt(file, own, { signal })) };
  } catch (error) {
    if (!(error instanceof Undecryptable)) throw error;
    if (error.fault === 'keys') return { why: 'no key in SOPS_AGE_KEY_FILE opens it' };
    const advice =
      "kustomize changes a file too, so for its output unset SOPS_AGE_KEY_FILE, and the cluster's Secrets are used";
    throw new Failure('InvalidValues', `${error.message}. ${advice}`);
  }
}

/** The objects of one file as SOPS wrote it, or of plain documents. */
async function manifestsOf(
  { text, linesBefore }: Stream,
  origin: string,
  decryption: OwnDecryption,
): Promise<Manifest[]> {
  const documents = parseYamlDocuments(text, { keepsLines: true, linesBefore });
  const objects = documents.flatMap((document) => objectsIn(document, origin));
  const metadata = dig(documents.find(macOf), 'sops');
  if (!metadata && objects.some((object) => findCiphertext(object)))
    throw changedOrCut(origin, 'it has ciphertext, and no sops block with a MAC');
  if (!metadata || !objects.some(mayMatter)) return objects.map((object) => ({ object, origin }));
  const result = await decrypted({ text, metadata, origin }, decryption);
  if ('why' in result) return objects.map((object) => ({ object, origin, encrypted: result.why }));
  const inSight = new Set(textsIn(documents));
  return parseYamlDocuments(result.text)
    .flatMap((document) => objectsIn(document, origin))
    .map((object) => ({ object, origin, secrets: secretsOf(object, inSight) }));
}

/** The objects of a valid YAML stream. It may be several files joined, so documents that share a MAC go together. */
export async function decryptedManifests(
  stream: Stream,
  origin: string,
  decryption: OwnDecryption,
): Promise<Manifest[]> {
  const files: (Stream & { mac: string | undefined })[] = [];
  let { linesBefore } = stream;
  for (const text of stream.text.split(/(?<=\n)(?=---)/)) {
    const [mac, last] = [macOf(parseYamlDocuments(text)[0]), files.at(-1)];
    if (last && last.mac === mac) last.text += text;
    else files.push({ mac, text, linesBefore });
    linesBefore += lineBreaksIn(text);
  }
  const manifests: Manifest[] = [];
  for (const file of files) manifests.push(...(await manifestsOf(file, origin, decryption)));
  return manifests;
}
