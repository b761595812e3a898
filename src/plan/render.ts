import type { JsonObject } from '../api/json.js';
import type { DiagnosisAccess, ReleaseAccess } from '../health/access.js';
import { type History, lastDeployed, nextRevision } from '../helm/records/history.js';
import { fitRelease, type Release } from '../helm/records/release.js';
import { withinLimits } from '../helm/render/limits.js';
import { postRender, withRestart } from '../helm/render/post-render.js';
import type { Capabilities, OfflineRequest, Renderer, RenderRequest } from '../helm/render/renderer.js';
import type { SlotRequest } from '../helm/render/slots.js';
import { renderedVersionOf } from '../helm/versions.js';
import type { OpenChart } from '../source/types.js';
import { overlaid } from '../values/merge.js';
import { withRecordedValues } from '../values/recorded.js';
import { refuseEncryptedDefaults } from '../values/sops/ciphertext.js';
import { learnFromError, withSecretNotes } from './secret-notes.js';
import { refuseUnansweredApis } from './unanswered-apis.js';

/**
 * Renders keep pace with a busy managing cluster, or they would pile up in memory. Each waits this long for it at most.
 * None waits for a remote cluster, since it does so in a slot that other clusters' releases need.
 */
const MAX_PACING_MS = 5000;

/** What a render is made from. */
export interface RenderInputs extends SlotRequest {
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

type Subject = Pick<ReleaseAccess, 'id' | 'settings'>;

export function offlineRequestFor({ id, settings }: Subject, inputs: RenderInputs, position: Position): OfflineRequest {
  const { chart, values, priority, party, onWait, signal, allowance } = inputs;
  return {
    ...id,
    ...position,
    chartPath: chart.archivePath,
    chartVersion: renderedVersionOf(chart.version, settings.chart.renderedVersion),
    values: overlaid(chart.parentNulls, values),
    skipSchemaValidation: settings.skipSchemaValidation,
    priority,
    party,
    onWait,
    signal,
    allowance,
  };
}

function requestFor(access: ReleaseAccess, inputs: RenderInputs, position: Position): RenderRequest {
  const { settings, client } = access;
  return {
    ...offlineRequestFor(access, inputs, position),
    kubeconfig: async () => {
      if (!settings.kubeConfig) await client.caughtUp(MAX_PACING_MS, inputs.signal);
      return client.kubeconfig();
    },
  };
}

/** What the chart renders, before any post-rendering. */
export async function renderChart(access: DiagnosisAccess, inputs: RenderInputs, position: Position): Promise<Release> {
  const request = requestFor(access, inputs, position);
  // Helm does not say what it saw, so an API must answer on both sides of its look.
  await refuseUnansweredApis(access.cluster, { ...inputs, request });
  const rendered = await inputs.renderer.render(request).catch(async (error: unknown) => {
    await learnFromError(access, inputs, error);
    throw error;
  });
  await refuseUnansweredApis(access.cluster, { ...inputs, request });
  refuseEncryptedDefaults(rendered.chart.values, inputs.values);
  return withRecordedValues(await withinLimits(rendered), inputs.values);
}

/** The objects and hooks that the chart renders where `lookup` finds nothing, and the cluster has `moreApis` too. */
export async function renderWithoutLookups(
  access: ReleaseAccess,
  inputs: RenderInputs,
  position: Position,
  moreApis: readonly string[] = [],
): Promise<string> {
  const { cluster } = access;
  const [kubeVersion, { served }] = await Promise.all([cluster.version(), cluster.discovery.apiVersions()]);
  return renderOffline(access, inputs, position, { kubeVersion, apiVersions: [...served, ...moreApis] });
}

/** The objects and hooks that the chart renders for an empty cluster with these capabilities, whatever its schema says. */
export function renderOffline(
  access: Subject,
  inputs: RenderInputs,
  position: Position,
  capabilities: Capabilities,
): Promise<string> {
  return inputs.renderer.offline(
    { ...offlineRequestFor(access, inputs, position), skipSchemaValidation: true },
    capabilities,
  );
}

export async function render(access: DiagnosisAccess, inputs: RenderInputs, position: Position): Promise<Release> {
  const { settings } = access;
  const plain = await renderChart(access, inputs, position);
  const release = await postRender(inputs.renderer, plain, settings, inputs.signal);
  return settings.recreatePods && position.upgrade ? withRestart(release) : release;
}

/** A render as its record will store it. */
export async function renderRecord(
  access: DiagnosisAccess,
  inputs: RenderInputs,
  position: Position,
): Promise<Release> {
  return fitRelease(await withSecretNotes(access, inputs, await render(access, inputs, position)));
}
