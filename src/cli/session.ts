import type { HelmRelease } from '../api/release.js';
import { KubeClient } from '../kube/client.js';
import { hasCode, ignoring } from '../kube/errors.js';
import { loadConnection } from '../kube/kubeconfig.js';
import { keyOf } from '../kube/objects.js';
import { linkedAbort } from '../kube/timing.js';
import type { ReleaseOrSet } from '../views/kinds.js';
import { findRelease, findSet, listReleases, listSets, type Reader } from '../views/reader.js';
import type { Environment } from './environment.js';
import type { ClusterFlags } from './flags.js';
import { type Name, parseName, type ReleaseVerb, refusalOfSet } from './names.js';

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

function refuseEveryNamespace({ scope }: Session, kind: Name['kind']): void {
  if (!scope) throw new Error(`a ${kind} cannot be looked up by name in every namespace; give -n instead of -A`);
}

function offer(others: readonly ReleaseOrSet[] = []): string {
  const names = others.slice(0, MAX_NAMES_OFFERED).map((other) => other.metadata.name);
  return names.length > 0 ? `this namespace has ${names.join(', ')}` : 'choose the namespace with -n';
}

/** `verb` is the command, for the advice that it gives about a set. */
export async function getRelease(session: Session, given: string, verb?: ReleaseVerb): Promise<HelmRelease> {
  const { namespace } = session;
  const { kind, name } = parseName(given);
  if (kind === 'set') throw refusalOfSet(name, verb);
  refuseEveryNamespace(session, kind);
  const release = await findRelease(session, namespace, name);
  if (release) return release;
  const others = await listReleases(session, namespace).catch(ignoring(403));
  // Only a hint, so it may fail.
  const set = await findSet(session, namespace, name).catch(() => undefined);
  const advice = set ? `for the HelmReleaseSet of that name, write set/${name}` : offer(others);
  throw new Error(`there is no HelmRelease ${keyOf({ namespace, name })}; ${advice}`);
}

export async function getReleaseOrSet(session: Session, given: string): Promise<ReleaseOrSet> {
  const { namespace } = session;
  const { kind, name } = parseName(given);
  if (kind === 'release') return getRelease(session, given);
  refuseEveryNamespace(session, kind);
  const set = await findSet(session, namespace, name);
  if (set) return set;
  const others = await listSets(session, namespace).catch(ignoring(403));
  throw new Error(`there is no HelmReleaseSet ${keyOf({ namespace, name })}; ${offer(others)}`);
}
