import { dig, type JsonObject, stringAt } from '../../../api/json.js';
import { Discovery } from '../../../kube/discovery.js';
import { type KubeObject, keyOf, pathOf } from '../../../kube/objects.js';
import { FLUX_RELEASE } from '../../../release/observe/flux.js';
import { placeOf } from '../../session.js';
import type { Tools } from '../../tools.js';
import type { Candidate, Findings, WayIn } from '../draft.js';
import { Logins } from '../secrets/logins.js';
import type { SecretFlags } from '../secrets/withhold.js';
import { adoptionSteps, CHECK, perNamespace } from '../steps.js';
import { readStored, targetClient } from '../stored.js';
import { type FluxAccount, fluxDefaultAccount } from './account.js';
import { fluxChart } from './chart.js';
import { cloudCluster, loginAdvice } from './cloud.js';
import { FluxFields } from './fields.js';
import { fluxReferences } from './references.js';
import { fluxSecrets } from './secrets.js';
import { fluxReleaseName, fluxSettings } from './settings.js';

export interface FluxImportFlags extends SecretFlags {
  resume?: boolean | undefined;
  /** Empty says that Flux has none. */
  fluxDefaultAccount?: string | undefined;
}

interface Context {
  tools: Tools;
  discovery: Discovery;
  flags: FluxImportFlags;
  account: FluxAccount;
}

const FLUX_SOURCES = 'source.toolkit.fluxcd.io/v1';

function accountOf(flux: FluxFields, { name, unknown, isAbsent }: FluxAccount, findings: Findings): string | undefined {
  const account = flux.take('serviceAccountName') ?? name;
  const advice = "say which one Flux gives it with --flux-default-account NAME, or '' for none";
  if (!account && unknown) findings.changes.push(`it may gain rights: it names no account, and ${unknown}; ${advice}`);
  if (!account && isAbsent) findings.notes.push(`it names no account, and no helm-controller runs here; ${advice}`);
  return account;
}

async function convert(
  { tools, discovery, flags, account }: Context,
  origin: KubeObject,
  findings: Findings,
): Promise<Candidate> {
  const { client } = tools.session;
  const flux = new FluxFields(origin);
  const { namespace } = flux;
  const { name } = origin.metadata;
  const note = (text: string): void => void findings.warnings.push(text);
  const readSource = async (kind: string, where: string, called: string): Promise<KubeObject> => {
    const resource = await discovery.findAnyVersion({ apiVersion: FLUX_SOURCES, kind });
    const source = resource && (await client.get(pathOf(resource, where, called)));
    if (!source) throw new Error(`its ${kind} ${where}/${called} does not exist`);
    return source;
  };
  const logins = new Logins(flags, findings);
  const { chart, interval, repository, login } = await fluxChart({ flux, client, logins, readSource, note });
  const releaseName = fluxReleaseName(flux);
  const targetNamespace = flux.take('targetNamespace') ?? namespace;
  const recordsIn = flux.take('storageNamespace') ?? namespace;
  const ownInterval = flux.take('interval');
  const suspend = (flux.take<boolean>('suspend') && !flags.resume) || undefined;
  if (suspend) note('it is suspended, so it is adopted only after windvane resume; --resume leaves that setting out');
  const serviceAccountName = accountOf(flux, account, findings);
  const spec = {
    chart,
    releaseName: releaseName === name ? undefined : releaseName,
    targetNamespace: targetNamespace === namespace ? undefined : targetNamespace,
    interval: interval ?? ownInterval,
    suspend,
    serviceAccountName,
    ...fluxSettings(flux, note),
    ...(await fluxReferences({ client, flux, note })),
    ...(await cloudCluster(client, flux, { impersonated: serviceAccountName, byDefault: account.forCloud }, findings)),
  };
  if (login) findings.warnings.push(...loginAdvice(login, namespace, spec.serviceAccountName));
  const values = flux.take<JsonObject>('values') ?? {};
  findings.warnings.push(...flux.leftovers());

  const target = await targetClient(tools, namespace, spec);
  const stored = await readStored(tools.session, target, { name: releaseName, namespace: recordsIn }, findings);
  if (!stored && dig(origin, 'status', 'history', 0))
    findings.changes.push(`Flux has installed it, and namespace ${recordsIn} holds none of its records`);
  // A Kustomization's labels would make it prune the new resource.
  const labels = Object.entries(origin.metadata.labels ?? {}).filter(([key]) => !key.includes('fluxcd.io/'));
  const draft = {
    name,
    namespace,
    labels: labels.length > 0 ? Object.fromEntries(labels) : undefined,
    recordsIn: recordsIn === targetNamespace ? undefined : recordsIn,
    spec,
    values,
    withheld: await fluxSecrets(tools, { namespace, spec, values }, stored, flags),
    repository,
    sourceSecrets: logins.secrets,
  };
  return { draft, stored, postRenderer: 'none' };
}

function stepsFor(origins: KubeObject[]): string[][] {
  const subjects = origins.map(({ metadata }) => keyOf(metadata));
  const kubectl = (verb: string, resource: string, keys: string[], rest = ''): string[] =>
    perNamespace(keys, (namespace, names) => `kubectl ${verb} ${resource} -n ${namespace} ${names}${rest}`);
  const releases = 'helmreleases.helm.toolkit.fluxcd.io';
  const charts = origins.flatMap(
    (origin) => (dig(origin, 'spec', 'chart') && stringAt(origin, 'status', 'helmChart')) || [],
  );
  const chartCommands = kubectl('delete', 'helmcharts.source.toolkit.fluxcd.io', charts as string[]);
  return [
    [
      "Suspend Flux's HelmReleases. If they come from git, set spec.suspend there, or Flux will undo this:",
      ...kubectl('patch', releases, subjects, ` --type merge -p '{"spec":{"suspend":true}}'`),
    ],
    CHECK,
    ...adoptionSteps(subjects),
    [
      "Only then delete Flux's HelmReleases, here and in git. Flux uninstalls one that is not suspended:",
      ...kubectl('delete', releases, subjects),
    ],
    ...(charts.length > 0
      ? [['Delete the HelmCharts that Flux made for them and leaves behind:', ...chartCommands]]
      : []),
  ];
}

/** One Flux HelmRelease by name, or all that are in scope. */
export async function fromFlux(tools: Tools, name: string | undefined, flags: FluxImportFlags): Promise<WayIn> {
  const { client, scope } = tools.session;
  const discovery = new Discovery(client);
  const resource = await discovery.findAnyVersion(FLUX_RELEASE);
  if (!resource) throw new Error("this cluster does not have Flux's HelmRelease CRD");
  const listed = await client.list(pathOf(resource, scope));
  const origins = listed.filter(({ metadata }) => name === undefined || metadata.name === name);
  if (origins.length === 0)
    throw new Error(`there is no Flux HelmRelease ${name ? `${name} ` : ''}in ${placeOf(scope)}`);
  const given = flags.fluxDefaultAccount;
  const found = await fluxDefaultAccount(client);
  const account = given === undefined ? found : { name: given || undefined, forCloud: found.forCloud };
  return {
    releases: origins.map((origin) => ({
      subject: keyOf(origin.metadata),
      convert: (findings) => convert({ tools, discovery, flags, account }, origin, findings),
    })),
    steps: (subjects) => stepsFor(origins.filter(({ metadata }) => subjects.includes(keyOf(metadata)))),
  };
}
