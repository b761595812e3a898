import { MERGE_PATCH } from '../../src/kube/client.js';
import { kubectl } from '../support/programs.js';
import { eventually } from '../support/wait.js';
import { type Chart, isHook } from './chart.js';
import { type Fields, type Manifest, valueAt } from './fields.js';
import type { Origin } from './history.js';
import type { Judge } from './judge.js';
import type { Site } from './site.js';

/** Both use Helm 3 as a library, and write under their own names. */
const MANAGERS = { terraform: 'terraform-provider-helm_v2.17.0_x5', flux: 'helm-controller' };

const LAST_APPLIED = ['metadata', 'annotations', 'kubectl.kubernetes.io/last-applied-configuration'];

async function renameManager(site: Site, manager: string) {
  const { client } = site.view.server;
  for (const object of (await site.objects()).values()) {
    const path = await site.pathOf(object);
    // A controller may write meanwhile, which makes a conflict.
    await eventually(async () => {
      const { managedFields, resourceVersion } = (await client.get<Manifest>(path)).metadata;
      const renamed = (managedFields as Fields[])?.map((entry) =>
        entry.manager === 'helm' ? { ...entry, manager } : entry,
      );
      const body = { metadata: { resourceVersion, managedFields: renamed } };
      return client.request('PATCH', path, { body, contentType: MERGE_PATCH });
    }, `a new manager on ${path}`);
  }
}

async function applyWithKubectl(site: Site, judge: Judge, chart: Chart) {
  const apply = (manifests: Manifest[]) => {
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: site.localize(manifests) });
    return site.view.run(kubectl(), ['apply', '--validate=false', '--filename=-'], list);
  };
  const manifests = chart.objects.filter((object) => !isHook(object)).map(({ manifest }) => manifest);
  await apply(manifests.filter(({ kind }) => kind !== 'Widget'));
  // The new kind is served a moment after its CRD is made.
  if (chart.find('widget')) await eventually(() => apply([chart.find('widget').manifest]), 'the Widget');
  for (const [object, live] of await site.objects())
    judge.outside.add({ object, path: LAST_APPLIED, value: valueAt(live, LAST_APPLIED), mayGo: true });
}

/** Has another tool install the chart in `directory`. Gives the annotations with which Windvane takes over. */
export async function installBy(origin: Origin, site: Site, judge: Judge, chart: Chart, directory: string) {
  if (origin === 'windvane') return {};
  if (origin === 'kubectl') {
    await applyWithKubectl(site, judge, chart);
    return { 'windvane.dev/adopt-objects': 'true' };
  }
  const args = ['install', site.release, directory, '--disable-openapi-validation'];
  // Server-side apply refuses a null in a list and a field that the CRD lacks.
  const isUntidy = chart.choices['role.rules'] === 'null-group' || chart.choices['widget.spec'] === 'size,colour';
  await (origin === 'helm4' ? site.view.helm4(...args, `--server-side=${!isUntidy}`) : site.view.helm3(...args));
  if (origin in MANAGERS) await renameManager(site, MANAGERS[origin]);
  judge.recorded(chart);
  return { 'windvane.dev/adopt': 'true' };
}
