import { Failure } from '../../api/failure.js';
import { dig, isObject, type JsonObject, objectsAt, stringAt, toJson } from '../../api/json.js';
import { pacedMap } from '../../api/pace.js';
import { GROUP } from '../../api/release.js';
import type { Spec } from '../../api/spec.js';
import { describe, idOf, isKind, type KubeObject, refOf } from '../../kube/objects.js';
import { toYaml } from '../../yaml/yaml.js';
import { withSettingsOf } from '../hooks.js';
import { type ManifestObject, parseManifest, parseManifestInSlices } from '../manifest.js';
import { withAnnotations } from '../ownership.js';
import type { Hook, Release } from '../records/release.js';
import type { Renderer } from './renderer.js';

export type PostRenderSettings = Pick<Spec, 'postRenderers' | 'commonMetadata' | 'postRenderHooks'>;
type Build = (files: Record<string, string>) => Promise<string>;
type Results = (KubeObject | undefined)[];

/**
 * Carries each object's place through kustomize, which may reorder, rename and drop objects. Kustomize puts an annotation
 * with this prefix back after a JSON patch, so such a patch may replace the whole map.
 */
const POSITION = 'internal.config.kubernetes.io/windvane-position';
const RESTARTED_FOR = `${GROUP}/restarted-for-revision`;
/** Kustomize drops an object that has this annotation, unless it says `false`. To Helm it means nothing. */
const LOCAL_CONFIG = 'config.kubernetes.io/local-config';
/** Each repeat of an object costs a run of kustomize over all objects. */
const MAX_REPEATS = 20;
/** The two ways in which a patch asks for an object to go. */
const DELETING_PATCH = /\$patch["']?\s*:\s*["']?delete|local-config/;

/** One kustomization for each step. Empty settings give none. */
function kustomizations({ postRenderers = [], commonMetadata }: PostRenderSettings): JsonObject[] {
  const steps: JsonObject[] = postRenderers
    .map(({ kustomize }) => kustomize)
    .filter(({ patches, images }) => patches?.length || images?.length);
  const transformers = (['labels', 'annotations'] as const)
    .filter((field) => Object.keys(commonMetadata?.[field] ?? {}).length > 0)
    .map((field) => ({
      apiVersion: 'builtin',
      kind: field === 'labels' ? 'LabelTransformer' : 'AnnotationsTransformer',
      metadata: { name: field },
      [field]: commonMetadata?.[field],
      fieldSpecs: [{ path: `metadata/${field}`, create: true }],
    }));
  return transformers.length > 0 ? [...steps, { transformers }] : steps;
}

/** What a digest of inputs covers of post-rendering. */
export function postRenderingOf(settings: PostRenderSettings): JsonObject[] {
  const steps = kustomizations(settings);
  return steps.length > 0 && settings.postRenderHooks === false ? [...steps, { hooks: false }] : steps;
}

async function writeManifest(objects: readonly ManifestObject[]): Promise<string> {
  return (await pacedMap(objects, ({ source, object }) => `---\n# Source: ${source}\n${toYaml(object)}`)).join('');
}

/** A strategic merge patch can drop the annotation, but not rename an object, so that one is known by its identity. */
function takePosition(object: KubeObject, positions: ReadonlyMap<string, number>): number {
  const { metadata } = object;
  const position = Number(metadata.annotations?.[POSITION] ?? positions.get(idOf(refOf(object))));
  if (Number.isNaN(position)) {
    const advice = 'replace them with a JSON patch instead';
    throw new Failure('RenderFailed', `patches both rename ${metadata.name} and merge away its annotations; ${advice}`);
  }
  delete metadata.annotations?.[POSITION];
  if (Object.keys(metadata.annotations ?? {}).length === 0) delete metadata.annotations;
  return position;
}

/** Kustomize takes a target's kind as a regular expression. This is no part of `kustomizations`, which digests cover. */
function withKindInAnyCase(patch: JsonObject): JsonObject {
  const { target } = patch;
  return isObject(target) && target.kind ? { ...patch, target: { ...target, kind: `(?i)${target.kind}` } } : patch;
}

function localConfigOf(object: KubeObject | undefined): string | undefined {
  return object?.metadata.annotations?.[LOCAL_CONFIG];
}

/** Each object as kustomize leaves it, or undefined where it does not come back. */
async function kustomize(build: Build, objects: KubeObject[], steps: JsonObject[]): Promise<Results> {
  const documents = await pacedMap(objects.entries(), ([index, object]) => {
    const kept = localConfigOf(object) !== undefined && { [LOCAL_CONFIG]: 'false' };
    return `---\n${toYaml(withAnnotations(object, { [POSITION]: String(index), ...kept }))}`;
  });
  let stream = documents.join('');
  for (const { transformers, ...step } of steps) {
    if (stream === '') break;
    const inline = Array.isArray(transformers) ? transformers.map(toYaml) : undefined;
    const patches = objectsAt(step, 'patches').map(withKindInAnyCase);
    const kustomization = toJson({ ...step, patches, transformers: inline, resources: ['objects.yaml'] });
    stream = await build({ 'kustomization.yaml': kustomization, 'objects.yaml': stream });
  }
  const built = await parseManifestInSlices(stream, 'a post-renderer');
  const positions = new Map(objects.map((object, index) => [idOf(refOf(object)), index]));
  const results = new Map(built.map(({ object }) => [takePosition(object, positions), object]));
  if (results.size < built.length)
    throw new Failure(
      'RenderFailed',
      'patches give one object the name that another had, and merge away its annotations',
    );
  return objects.map((object, index) => {
    const [result, local] = [results.get(index), localConfigOf(object)];
    const wasHidden = result && local !== undefined && localConfigOf(result) === 'false';
    return wasHidden ? withAnnotations(result, { [LOCAL_CONFIG]: local }) : result;
  });
}

/** Each object as the steps leave it, or undefined where a patch deletes it. Any other loss would prune, so it throws. */
async function transform(build: Build, objects: KubeObject[], steps: JsonObject[]): Promise<Results> {
  const results = await kustomize(build, objects, steps);
  if (!results.includes(undefined)) return results;
  const patches = steps.flatMap((step) => objectsAt(step, 'patches'));
  const mayDelete = patches.some((patch) => DELETING_PATCH.test(stringAt(patch, 'patch') ?? ''));
  const unasked = mayDelete ? await kustomize(build, objects, [{}]) : results;
  const lost = objects.find((_, index) => !results[index] && !unasked[index]);
  if (!lost) return results;
  const message = `post-rendering lost ${describe(refOf(lost))}, which no patch deletes; check the --kustomize program`;
  throw new Failure('RenderFailed', message);
}

/** The release with its objects passed through kustomize, and its hooks unless the settings leave them out. */
export async function postRender(
  renderer: Renderer,
  release: Release,
  settings: PostRenderSettings,
  signal?: AbortSignal,
): Promise<Release> {
  const steps = kustomizations(settings);
  if (steps.length === 0) return release;
  if (settings.postRenderHooks === false && release.hooks?.length)
    return { ...(await postRender(renderer, { ...release, hooks: [] }, settings, signal)), hooks: release.hooks };
  const ordinary = await parseManifestInSlices(release.manifest ?? '');
  const hooks = await pacedMap(release.hooks ?? [], (hook) =>
    parseManifest(hook.manifest, hook.path).map((item) => ({ ...item, hook })),
  );
  const items: (ManifestObject & { hook?: Hook })[] = [...ordinary, ...hooks.flat()];
  const byIdentity = new Map<string, ManifestObject[]>();
  for (const item of items.filter(({ object }) => object.metadata.name)) {
    const id = idOf(refOf(item.object));
    if (!byIdentity.get(id)?.push(item)) byIdentity.set(id, [item]);
  }
  // Kustomize refuses an identity that comes twice, as it does when an object is also a hook, and a patch that finds no
  // object. So each repeat gets a run of its own, beside all the other objects.
  const results = new Map<ManifestObject, KubeObject | undefined>(items.map((item) => [item, item.object]));
  const most = [...byIdentity.values()].reduce((a, b) => (b.length > a.length ? b : a), []);
  const runs = most.length;
  if (most[0] && runs > MAX_REPEATS) {
    const subject = `${describe(refOf(most[0].object))} is rendered ${runs} times`;
    throw new Failure('RenderFailed', `${subject}, and the limit for post-rendering is ${MAX_REPEATS}; rename some`);
  }
  for (let index = 0; index < runs; index++) {
    const run = [...byIdentity.values()].flatMap((repeats) => repeats[index] ?? repeats[0] ?? []);
    const originals = run.map((item) => item.object);
    const objects = await transform(
      (files) => renderer.kustomize(files, { party: { namespace: release.namespace, name: release.name }, signal }),
      originals,
      steps,
    );
    for (const [position, item] of run.entries()) results.set(item, objects[position]);
  }
  const left = items.flatMap((item) => {
    const object = results.get(item);
    return object ? [{ ...item, object }] : [];
  });
  return {
    ...release,
    manifest: await writeManifest(left.filter((item) => !item.hook)),
    hooks: (
      await pacedMap(left, ({ hook, object }) =>
        hook ? [{ ...withSettingsOf(hook, object), manifest: toYaml(object) }] : [],
      )
    ).flat(),
  };
}

/** The release with its revision in every pod template, which makes each workload roll. */
export async function withRestart(release: Release): Promise<Release> {
  const objects = await parseManifestInSlices(release.manifest ?? '');
  for (const { object } of objects) {
    const template = dig(object, 'spec', 'template');
    if (!isKind(object, 'Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps') || !isObject(template)) continue;
    template.metadata = withAnnotations({ metadata: template.metadata ?? {} } as KubeObject, {
      [RESTARTED_FOR]: String(release.version),
    }).metadata;
  }
  return { ...release, manifest: await writeManifest(objects) };
}
