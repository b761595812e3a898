import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { objectsAt, stringAt } from '../../api/json.js';
import type { ChartSpec } from '../../api/spec.js';
import { decodeText } from '../../api/text.js';
import type { SecretData } from '../../source/types.js';
import { parseYamlDocuments } from '../../yaml/yaml.js';
import type { Environment } from '../environment.js';
import { basicLogin } from './secrets/logins.js';

export interface OriginFlags {
  repository?: string[] | undefined;
  chart?: string | undefined;
}

/** Where a chart is, and how to log in there. */
export interface ChartOrigin {
  chart: ChartSpec;
  login?: SecretData | undefined;
}

/** A chart's name and version, as a record has them. */
export type Deployed = { name: string; version: string };

const FOR_ONE_CHART = /^([\w.-]+)=(.+)$/;

/** The repositories from `helm repo add` that have this chart, by helm's own cache. */
async function knownRepositories({ name, version }: Deployed, env: Environment['env']): Promise<ChartOrigin[]> {
  const home = env.HOME || homedir();
  const [config, cache] =
    process.platform === 'darwin' ? ['Library/Preferences', 'Library/Caches'] : ['.config', '.cache'];
  const configHome = env.HELM_CONFIG_HOME || join(env.XDG_CONFIG_HOME || join(home, config), 'helm');
  const cacheHome = env.HELM_CACHE_HOME || join(env.XDG_CACHE_HOME || join(home, cache), 'helm');
  const read = (path: string): Promise<string> => readFile(path).then(decodeText, () => '');
  const [file] = parseYamlDocuments(await read(env.HELM_REPOSITORY_CONFIG || join(configHome, 'repositories.yaml')));
  const byUrl = new Map<string, ChartOrigin>();
  for (const entry of objectsAt(file, 'repositories')) {
    const list = join(env.HELM_REPOSITORY_CACHE || join(cacheHome, 'repository'), `${entry.name}-charts.txt`);
    const repository = String(entry.url);
    const login = basicLogin(stringAt(entry, 'username'), stringAt(entry, 'password'));
    if ((await read(list)).split('\n').includes(name))
      byUrl.set(repository, { chart: { repository, name, version }, login });
  }
  return [...byUrl.values()];
}

/** A chart that is given as a URL or a path. Undefined for any other reference. */
export function chartAt(reference: string, version: string): ChartSpec | undefined {
  if (/^https?:\/\//.test(reference)) return { name: reference };
  if (/^\.{0,2}\//.test(reference)) return { path: reference.replace(/^\.\//, '') };
  const [, name, digest] = /^(oci:\/\/.*\/[^/:@]+)(?::[^/@]*)?(?:@(.*))?$/.exec(reference) ?? [];
  return name ? { name, version, digest } : undefined;
}

function fromFlags({ name, version }: Deployed, { chart, repository: given = [] }: OriginFlags): ChartSpec | undefined {
  if (chart && !chart.includes('/'))
    throw new Error(`write --chart as REPOSITORY/${chart}, as a URL, or as ./${chart} for a local path`);
  if (chart) return chartAt(chart, version) ?? { name: chart, version };
  const repository =
    given.map((each) => FOR_ONE_CHART.exec(each)).findLast((match) => match?.[1] === name)?.[2] ??
    given.findLast((each) => !FOR_ONE_CHART.test(each));
  return repository ? { repository, name, version } : undefined;
}

/** Helm's records do not say where a chart is. So the flags do, or else the tool that `declared` it, or else helm. */
export async function chartOrigin(
  deployed: Deployed,
  flags: OriginFlags,
  env: Environment['env'],
  declared: ((deployed: Deployed) => Promise<ChartOrigin | undefined>) | undefined,
): Promise<ChartOrigin> {
  const chart = fromFlags(deployed, flags);
  const said = chart ? { chart } : await declared?.(deployed);
  const [found, ...others] = said ? [said] : await knownRepositories(deployed, env);
  if (found && others.length === 0) return found;
  const { name } = deployed;
  throw new Error(
    `Helm does not record where the chart ${name} came from; give --repository URL or --chart REPOSITORY/${name}`,
  );
}
