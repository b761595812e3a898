/** Writes down what an unknown post-renderer did, as kustomize's image replacements and patches. */
import { dig, type Json, sameJson } from '../../../api/json.js';
import type { Kustomize } from '../../../api/spec.js';
import { withAnnotations } from '../../../helm/ownership.js';
import type { Release } from '../../../helm/records/release.js';
import { describeMismatch, type Mismatch, placeInRender } from '../../../helm/render/comparison.js';
import { groupOf, isKind, type KubeObject } from '../../../kube/objects.js';
import { isHarmless } from '../../../plan/harmless-differences.js';
import { textsIn } from '../../../values/masking/parts.js';
import { addRenderedSecrets } from '../../../values/masking/revisions.js';
import { MASK, Redactor } from '../../../values/redactor.js';
import { toYaml } from '../../../yaml/yaml.js';
import type { Draft, Findings } from '../draft.js';
import { secretPathsIn } from '../secrets/find.js';
import { RenderedSecrets } from '../secrets/rendered.js';
import { HOW_TO_PRINT } from '../secrets/withhold.js';
import { jsonPatch, type Operation } from './json-patch.js';
import { leaveHooksAlone, withSpec } from './mends.js';
import { objectsOf } from './objects.js';
import { isBetter, type Outcome, type Trial } from './trial.js';

type Image = NonNullable<Kustomize['images']>[number];
type Patch = NonNullable<Kustomize['patches']>[number];

/** A rendered object, and the record's. Without `operations`, the record has no such object. */
interface Change {
  object: KubeObject;
  stored?: KubeObject;
  operations?: Operation[];
}

interface Secrecy {
  mayShow: boolean;
  /** For the texts that the chart does not render. */
  isSecret(text: string): boolean;
}

const IMAGE_POINTER = /\/(?:containers|initContainers)\/\d+\/image$/;
const IMAGE = /^(.*?)(?::([^:/@]+))?(?:@(.+))?$/;
/** A post-renderer leaves these, and another version of a chart or subchart does not. */
const VERSION_FIELDS = ['apiVersion', 'helm.sh/chart', 'chart'];

function byPlace(release: Release): Map<string, KubeObject> {
  // Post-rendering gives each object an annotation, and so a map of them.
  return new Map(
    objectsOf(release).map(({ object }) => [placeInRender(object).join(' '), withAnnotations(object, {})]),
  );
}

function changesIn({ record }: Trial, { renders, mismatches }: Outcome): Change[] {
  if (!renders) return [];
  const [fresh, again, recorded] = [byPlace(renders.fresh), byPlace(renders.again), byPlace(record)];
  // A frozen checksum would no longer restart pods.
  const isLeft = (pointer: string, expected: Json | undefined, actual: Json | undefined): boolean =>
    isHarmless({ path: pointer.split('/'), expected, actual });
  return [...new Set(mismatches.map(({ path }) => path.slice(0, 2).join(' ')))].flatMap((place) => {
    const [object, stored] = [fresh.get(place), recorded.get(place)];
    if (!object || !stored) return object ? [{ object }] : [];
    const sides = { from: object, to: stored, again: again.get(place) ?? object };
    return [{ object, stored, operations: jsonPatch(sides, isLeft) }];
  });
}

/** A patch would pin the tag, where most post-renderers only change the registry. */
function imagesIn(changes: readonly Change[]): Image[] {
  const images = new Map<string, Image>();
  for (const operations of changes.map((change) => change.operations ?? []))
    for (const [index, { op, path, value }] of operations.entries()) {
      if (op !== 'replace' || !IMAGE_POINTER.test(path)) continue;
      const [, name = '', tag, digest] = IMAGE.exec(String(operations[index - 1]?.value)) ?? [];
      const [, newName, newTag, newDigest] = IMAGE.exec(String(value)) ?? [];
      const isSameVersion = newTag === tag && newDigest === digest;
      images.set(name, {
        name,
        ...(newName !== name && { newName }),
        ...(!isSameVersion && { newTag, digest: newDigest }),
      });
    }
  return [...images.values()];
}

