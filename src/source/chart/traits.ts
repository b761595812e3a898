import type { ChartTraits } from '../types.js';
import { type ChartContent, everyChart } from './content.js';
import { parentNulls } from './parent-nulls.js';

/** Any file may reach a template, through `.Files` and `tpl`, but these never do. */
export function isSource(path: string): boolean {
  return !/(^|\/)README\.md$|^(charts\/[^/]+\/)*crds\//.test(path);
}

export function traitsOf(content: ChartContent): ChartTraits {
  const files = everyChart(content).flatMap((chart) => [...chart.files]);
  const mentions = (word: string): boolean => files.some(([path, data]) => isSource(path) && data.includes(word));
  return {
    hasCrds: files.some(([path]) => path.startsWith('crds/')),
    hasSubcharts: content.subcharts.length > 0,
    testsForApis: mentions('APIVersions'),
    mentionsLookup: mentions('lookup'),
    parentNulls: parentNulls(content),
  };
}
