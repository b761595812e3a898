import { type Command, Option } from 'commander';
import type { Environment } from '../environment.js';
import { checked, clusterCommand, outputOption, repeated, setting, withExamples } from '../flags.js';
import { revisionsOption } from './history.js';

const MIN_COMMENT_LENGTH = 1000;

/** `--kustomize` names the program, so `-k` has a long name of its own. */
export function withFileOptions(command: Command): Command {
  const version = checked('Write a version such as 1.31 or v1.31.2.', (text) => /^v?\d+\.\d+/.test(text) && text);
  const withFiles = command
    .option('-f, --filename <path>', 'a file or directory of manifests, or - for standard input (repeatable)', repeated)
    .option('-R, --recursive', 'look in the subdirectories of -f too')
    .option('-k, --kustomization <directory>', 'a directory for kustomize to build (repeatable)', repeated)
    .option('--kube-version <version>', "without a cluster: its Kubernetes version (default: helm's)", version)
    .option('--api-versions <list>', 'without a cluster: APIs that it serves besides the built-in ones', repeated);
  return withToolOptions(withFiles);
}

/** For a command that renders charts on this machine. */
export function withToolOptions(command: Command): Command {
  return command
    .addOption(setting('--chart-root <directory>', 'where chart.path is looked up on this machine'))
    .addOption(setting('--helm <path>', 'the helm program').default('helm', 'on PATH'))
    .addOption(setting('--kustomize <path>', 'the kustomize program').default('kustomize', 'on PATH'))
    .addOption(setting('--sops <path>', 'the sops program').default('sops', 'on PATH'));
}

export function addDiff(program: Command, environment: Environment): void {
  const length = checked(
    `Write ${MIN_COMMENT_LENGTH} or more.`,
    (text) => Number(text) >= MIN_COMMENT_LENGTH && Number(text),
  );
  const command = withFileOptions(clusterCommand(program, 'diff', 'show what would change, and write nothing'))
    .argument('[name]', 'a HelmRelease or set/NAME in the cluster; with -f or -k, one in the files')
    .option(
      '--base <path>',
      'compare with this earlier state of -f or -k, and not with a cluster (repeatable)',
      repeated,
    )
    .option('--base-chart-root <directory>', 'where the base has its local charts (default: --chart-root)')
    .addOption(setting('--default-service-account <name>', 'the account of releases that name none'))
    .addOption(revisionsOption())
    .addOption(outputOption('markdown'))
    .addOption(new Option('--max-length <characters>', 'leave out of markdown what does not fit').argParser(length))
    .addHelpText('after', '\nExit status: 0 for no changes, 1 for changes, 2 for an error.');
  withExamples(
    command,
    'windvane diff db -n shop',
    'windvane diff db --revisions 3..4',
    'windvane diff -f web.yaml --chart-root ./charts',
    'windvane diff -f releases/ --base ../main/releases/ -o markdown > comment.md',
  ).action(async (name, flags) =>
    flags.revisions
      ? (await import('../diff/revisions.js')).diffRevisions(name, flags, environment)
      : (await import('../diff/diff.js')).diff(name, flags, environment),
  );
}
