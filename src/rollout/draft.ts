import type { JsonObject } from '../api/json.js';
import { type History, lastDeployed, nextRevision } from '../helm/history.js';
import { postRender, withRestart } from '../helm/post-render.js';
import type { Release } from '../helm/release.js';
import type { Turn } from '../helm/render-slots.js';
import type { Renderer } from '../helm/renderer.js';
import type { OpenChart } from '../source/types.js';
import type { ReleaseAccess } from './context.js';

/**
 * Renders keep pace with a busy managing cluster, or they would pile up in memory. Each waits this long for it at most.
 * None waits for a remote cluster, since it does so in a slot that other clusters' releases need.
 */
const MAX_PACING_MS = 5000;

/** What a render is made from. */
export interface Draft extends Turn {
  renderer: Renderer;
  chart: OpenChart;
  values: JsonObject;
}

/** Where a render stands in the release's history. */
export interface Position {
  revision: number;
  upgrade: boolean;
}

/** Until something has been deployed, every revision is an install. */
export function nextPosition(history: History): Position {
  return { revision: nextRevision(history), upgrade: lastDeployed(history) !== undefined };
}

export async function render(
  { id, settings, client }: ReleaseAccess,
  draft: Draft,
  position: Position,
): Promise<Release> {
  const { renderer, chart, values, priority, signal } = draft;
  const rendered = await renderer.render({
    ...id,
    ...position,
    chartPath: chart.archivePath,
    values,
    skipSchemaValidation: settings.skipSchemaValidation,
    kubeconfig: async () => {
      if (!settings.kubeConfig) await client.caughtUp(MAX_PACING_MS, signal);
      return client.kubeconfig();
    },
    priority,
    signal,
  });
  const release = await postRender(renderer, rendered, settings, signal);
  return settings.recreatePods && position.upgrade ? withRestart(release) : release;
}