function patchOf({ object: { apiVersion, kind, metadata }, operations }: Change): Patch {
  // Kustomize reads a name as a regular expression.
  const name = metadata.name.replaceAll('.', '\\.');
  const target = { group: groupOf(apiVersion) || undefined, kind, name, namespace: metadata.namespace };
  const deletion = { apiVersion, kind, metadata: { name: metadata.name }, $patch: 'delete' };
  return { target, patch: toYaml(operations ?? deletion) };
}

/** A test for patches that would show a withheld value, a Secret's data or what looks like a password. */
async function secretTest(
  { values, withheld }: Draft,
  record: Release,
  isSecret: Secrecy['isSecret'],
): Promise<(change: Change) => boolean> {
  const redactor = new Redactor();
  redactor.addValues(withheld.map((path) => dig(values, ...path)));
  await addRenderedSecrets(redactor, record);
  const rendered = new RenderedSecrets(record);
  return ({ object, stored = object, operations = [] }) => {
    if (isKind(object, 'Secret') && operations.some(({ path }) => /^\/(?:data|stringData)/.test(path))) return true;
    const sides = [object, stored];
    const evident = secretPathsIn(sides, new RenderedSecrets(undefined)).map((path) => dig(sides, ...path) ?? null);
    const secrets = new Set(evident.filter((value) => !rendered.isNameOfOne(value)).map(String));
    const texts = textsIn(operations.map(({ value }) => value));
    const own = new Set(textsIn(object));
    if (texts.some((text) => !own.has(text) && isSecret(text))) return true;
    return texts.some((text) => secrets.has(text) || redactor.redact(text).includes(MASK));
  };
}

async function withStep(trial: Trial, present: Outcome, kustomize: Kustomize): Promise<Outcome> {
  const postRenderers = [...(present.draft.spec.postRenderers ?? []), { kustomize }];
  const next = await leaveHooksAlone(trial, await trial.run(withSpec(present.draft, { postRenderers })));
  return isBetter(next, present) ? next : present;
}

/** A patch must not freeze what the chart has good reason to render otherwise now. */
async function otherCause(trial: Trial, { draft, mismatches }: Outcome): Promise<string | undefined> {
  const older = await trial.onOlderClusters(draft);
  const isOfOlderCluster = ({ path, actual }: Mismatch): boolean =>
    older.some((each) => sameJson(dig(each, ...path), actual));
  if (mismatches.some(isOfOlderCluster)) return "the chart renders that by the cluster's version or APIs";
  // Patches would delete the rendered objects, and bring none of the record's.
  if (mismatches.some(({ path, expected }) => path.length === 2 && !expected))
    return 'no patch can add an object, rename it or move it to another namespace, as a post-renderer may have';
  const isVersion = ({ path, expected, actual }: Mismatch): boolean =>
    VERSION_FIELDS.includes(path.at(-1) ?? '') && expected !== undefined && actual !== undefined;
  return mismatches.some(isVersion) ? 'the chart or a subchart has another version' : undefined;
}

/** Goes on with post-renderers that do what one has done to the record's objects. */
export async function patchTheRest(
  trial: Trial,
  first: Outcome,
  { mayShow, isSecret }: Secrecy,
  findings: Findings,
): Promise<Outcome> {
  if (first.mismatches.length === 0) return first;
  let cause = await otherCause(trial, first);
  if (cause) return { ...first, cause };
  const images = imagesIn(changesIn(trial, first));
  let present = images.length > 0 ? await withStep(trial, first, { images }) : first;
  const changes = changesIn(trial, present).filter(({ operations }) => operations?.length !== 0);
  const holdsSecret = await secretTest(first.draft, trial.record, isSecret);
  const printable = changes.filter((change) => mayShow || !holdsSecret(change));
  if (printable.length < changes.length)
    cause = `a patch would hold a secret value; move that into the values, ${HOW_TO_PRINT}`;
  if (printable.length > 0) present = await withStep(trial, present, { patches: printable.map(patchOf) });
  if (present !== first) {
    const objects = new Set(first.mismatches.map(({ path }) => describeMismatch({ path: path.slice(0, 2) })));
    const names = trial.redactor.redact([...objects].join(', '));
    findings.warnings.push(
      `the chart renders ${names} otherwise than deployed, as after a post-renderer. postRenderers keeps the difference at each upgrade; read it`,
    );
  }
  return { ...present, cause: cause ?? present.cause };
}
