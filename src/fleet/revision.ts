/** The content of a set's revision, and what it is known by. */
import { digestOf } from '../api/json.js';
import type { SetRevision } from '../api/set-status.js';
import type { Chart } from '../source/types.js';
import type { Recipe } from './expand.js';

export interface SnapshotRef {
  kind: 'ConfigMap' | 'Secret';
  name: string;
}

/** A recipe that gives the same tomorrow: its chart is pinned, and it refers to snapshots that never change. */
export interface RevisionContent extends Recipe {
  chart: Pick<Chart, 'name' | 'version' | 'digest' | 'subcharts'>;
  /** The digest of the `valuesFiles` that lie beside a chart in git. */
  nearbyFiles?: string | undefined;
  snapshots: SnapshotRef[];
}

/** A commit is no part of it, so that a change elsewhere in a repository starts no rollout. */
export function identify(content: RevisionContent): Pick<SetRevision, 'id' | 'chart' | 'version' | 'parts'> {
  const { chart, values, valuesFrom, set, ...rest } = content.template.spec;
  const parts = [
    [{ ...chart, git: chart.git?.url }, content.chart.digest],
    [values, valuesFrom, set, content.overrides, content.setFromTarget, content.nearbyFiles],
    [rest, content.template.metadata],
  ].map(digestOf);
  const [ofChart = '', ofValues = '', ofTemplate = ''] = parts.map((digest) => digest.slice(0, 8));
  return {
    id: digestOf(parts).slice(0, 24),
    chart: content.chart.name,
    version: content.chart.version,
    parts: { chart: ofChart, values: ofValues, template: ofTemplate },
  };
}
