/** All that a set of files would apply, and what the API server and the operator would refuse of it unrendered. */
import { admit } from '../../api/admission.js';
import { digestOf, isObject } from '../../api/json.js';
import { secretFree } from '../../api/masked.js';
import { type PolicySpec, RELEASE_POLICIES } from '../../api/policy.js';
import { HELM_RELEASES, type HelmRelease, settingsOf } from '../../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet } from '../../api/set.js';
import { isKind, type KubeObject, keyOf, LAST_APPLIED } from '../../kube/objects.js';
import { faultIn } from '../../release/policy/rules.js';
import { formatPath } from '../../values/paths.js';
import { cycleOf } from '../diff/waits.js';
import type { Environment } from '../environment.js';
import { candidatesIn } from '../manifests/candidates.js';
import { hasFiles, readManifests } from '../manifests/files.js';
import { type FindManifest, finderIn } from '../manifests/find.js';
import { FileFault, type Manifest } from '../manifests/manifest.js';
import { isOwn, looksServed } from '../manifests/own.js';
import { type Finding, finding, placeText } from './findings.js';
import { expandSet, type WrittenSet } from './sets/expansion.js';
import { toldOnce } from './sets/told-once.js';
import type { OfflineFlags } from './tools.js';
import { checkFields, Written } from './written.js';

export interface Estate {
  /** Also those with errors, whose specs may be anything. */
  releases: Written<HelmRelease>[];
  sets: WrittenSet[];
  /** Those of files, and of resources besides the releases and sets. */
  errors: Finding[];
  resourceCount: number;
  /** It also finds the HelmReleases that the sets would make. */
  find: FindManifest;
}

/** Equal for two resources that name one Helm release. */
export function releaseKey(resource: HelmRelease): string {
  const { releaseName, targetNamespace, kubeConfig } = settingsOf(resource);
  const cluster = kubeConfig?.secretRef ? [resource.metadata.namespace, kubeConfig] : kubeConfig;
  return `${digestOf([cluster])} ${targetNamespace}/${releaseName}`;
}

async function admitted(manifest: Manifest, fallback: string, base: Estate | undefined): Promise<Written> {
  const { apiVersion, kind, metadata } = manifest.object;
  const namespace = kind === RELEASE_POLICIES.kind ? undefined : metadata.namespace || fallback;
  const old = base?.find({ apiVersion, kind, namespace, name: metadata.name })?.object;
  const { stored, refusals } = await admit(manifest.object, old);
  // An apply replaces what an earlier one noted.
  const { [LAST_APPLIED]: _, ...annotations } = stored.metadata.annotations ?? {};
  const { name, labels } = stored.metadata;
  const written = new Written(manifest, { ...stored, metadata: { name, namespace, labels, annotations } });
  written.isStorable = refusals.every(({ isUnknownField }) => isUnknownField);
  for (const { path, message } of refusals) await written.refuse(path, `${formatPath(path) || 'it'} ${message}`);
  const fault = kind === RELEASE_POLICIES.kind && refusals.length === 0 && faultIn(stored.spec as PolicySpec);
  if (fault) await written.refuse(['spec'], fault);
  return written;
}

/** What the API server refuses in the entries of a Secret or a ConfigMap, which releases take their values from. */
async function faultsInData(manifest: Manifest, fallback: string): Promise<Finding[]> {
  const { object, encrypted } = manifest;
  if (encrypted || !isKind(object, 'Secret', 'ConfigMap')) return [];
  const written = new Written(manifest, { ...object, metadata: { namespace: fallback, ...object.metadata } });
  const encoded = object.kind === 'Secret' ? 'data' : 'binaryData';
  for (const field of ['data', 'stringData', 'binaryData']) {
    for (const [key, value] of Object.entries(isObject(object[field]) ? object[field] : {})) {
      const path = [field, key];
      if (typeof value !== 'string' && value !== null)
        await written.refuse(path, `${formatPath(path)} must be text; put it in quotes, or start a block with |`);
      else if (field === encoded && /[^A-Za-z0-9+/=\r\n]/.test(value ?? ''))
        await written.refuse(path, `${formatPath(path)} must be base64`);
    }
  }
  return written.errors;
}

