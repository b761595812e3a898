import { stringAt } from '../../src/api/json.js';
import { parseManifest, splitManifest } from '../../src/helm/manifest.js';
import { unpackRelease } from '../../src/helm/records/release.js';
import { describe, type KubeObject, pathOf, SECRETS, secretData } from '../../src/kube/objects.js';
import { type Batch, inParallel, type Slot } from '../batch.js';
import type { Testbed } from '../testbed.js';

function holds(object: KubeObject | undefined, stamp: string): boolean {
  const decoded = object?.kind === 'Secret' ? Object.values(secretData(object)).join() : '';
  return `${JSON.stringify(object)}${decoded}`.includes(stamp);
}

async function verifyRelease(testbed: Testbed, slot: Slot, records: KubeObject[], stamp: string): Promise<number> {
  const revision = (record: KubeObject): number => Number(record.metadata.labels?.version);
  const [newest] = records.toSorted((a, b) => revision(b) - revision(a));
  const release = await unpackRelease(Buffer.from(stringAt(newest, 'data', 'release') ?? '', 'base64').toString());
  if (release?.info.status !== 'deployed' || !JSON.stringify(release.config ?? {}).includes(stamp)) {
    throw new Error(`the newest record of ${slot.name} is not a deployed one with the value ${stamp}`);
  }
  const stamped = splitManifest(release.manifest ?? '')
    .filter(({ text }) => text.includes(stamp))
    .flatMap(({ text }) => parseManifest(text));
  // A user's chart may encode the value, or not use it.
  if (stamped.length === 0 && !testbed.run.options.chart && testbed.run.options.valuePath === 'stamp')
    throw new Error(`the manifest of ${slot.name} lacks the value ${stamp}`);
  for (const { object } of stamped) {
    if (!holds(await testbed.admin.get(await testbed.pathTo(object, slot.namespace)), stamp)) {
      throw new Error(`${describe({ kind: object.kind, ...object.metadata })} does not hold the value ${stamp}`);
    }
  }
  return stamped.length;
}

/**
 * Throws unless each release's newest record is deployed with the batch's stamp, and each object that the chart
 * renders the stamp into holds it in the cluster. Gives the number of those objects.
 */
export async function verify(testbed: Testbed, { slots, stamp }: Batch): Promise<number> {
  let objects = 0;
  await inParallel([...new Set(slots.map(({ namespace }) => namespace))], async (namespace) => {
    const records = await testbed.admin.list(pathOf(SECRETS, namespace), { query: { labelSelector: 'owner=helm' } });
    for (const slot of slots.filter((each) => each.namespace === namespace)) {
      const own = records.filter(({ metadata }) => metadata.labels?.name === slot.name);
      const checked = await verifyRelease(testbed, slot, own, stamp);
      objects += checked;
    }
  });
  return objects;
}
