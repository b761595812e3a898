import type { Command } from 'commander';
import type { Environment } from '../environment.js';
import { allNamespacesOption, clusterCommand, outputOption, withExamples } from '../flags.js';

export function addGraph(program: Command, environment: Environment): void {
  const command = clusterCommand(program, 'graph', 'show what releases depend on')
    .argument('[name]', 'start from this HelmRelease only')
    .addOption(allNamespacesOption())
    .addOption(outputOption('tree', 'mermaid'));
  withExamples(command, 'windvane graph web', 'windvane graph -A -o mermaid').action(async (name, flags) =>
    (await import('../graph.js')).graph(name, flags, environment),
  );
}
