import type { Command } from 'commander';
import type { Environment } from '../environment.js';
import { clusterCommand, timeoutOption, withExamples } from '../flags.js';

const TAKE_UP_MS = 10_000;

export function addFreeze(program: Command, environment: Environment): void {
  const add = (name: string, description: string): Command =>
    clusterCommand(program, name, description, 'only this namespace (default: all)').option(
      '--name <name>',
      'the name of its ReleasePolicy',
      'freeze',
    );
  const freeze = add('freeze', 'hold all upgrades; rollbacks and first installs go on')
    .requiredOption('--reason <text>', 'why, for the status of the releases that it holds')
    .option('--until <time>', 'a duration, a date or a time at which it ends (default: at unfreeze)')
    .option('-l, --selector <labels>', 'only the HelmReleases with these labels')
    .addOption(timeoutOption('how long to wait for an operator to take it up').default(TAKE_UP_MS, '10s'));
  withExamples(
    freeze,
    'windvane freeze --reason "incident 4711"',
    'windvane freeze --reason holidays --until 2027-01-04 -n shop',
  ).action(async (flags) => (await import('../freeze.js')).freeze(flags, environment));
  withExamples(add('unfreeze', 'end a freeze'), 'windvane unfreeze', 'windvane unfreeze -n shop').action(
    async (flags) => (await import('../freeze.js')).unfreeze(flags, environment),
  );
}
