import { posix } from 'node:path';
import { dig, stringAt } from '../../../api/json.js';
import type { ChartSpec } from '../../../api/spec.js';
import type { KubeObject } from '../../../kube/objects.js';
import type { Draft } from '../draft.js';
import { type FluxLogin, registryLogin } from './cloud.js';
import { oneSecret, type SecretsContext } from './credentials.js';
import { FluxFields } from './fields.js';
import { verification } from './verification.js';

export interface ChartContext extends SecretsContext {
  /** The Flux HelmRelease. */
  flux: FluxFields;
  /** Throws if there is no such source. */
  readSource(kind: string, namespace: string, name: string): Promise<KubeObject>;
  note(text: string): void;
}

export interface FluxChart {
  chart: ChartSpec;
  /** How often Flux looks for a new chart. */
  interval: string | undefined;
  /** A HelmRepository of ours that `chart` names. */
  repository?: Draft['repository'];
  login?: FluxLogin | undefined;
}

type Reference = { kind: string; name: string; namespace?: string };

/** A source's URL as it may be printed, and its Secret. Flux keeps certificates in a second one. */
async function access(
  source: FluxFields,
  written: string,
  wanted: { namespace: string; name: string },
  context: ChartContext,
): Promise<{ url: string; secretRef: { name: string } | undefined }> {
  const { url, login } = context.logins.separate(written);
  const names = [source.take('secretRef.name'), source.take('certSecretRef.name')];
  return { url, secretRef: await oneSecret(context, { namespace: source.namespace, names, login }, wanted) };
}

async function throughRepository(
  source: FluxFields,
  name: string,
  url: string,
  context: ChartContext,
): Promise<FluxChart> {
  const { namespace } = source;
  const login = registryLogin(source, url);
  const spec = {
    ...(await access(source, url, { namespace, name: `${name}-repository` }, context)),
    provider: login?.provider,
    plainHTTP: source.take<boolean>('insecure'),
    passCredentials: source.take<boolean>('passCredentials'),
  };
  return {
    chart: { repository: name, repositoryNamespace: namespace === context.flux.namespace ? undefined : namespace },
    interval: source.take('interval'),
    repository: { namespace, name, spec },
    login,
  };
}

async function fromOci(source: FluxFields, context: ChartContext): Promise<FluxChart> {
  const url = (source.take('url') ?? '').replace(/(?<!\/)\/+$/, '');
  const slash = url.lastIndexOf('/');
  source.ignore('layerSelector', 'ref.tag', 'ref.semver');
  const digest = source.take('ref.digest');
  const tag = source.take('ref.tag')?.replace('_', '+');
  let version = source.take('ref.semver') ?? (/^v?\d+(\.\d+){0,2}([-+].*)?$/.test(tag ?? '') ? tag : undefined);
  if (!version) {
    version = stringAt(context.flux.object, 'status', 'history', 0, 'chartVersion')?.replace(/\+[0-9a-f]{12}$/, '');
    const instead = version ? `the deployed version ${version} is pinned` : 'the newest version is followed';
    if (!digest) context.note(`the tag ${tag ?? 'latest'} is no version, so ${instead}`);
  }
  const found = await throughRepository(source, `${source.object.metadata.name}-oci`, url.slice(0, slash), context);
  const verify = await verification(source, '', context);
  return { ...found, chart: { ...found.chart, name: url.slice(slash + 1), version, digest, ...verify } };
}

