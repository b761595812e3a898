import { RELEASE_POLICIES, type ReleasePolicy } from '../api/policy.js';
import type { HelmRelease } from '../api/release.js';
import { NAMESPACES, pathOf } from '../kube/objects.js';
import { policiesFor } from '../release/policy/rules.js';
import type { Reader } from './reader.js';

export async function listPolicies({ client }: Reader): Promise<ReleasePolicy[]> {
  return (await client.list(pathOf(RELEASE_POLICIES))) as unknown as ReleasePolicy[];
}

/** Gives those of `policies` that select a release. Each namespace is read once. */
export function policyMatcher(
  { client }: Reader,
  policies: readonly ReleasePolicy[],
): (release: HelmRelease) => Promise<ReleasePolicy[]> {
  const labels = new Map<string, Promise<Record<string, string> | undefined>>();
  const labelsOf = (name: string): Promise<Record<string, string> | undefined> => {
    const known =
      labels.get(name) ?? client.get(pathOf(NAMESPACES, undefined, name)).then((found) => found?.metadata.labels);
    labels.set(name, known);
    return known;
  };
  return (release) => policiesFor(release, policies, labelsOf);
}
