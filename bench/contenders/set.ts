import { type JsonObject, toJson } from '../../src/api/json.js';
import { HELM_RELEASE_SETS } from '../../src/api/set.js';
import { Watch } from '../../src/kube/watch.js';
import type { Batch } from '../batch.js';
import type { Testbed } from '../testbed.js';
import { ReleaseResources } from './resources.js';

export const SET = { name: 'app', namespace: 'default' };

/** Drives Windvane through one HelmReleaseSet. */
export class SetDriver {
  /** The most that its status has had, as JSON. */
  statusBytes = 0;
  readonly #resources: ReleaseResources;

  constructor(
    testbed: Testbed,
    private readonly chart: JsonObject,
  ) {
    this.#resources = new ReleaseResources(testbed, HELM_RELEASE_SETS, () => []);
    const watch = new Watch(testbed.admin, {
      resource: HELM_RELEASE_SETS,
      keep: ({ status }) => Buffer.byteLength(toJson((status ?? {}) as JsonObject)),
      onChange: (_, bytes = 0) => {
        this.statusBytes = Math.max(this.statusBytes, bytes);
      },
    });
    testbed.cleanUps.push(() => watch.stop());
  }

  async deploy({ values }: Batch, targets: JsonObject[]): Promise<void> {
    await this.#resources.applyOne(SET, { targets, template: { spec: { chart: this.chart, values } } });
    await this.#resources.allReady();
  }
}
