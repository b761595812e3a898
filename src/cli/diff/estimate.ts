/** For when the cluster's objects can't be compared: the HelmRelease that the cluster has, against the wanted one. */
import { Failure } from '../../api/failure.js';
import { type Masked, secretFree, words } from '../../api/masked.js';
import { type HelmRelease, isReady } from '../../api/release.js';
import { describe } from '../../kube/objects.js';
import { readDirectly } from '../../release/inputs/references.js';
import { Redactor } from '../../values/redactor.js';
import type { FindManifest, Named } from '../manifests/find.js';
import type { Manifest } from '../manifests/manifest.js';
import { Comparison } from '../offline/comparison.js';
import { OfflineRelease } from '../offline/render.js';
import { type OfflineTools, withClouds } from '../offline/tools.js';
import type { Tools } from '../tools.js';
import type { Outcome } from './report.js';
import type { Subject } from './subjects.js';

const CANNOT_KNOW = words`So only the HelmRelease is compared with the one in the cluster, and not the objects. That shows no hand edit, refusal or result of a lookup`;

/** What a release refers to, read as far as the user may. */
class ClusterReferences {
  readonly #known = new Map<string, Manifest | undefined>();
  readonly #asked = new Map<string, Named>();

  constructor(private readonly tools: Tools) {}

  readonly find: FindManifest = (named) => {
    if (!this.#known.has(describe(named))) this.#asked.set(describe(named), named);
    return this.#known.get(describe(named));
  };

  /** Reads what `find` was asked for and did not know. False if there was nothing. */
  async catchUp(): Promise<boolean> {
    const asked = [...this.#asked];
    this.#asked.clear();
    for (const [key, named] of asked) this.#known.set(key, await this.#read(named));
    return asked.length > 0;
  }

  async #read({ apiVersion, kind, namespace, name }: Named): Promise<Manifest | undefined> {
    const { operator } = this.tools.clusters;
    const resource = await operator.cluster.discovery.find({ apiVersion, kind });
    try {
      const object = resource && (await readDirectly(operator, resource, namespace, name));
      return object && { object, origin: 'the cluster' };
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return { object: { apiVersion, kind, metadata: { name } }, origin: 'the cluster', isForbidden: true };
    }
  }
}

/** A range may have moved on since the deployed version. */
function asDeployed(live: HelmRelease): HelmRelease {
  const { chart } = live.spec;
  const version = chart.name && !chart.renderedVersion && isReady(live) ? live.status?.release?.version : undefined;
  return version ? { ...live, spec: { ...live.spec, chart: { ...chart, version } } } : live;
}

function stateNotes(live: HelmRelease | undefined): Masked[] {
  const { plan } = secretFree(live?.status) ?? {};
  if (plan)
    return [
      words`Its plan ${plan.id} (${plan.summary}) waits, and its objects are not shown; windvane status lists them`,
    ];
  return !live || isReady(live)
    ? []
    : [words`The HelmRelease in the cluster is not deployed as it is, so more may change`];
}

/** `why` says what stood in the way of a real preview. `isEarly`: a dependency may still make what is missing. */
export async function estimate(
  tools: Tools,
  files: FindManifest,
  { wanted, live }: Subject,
  { why, isEarly }: { why: Masked[]; isEarly: boolean },
): Promise<Outcome> {
  const { local } = tools.clusters;
  const [kubeVersion, { served }] = await Promise.all([local.version(), local.discovery.apiVersions()]);
  const references = new ClusterReferences(tools);
  const sides = (offline: OfflineTools): [OfflineRelease | undefined, OfflineRelease] => {
    const redactor = new Redactor();
    const find: FindManifest = (named) => files(named) ?? references.find(named);
    return [
      live && new OfflineRelease(offline, references.find, asDeployed(live), redactor),
      new OfflineRelease(offline, find, wanted, redactor),
    ];
  };
  const outcome = await withClouds(
    tools.session,
    tools,
    { kubeVersion, apiVersions: [...served] },
    async (offline): Promise<Outcome> => {
      // One reference may name another, as a HelmRepository does its Secret.
      do await Promise.allSettled(sides(offline).map((side) => side?.prepare()));
      while (await references.catchUp());
      const [base, head] = sides(offline);
      const compared = await new Comparison(base, head).outcome();
      const absent = isEarly ? [] : head.inputs.absent.map(describe);
      if (absent.length > 0) return { action: 'error', summary: secretFree(`Waiting for ${absent.join(' and ')}`) };
      const plan = secretFree(live?.status?.plan);
      return plan && compared.action === 'none' ? { ...compared, action: 'upgrade', summary: plan.summary } : compared;
    },
  );
  return { ...outcome, notes: [...why, CANNOT_KNOW, ...stateNotes(live), ...(outcome.notes ?? [])] };
}
