import { type Line, spansOf, styled } from '../terminal.js';

export interface TreeNode {
  label: Line;
  /** Lines under the label that are no nodes. */
  details?: Line[] | undefined;
  children?: TreeNode[] | undefined;
}

export function treeLines(nodes: readonly TreeNode[], indent = ''): Line[] {
  return nodes.flatMap(({ label, details = [], children = [] }, index) => {
    const last = index === nodes.length - 1;
    const below = indent + (last ? '   ' : '│  ');
    return [
      [styled('dim', indent + (last ? '└─ ' : '├─ ')), ...spansOf(label)],
      ...details.map((line) => [styled('dim', below + (children.length > 0 ? '│ ' : '  ')), ...spansOf(line)]),
      ...treeLines(children, below),
    ];
  });
}
