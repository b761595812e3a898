import type { JsonObject } from '../../api/json.js';
import type { ChartSpec, Spec } from '../../api/spec.js';
import type { ReleaseId } from '../../helm/ownership.js';
import { recordInfo } from '../../helm/records/history.js';
import { keyOf, pathOf, SECRETS } from '../../kube/objects.js';
import type { SecretData } from '../../source/types.js';
import type { Path } from '../../values/paths.js';
import { recordedValues } from '../../values/recorded.js';
import { withShownIntegers } from '../../values/shown-integers.js';
import { placeOf } from '../session.js';
import type { Tools } from '../tools.js';
import { type ChartOrigin, chartOrigin, type Deployed, type OriginFlags } from './chart-origin.js';
import { type Candidate, type Findings, NotToMove, type StoredRelease, type WayIn } from './draft.js';
import { Logins } from './secrets/logins.js';
import { probedPaths } from './secrets/probe.js';
import { type SecretFlags, withheldPaths } from './secrets/withhold.js';
import { readStored } from './stored.js';

export interface HelmImportFlags extends OriginFlags, SecretFlags {}

/** What the tool that deployed a release knows, and Helm's record does not. */
export interface ToolKnowledge {
  settings: Partial<Spec>;
  hasPostRenderer: boolean;
  /** Undefined if the tool leaves that to helm's own list of repositories. */
  origin(deployed: Deployed): Promise<ChartOrigin | undefined>;
  /** The keys that the chart's signature is checked with. Empty if it is not checked. */
  keyring(): Promise<SecretData>;
  /** What is secret by its origin: paths in the recorded values, and texts that the tool's own patches write. */
  secrets(values: JsonObject): Promise<{ paths: Path[]; isInPatch?: Candidate['isSecretInPatch'] }>;
}

const FLUX_LABEL = /^[ \t]+helm\.toolkit\.fluxcd\.io\/name: /m;

function printableChart({ chart, login }: ChartOrigin, { namespace, name }: ReleaseId, logins: Logins): ChartSpec {
  const field = chart.repository ? 'repository' : 'name';
  const inUrl = logins.separate(chart[field] ?? '');
  const secretRef = logins.keep(namespace, `${name}-repository`, { ...inUrl.login, ...login });
  return { ...chart, [field]: inUrl.url || undefined, secretRef };
}

/** The draft of a release from its records, with what the tool that `declared` it adds to those. */
export async function fromRecords(
  tools: Tools,
  { id, stored }: { id: ReleaseId; stored: StoredRelease },
  flags: HelmImportFlags,
  findings: Findings,
  declared?: ToolKnowledge,
): Promise<Candidate> {
  const { release } = stored;
  const values = withShownIntegers(recordedValues(release), release);
  const secrets = await declared?.secrets(values);
  const known = [...(await probedPaths(tools, release, flags)), ...(secrets?.paths ?? [])];
  const logins = new Logins(flags, findings);
  const origin = await chartOrigin(release.chart.metadata, flags, tools.session.env, declared?.origin);
  const keys = logins.keep(id.namespace, `${id.name}-keyring`, (await declared?.keyring()) ?? {});
  const verify = keys && { provider: 'PGP' as const, secretRef: keys };
  const moved = Boolean(release.namespace) && release.namespace !== id.namespace;
  const spec = {
    chart: { ...printableChart(origin, id, logins), verify },
    targetNamespace: moved ? release.namespace : undefined,
    ...declared?.settings,
  };
  const draft = {
    ...id,
    recordsIn: moved ? id.namespace : undefined,
    spec,
    values,
    withheld: withheldPaths(values, release, flags, known),
    sourceSecrets: logins.secrets,
  };
  const postRenderer = declared ? (declared.hasPostRenderer ? 'known' : 'none') : 'possible';
  return { draft, stored, postRenderer, isSecretInPatch: secrets?.isInPatch };
}

/** One release by name, or all that are in scope. */
export async function fromHelm(tools: Tools, name: string | undefined, flags: HelmImportFlags): Promise<WayIn> {
  const { client, scope } = tools.session;
  const options = { query: { labelSelector: 'owner=helm' }, metadataOnly: true };
  const ids = new Map<string, ReleaseId>();
  for (const { metadata } of await client.list(pathOf(SECRETS, scope), options)) {
    const id = { namespace: metadata.namespace ?? '', name: recordInfo(metadata)?.release ?? '' };
    if (id.name && (name === undefined || id.name === name)) ids.set(keyOf(id), id);
  }
  if (ids.size === 0) throw new Error(`there is no Helm release ${name ? `${name} ` : ''}in ${placeOf(scope)}`);
  const convert = async (id: ReleaseId, findings: Findings): Promise<Candidate> => {
    const stored = await readStored(tools.session, client, id, findings);
    if (!stored) throw new NotToMove('it is uninstalled');
    if (FLUX_LABEL.test(stored.release.manifest ?? '')) {
      if (name === undefined) throw new NotToMove('Flux made it; use --from-flux');
      findings.warnings.push('Flux made it; unless Flux has let go of it, use --from-flux');
    }
    return fromRecords(tools, { id, stored }, flags, findings);
  };
  return {
    releases: [...ids].map(([subject, id]) => ({ subject, convert: (findings) => convert(id, findings) })),
    steps: () => [],
  };
}
