import type { Command } from 'commander';
import type { Environment } from '../environment.js';
import { withExamples } from '../flags.js';

export function addDemo(program: Command, environment: Environment): void {
  const command = program
    .command('demo')
    .description('start a local cluster with simulated pods, and show Windvane at work')
    .option('--once', 'exit after the tour instead of staying up');
  withExamples(command, 'windvane demo', 'windvane demo --once').action(async (flags) =>
    (await import('../demo/demo.js')).demo(flags, environment),
  );
}
