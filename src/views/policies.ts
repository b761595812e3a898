import { type AllMasked, secretFree } from '../api/masked.js';
import { FROZEN_BY, RELEASE_POLICIES, type ReleasePolicy } from '../api/policy.js';
import type { HelmRelease } from '../api/release.js';
import { NAMESPACES, pathOf } from '../kube/objects.js';
import { freezeBy, policiesFor } from '../release/policy/rules.js';
import type { Reader } from './reader.js';

/** A policy that holds upgrades now. */
export interface FreezeView {
  name: string;
  message: string;
  /** What it selects, in words. */
  scope: string;
  /** `freeze` made it, so `unfreeze` can end it. */
  canEnd: boolean;
}

export function freezesAmong(policies: readonly ReleasePolicy[], now: number): AllMasked<FreezeView>[] {
  return policies.flatMap((policy) => {
    const freeze = freezeBy(policy, now);
    const { name, annotations } = policy.metadata;
    const { namespaceSelector, selector } = policy.spec;
    const only = namespaceSelector?.matchLabels?.['kubernetes.io/metadata.name'];
    const place = only ? `namespace ${only}` : namespaceSelector ? 'some namespaces' : 'all namespaces';
    const scope = selector ? `some releases in ${place}` : place;
    const canEnd = annotations?.[FROZEN_BY] !== undefined;
    return freeze ? secretFree({ name, message: freeze.message, scope, canEnd }) : [];
  });
}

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
