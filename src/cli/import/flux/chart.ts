import { posix } from 'node:path';
import { objectsAt, stringAt } from '../../../api/json.js';
import type { ChartSpec } from '../../../api/spec.js';
import type { KubeObject } from '../../../kube/objects.js';
import type { Draft } from '../draft.js';
import type { Logins } from '../secrets/logins.js';
import { FluxFields } from './fields.js';

export interface ChartContext {
  /** The Flux HelmRelease. */
  flux: FluxFields;
  logins: Logins;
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
}

type Reference = { kind: string; name: string; namespace?: string };

/** Flux keeps certificates in a Secret of their own. Windvane reads one Secret, with the same keys. */
function credentials(source: FluxFields, { note }: ChartContext): { name: string } | undefined {
  const [login, certificates] = [source.take('secretRef.name'), source.take('certSecretRef.name')];
  if (login && certificates && login !== certificates)
    note(`copy the keys of Secret ${source.namespace}/${certificates} into ${login}; a source has one Secret`);
  const name = login ?? certificates;
  return name ? { name } : undefined;
}

/** The digest of the manifest whose signature Flux has checked. Only an OCIRepository says it. */
function verifiedDigest({ object }: FluxFields): string | undefined {
  const conditions = objectsAt(object, 'status', 'conditions');
  if (!conditions.some(({ type, status }) => type === 'SourceVerified' && status === 'True')) return undefined;
  return /sha256:[0-9a-f]{64}$/.exec(stringAt(object, 'status', 'artifact', 'revision') ?? '')?.[0];
}

/** A chart that Flux verified is never taken unverified. */
function verification(
  owner: FluxFields,
  prefix: string,
  { flux, note }: ChartContext,
): Pick<ChartSpec, 'verify' | 'digest'> {
  const verify = owner.take<{ provider?: string; secretRef?: { name: string } }>(`${prefix}verify`);
  if (!verify) return {};
  if (verify.provider === 'notation' || !verify.secretRef) {
    const why = 'Windvane checks neither keyless nor Notation signatures';
    const digest = verifiedDigest(owner);
    if (!digest) throw new Error(`${why}; verify its chart with a Cosign key, or pin a digest and remove verify`);
    note(`${why}, so the digest that Flux verified is pinned`);
    return { digest };
  }
  if (owner.namespace !== flux.namespace)
    note(`copy Secret ${owner.namespace}/${verify.secretRef.name}, the public keys, into ${flux.namespace}`);
  return { verify: { provider: 'Cosign', secretRef: verify.secretRef } };
}

function throughRepository(source: FluxFields, name: string, url: string, context: ChartContext): FluxChart {
  const { namespace } = source;
  const plain = context.logins.separate(url);
  const spec = {
    url: plain.url,
    secretRef: credentials(source, context) ?? context.logins.keep(namespace, `${name}-repository`, plain.login),
    plainHTTP: source.take<boolean>('insecure'),
    passCredentials: source.take<boolean>('passCredentials'),
  };
  return {
    chart: { repository: name, repositoryNamespace: namespace === context.flux.namespace ? undefined : namespace },
    interval: source.take('interval'),
    repository: { namespace, name, spec },
  };
}

function fromOci(source: FluxFields, context: ChartContext): FluxChart {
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
  const found = throughRepository(source, `${source.object.metadata.name}-oci`, url.slice(0, slash), context);
  const verify = verification(source, '', context);
  return { ...found, chart: { ...found.chart, name: url.slice(slash + 1), version, digest, ...verify } };
}

function fromGit(source: FluxFields, path: string, context: ChartContext): FluxChart {
  const { commit, name, semver, tag, branch } = source.take<Record<string, string>>('ref') ?? {};
  source.ignore('sparseCheckout', 'ignore');
  let ref = commit ?? name?.replace(/^refs\/(heads|tags)\//, '');
  if (!ref && semver) {
    ref = stringAt(source.object, 'status', 'artifact', 'revision')?.replace(/@.*/, '');
    if (!ref) throw new Error('its GitRepository follows a range of tags and has fetched none that could be pinned');
    context.note(`git tags cannot be followed by range, so ${ref} is pinned`);
  }
  const secretRef = credentials(source, context);
  if (secretRef && source.namespace !== context.flux.namespace)
    context.note(`copy Secret ${source.namespace}/${secretRef.name}, for git, into ${context.flux.namespace}`);
  const { url, login } = context.logins.separate(source.take('url') ?? '');
  const chart = {
    git: { url, ref: ref ?? tag ?? branch ?? 'master' },
    path: path === '.' ? undefined : path,
    secretRef: secretRef ?? context.logins.keep(context.flux.namespace, `${source.object.metadata.name}-git`, login),
  };
  return { chart, interval: source.take('interval') };
}

/** In git, Flux's files are relative to the repository. */
function valuesFiles(listed: string[] | undefined, chartPath: string): string[] | undefined {
  if (!listed?.length) return undefined;
  const files = listed.map((file) => posix.relative(posix.join('/', chartPath), posix.join('/', file)));
  const outside = files.find((file) => file.startsWith('../'));
  if (outside) throw new Error(`its values file ${outside} is outside the chart; move it in, or into spec.values`);
  const rest = files[0] === 'values.yaml' ? files.slice(1) : files;
  return rest.length > 0 ? rest : undefined;
}

/** Converts a source, and names those of its fields that `convert` did not take. */
async function withSource(
  { kind, name, namespace }: Reference,
  referrer: FluxFields,
  context: ChartContext,
  convert: (source: FluxFields) => FluxChart | Promise<FluxChart>,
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

/** A HelmChart, or the template for one that a HelmRelease has under `prefix`. */
function fromTemplate(owner: FluxFields, prefix: string, context: ChartContext): Promise<FluxChart> {
  const reference = owner.take<Reference>(`${prefix}sourceRef`) as Reference;
  const name = owner.take(`${prefix}chart`) ?? '';
  const version = owner.take(`${prefix}version`);
  const files = owner.take<string[]>(`${prefix}valuesFiles`);
  const followsCommits = owner.take(`${prefix}reconcileStrategy`) === 'Revision';
  const interval = owner.take(`${prefix}interval`);
  return withSource(reference, owner, context, (source) => {
    if (reference.kind === 'GitRepository') {
      const path = posix.join('.', name).replace(/\/$/, '');
      if (!followsCommits) context.note('any commit that changes the chart will upgrade it, not only a new version');
      const found = fromGit(source, path, context);
      return { ...found, chart: { ...found.chart, valuesFiles: valuesFiles(files, path) } };
    }
    const found = throughRepository(source, reference.name, source.take('url') ?? '', context);
    const chart = {
      ...found.chart,
      name,
      version: version === '*' ? undefined : version,
      ...verification(owner, prefix, context),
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
