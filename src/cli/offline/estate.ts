/** All that a set of files would apply, and what the API server and the operator would refuse of it unrendered. */
import { admit } from '../../api/admission.js';
import { Failure } from '../../api/failure.js';
import { digestOf, isObject } from '../../api/json.js';
import { secretFree } from '../../api/masked.js';
import { type PolicySpec, RELEASE_POLICIES } from '../../api/policy.js';
import { HELM_RELEASES, type HelmRelease, settingsOf } from '../../api/release.js';
import type { Spec } from '../../api/spec.js';
import { describe, isKind, type KubeObject, keyOf, LAST_APPLIED } from '../../kube/objects.js';
import { checkResource } from '../../release/observe/check-resource.js';
import { faultIn } from '../../release/policy/rules.js';
import { formatPath, type Path } from '../../values/paths.js';
import { cycleOf } from '../diff/waits.js';
import type { Environment } from '../environment.js';
import { hasFiles, readManifests } from '../manifests/files.js';
import { type FindManifest, finderIn } from '../manifests/find.js';
import { FileFault, type Manifest, placeOf } from '../manifests/manifest.js';
import { isOwn, looksServed } from '../manifests/own.js';
import { type Finding, finding, placeText, type Severity } from './findings.js';
import type { OfflineFlags } from './tools.js';

/** One of Windvane's resources, as the API server would store it. */
export class Written<T extends { kind: string; metadata: KubeObject['metadata'] } = KubeObject> {
  readonly errors: Finding[] = [];
  /** Whether some apply would store it, errors or not. Only then is its spec of the right form. */
  isStorable = true;

  constructor(
    readonly manifest: Manifest,
    readonly resource: T,
  ) {}

  get name(): string {
    return describe({ ...this.resource.metadata, kind: this.resource.kind });
  }

  /** `message` may quote the spec, and nothing that was read or rendered. */
  async finding(severity: Severity, path: Path, message: string): Promise<Finding> {
    return finding(severity, await placeOf(this.manifest, path), this.name, secretFree(message));
  }

  async refuse(path: Path, message: string): Promise<void> {
    this.errors.push(await this.finding('error', path, message));
  }
}

export interface Estate {
  /** Also those with errors, whose specs may be anything. */
  releases: Written<HelmRelease>[];
  /** Those of files, and of resources besides the releases. */
  errors: Finding[];
  resourceCount: number;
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

/** Each field is checked alone, to find every fault and its line. */
async function checkFields(release: Written<HelmRelease>): Promise<void> {
  const { resource } = release;
  for (const [field, value] of Object.entries(resource.spec)) {
    try {
      await checkResource({ ...resource, spec: { chart: resource.spec.chart, [field]: value } as Spec });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await release.refuse(['spec', field], error.message);
    }
  }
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

async function checkTogether(releases: readonly Written<HelmRelease>[], find: FindManifest): Promise<void> {
  const sound = releases.filter(({ errors }) => errors.length === 0);
  await refuseRepeats(
    sound,
    ({ resource }) => releaseKey(resource),
    ({ name, resource }, place) => {
      const { releaseName, targetNamespace } = settingsOf(resource);
      const release = keyOf({ namespace: targetNamespace, name: releaseName });
      return `${name} at ${place} names the Helm release ${release} too; give one another releaseName`;
    },
  );
  for (const release of sound) {
    const cycle = cycleOf(release.resource, find);
    if (cycle) await release.refuse(['spec', 'dependsOn'], cycle);
  }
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
  const isRelease = ({ resource }: Written): boolean => resource.kind === HELM_RELEASES.kind;
  const releases = own.filter(isRelease) as unknown as Written<HelmRelease>[];
  const sound = own.filter((each) => each.isStorable);
  const find = finderIn(
    [...others, ...sound.map(({ manifest, resource }) => ({ ...manifest, object: resource }))],
    fallback,
  );
  for (const release of releases) if (release.errors.length === 0) await checkFields(release);
  await refuseRepeats(
    own,
    ({ name }) => name,
    (_, place) => `it is also at ${place}, and an apply keeps only the last`,
  );
  await checkTogether(releases, find);
  errors.push(...own.flatMap((each) => (isRelease(each) ? [] : each.errors)));
  return { releases, errors, resourceCount: own.length, find };
}
