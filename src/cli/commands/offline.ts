import type { Command } from 'commander';
import type { Environment } from '../environment.js';
import { outputOption, withExamples } from '../flags.js';
import { withFileOptions } from './diff.js';

function offlineCommand(program: Command, name: string, description: string): Command {
  const command = program.command(name).description(description);
  return withFileOptions(command.option('-n, --namespace <name>', 'for objects that name none (default: default)'));
}

export function addOffline(program: Command, environment: Environment): void {
  const validate = offlineCommand(program, 'validate', 'check manifests and render their charts, with no cluster')
    .option('--strict', 'fail on warnings too')
    .addOption(outputOption())
    .addHelpText('after', '\nExit status: 0 if the files are fine, 1 for errors, 2 if it could not run.');
  withExamples(validate, 'windvane validate -f releases/ -R', 'windvane validate -k overlays/prod --strict').action(
    async (flags) => (await import('../offline/validate.js')).validate(flags, environment),
  );

  const template = offlineCommand(program, 'template', 'print the objects that manifests would deploy, with no cluster')
    .argument('[name]', 'only this HelmRelease of the files, set/NAME, or one target of a set as SET-TARGET')
    .option('--show-secrets', 'print secret values, and the data of Secrets')
    .addOption(outputOption().default('yaml'));
  withExamples(
    template,
    'windvane template -f web.yaml',
    'windvane template web -k overlays/prod --kube-version 1.31',
  ).action(async (name, flags) => (await import('../offline/template.js')).template(name, flags, environment));
}
