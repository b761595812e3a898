import { digestOf } from '../../api/json.js';
import type { ManagedFieldsEntry } from '../../api/metadata.js';
import { HELM_RELEASES } from '../../api/release.js';
import { MAX_STORED_PATHS, type RevisionChange, storedChangeOf, withPathsCapped } from '../../helm/records/change.js';
import { currentLife, type Marks } from '../../helm/records/history.js';
import { fitsRecord, type Release } from '../../helm/records/release.js';
import { postRenderingOf } from '../../helm/render/post-render.js';
import { ApiError, ConnectionError } from '../../kube/errors.js';
import { CONFIG_MAPS, pathOf, SECRETS } from '../../kube/objects.js';
import { KeyMasker } from '../../values/masking/keys.js';
import { authorOf, type Edit } from '../changes/author.js';
import { causesOf } from '../changes/causes.js';
import type { ActionContext } from './context.js';

async function referencedManagers({ resource, home }: ActionContext, { causes }: Edit): Promise<ManagedFieldsEntry[]> {
  const { metadata, spec } = resource;
  const chart = causes.includes('Chart') && spec.chart.configMapRef;
  const sources: { apiVersion?: string | undefined; kind: string; namespace?: string | undefined; name: string }[] = [
    ...(causes.includes('Values') ? (spec.valuesFrom ?? []) : []),
    ...(chart ? [{ kind: CONFIG_MAPS.kind, name: chart.name }] : []),
  ];
  const entries = sources.map(async ({ apiVersion = 'v1', kind, namespace = metadata.namespace, name }) => {
    const type =
      [SECRETS, CONFIG_MAPS].find((core) => core.kind === kind && apiVersion === 'v1') ??
      (await home.cluster.discovery.find({ apiVersion, kind }));
    const object = type && (await home.client.get(pathOf(type, type.namespaced ? namespace : undefined, name)));
    // A label is no value.
    return (object?.metadata.managedFields ?? []).filter(({ fieldsV1 = {} }) =>
      Object.keys(fieldsV1).some((field) => field !== 'f:metadata'),
    );
  });
  return (await Promise.all(entries)).flat();
}

/** Watches drop `managedFields`, so they are read here. A read that fails leaves the author unknown, and stops no rollout. */
async function findAuthor(context: ActionContext, edit: Edit): Promise<string | undefined> {
  const { namespace, name, generation } = context.resource.metadata;
  try {
    const live = await context.services.clusters.local.client.get(pathOf(HELM_RELEASES, namespace, name));
    if (!live || live.metadata.generation !== generation) return undefined;
    const own = live.metadata.managedFields ?? [];
    return await authorOf(edit, { own, referenced: () => referencedManagers(context, edit) });
  } catch (error) {
    if (error instanceof ApiError || error instanceof ConnectionError) return undefined;
    throw error;
  }
}

/** A render that is about to be stored, with a note of why. `original` is the earlier revision whose render it is, if any. */
export async function withChangeNoted(
  context: ActionContext,
  release: Release,
  marks: Marks,
  original: Release | undefined,
): Promise<Release> {
  const { client, revisions, redactor, settings } = context;
  const earlier = revisions.store.history;
  const info = currentLife(earlier).at(-1);
  const previous = info && { info, release: (await revisions.load(client, info, { mayReuse: true })).release };
  const postRender = original ? storedChangeOf(original)?.postRender : digestOf(postRenderingOf(settings)).slice(0, 16);
  const next = { info: { revision: release.version, status: 'unknown', marks }, release } as const;
  const { causes, paths } = causesOf({ next, postRender, previous, earlier });

  const keys = new KeyMasker(redactor);
  for (const each of paths.length > 0 ? [release, previous?.release] : [])
    if (each) await keys.add(each, () => redactor.plainTextsIn(settings, { areKeysPlain: true }));
  const shown = keys.paths(paths.slice(0, MAX_STORED_PATHS));
  const isUnasked = marks.undoes !== undefined || causes.includes('Retry');
  const lastSpec = currentLife(earlier).findLast((each) => each.marks.spec)?.marks.spec;
  const edit = { causes, paths, isOtherSpec: marks.spec !== lastSpec, since: info?.createdAt ?? 0 };
  const change: RevisionChange = {
    causes,
    changedValues: shown,
    moreChangedValues: Math.max(0, paths.length - MAX_STORED_PATHS) || undefined,
    by: isUnasked ? undefined : await findAuthor(context, edit),
    postRender,
  };
  const noted = { ...release, windvane_change: change };
  // The rest of the note is small enough for the room that every record leaves free.
  if (shown.length === 0 || (await fitsRecord(noted))) return noted;
  return { ...release, windvane_change: withPathsCapped(change, 0) };
}
