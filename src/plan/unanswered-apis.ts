import { Failure } from '../api/failure.js';
import { toJson } from '../api/json.js';
import type { Cluster } from '../health/cluster.js';
import { rendersAlike } from '../helm/render/comparison.js';
import type { Renderer, RenderRequest } from '../helm/render/renderer.js';
import { groupOf } from '../kube/objects.js';
import type { OpenChart } from '../source/types.js';

interface Subject {
  renderer: Renderer;
  chart: OpenChart;
  request: RenderRequest;
}

function kindsAfter(prefix: string, text: string): string[] {
  return text
    .split(prefix)
    .slice(1)
    .flatMap((rest) => /^[A-Z][A-Za-z0-9]*/.exec(rest) ?? []);
}

/**
 * Helm tells templates that an API which is registered but does not answer is absent, so what they render for it would
 * be pruned. This throws if there is such an API now, and the render depends on it.
 */
export async function refuseUnansweredApis(cluster: Cluster, subject: Subject): Promise<void> {
  const values = toJson(subject.request.values);
  if (!subject.chart.testsForApis && !values.includes('APIVersions')) return;
  const { served, unanswered } = await cluster.discovery.apiVersions();
  if (unanswered.size === 0) return;
  const sources = await subject.chart.readSources();
  const named = [...unanswered].filter(([api]) => [sources, values].some((text) => text.includes(groupOf(api))));
  if (named.length === 0) return;
  const kubeVersion = await cluster.version();
  const renderWith = (apis: string[]) => (): Promise<string> =>
    subject.renderer.offline(subject.request, { kubeVersion, apiVersions: [...served, ...apis] });
  for (const [apiVersion, knownKinds] of named) {
    // The server may not know the kinds of an API that does not answer, so those that are named count too.
    const namedKinds = [
      ...kindsAfter(`${apiVersion}/`, sources + values),
      ...kindsAfter('%s/', sources),
      ...kindsAfter(`/${apiVersion.split('/').at(-1)}/`, sources),
    ];
    const kinds = [...new Set([...knownKinds, ...namedKinds])].map((kind) => `${apiVersion}/${kind}`);
    if (await rendersAlike(renderWith([]), renderWith([apiVersion, ...kinds]))) continue;
    const service = apiVersion.split('/').reverse().join('.');
    throw new Failure(
      'ClusterUnavailable',
      `the chart tests for the API ${apiVersion}, which is registered but does not answer; repair it, or delete APIService ${service} if it is gone for good`,
    );
  }
}
