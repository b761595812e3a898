import pLimit from 'p-limit';
import { Failure, messageOf } from '../api/failure.js';
import { type AllMasked, secretFree } from '../api/masked.js';
import type { HelmRelease } from '../api/release.js';
import { oneLine } from '../api/text.js';
import { parseVersion } from '../helm/versions.js';
import { hasCode } from '../kube/errors.js';
import type { Clusters } from '../release/clusters.js';
import { chartRequestOf } from '../release/inputs/chart-request.js';
import { learningLogins } from '../release/inputs/logins.js';
import { readDirectly } from '../release/inputs/references.js';
import type { ChartSource } from '../source/chart-source.js';
import { Redactor } from '../values/redactor.js';
import type { Reader } from './reader.js';
import { withClusters, withRecords } from './records.js';

/** A version is null where there is none, or it could not be found out. */
export type OutdatedRow = AllMasked<{
  namespace: string;
  name: string;
  chart: string | undefined;
  current: string | null;
  inRange: string | null;
  latest: string | null;
  /** `unversioned`: its source is no repository, and so has no list of versions. */
  state: 'current' | 'behind' | 'beyondRange' | 'undeployed' | 'unversioned' | 'unknown';
  error?: string | undefined;
}>;

type Offered = Record<'inRange' | 'latest', string>;

const AT_ONCE = 8;

function isNewer(version: string, than: string): boolean {
  const [a, b] = [parseVersion(version), parseVersion(than)];
  return Boolean(a && b && a.compare(b) > 0);
}

/** Status names the newest revision's chart, so the records are needed only while that one is not the deployed one. */
async function deployedVersion(reader: Reader, release: HelmRelease): Promise<string | undefined> {
  const { release: newest, lastDeployedRevision: deployed } = release.status ?? {};
  if (!deployed || deployed === newest?.revision) return deployed ? newest?.version : undefined;
  return withRecords(reader, release, async ({ client }, revisions) => {
    const record = revisions.store.history.find(({ revision }) => revision === deployed);
    return record && (await revisions.summary(client, record)).chart?.version;
  });
}

/** Undefined for a source that is no repository. */
async function offeredFor(
  release: HelmRelease,
  { clusters, source, redactor }: { clusters: Clusters; source: ChartSource; redactor: Redactor },
): Promise<Offered | undefined> {
  const { kubeConfig: _, ...spec } = release.spec;
  if (spec.chart.git || spec.chart.path || spec.chart.configMapRef) return undefined;
  // Nothing is deployed from these charts, so their signatures and keys are not needed.
  const unverified = {
    ...release,
    spec: { ...spec, chart: { ...spec.chart, verify: undefined }, skipSchemaValidation: true },
  };
  const read = learningLogins(readDirectly, redactor);
  const identities = await clusters.identitiesAsUser(unverified, read);
  const request = await chartRequestOf(unverified, {
    ...identities,
    read,
    operator: identities.home,
    multiTenant: false,
  });
  const { location } = request;
  if (location.kind !== 'repository') return undefined;
  const { version: inRange } = await source.resolve(request, 0);
  const anyStable = { ...request, digest: undefined, location: { ...location, version: undefined } };
  const stable = await source.resolve(anyStable, 0).catch((error: unknown) => {
    const hasOnlyPrereleases =
      error instanceof Failure && error.reason === 'ChartNotFound' && parseVersion(inRange)?.prerelease.length;
    return hasOnlyPrereleases ? undefined : Promise.reject(error);
  });
  return { inRange, latest: stable && isNewer(stable.version, inRange) ? stable.version : inRange };
}

function stateOf(current: string | undefined, offered: Offered | undefined): OutdatedRow['state'] {
  if (!offered) return 'unversioned';
  if (!current) return 'undeployed';
  if (isNewer(offered.inRange, current)) return 'behind';
  return isNewer(offered.latest, current) ? 'beyondRange' : 'current';
}

/** Asks each release's source, as the user. What fails for one release is in its row. */
export function outdatedRows(
  reader: Reader,
  releases: readonly HelmRelease[],
  source: ChartSource,
): Promise<OutdatedRow[]> {
  return withClusters(reader, undefined, (clusters) =>
    pLimit(AT_ONCE).map(releases, async (release): Promise<OutdatedRow> => {
      const redactor = new Redactor();
      const errors: string[] = [];
      const orNote = (error: unknown): undefined => {
        reader.signal.throwIfAborted();
        if (hasCode(error, 401)) throw error;
        errors.push(messageOf(error).replace(/^Waiting for /, 'there is no '));
      };
      const current = await deployedVersion(reader, release).catch(orNote);
      const offered = await offeredFor(release, { clusters, source, redactor }).catch(orNote);
      const { metadata, spec, status } = release;
      return {
        ...secretFree({
          namespace: metadata.namespace,
          name: metadata.name,
          chart: status?.release?.chart ?? spec.chart.name ?? spec.chart.path,
          current: current ?? null,
          inRange: offered?.inRange ?? null,
          latest: offered?.latest ?? null,
        }),
        state: errors.length > 0 ? 'unknown' : stateOf(current, offered),
        error: errors.length > 0 ? oneLine(redactor.redact(errors.join('. '))) : undefined,
      };
    }),
  );
}