async function fromGit(source: FluxFields, path: string, context: ChartContext): Promise<FluxChart> {
  const { commit, name, semver, tag, branch } = source.take<Record<string, string>>('ref') ?? {};
  source.ignore('sparseCheckout', 'ignore');
  let ref = commit ?? name?.replace(/^refs\/(heads|tags)\//, '');
  if (!ref && semver) {
    ref = stringAt(source.object, 'status', 'artifact', 'revision')?.replace(/@.*/, '');
    if (!ref) throw new Error('its GitRepository follows a range of tags and has fetched none that could be pinned');
    context.note(`git tags cannot be followed by range, so ${ref} is pinned`);
  }
  const wanted = { namespace: context.flux.namespace, name: `${source.object.metadata.name}-git` };
  const { url, secretRef } = await access(source, source.take('url') ?? '', wanted, context);
  const chart = {
    git: { url, ref: ref ?? tag ?? branch ?? 'master' },
    path: path === '.' ? undefined : path,
    secretRef,
  };
  return { chart, interval: source.take('interval') };
}

/** In git, Flux's files are relative to the repository. */
function valuesFiles(listed: string[] | undefined, chartPath: string): string[] | undefined {
  if (!listed?.length) return undefined;
  const files = listed.map((file) => posix.relative(posix.join('/', chartPath), posix.join('/', file)));
  const rest = files[0] === 'values.yaml' ? files.slice(1) : files;
  return rest.length > 0 ? rest : undefined;
}

/** Converts a source, and names those of its fields that `convert` did not take. */
async function withSource(
  { kind, name, namespace }: Reference,
  referrer: FluxFields,
  context: ChartContext,
  convert: (source: FluxFields) => Promise<FluxChart>,
): Promise<FluxChart> {
  if (!['HelmRepository', 'GitRepository', 'OCIRepository', 'HelmChart'].includes(kind))
    throw new Error(`its chart comes from the ${kind} ${name}; publish it to a Helm repository, a registry or git`);
  const source = new FluxFields(await context.readSource(kind, namespace ?? referrer.namespace, name));
  source.ignore('timeout', 'type', 'accessFrom');
  source.ignoreIf('provider', 'generic');
  const result = await convert(source);
  for (const sentence of source.leftovers()) context.note(sentence);
  return result;
}

/** With `ignoreMissingValuesFiles`, only the HelmChart's status says which of them exist. */
async function filesInUse(
  owner: FluxFields,
  prefix: string,
  { readSource }: ChartContext,
): Promise<string[] | undefined> {
  const listed = owner.take<string[]>(`${prefix}valuesFiles`);
  const [namespace, name] = stringAt(owner.object, 'status', 'helmChart')?.split('/') ?? [];
  if (!owner.take<boolean>(`${prefix}ignoreMissingValuesFiles`)) return listed;
  const chart = namespace && name ? await readSource('HelmChart', namespace, name) : owner.object;
  return dig(chart, 'status', 'artifact') ? ((dig(chart, 'status', 'observedValuesFiles') ?? []) as string[]) : listed;
}

/** A HelmChart, or the template for one that a HelmRelease has under `prefix`. */
async function fromTemplate(owner: FluxFields, prefix: string, context: ChartContext): Promise<FluxChart> {
  const reference = owner.take<Reference>(`${prefix}sourceRef`) as Reference;
  const name = owner.take(`${prefix}chart`) ?? '';
  const version = owner.take(`${prefix}version`);
  const files = await filesInUse(owner, prefix, context);
  const followsCommits = owner.take(`${prefix}reconcileStrategy`) === 'Revision';
  const interval = owner.take(`${prefix}interval`);
  return withSource(reference, owner, context, async (source) => {
    if (reference.kind === 'GitRepository') {
      const path = posix.join('.', name).replace(/\/$/, '');
      if (!followsCommits) context.note('any commit that changes the chart will upgrade it, not only a new version');
      const found = await fromGit(source, path, context);
      return { ...found, chart: { ...found.chart, valuesFiles: valuesFiles(files, path) } };
    }
    const found = await throughRepository(source, reference.name, source.take('url') ?? '', context);
    const chart = {
      ...found.chart,
      name,
      version: version === '*' ? undefined : version,
      ...(await verification(owner, prefix, context)),
      valuesFiles: valuesFiles(files, '.'),
    };
    return { ...found, chart, interval };
  });
}

/** The chart of a Flux HelmRelease. Throws if Windvane cannot fetch it from where it is. */
export function fluxChart(context: ChartContext): Promise<FluxChart> {
  const { flux } = context;
  const reference = flux.take<Reference>('chartRef');
  flux.ignore('chart.metadata');
  if (!reference) return fromTemplate(flux, 'chart.spec.', context);
  return withSource(reference, flux, context, (source) =>
    reference.kind === 'HelmChart' ? fromTemplate(source, '', context) : fromOci(source, context),
  );
}
