import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { kubectl } from '../support/programs.js';
import type { Platform } from './platform.js';
import { NAMESPACES } from './site.js';

const BUSYBOX = 'docker.io/library/busybox:1.37';
const OURS = '--selector=app.kubernetes.io/name=windvane';

type Environment = Record<string, string | undefined>;

/** What a node that really runs containers needs. It reports a pod ready only once its process passes the probes. */
export function realNode(env: Environment): Pick<Platform, 'image' | 'podsAtOnce' | 'settled'> {
  return {
    image: (behaviour) => (behaviour === 'bad-pull' ? 'localhost/missing:1' : env.WINDVANE_TEST_BUSYBOX || BUSYBOX),
    podsAtOnce: 3,
    settled: async () => {},
  };
}

async function run(kubeconfig: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(await kubectl(), ['--kubeconfig', kubeconfig, ...args]);
  return stdout.split('\n').filter(Boolean);
}

/** A kubeconfig with just the context that is meant. A file's current context is whichever its owner used last. */
async function onlyContextOf(file: string, wanted: string | undefined) {
  const contexts = await run(file, 'config', 'get-contexts', '--output=name');
  const context = wanted || (contexts.length === 1 && contexts[0]);
  if (!context || !contexts.includes(context))
    throw new Error(`Set WINDVANE_TEST_CONTEXT to one of the contexts in ${file}: ${contexts.join(', ')}`);
  return (await run(file, 'config', 'view', '--minify', '--flatten', '--context', context)).join('\n');
}

function operatorImageOf(reference: string | undefined): Platform['operatorImage'] {
  if (!reference) return undefined;
  const [, repository, tag] = /^([^@]+):([\w.-]+)$/.exec(reference) ?? [];
  if (!tag) throw new Error(`WINDVANE_TEST_IMAGE must be REPOSITORY:TAG, not ${reference}`);
  return { repository, tag };
}

/** The objects that the scenarios would replace or delete, as `kind/name`. */
async function footprintOn(kubeconfig: string) {
  const names = (...args: string[]) => run(kubeconfig, 'get', ...args, '--output=name', '--ignore-not-found');
  return {
    crds: (await names('customresourcedefinitions')).filter((name) => name.endsWith('.windvane.dev')),
    others: [...(await names('namespaces', ...NAMESPACES)), ...(await names('clusterroles,clusterrolebindings', OURS))],
  };
}

async function removeFootprint(kubeconfig: string) {
  const { crds, others } = await footprintOn(kubeconfig);
  const remove = async (names: string[], ...flags: string[]) =>
    names.length > 0 && run(kubeconfig, 'delete', '--ignore-not-found', '--timeout=10m', ...flags, ...names);
  await remove([...others, ...crds], '--wait=false');
  // The operator has lost its rights by now, so it releases no HelmRelease and puts no finalizer back.
  const [releases] = crds.filter((name) => name.includes('/helmreleases.')).map((name) => name.split('/')[1]);
  for (const namespace of releases ? NAMESPACES : []) {
    // The CRD goes with its last resource, and then there is nothing to list or to patch.
    const inNamespace = (...args: string[]) => run(kubeconfig, '--namespace', namespace, ...args).catch(() => []);
    for (const name of await inNamespace('get', releases, '--output=name'))
      await inNamespace('patch', name, '--type=merge', '--patch={"metadata":{"finalizers":null}}');
  }
  await remove([...others, ...crds]);
}

/**
 * The cluster that `WINDVANE_TEST_KUBECONFIG` names. It must have nothing of what the scenarios make, since all of
 * that is removed at the end.
 */
export async function namedCluster(env: Environment): Promise<Platform> {
  if (!env.WINDVANE_TEST_KUBECONFIG) throw new Error('Set WINDVANE_TEST_KUBECONFIG to the path of a kubeconfig');
  const operatorImage = operatorImageOf(env.WINDVANE_TEST_IMAGE);
  const config = await onlyContextOf(env.WINDVANE_TEST_KUBECONFIG, env.WINDVANE_TEST_CONTEXT);
  const directory = await mkdtemp(join(tmpdir(), 'windvane-cluster-'));
  const forget = () => rm(directory, { recursive: true, force: true });
  const kubeconfig = join(directory, 'kubeconfig');
  try {
    await writeFile(kubeconfig, config, { mode: 0o600 });
    const found = Object.values(await footprintOn(kubeconfig)).flat();
    if (found.length > 0)
      throw new Error(`The cluster has ${found.join(', ')}, which these tests would delete. Use another cluster`);
  } catch (error) {
    await forget();
    throw error;
  }
  return { ...realNode(env), kubeconfig, operatorImage, close: () => removeFootprint(kubeconfig).finally(forget) };
}
