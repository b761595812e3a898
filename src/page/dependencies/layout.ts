import { Graph, layout } from '@dagrejs/dagre';
import type { Topics } from '../../cli/ui/protocol.js';

export type Node = Topics['dependencies'];

type Point = { x: number; y: number };

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each node, by id. */
  corners: Map<string, Point>;
  edges: { dependency: string; dependent: string; path: string }[];
}

export const BOX = { width: 196, height: 54 };

/** The groups of nodes that are linked, directly or through others. */
export function componentsOf(nodes: ReadonlyMap<string, Node>): Node[][] {
  const neighbours = new Map([...nodes].map(([id, { dependsOn }]) => [id, new Set<string>(dependsOn)]));
  for (const [id, { dependsOn }] of nodes) for (const dependency of dependsOn) neighbours.get(dependency)?.add(id);
  const placed = new Set<string>();
  return [...nodes.keys()].sort().flatMap((first) => {
    if (placed.has(first)) return [];
    const ids = new Set([first]);
    // A set's iterator also visits what is added on the way.
    for (const id of ids) {
      placed.add(id);
      for (const other of neighbours.get(id) ?? []) ids.add(other);
    }
    return [[...ids].sort().flatMap((id) => nodes.get(id) ?? [])];
  });
}

function curveThrough(points: readonly Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const last = points[index - 1];
      return last ? `C${(last.x + x) / 2},${last.y} ${(last.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
    })
    .join('');
}

/** What is depended on stands to the left. `links` has each node's id with those that it depends on. */
export function layOut(links: readonly (readonly [string, readonly string[]])[]): Layout {
  const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: 16, ranksep: 72, marginx: 16, marginy: 16 });
  for (const [id] of links) graph.setNode(id, { ...BOX });
  for (const [id, dependencies] of links)
    for (const dependency of dependencies) if (graph.hasNode(dependency)) graph.setEdge(dependency, id, {});
  layout(graph);
  const at = (id: string, dx: number, dy = 0): Point => ({ x: graph.node(id).x + dx, y: graph.node(id).y + dy });
  const edges = graph.edges().map(({ v: dependency, w: dependent }) => {
    const { points = [] } = graph.edge(dependency, dependent) as { points?: Point[] };
    const isForward = at(dependency, 0).x < at(dependent, 0).x;
    // Of dagre's bends, those in the ranks that an edge passes keep it clear of the nodes there.
    const bends = points.slice(1, -1).filter((_, index) => index % 2 === 1);
    const passes = bends.flatMap(({ x, y }) => [-1, 1].map((side) => ({ x: x + (side * BOX.width) / 2, y })));
    const route = isForward ? [at(dependency, BOX.width / 2), ...passes, at(dependent, -BOX.width / 2)] : points;
    return { dependency, dependent, path: curveThrough(route) };
  });
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, edges, corners: new Map(links.map(([id]) => [id, at(id, -BOX.width / 2, -BOX.height / 2)])) };
}
