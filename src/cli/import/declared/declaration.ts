/** A release that Terraform or Helmfile declares. Its values come from Helm's record, and all else from the tool. */

import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import type { Spec } from '../../../api/spec.js';
import type { ReleaseId } from '../../../helm/ownership.js';
import { keyOf } from '../../../kube/objects.js';
import type { SecretData } from '../../../source/types.js';
import type { ClusterFlags } from '../../flags.js';
import type { ToolFlags, Tools } from '../../tools.js';
import type { ChartOrigin, Deployed } from '../chart-origin.js';
import { type Candidate, type Findings, NotToMove, type WayIn } from '../draft.js';
import { fromRecords, type HelmImportFlags, type ToolKnowledge } from '../from-helm.js';
import { readStored } from '../stored.js';

export interface Declaration extends ToolKnowledge {
  id: ReleaseId;
  /** The tool may well have left it uninstalled. */
  isOptional?: boolean;
  /** The names of its settings that have no counterpart. */
  leftovers: string[];
}

export type DeclaredFlags = HelmImportFlags & ClusterFlags & Pick<ToolFlags, 'chartRoot'>;

/** Helm's flags, as both tools have them. Undefined leaves Windvane's default. */
type HelmOptions = Partial<
  Record<'timeoutSeconds' | 'maxHistory', number | null | undefined> &
    Record<
      'wait' | 'atomic' | 'createNamespace' | 'noHooks' | 'skipCrds' | 'skipSchemaValidation' | 'recreatePods',
      boolean | null | undefined
    >
>;

const DEFAULT_TIMEOUT_SECONDS = 300;

export function settingsFor(options: HelmOptions, dependencies: readonly ReleaseId[], own: ReleaseId): Partial<Spec> {
  const { timeoutSeconds, atomic } = options;
  const others = new Map(dependencies.filter((each) => keyOf(each) !== keyOf(own)).map((each) => [keyOf(each), each]));
  const dependsOn = [...others.values()].map(({ name, namespace }) => ({
    name,
    namespace: namespace === own.namespace ? undefined : namespace,
  }));
  return {
    createNamespace: options.createNamespace || undefined,
    dependsOn: dependsOn.length > 0 ? dependsOn : undefined,
    timeout: timeoutSeconds && timeoutSeconds !== DEFAULT_TIMEOUT_SECONDS ? `${timeoutSeconds}s` : undefined,
    maxHistory: options.maxHistory ?? undefined,
    // Helm creates a chart's CRDs and never updates them.
    crds: options.skipCrds ? 'Skip' : 'Create',
    wait: options.wait === false && !atomic ? false : undefined,
    hooks: options.noHooks ? false : undefined,
    skipSchemaValidation: options.skipSchemaValidation || undefined,
    recreatePods: options.recreatePods || undefined,
    ...(atomic && { onFailure: 'Rollback', retry: { limit: 0 } }),
  };
}

/** A chart's place in a repository. A registry's chart may lie below the repository's URL. */
export function inRepository(url: string, chart: string, { version }: Deployed): ChartOrigin['chart'] {
  const steps = chart.split('/');
  return { repository: [url.replace(/\/+$/, ''), ...steps.slice(0, -1)].join('/'), name: steps.at(-1), version };
}

/** A chart on this machine, by its path below `--chart-root` or else the current directory. Undefined for any other. */
export function localChart(
  directory: string,
  reference: string,
  { chartRoot }: DeclaredFlags,
): ChartOrigin['chart'] | undefined {
  const path = [directory, chartRoot ?? directory].map((start) => resolve(start, reference)).find(existsSync);
  if (reference && path) return { path: relative(chartRoot ?? '.', path) || '.' };
  // `REPOSITORY/CHART` has one slash.
  return /^\.{0,2}\/|^[^:]*\/[^:]*\//.test(reference) ? { path: join(reference) } : undefined;
}

/** The content of these files on this machine, by the keys that a Secret is to have them under. */
export async function filesAsData(
  directory: string,
  files: Record<string, string | null | undefined>,
): Promise<SecretData> {
  const entries = Object.entries(files).flatMap(([key, path]) =>
    path ? [{ key, path: resolve(directory, path) }] : [],
  );
  const read = async ({ key, path }: { key: string; path: string }): Promise<[string, Buffer]> => [
    key,
    await readFile(path).catch(({ code }) =>
      Promise.reject(new Error(`its source needs ${path}, which cannot be read (${code})`)),
    ),
  ];
  return Object.fromEntries(await Promise.all(entries.map(read)));
}

/** The keys that a chart's signature is checked with, where helm looks for them by default. */
export function keyringAt(directory: string, path: string | null | undefined): Promise<SecretData> {
  return filesAsData(directory, { 'pubring.gpg': path || join(homedir(), '.gnupg/pubring.gpg') });
}

/** The declared releases that the name and `-n` select. */
export function declaredReleases(
  tools: Tools,
  declarations: readonly Declaration[],
  name: string | undefined,
  flags: DeclaredFlags,
): WayIn['releases'] {
  const { session } = tools;
  const namespace = flags.allNamespaces ? undefined : flags.namespace;
  const chosen = declarations.filter(
    ({ id }) => (name ?? id.name) === id.name && (namespace ?? id.namespace) === id.namespace,
  );
  if (chosen.length === 0)
    throw new Error(
      `the file declares no Helm release${name ? ` ${name}` : ''}${namespace ? ` in namespace ${namespace}` : ''}`,
    );
  const convert = async (subject: string, findings: Findings): Promise<Candidate> => {
    const [declared, ...others] = chosen.filter(({ id }) => keyOf(id) === subject) as [Declaration, ...Declaration[]];
    if (others.length > 0)
      throw new Error(
        'the file declares it more than once, as for several clusters; give a file with those of one cluster',
      );
    const { id, leftovers, isOptional } = declared;
    const stored = await readStored(session, session.client, id, findings);
    if (!stored && isOptional) throw new NotToMove('it is not installed');
    if (!stored) throw new Error('this cluster has no such Helm release; choose its cluster with --context');
    if (leftovers.length > 0) findings.warnings.push(`not carried over: ${leftovers.join(', ')}`);
    return fromRecords(tools, { id, stored }, flags, findings, declared);
  };
  return [...new Set(chosen.map(({ id }) => keyOf(id)))].map((subject) => ({
    subject,
    convert: (findings) => convert(subject, findings),
  }));
}
