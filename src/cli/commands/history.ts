import { type Command, Option } from 'commander';
import type { Environment } from '../environment.js';
import {
  allNamespacesOption,
  checked,
  clusterCommand,
  outputOption,
  RELEASE_OR_SET,
  setting,
  withExamples,
} from '../flags.js';

const REVISION = /^[1-9]\d{0,8}$/;

/** For `diff`. It rules out the flags of a comparison with files. */
export function revisionsOption(): Option {
  const range = checked('Write two revisions, such as 3..5.', (text) => {
    const ends = text.split('..');
    return ends.length === 2 && ends.every((end) => REVISION.test(end)) && ends.map(Number);
  });
  return new Option('--revisions <a..b>', 'compare the values and objects of two stored revisions')
    .argParser(range)
    .conflicts([
      'filename',
      'kustomization',
      'recursive',
      'base',
      'baseChartRoot',
      'kubeVersion',
      'apiVersions',
      'maxLength',
    ]);
}

/** The commands that tell what has been deployed, and what could be. */
export function addHistory(program: Command, environment: Environment): void {
  const history = clusterCommand(program, 'history', 'list the revisions of a release or a set, with why each was made')
    .argument('<name>', RELEASE_OR_SET)
    .addOption(outputOption());
  withExamples(
    history,
    'windvane history web -n apps',
    'windvane history web -o json',
    'windvane history set/ingress',
  ).action(async (name, flags) => (await import('../history.js')).history(name, flags, environment));

  const revision = checked('Write a revision, such as 3.', (text) => REVISION.test(text) && Number(text));
  const values = clusterCommand(program, 'values', "print a revision's merged values, with secrets masked")
    .argument('<name>', 'a HelmRelease')
    .option('--revision <number>', 'a stored revision (default: the newest)', revision)
    .option('--explain', 'say where each value comes from')
    .addOption(setting('--sops <path>', 'the sops program').default('sops', 'on PATH'))
    .addOption(outputOption());
  withExamples(values, 'windvane values web --explain', 'windvane values web --revision 3 -o json').action(
    async (name, flags) => (await import('../values.js')).values(name, flags, environment),
  );

  const outdated = clusterCommand(program, 'outdated', 'compare deployed chart versions with what their sources offer')
    .addOption(allNamespacesOption())
    .option('-l, --selector <labels>', 'only HelmReleases with these labels')
    .addOption(outputOption());
  withExamples(outdated, 'windvane outdated -A', 'windvane outdated -l team=shop -o json').action(async (flags) =>
    (await import('../outdated.js')).outdated(flags, environment),
  );
}
