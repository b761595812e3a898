import { toJson } from '../../api/json.js';
import { satisfies } from '../../helm/versions.js';
import { type ChartContent, contentDigest, flatten } from './content.js';
import type { Budget } from './files.js';
import type { Dependency, Metadata } from './metadata.js';

/** A declared dependency, and the chart that was found for it. */
export interface Choice {
  dependency: Dependency;
  subchart: ChartContent;
}

export function fits({ metadata }: ChartContent, { name, version }: Dependency): boolean {
  return metadata.name === name && (!version || satisfies(metadata.version, version));
}

/** Whether Helm, which gives a dependency any subchart of its name and range, could give one another's chart. */
function isAmbiguous(parent: ChartContent, choices: readonly Choice[]): boolean {
  const own = new Set(parent.subcharts);
  const byName = new Map<string, Choice[]>();
  for (const choice of choices)
    if (!byName.get(choice.dependency.name)?.push(choice)) byName.set(choice.dependency.name, [choice]);
  return [...byName.values()].some((named) => {
    // Copies in charts/ are left as they are, so that a directory stays the same chart as its package.
    if (named.length === 1 || named.every(({ subchart }) => own.has(subchart))) return false;
    const subcharts = [...new Set(named.map(({ subchart }) => subchart))];
    const different = [...new Map(subcharts.map((each) => [contentDigest(each), each])).values()];
    return named.some(({ dependency }) => different.filter((each) => fits(each, dependency)).length > 1);
  });
}

function withMetadata(chart: ChartContent, changes: Partial<Metadata>): ChartContent {
  const metadata = { ...chart.metadata, ...changes };
  const files = new Map(chart.files).set('Chart.yaml', Buffer.from(toJson(metadata)));
  if (files.has('requirements.yaml'))
    files.set('requirements.yaml', Buffer.from(toJson({ dependencies: metadata.dependencies })));
  return { ...chart, metadata, files };
}

/** Helm renames an aliased subchart and its dependency before it renders. Doing so first gives each a name of its own. */
function withAliasesAsNames(parent: ChartContent, choices: readonly Choice[], budget: Budget): ChartContent {
  const counted = new Set<ChartContent>();
  const subcharts = choices.map(({ dependency: { alias }, subchart }) => {
    if (counted.has(subchart)) for (const [path, data] of flatten(subchart)) budget.spend(path, data.length);
    counted.add(subchart);
    return alias ? withMetadata(subchart, { name: alias }) : subchart;
  });
  const dependencies = parent.metadata.dependencies?.map((each) => ({ ...each, name: each.alias ?? each.name }));
  return { ...withMetadata(parent, { dependencies }), subcharts };
}

/** One subchart may serve several dependencies, under their aliases. */
function withEachOnce(parent: ChartContent, choices: readonly Choice[]): ChartContent {
  const chosen = new Map(
    choices.map(({ subchart }) => [`${subchart.metadata.name} ${subchart.metadata.version}`, subchart]),
  );
  return { ...parent, subcharts: [...chosen.values()] };
}

/** The chart with the chosen subcharts in place of its copies of them. Those that it does not declare stay. */
export function withSubcharts(parent: ChartContent, choices: readonly Choice[], budget: Budget): ChartContent {
  const declared = new Set(choices.map(({ dependency }) => dependency.name));
  const undeclared = parent.subcharts.filter(({ metadata }) => !declared.has(metadata.name));
  const built = isAmbiguous(parent, choices)
    ? withAliasesAsNames(parent, choices, budget)
    : withEachOnce(parent, choices);
  return { ...built, subcharts: [...undeclared, ...built.subcharts] };
}
