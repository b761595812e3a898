import { GROUP, HELM_RELEASES, type HelmRelease, settingsOf } from '../../api/release.js';
import { setMarksOf } from '../../api/set-marks.js';
import { type KubeClient, metadataAccept } from '../../kube/client.js';
import { hasCode, ignoring } from '../../kube/errors.js';
import { CRDS, keyOf, NAMESPACES, pathOf, type Resource } from '../../kube/objects.js';
import type { Peers } from '../../operator/peers.js';
import type { Managed } from '../../operator/resource-writer.js';
import type { Clusters } from '../clusters.js';
import type { Deletion } from '../decide/snapshot.js';
import { dependentTerm, reachOf } from '../inputs/dependencies.js';
import { releaseTerm, successorTerm } from './ownership.js';

/** Whether a resource of one of Windvane's kinds is being deleted because its CRD is. */
export async function isCrdGoing(
  client: KubeClient,
  type: Resource,
  { apiVersion, kind, metadata, spec }: Managed & { spec: unknown },
): Promise<boolean> {
  try {
    const crd = await client.get(pathOf(CRDS, undefined, `${type.plural}.${GROUP}`), {
      accept: metadataAccept('PartialObjectMetadata'),
    });
    return !crd || Boolean(crd.metadata.deletionTimestamp);
  } catch (error) {
    ignoring(403)(error);
  }
  // With namespaced rights the CRD cannot be read, but the server refuses to create while it is terminating.
  const body = { apiVersion, kind, metadata: { name: metadata.name }, spec };
  const refusal = await client
    .request('POST', pathOf(type, metadata.namespace), { body, query: { dryRun: 'All' } })
    .catch((error: unknown) => error);
  if (hasCode(refusal, 403, 405) && refusal.message.includes('custom resource definition is terminating')) return true;
  if (refusal instanceof Error && !hasCode(refusal, 403, 409, 422)) throw refusal;
  return false;
}

export function isNamespaceGoing(client: KubeClient, name: string): Promise<boolean> {
  return client.get(pathOf(NAMESPACES, undefined, name)).then(
    (namespace) => !namespace || Boolean(namespace.metadata.deletionTimestamp),
    (error: unknown) => ignoring(403)(error) ?? false,
  );
}

/** The circumstances of a resource's deletion. `target` is the release's cluster, if it can be reached. */
export async function observeDeletion(
  clusters: Clusters,
  peers: Peers<HelmRelease>,
  resource: HelmRelease,
  target: KubeClient | undefined,
): Promise<Deletion> {
  const { client } = clusters.local;
  const { targetNamespace } = settingsOf(resource);
  const [crdIsGoing, namespaceIsGoing] = await Promise.all([
    isCrdGoing(client, HELM_RELEASES, resource),
    isNamespaceGoing(client, resource.metadata.namespace),
  ]);
  const sameNamespace = target === client && targetNamespace === resource.metadata.namespace;
  const targetNamespaceIsGoing = sameNamespace
    ? namespaceIsGoing
    : Boolean(target && (await isNamespaceGoing(target, targetNamespace)));
  const needed = reachOf(resource, peers).ranks;
  const installed = peers
    .list(dependentTerm(keyOf(resource.metadata)))
    // One that has installed nothing needs nothing, and in a cycle each would wait for the other.
    .filter(
      (dependent) =>
        dependent.status?.release &&
        dependent.metadata.uid !== resource.metadata.uid &&
        !needed.has(keyOf(dependent.metadata)),
    );
  // An account that may not read this release has no say in its deletion.
  const allowed = await Promise.all(installed.map((dependent) => clusters.mayRead(dependent, resource)));
  const dependents = installed.filter((_, index) => allowed[index]).map((dependent) => keyOf(dependent.metadata));
  const successor = [releaseTerm(resource), successorTerm(resource.metadata.namespace, resource.metadata.name)]
    .flatMap((term) => peers.list(term))
    .map(({ metadata }) => metadata)
    .find(({ name, deletionTimestamp }) => name !== resource.metadata.name && !deletionTimestamp);
  const outlivesSet = namespaceIsGoing && !sameNamespace && Boolean(setMarksOf(resource));
  return {
    successor,
    crdIsGoing,
    outlivesSet,
    namespaceIsGoing,
    targetNamespaceIsGoing,
    dependents: dependents.sort(),
  };
}
