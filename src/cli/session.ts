import type { HelmRelease } from '../api/release.js';
import { KubeClient } from '../kube/client.js';
import { hasCode, ignoring } from '../kube/errors.js';
import { loadConnection } from '../kube/kubeconfig.js';
import { keyOf } from '../kube/objects.js';
import { linkedAbort } from '../kube/timing.js';
import { findRelease, listReleases, type Reader } from '../views/reader.js';
import type { Environment } from './environment.js';
import type { ClusterFlags } from './flags.js';

/** One command's way into the cluster, as the person who runs it. */
export interface Session extends Environment, Reader {
  namespace: string;
  /** Where lists look. Undefined means every namespace. */
  scope: string | undefined;
}

const MAX_NAMES_OFFERED = 10;

export async function inSession<T>(
  flags: ClusterFlags,
  environment: Environment,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { env, terminal } = environment;
  // A login that is still waiting must not outlive the command.
  const ended = linkedAbort(environment.signal);
  const connection = await loadConnection({
    ...flags,
    env,
    signal: ended.signal,
    attend: (login) => terminal.lend(login),
  });
  const client = new KubeClient(connection).until(environment.signal);
  const namespace = flags.namespace || connection.namespace || 'default';
  try {
    return await work({ ...environment, client, namespace, scope: flags.allNamespaces ? undefined : namespace });
  } catch (error) {
    throw hasCode(error, 401) ? new Error(`${connection.server} refused your credentials; log in again`) : error;
  } finally {
    ended.abort();
    ended.release();
    await client.close();
  }
}

export function placeOf(scope: string | undefined): string {
  return scope ? `namespace ${scope}` : 'any namespace';
}

export async function getRelease(session: Session, name: string): Promise<HelmRelease> {
  const { namespace, scope } = session;
  if (!scope) throw new Error('a release cannot be looked up by name in every namespace; give -n instead of -A');
  const release = await findRelease(session, namespace, name);
  if (release) return release;
  const others = (await listReleases(session, namespace).catch(ignoring(403))) ?? [];
  const names = others.slice(0, MAX_NAMES_OFFERED).map((other) => other.metadata.name);
  const advice = names.length > 0 ? `this namespace has ${names.join(', ')}` : 'choose the namespace with -n';
  throw new Error(`there is no HelmRelease ${keyOf({ namespace, name })}; ${advice}`);
}
