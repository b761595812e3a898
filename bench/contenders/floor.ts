import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parseManifest } from '../../src/helm/manifest.js';
import { withOwnership } from '../../src/helm/ownership.js';
import { recordName } from '../../src/helm/records/history.js';
import { packRelease, type Release, type ReleaseStatus } from '../../src/helm/records/release.js';
import { RECORD_TYPE } from '../../src/helm/records/store.js';
import { APPLY_PATCH, KubeClient, type Method, metadataAccept, type RequestOptions } from '../../src/kube/client.js';
import { loadConnection } from '../../src/kube/kubeconfig.js';
import { type KubeObject, keyOf, pathOf, SECRETS } from '../../src/kube/objects.js';
import { type Batch, inParallel } from '../batch.js';
import { type Chart, execute } from '../run.js';
import type { Testbed } from '../testbed.js';
import type { StartContender } from './contender.js';

const STAND_IN = { name: 'name-stand-in', namespace: 'namespace-stand-in' };

type Write = [Method, string, RequestOptions];

/** One render, as JSON, whose name and namespace are replaced for each release. */
async function render({ run, workspace, kubeconfig }: Testbed, chart: Chart, { values }: Batch): Promise<string> {
  const file = join(workspace.directory, 'values.json');
  await writeFile(file, JSON.stringify(values));
  const flags = ['--namespace', STAND_IN.namespace, '--values', file, '--dry-run=server', '--output=json'];
  const options = { env: { HOME: workspace.directory, KUBECONFIG: kubeconfig }, maxBuffer: Number.POSITIVE_INFINITY };
  return (await execute(run.helm, ['install', STAND_IN.name, chart.archive, ...flags], options)).stdout;
}

function objectsOf(release: Release | undefined): KubeObject[] {
  return release ? parseManifest(release.manifest ?? '').map(({ object }) => withOwnership(object, release)) : [];
}

async function recordOf(release: Release, status: ReleaseStatus): Promise<KubeObject> {
  const { name, version } = release;
  const packed = await packRelease({ ...release, info: { ...release.info, status } });
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    type: RECORD_TYPE,
    metadata: { name: recordName(name, version), labels: { name, owner: 'helm', status, version: String(version) } },
    data: { release: Buffer.from(packed).toString('base64') },
  };
}

/** The objects that differ, the new record, and the old record as superseded. */
async function writesFor(testbed: Testbed, release: Release, previous: Release | undefined): Promise<Write[]> {
  const { namespace } = release;
  const old = objectsOf(previous);
  const writes: Write[] = [];
  for (const [index, body] of objectsOf(release).entries()) {
    if (isDeepStrictEqual(body, old[index])) continue;
    const options = { body, contentType: APPLY_PATCH, query: { fieldManager: 'helm', force: true } };
    writes.push(['PATCH', await testbed.pathTo(body, namespace), options]);
  }
  writes.push(['POST', pathOf(SECRETS, namespace), { body: await recordOf(release, 'deployed') }]);
  if (previous) {
    const body = await recordOf(previous, 'superseded');
    writes.push(['PUT', pathOf(SECRETS, namespace, body.metadata.name), { body }]);
  }
  return writes;
}

/** The least that any tool must ask of the API server: it renders beforehand, runs no hook and waits for no pod. */
export const startFloor: StartContender = async (testbed, chart) => {
  const client = new KubeClient(await loadConnection({ kubeconfig: testbed.kubeconfig, env: {} }));
  testbed.cleanUps.push(() => client.close());
  const accept = metadataAccept('PartialObjectMetadata');
  const deployed = new Map<string, Release>();
  let prepared: Write[][] = [];
  return {
    name: 'floor',
    concurrency: undefined,
    async prepare(batch) {
      const rendered = await render(testbed, chart, batch);
      prepared = [];
      for (const slot of batch.slots) {
        const previous = deployed.get(keyOf(slot));
        const own = rendered.replaceAll(STAND_IN.name, slot.name).replaceAll(STAND_IN.namespace, slot.namespace);
        const release: Release = { ...JSON.parse(own), version: (previous?.version ?? 0) + 1 };
        prepared.push(await writesFor(testbed, release, previous));
        deployed.set(keyOf(slot), release);
      }
    },
    deploy: () =>
      inParallel(prepared, async (writes) => {
        for (const [method, path, options] of writes) await client.text(method, path, { ...options, accept });
      }),
    pids: () => [],
  };
};
