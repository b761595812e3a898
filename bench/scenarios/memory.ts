/** The memory of the whole pod, with charts at each of the size limits at once. */
import { randomBytes } from 'node:crypto';
import { stringAt } from '../../src/api/json.js';
import { CONFIG_MAPS, pathOf } from '../../src/kube/objects.js';
import { newBatch, slotAt, slotsFor } from '../batch.js';
import { Windvane } from '../contenders/windvane.js';
import { chartOf, configMaps, type Files } from '../made-charts.js';
import { secondsOf } from '../measure/measure.js';
import { memoryWithChildrenMiB, peakMemoryMiB } from '../measure/processes.js';
import { say } from '../progress.js';
import { buildsOf, type Chart, ownChart, packageChart, type Run } from '../run.js';
import { Testbed } from '../testbed.js';

const MIB = 2 ** 20;
const CHARTS = 20;
const POD_LIMIT_MIB = 2048;
/** What `--render-memory` and Node's heap default to under that limit. */
const RENDER_MEMORY = '--render-memory=1280Mi';
const HEAP = '--max-old-space-size=1024';
const SAMPLE_MS = 20;
/** Holds 700 MiB for a moment, which with helm's own comes near the limit of one render. */
const GREEDY = `{{ $all := list }}{{ range until 70 }}{{ $all = append $all (repeat ${10 * MIB} "x") }}{{ end }}
{{- range until 500 }}{{ range until 10000 }}{{ end }}{{ end }}# {{ len $all }}`;

/** Of five charts, one renders near the memory limit, two unpack to 95 MiB, and two render 31 MiB. */
function filesOfEachKind(): Files[] {
  const config = { 'templates/config.yaml': configMaps(1) };
  const block = randomBytes(2 * MIB);
  const ballast = Array.from({ length: 19 }, (_, index) => [`${index}.bin`, Buffer.concat([block], 5 * MIB)]);
  const packed = { ...config, ...Object.fromEntries(ballast) };
  const bulky = { 'templates/config.yaml': configMaps(62, `text: {{ repeat ${MIB / 2} "x" }}`) };
  return [{ ...config, 'templates/greedy.yaml': GREEDY }, packed, bulky, packed, bulky];
}

/** Gives each chart's release a new value, all at once. */
async function deployAll(testbed: Testbed, windvane: Windvane, charts: Chart[]): Promise<void> {
  const batch = newBatch({ values: {}, valuePath: 'stamp' }, slotsFor('limit', charts.length));
  await testbed.addNamespaces(batch.slots);
  for (const [index, chart] of charts.entries())
    await windvane.apply({ ...batch, slots: [slotAt('limit', index)] }, chart);
  await windvane.resources.allReady();
  for (const { namespace, name } of batch.slots) {
    const live = await testbed.admin.get(pathOf(CONFIG_MAPS, namespace, `${name}-0`));
    if (stringAt(live, 'data', 'stamp') !== batch.stamp) throw new Error(`${name} is Ready without its new value`);
  }
}

/** Installs and then upgrades them. */
export async function memory(run: Run): Promise<void> {
  const small = await packageChart(run, ownChart('small'));
  const kinds = filesOfEachKind();
  const charts: Chart[] = [];
  for (let index = 0; index < CHARTS; index++)
    charts.push(await chartOf(run, `limit${index}`, kinds[index % kinds.length] ?? {}));
  for (const { name, directory } of buildsOf(run)) {
    await Testbed.use(run, async (testbed) => {
      const windvane = await (directory
        ? Windvane.start(testbed, small, [], directory)
        : Windvane.start(testbed, small, [RENDER_MEMORY], undefined, HEAP));
      const { pid } = windvane;
      let peak = 0;
      const sampler = setInterval(() => {
        peak = Math.max(peak, memoryWithChildrenMiB([pid]));
      }, SAMPLE_MS);
      const seconds = await secondsOf(async () => {
        await deployAll(testbed, windvane, charts);
        await deployAll(testbed, windvane, charts);
      }).finally(() => clearInterval(sampler));
      const title = `${CHARTS} charts at the limits: ${name}'s`;
      say(`${name} installed and upgraded ${CHARTS} charts at the limits`);
      const target = directory ? undefined : { atMost: POD_LIMIT_MIB };
      run.results.figures.push(
        { measure: `${title} peak memory, with children`, value: peak, unit: 'MiB', target },
        { measure: `${title} peak memory, without`, value: peakMemoryMiB(pid), unit: 'MiB' },
        { measure: `${title} time`, value: seconds, unit: 's' },
      );
    });
  }
}
