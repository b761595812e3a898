import { type AllMasked, secretFree } from '../api/masked.js';
import { HELM_RELEASES, type HelmRelease, isRelease } from '../api/release.js';
import { ignoring } from '../kube/errors.js';
import { describe, keyOf } from '../kube/objects.js';
import { releaseDependencies } from '../release/inputs/dependencies.js';
import { type Badge, badgeOf } from './badge.js';
import { findRelease, type Reader } from './reader.js';
import { type State, stateOf } from './state.js';

export interface GraphNode {
  /** `namespace/name` for a HelmRelease; other objects have their kind before that. */
  id: string;
  kind: string;
  /** Only for HelmReleases: the phase, `MISSING`, or `UNKNOWN` for one that the user may not read. */
  phase?: string | undefined;
  dependsOn: string[];
  /** Only for HelmReleases that were read. */
  state?: State;
  badge?: Badge;
  /** Only for other objects, whose state is known only while a release waits for them. */
  isUnmet?: boolean;
  /** Those of `dependsOn` that it waits for now. */
  blockedBy?: string[];
}

/** Status names only the first dependency that is unmet, so one that is plainly not deployed counts too. */
function blockersOf({ state, dependsOn }: GraphNode, graph: ReadonlyMap<string, GraphNode>): string[] {
  if (state?.reason !== 'DependencyNotReady' && state?.reason !== 'DependencyCycle') return [];
  const named = state.message.split(/[\s:,;()]+/);
  return dependsOn.filter((id) => {
    const { phase = 'UNKNOWN' } = graph.get(id) ?? {};
    const name = id.split(/[ /]/).at(-1);
    return (phase !== 'DEPLOYED' && phase !== 'UNKNOWN') || named.some((word) => word.split('/').at(-1) === name);
  });
}

/** Those that depend on something, or that one of the others depends on. */
export function withDependencies(releases: readonly HelmRelease[]): HelmRelease[] {
  const needed = new Set(releases.flatMap(releaseDependencies));
  return releases.filter(({ metadata, spec }) => spec.dependsOn?.length || needed.has(keyOf(metadata)));
}

/** The given releases and all that they depend on, in whichever namespace. */
export async function dependencyGraph(reader: Reader, start: readonly HelmRelease[]): Promise<AllMasked<GraphNode>[]> {
  const graph = new Map<string, GraphNode & { release?: HelmRelease }>();
  const add = (release: HelmRelease): void => {
    const [id, state] = [keyOf(release.metadata), stateOf(release)];
    graph.set(id, {
      id,
      kind: HELM_RELEASES.kind,
      phase: state.phase,
      dependsOn: [],
      state,
      badge: badgeOf(release),
      release,
    });
  };
  for (const release of start) add(release);
  // A map's iterator also visits what is added on the way.
  for (const { release, dependsOn } of graph.values()) {
    for (const dependency of release?.spec.dependsOn ?? []) {
      const { kind = HELM_RELEASES.kind, name } = dependency;
      const namespace = dependency.namespace ?? release?.metadata.namespace ?? '';
      const id = isRelease(dependency)
        ? keyOf({ namespace, name })
        : describe({ kind, namespace: dependency.namespace, name });
      dependsOn.push(id);
      if (graph.has(id)) continue;
      const lookup = isRelease(dependency)
        ? findRelease(reader, namespace, name).then((each) => each ?? 'MISSING')
        : undefined;
      const found = lookup && ((await lookup.catch(ignoring(403))) ?? 'UNKNOWN');
      if (typeof found === 'object') add(found);
      else graph.set(id, { id, kind, phase: found, dependsOn: [] });
    }
  }
  const blockers = new Set([...graph.values()].flatMap((node) => blockersOf(node, graph)));
  for (const node of graph.values()) if (!node.phase && blockers.has(node.id)) node.isUnmet = true;
  return [...graph.values()].map(({ release: _, ...node }) =>
    secretFree({ ...node, blockedBy: blockersOf(node, graph) }),
  );
}