/** Refuses each that has the key of an earlier one. */
async function refuseRepeats<T extends Written<KubeObject | HelmRelease>>(
  all: readonly T[],
  keyFor: (each: T) => string,
  why: (first: T, place: string) => string,
): Promise<void> {
  const firsts = new Map<string, T>();
  for (const each of all) {
    const first = firsts.get(keyFor(each));
    if (first) await each.refuse(['metadata', 'name'], why(first, placeText(await first.finding('note', [], ''))));
    else firsts.set(keyFor(each), each);
  }
}

async function checkTogether(
  releases: readonly Written<HelmRelease>[],
  sets: readonly WrittenSet[],
  find: FindManifest,
): Promise<void> {
  const isSound = ({ errors }: { errors: Finding[] }): boolean => errors.length === 0;
  const soundSets = sets.filter(({ written }) => isSound(written));
  const all = [...releases.filter(isSound), ...soundSets.flatMap(({ children }) => children)];
  await refuseRepeats(
    all,
    ({ name }) => name,
    ({ name }, place) => `${name} also comes from ${place}; rename one`,
  );
  await refuseRepeats(
    all,
    ({ resource }) => releaseKey(resource),
    ({ name, resource }, place) => {
      const { releaseName, targetNamespace } = settingsOf(resource);
      const release = keyOf({ namespace: targetNamespace, name: releaseName });
      return `${name} at ${place} names the Helm release ${release} too; give one another releaseName`;
    },
  );
  for (const release of all) {
    const cycle = cycleOf(release.resource, find);
    if (cycle) await release.refuse(['spec', 'dependsOn'], cycle);
  }
  for (const set of soundSets)
    set.written.errors.push(
      ...(await toldOnce(
        set,
        set.children.map((child) => ({ child, remarks: child.refusals })),
      )),
    );
}

/** With `base`, each resource is judged as an update of its earlier self. */
export async function readEstate(flags: OfflineFlags, environment: Environment, base?: Estate): Promise<Estate> {
  if (!hasFiles(flags)) throw new Error('give files with -f, or a kustomization with -k');
  const errors: Finding[] = [];
  const onFault = ({ place, message }: FileFault): void =>
    void errors.push(finding('error', place, undefined, secretFree(message)));
  const fallback = flags.namespace || 'default';
  const [own, others]: [Written[], Manifest[]] = [[], []];
  for (const manifest of await readManifests(flags, environment, onFault)) {
    try {
      if (await isOwn(manifest, looksServed)) own.push(await admitted(manifest, fallback, base));
      else others.push(manifest);
    } catch (error) {
      if (!(error instanceof FileFault)) throw error;
      onFault(error);
    }
  }
  for (const manifest of others) errors.push(...(await faultsInData(manifest, fallback)));
  const ofKind = ({ kind }: { kind: string }): Written[] => own.filter(({ resource }) => resource.kind === kind);
  const releases = ofKind(HELM_RELEASES) as unknown as Written<HelmRelease>[];
  for (const release of releases)
    if (release.errors.length === 0) await checkFields(release, release.resource, ['spec']);
  const sets: WrittenSet[] = [];
  for (const set of ofKind(HELM_RELEASE_SETS) as unknown as Written<HelmReleaseSet>[])
    sets.push(await expandSet(set, candidatesIn(others, set.resource.metadata.namespace, fallback)));
  const stored = [...sets.flatMap(({ children }) => children), ...own.filter((each) => each.isStorable)];
  const find = finderIn(
    [...others, ...stored.map(({ manifest, resource }) => ({ ...manifest, object: resource as KubeObject }))],
    fallback,
  );
  await refuseRepeats(
    own,
    ({ name }) => name,
    (_, place) => `it is also at ${place}, and an apply keeps only the last`,
  );
  await checkTogether(releases, sets, find);
  const rendered = [HELM_RELEASES.kind, HELM_RELEASE_SETS.kind];
  errors.push(...own.flatMap((each) => (rendered.includes(each.resource.kind) ? [] : each.errors)));
  return { releases, sets, errors, resourceCount: own.length, find };
}
