import type { Command } from 'commander';
import type { Environment } from '../environment.js';
import { clusterCommand, outputOption, repeated, setting, withExamples } from '../flags.js';

export function addDiff(program: Command, environment: Environment): void {
  const command = clusterCommand(program, 'diff', 'show what would change, and write nothing')
    .argument('[name]', 'a HelmRelease in the cluster; with -f, one in the files')
    .option('-f, --filename <path>', 'a file or directory of manifests, or - for standard input (repeatable)', repeated)
    .addOption(setting('--chart-root <directory>', 'where chart.path is looked up on this machine'))
    .addOption(setting('--default-service-account <name>', 'the account of releases that name none'))
    .addOption(setting('--helm <path>', 'the helm program').default('helm', 'on PATH'))
    .addOption(setting('--kustomize <path>', 'the kustomize program').default('kustomize', 'on PATH'))
    .addOption(setting('--sops <path>', 'the sops program').default('sops', 'on PATH'))
    .addOption(outputOption('markdown'))
    .addHelpText('after', '\nExit status: 0 for no changes, 1 for changes, 2 for an error.');
  withExamples(
    command,
    'windvane diff db -n shop',
    'windvane diff -f web.yaml --chart-root ./charts',
    'windvane diff -f releases/ -o markdown > comment.md',
  ).action(async (name, flags) => (await import('../diff/diff.js')).diff(name, flags, environment));
}
