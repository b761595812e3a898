import type { Command } from 'commander';
import type { Environment } from '../environment.js';
import { allNamespacesOption, clusterCommand, outputOption, RELEASE_OR_SET, withExamples } from '../flags.js';

export function addStatus(program: Command, environment: Environment): void {
  const command = clusterCommand(program, 'status', 'list releases and sets, or show one down to its pods or targets')
    .argument('[name]', RELEASE_OR_SET)
    .addOption(allNamespacesOption())
    .option('-l, --selector <labels>', 'only releases and sets with these labels')
    .option('--problems', 'only releases that have failed, wait, or are deployed with a warning')
    .option('--chart <name>', 'only releases of this chart')
    .option('-w, --watch', 'keep showing changes')
    .addOption(outputOption());
  withExamples(
    command,
    'windvane status -A',
    'windvane status -A --problems',
    'windvane status web -n apps --watch',
    'windvane status set/ingress --watch',
  ).action(async (name, flags) => (await import('../status/status.js')).status(name, flags, environment));
}
