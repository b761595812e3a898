import { CircleCheck, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, Navigate, NavLink, useParams } from 'react-router';
import { ScreenHeader } from '../parts/screen.js';
import { NotKnown, Placeholder } from '../parts/states.js';
import { Ago } from '../parts/time.js';
import { approvalPath, fleetPath, releasePath } from '../paths.js';
import { useTopic } from '../server/stream.js';
import { Review } from './review.js';

export function Approvals(): ReactNode {
  const items = useTopic('approvals');
  const { kind: given, namespace = '', name = '' } = useParams();
  const kind = name && given;
  const key = `${kind}/${namespace}/${name}`;
  const all = [...(items ?? [])].sort(
    ([a, one], [b, other]) => Number(other.destructive) - Number(one.destructive) || a.localeCompare(b),
  );
  const [chosen, first] = [items?.get(key), all[0]?.[1]];
  return (
    <>
      <ScreenHeader title="Approvals" beside={items && <span className="muted">{all.length} held</span>} />
      {!items && <NotKnown what="the approvals" />}
      {/* What is being read must not give way to another when the list changes. */}
      {!kind && first && <Navigate to={approvalPath(first)} replace />}
      {items && !kind && !first && (
        <Placeholder icon={CircleCheck} title="Nothing waits for approval">
          A plan that can lose data is held here by itself. To hold every upgrade, set <code>approval: Always</code> on
          a release, or <code>approval: true</code> on a fleet's stage.
        </Placeholder>
      )}
      {items && kind && (
        <div className={first ? 'columns narrow-first approvals' : ''}>
          {first && (
            <nav className="card queue" aria-label="What waits">
              {all.map(([each, held]) => (
                <NavLink key={each} to={approvalPath(held)}>
                  <span className="spread">
                    <strong>{held.name}</strong>
                    <span className="muted small nowrap">
                      <Ago at={held.since} />
                    </span>
                  </span>
                  <span className="muted small">
                    {held.kind === 'set' ? 'Fleet' : 'Release'} in {held.namespace}
                  </span>
                  <span className="clamped">{held.summary}</span>
                  {held.hold && (
                    <span className="muted small">{held.isApproved ? `Approved. ${held.hold}` : held.hold}</span>
                  )}
                  {held.destructive && (
                    <span className="badge failed">
                      <TriangleAlert aria-hidden /> Can lose data
                    </span>
                  )}
                </NavLink>
              ))}
            </nav>
          )}
          <Review key={key} held={chosen}>
            <Placeholder icon={CircleCheck} title={`Nothing of ${namespace}/${name} waits now`}>
              It has been approved, or has changed.{' '}
              <Link to={(kind === 'set' ? fleetPath : releasePath)({ namespace, name })}>See how it stands</Link>
            </Placeholder>
          </Review>
        </div>
      )}
    </>
  );
}
