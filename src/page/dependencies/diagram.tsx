import { type ReactNode, useId, useMemo } from 'react';
import { Link } from 'react-router';
import type { Tone } from '../../cli/ui/protocol.js';
import { ToneIcon } from '../parts/badge.js';
import { BOX, type Layout, layOut, type Node } from './layout.js';

export function badgeOf({ badge, phase, kind, isUnmet }: Node): { tone: Tone; label: string } {
  if (badge) return badge;
  if (phase === 'MISSING') return { tone: 'failed', label: 'Missing' };
  if (isUnmet) return { tone: 'failed', label: `${kind}, not ready` };
  return { tone: 'paused', label: phase ? 'Not readable' : `${kind}, not checked` };
}

export function NodeLink({
  node,
  className,
  children,
}: {
  node: Node | undefined;
  className?: string;
  children: ReactNode;
}): ReactNode {
  return node?.badge ? (
    <Link className={className} to={`/releases/${node.id}`}>
      {children}
    </Link>
  ) : (
    <span className={className}>{children}</span>
  );
}

function Box({ node, layout, isChosen }: { node: Node; layout: Layout; isChosen: boolean }): ReactNode {
  const { id, dependsOn, state } = node;
  const { x: left, y: top } = layout.corners.get(id) ?? {};
  const { tone, label } = badgeOf(node);
  const [name, namespace] = id.replace(/^.* /, '').split('/').reverse();
  return (
    <li style={{ left, top, ...BOX }} title={state ? `${id}: ${state.message}` : id}>
      <NodeLink node={node} className={`node ${tone} ${isChosen ? 'chosen' : ''}`}>
        <ToneIcon tone={tone} />
        <strong>{name}</strong>
        <span className="small">{[label, namespace].filter(Boolean).join(' · ')}</span>
        {dependsOn.length > 0 && <span className="visually-hidden">Depends on {dependsOn.join(', ')}</span>}
      </NodeLink>
    </li>
  );
}

/** It is laid out again only when the links change, and not with every change of state. */
export function Diagram({
  nodes,
  chosen,
  label,
}: {
  nodes: readonly Node[];
  chosen: string;
  label: string;
}): ReactNode {
  const links = JSON.stringify(nodes.map(({ id, dependsOn }) => [id, dependsOn]));
  const layout = useMemo(() => layOut(JSON.parse(links)), [links]);
  const blocked = new Set(nodes.flatMap(({ id, blockedBy = [] }) => blockedBy.map((blocker) => `${blocker} ${id}`)));
  const blocks = (edge: { dependency: string; dependent: string }): boolean =>
    blocked.has(`${edge.dependency} ${edge.dependent}`);
  const arrow = useId();
  const { width, height } = layout;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section className="diagram" aria-label={label} tabIndex={0}>
      <div style={{ width, height }}>
        <svg width={width} height={height} aria-hidden="true">
          {['free', 'blocks'].map((kind) => (
            <marker
              key={kind}
              id={arrow + kind}
              className={kind}
              viewBox="0 0 8 8"
              refX="8"
              refY="4"
              markerWidth="8"
              markerHeight="8"
              markerUnits="userSpaceOnUse"
              orient="auto"
            >
              <path d="M0,0L8,4L0,8z" />
            </marker>
          ))}
          {layout.edges
            .toSorted((a, b) => Number(blocks(a)) - Number(blocks(b)))
            .map(({ dependency, dependent, path }) => {
              const kind = blocks({ dependency, dependent }) ? 'blocks' : 'free';
              return (
                <path
                  key={`${dependency} ${dependent}`}
                  className={`edge ${kind}`}
                  d={path}
                  markerEnd={`url(#${arrow}${kind})`}
                />
              );
            })}
        </svg>
        <ul>
          {nodes
            .toSorted((a, b) => (layout.corners.get(a.id)?.x ?? 0) - (layout.corners.get(b.id)?.x ?? 0))
            .map((node) => (
              <Box key={node.id} node={node} layout={layout} isChosen={node.id === chosen} />
            ))}
        </ul>
      </div>
    </section>
  );
}
