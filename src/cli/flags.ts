import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../api/duration.js';

export interface ClusterFlags {
  kubeconfig?: string | undefined;
  context?: string | undefined;
  namespace?: string | undefined;
  allNamespaces?: boolean | undefined;
}

export type DataFormat = 'json' | 'yaml';

/** The help of an argument that takes either kind. */
export const RELEASE_OR_SET = 'a HelmRelease, or set/NAME for a HelmReleaseSet';

const DEFAULT_TIMEOUT_MS = 600_000;
const LEADING_WITH_VALUE = /^(-n|--namespace|--kubeconfig|--context)$/;
const LEADING_ALONE = /^(-A$|--all-namespaces$|-n.|--(namespace|kubeconfig|context)=)/;

/** kubectl also takes its flags before the command, and `-o=json`. Commander takes neither. */
export function inKubectlStyle(given: readonly string[]): string[] {
  const args = given.flatMap((arg) => (/^-[nofk]=/.test(arg) ? [arg.slice(0, 2), arg.slice(3)] : arg));
  let at = 0;
  while (LEADING_WITH_VALUE.test(args[at] ?? '') || LEADING_ALONE.test(args[at] ?? ''))
    at += LEADING_WITH_VALUE.test(args[at] ?? '') ? 2 : 1;
  return [...args.slice(at, at + 1), ...args.slice(0, at), ...args.slice(at + 1)];
}

/** A command that talks to a cluster, with kubectl's flags. */
export function clusterCommand(
  program: Command,
  name: string,
  description: string,
  ofNamespace = "namespace (default: the context's)",
): Command {
  return program
    .command(name)
    .description(description)
    .option('-n, --namespace <name>', ofNamespace)
    .option('--kubeconfig <path>', 'kubeconfig file (default: as kubectl)')
    .option('--context <name>', 'kubeconfig context');
}

export function allNamespacesOption(): Option {
  return new Option('-A, --all-namespaces', 'look in every namespace');
}

export function outputOption(...more: string[]): Option {
  return new Option('-o, --output <format>', 'output format').choices(['json', 'yaml', ...more]);
}

export function timeoutOption(description: string): Option {
  return new Option('--timeout <duration>', description)
    .default(DEFAULT_TIMEOUT_MS, '10m')
    .argParser(checked('Write a duration such as 30s or 5m.', parseDuration));
}

/** A parser that refuses, with this advice, any text of which `parse` makes nothing. */
export function checked<T>(advice: string, parse: (text: string) => T | undefined | false): (text: string) => T {
  return (text) => {
    const value = parse(text);
    if (!value) throw new InvalidArgumentError(advice);
    return value;
  };
}

/** A program given by a relative path must still be found from a child's own directory. */
export function programPath(name: string): string {
  return name.includes('/') ? resolve(name) : name;
}

export function repeated(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

/** An option that `WINDVANE_<NAME>` can also set. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`WINDVANE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}
