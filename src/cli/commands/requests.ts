import type { Command } from 'commander';
import type { Environment } from '../environment.js';
import { clusterCommand, outputOption, RELEASE_OR_SET, timeoutOption, withExamples } from '../flags.js';
import type { RequestName } from '../requests/requests.js';

/** The commands that set an annotation or a field, and then follow the operator's progress. */
export function addRequests(program: Command, environment: Environment): void {
  const add = (name: RequestName, description: string, ...examples: string[]): Command => {
    const isForSets = examples.some((example) => example.startsWith('set/'));
    const command = clusterCommand(program, name, description)
      .argument('<name>', isForSets ? RELEASE_OR_SET : 'a HelmRelease')
      .option('--no-wait', 'return once the request is written')
      .addOption(timeoutOption('how long to follow progress'))
      .addOption(outputOption());
    return withExamples(command, ...examples.map((example) => `windvane ${name} ${example}`)).action(async () =>
      (await import('../requests/requests.js')).request(name, command.processedArgs, command.opts(), environment),
    );
  };
  add(
    'approve',
    'apply the plan that waits for an approval or a window, or let a set go on',
    'db 3f9a1c0b7e42',
    'db -n shop',
    'set/ingress',
  )
    .argument('[plan]', "the id of the plan or of the set's approval, to be sure that it is the one you reviewed")
    .option('-y, --yes', 'at a terminal, do not ask before a plan that can lose data');
  add('reconcile', 'check the source and retry now', 'web', 'web --timeout 2m', 'set/ingress');
  add('redeploy', 'make a new revision of the same inputs', 'web', 'web --no-wait');
  add('rollback', 'roll back, and hold there until the spec changes', 'web', 'web 3', 'web --clear')
    .argument('[revision]', 'default: the last one that was deployed before the newest')
    .option('--clear', 'end the hold, and return to the spec');
  add('suspend', 'stop changing a release or a set', 'web', 'set/ingress');
  add('resume', 'take up a suspended release or set again', 'web', 'set/ingress');
}
