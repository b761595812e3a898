import type { Command } from 'commander';
import type { Environment } from '../environment.js';
import { clusterCommand, outputOption, RELEASE_OR_SET, timeoutOption, withExamples } from '../flags.js';

export function addWait(program: Command, environment: Environment): void {
  const command = clusterCommand(program, 'wait', 'wait until the current spec is deployed, or fail with the cause')
    .argument('<name>', RELEASE_OR_SET)
    .addOption(timeoutOption('how long to wait'))
    .addOption(outputOption());
  withExamples(
    command,
    'windvane wait db -n shop --timeout 30m',
    'kubectl apply -f web.yaml && windvane wait web',
    'windvane wait set/ingress --timeout 2h',
  ).action(async (name: string) => (await import('../wait.js')).wait(name, command.opts(), environment));
}
