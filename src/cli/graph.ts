import { HELM_RELEASES, type HelmRelease, isRelease } from '../api/release.js';
import { oneLine } from '../api/text.js';
import { ignoring } from '../kube/errors.js';
import { describe, keyOf } from '../kube/objects.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { serialize } from './output.js';
import { findRelease, getRelease, inSession, listReleases, placeOf, type Session } from './session.js';
import { phaseSpan, stateOf } from './status/state.js';
import { type Line, type Span, styled } from './terminal.js';
import { type TreeNode, treeLines } from './tree.js';

interface GraphFlags extends ClusterFlags {
  output?: DataFormat | 'tree' | 'mermaid';
}

interface GraphNode {
  /** `namespace/name` for a HelmRelease; other objects have their kind before that. */
  id: string;
  kind: string;
  /** Only for HelmReleases: the phase, `MISSING`, or `UNKNOWN` for one that the user may not read. */
  phase?: string | undefined;
  dependsOn: string[];
}

type Graph = Map<string, GraphNode & { release?: HelmRelease | undefined }>;

/** The given releases and all that they depend on, in whichever namespace. */
async function graphOf(session: Session, start: readonly HelmRelease[]): Promise<Graph> {
  const graph: Graph = new Map();
  const add = (release: HelmRelease): void => {
    const id = keyOf(release.metadata);
    graph.set(id, { id, kind: HELM_RELEASES.kind, phase: stateOf(release).phase, dependsOn: [], release });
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
        ? findRelease(session, namespace, name).then((each) => each ?? 'MISSING')
        : undefined;
      const found = lookup && ((await lookup.catch(ignoring(403))) ?? 'UNKNOWN');
      if (typeof found === 'object') add(found);
      else graph.set(id, { id, kind, phase: found, dependsOn: [] });
    }
  }
  return graph;
}

/** Each release above what it depends on. A release's own dependencies are listed once. */
function asTree(graph: Graph): Line[] {
  const expanded = new Set<string>();
  const nodeOf = (id: string, above: readonly string[]): TreeNode => {
    const { release, phase, dependsOn = [] } = graph.get(id) ?? {};
    const state = release ? phaseSpan(stateOf(release)) : styled('red', phase ?? '');
    const label: Span[] = [oneLine(id), ...(phase ? ['  ', state] : [])];
    if (above.includes(id)) return { label: [...label, styled('red', '  (cycle)')] };
    if (expanded.has(id) && dependsOn.length > 0) return { label: [...label, styled('dim', '  (see above)')] };
    expanded.add(id);
    return { label, children: dependsOn.map((next) => nodeOf(next, [...above, id])) };
  };
  const needed = new Set([...graph.values()].flatMap((node) => node.dependsOn));
  const ids = [...graph.keys()];
  // A cycle has no top, so whatever the tops did not reach starts a tree of its own.
  return [...ids.filter((id) => !needed.has(id)), ...ids].flatMap((id) => {
    if (expanded.has(id)) return [];
    const { label, children = [] } = nodeOf(id, []);
    return [label, ...treeLines(children)];
  });
}

function asMermaid(graph: Graph): Line[] {
  const names = new Map([...graph.keys()].map((id, index) => [id, `n${index}`]));
  const quoted = (text: string): string => oneLine(text).replace(/[^\w ./-]/gu, (each) => `#${each.codePointAt(0)};`);
  const nodes = [...graph.values()];
  return [
    'flowchart TD',
    ...nodes.map(({ id, phase }) => `  ${names.get(id)}["${quoted(id)}${phase ? `<br/>${phase}` : ''}"]`),
    ...nodes.flatMap(({ id, dependsOn }) => dependsOn.map((next) => `  ${names.get(id)} --> ${names.get(next)}`)),
  ];
}

export function graph(name: string | undefined, flags: GraphFlags, environment: Environment): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const { terminal, scope } = session;
    const start = name === undefined ? await listReleases(session, scope) : [await getRelease(session, name)];
    const found = await graphOf(session, start);
    if (flags.output === 'json' || flags.output === 'yaml') {
      const nodes: GraphNode[] = [...found.values()].map(({ release: _, ...node }) => node);
      terminal.data(serialize({ nodes }, flags.output));
    } else if (flags.output === 'mermaid') terminal.printAll(asMermaid(found));
    else if (found.size === 0) terminal.note(`No HelmReleases in ${placeOf(scope)}.`);
    else terminal.printAll(asTree(found));
  });
}
