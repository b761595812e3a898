import { Network } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import { Link } from 'react-router';
import { ToneIcon } from '../parts/badge.js';
import { Card, Choice, counted, ScreenHeader, useParameter } from '../parts/screen.js';
import { NotKnown, Placeholder } from '../parts/states.js';
import { useTopic } from '../server/stream.js';
import { badgeOf, Diagram, NodeLink } from './diagram.js';
import { componentsOf, type Node } from './layout.js';

const GROUPS_AT_ONCE = 10;
/** More would take seconds to lay out, and could not be read. */
const MAX_NODES = 120;
const MAX_NAMED = 5;

/** Those that hold others up and wait for nothing themselves, each with all that it holds up. */
function causesIn(nodes: readonly Node[]): [cause: Node, blocked: string[]][] {
  const waiting = new Map<string, string[]>();
  for (const { id, blockedBy = [] } of nodes)
    for (const blocker of blockedBy) waiting.set(blocker, [...(waiting.get(blocker) ?? []), id]);
  const blockers = nodes.filter(({ id }) => waiting.has(id));
  const roots = blockers.filter(({ blockedBy = [] }) => blockedBy.length === 0);
  // A cycle has no root.
  return (roots.length > 0 ? roots : blockers.slice(0, 1)).map((cause) => {
    const blocked = new Set(waiting.get(cause.id));
    for (const id of blocked) for (const further of waiting.get(id) ?? []) blocked.add(further);
    return [cause, [...blocked].filter((id) => id !== cause.id)];
  });
}

/** Of a very large group: the chosen one and those in trouble, with what they depend on, and then the most needed. */
function mostTelling(nodes: readonly Node[], chosen: string): Node[] {
  if (nodes.length <= MAX_NODES) return [...nodes];
  const first = nodes.filter((node) => node.id === chosen || badgeOf(node).tone !== 'ok');
  const ids = new Set(
    [chosen, ...[...first, ...nodes].flatMap(({ id, dependsOn }) => [...dependsOn, id])].filter(Boolean),
  );
  const kept = new Set([...ids].slice(0, MAX_NODES));
  return nodes.filter(({ id }) => kept.has(id));
}

function Group({ nodes, chosen }: { nodes: readonly Node[]; chosen: string }): ReactNode {
  const shown = mostTelling(nodes, chosen);
  const needed = new Set(nodes.flatMap(({ dependsOn }) => dependsOn));
  const ends = nodes.filter(({ id }) => !needed.has(id)).map(({ id }) => id);
  const title = `${ends[0] ?? nodes[0]?.id}${ends.length > 1 ? ` and ${ends.length - 1} more` : ''}`;
  return (
    <Card title={title} beside={<span className="muted">{nodes.length} linked</span>}>
      {causesIn(nodes)
        .slice(0, MAX_NAMED)
        .map(([cause, blocked]) => (
          <p key={cause.id} className="blocker">
            <ToneIcon tone={badgeOf(cause).tone} />
            <span>
              <strong>
                <NodeLink node={cause}>{cause.id}</NodeLink> blocks{' '}
                {blocked.length > MAX_NAMED ? counted(blocked.length, 'release') : blocked.join(', ') || 'itself'}.
              </strong>{' '}
              <span className="muted">
                {
                  (cause.state ?? nodes.find(({ blockedBy }) => blockedBy?.some((id) => id === cause.id))?.state)
                    ?.message
                }
              </span>
            </span>
          </p>
        ))}
      {shown.length < nodes.length && (
        <p className="note">
          Only {shown.length} of them are drawn, those in trouble first. To see another, open it and choose its
          dependencies.
        </p>
      )}
      <Diagram nodes={shown} chosen={chosen} label={`Graph of ${title}`} />
    </Card>
  );
}

function Legend(): ReactNode {
  return (
    <p className="legend muted small">
      <span className="free">is needed by</span>
      <span className="blocks">blocks</span>
    </p>
  );
}

export function Dependencies(): ReactNode {
  const items = useTopic('dependencies');
  const [[namespace], [chosen]] = [useParameter('namespace'), useParameter('release')];
  const [limit, setLimit] = useState(GROUPS_AT_ONCE);
  const all = useMemo(() => {
    const blocks = (nodes: readonly Node[]): number => Number(nodes.some(({ blockedBy }) => blockedBy?.length));
    return items ? componentsOf(items).sort((a, b) => blocks(b) - blocks(a)) : [];
  }, [items]);
  const groups = all.filter((nodes) =>
    nodes.some(({ id }) => (chosen ? id === chosen : id.startsWith(namespace && `${namespace}/`))),
  );
  const namespaces = [...(items?.values() ?? [])].flatMap(({ id, badge }) => (badge && id.split('/')[0]) || []);
  return (
    <>
      <ScreenHeader title="Dependencies" beside={all.length > 0 && <Legend />}>
        {chosen ? (
          <Link to="/dependencies">Show all</Link>
        ) : (
          all.length > 0 && <Choice parameter="namespace" label="Namespace" options={namespaces} />
        )}
      </ScreenHeader>
      {!items && <NotKnown what="the dependencies" />}
      {items && groups.length === 0 && (
        <Placeholder
          icon={Network}
          title={chosen ? `${chosen} is linked to no other release` : 'No release here depends on anything'}
        >
          Give a release <code>dependsOn</code> to have it wait for another, or for any object.
        </Placeholder>
      )}
      {groups.slice(0, limit).map((nodes) => (
        <Group key={nodes[0]?.id} nodes={nodes} chosen={chosen} />
      ))}
      {groups.length > limit && (
        <button type="button" className="link" onClick={() => setLimit(limit + GROUPS_AT_ONCE)}>
          Show more of the other {groups.length - limit}
        </button>
      )}
    </>
  );
}
