/** What concerns several of the printed releases at once. */
import { dig, type JsonObject } from '../../api/json.js';
import { HELM_REPOSITORIES } from '../../api/release.js';
import { Discovery } from '../../kube/discovery.js';
import { keyOf, pathOf } from '../../kube/objects.js';
import { findRelease } from '../../views/reader.js';
import type { Session } from '../session.js';
import type { Draft } from './draft.js';
import { repositoryObject, secretObject } from './resource.js';

export function sourceSecretsOf(drafts: readonly Draft[]): JsonObject[] {
  const distinct = new Map(drafts.flatMap(({ sourceSecrets }) => sourceSecrets).map((each) => [keyOf(each), each]));
  return [...distinct.values()].map(secretObject);
}

/** Each repository once, open to the namespaces that use it now and to those that an earlier import let in. */
export async function repositoriesOf({ client }: Session, drafts: readonly Draft[]): Promise<JsonObject[]> {
  const distinct = new Map(drafts.flatMap(({ repository }) => (repository ? [[keyOf(repository), repository]] : [])));
  const installed = distinct.size > 0 && (await new Discovery(client).find(HELM_REPOSITORIES));
  const objects: JsonObject[] = [];
  for (const [key, repository] of distinct) {
    const { namespace, name, spec } = repository;
    const existing = installed ? await client.get(pathOf(HELM_REPOSITORIES, namespace, name)) : undefined;
    if ((dig(existing, 'spec', 'url') ?? spec.url) !== spec.url)
      throw new Error(`Windvane's HelmRepository ${key} exists with another URL; rename one of them`);
    const earlier = (dig(existing, 'spec', 'allowedNamespaces') ?? []) as string[];
    const users = drafts.filter((draft) => draft.repository && keyOf(draft.repository) === key);
    objects.push(repositoryObject(repository, [...earlier, ...users.map((draft) => draft.namespace)]));
  }
  return objects;
}

/** The dependencies of a draft that are neither among `subjects` nor in the cluster. */
export async function missingDependencies(
  session: Session,
  draft: Draft,
  subjects: readonly string[],
): Promise<string[]> {
  const missing: string[] = [];
  for (const { name, namespace = draft.namespace } of draft.spec.dependsOn ?? []) {
    const key = keyOf({ namespace, name });
    if (!subjects.includes(key) && !(await findRelease(session, namespace, name))) missing.push(key);
  }
  return missing;
}
