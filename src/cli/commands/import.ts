import { type Command, Option } from 'commander';
import type { Environment } from '../environment.js';
import { allNamespacesOption, clusterCommand, outputOption, repeated, setting, withExamples } from '../flags.js';

export function addImport(program: Command, environment: Environment): void {
  const command = clusterCommand(program, 'import', 'print HelmReleases that adopt existing releases unchanged')
    .argument('[name]', 'one Helm release; with --from-flux, one Flux HelmRelease')
    .option('--all', 'every release in the namespace')
    .addOption(allNamespacesOption())
    .option(
      '--repository <url>',
      "the charts' repository: a URL or a HelmRepository's name, or CHART=URL for one chart (repeatable)",
      repeated,
    )
    .addOption(
      new Option('--chart <reference>', 'the chart, as helm takes it: stable/mariadb, a URL or ./path').conflicts([
        'repository',
        'all',
      ]),
    )
    .option('--values-secret', 'put the values into a Secret named NAME-values, and print that too')
    .option('--show-secrets', 'print secret values, and do not leave them to reusePaths')
    .addOption(
      new Option('--secret-path <path>', 'also treat the value at this path, such as a.b[0].c, as secret (repeatable)')
        .argParser(repeated)
        .conflicts(['showSecrets', 'valuesSecret']),
    )
    .option('--allow-changes', 'also print a release whose next render would differ from what is deployed')
    .addOption(
      new Option(
        '--from-terraform <file>',
        'take the releases in this output of "terraform show -json", or - for standard input',
      ).conflicts(['fromHelmfile', 'fromFlux']),
    )
    .addOption(
      new Option(
        '--from-helmfile <file>',
        'take the releases in this output of "helmfile build", or - for standard input',
      ).conflicts('fromFlux'),
    )
    .addOption(
      new Option('--from-flux', "convert Flux's HelmReleases and their sources").conflicts(['repository', 'chart']),
    )
    .option('--resume', 'with --from-flux: do not carry spec.suspend over')
    .option(
      '--flux-default-account <name>',
      "with --from-flux: helm-controller's --default-service-account, or '' for none",
    )
    .addOption(setting('--chart-root <directory>', 'where chart.path is looked up on this machine'))
    .addOption(setting('--helm <path>', 'the helm program').default('helm', 'on PATH'))
    .addOption(setting('--kustomize <path>', 'the kustomize program').default('kustomize', 'on PATH'))
    .addOption(outputOption().default('yaml'));
  withExamples(
    command,
    'windvane import db -n shop --repository https://charts.example.com | kubectl apply --server-side -f -',
    'windvane import db --chart stable/mariadb --secret-path license.code > db.yaml',
    'windvane import --all -A --repository https://charts.example.com --repository redis=oci://example.com/charts',
    'terraform show -json | windvane import --from-terraform - > windvane.yaml',
    'helmfile build | windvane import --from-helmfile - > windvane.yaml',
    'windvane import --from-flux -A > windvane.yaml',
  ).action(async (name, flags) => (await import('../import/import.js')).importReleases(name, flags, environment));
}
