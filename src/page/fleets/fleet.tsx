import { SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useParams } from 'react-router';
import type { FleetItem, Tone } from '../../cli/ui/protocol.js';
import { Actions } from '../parts/actions.js';
import { Badge } from '../parts/badge.js';
import { EventList } from '../parts/events.js';
import { Facts, HeadlineCard } from '../parts/headline.js';
import { Card, ScreenHeader } from '../parts/screen.js';
import { NotKnown, Placeholder } from '../parts/states.js';
import { TimelineEntry } from '../parts/timeline.js';
import { useTopic } from '../server/stream.js';
import { StageBadge, StageProgress } from './progress.js';
import { TargetGrid } from './targets.js';

const OUTCOMES: Record<FleetItem['history'][number]['outcome'], [Tone | undefined, string]> = {
  Complete: ['ok', 'complete'],
  Superseded: [undefined, 'superseded'],
  RolledBack: ['failed', 'rolled back'],
  Halted: ['failed', 'halted'],
  InProgress: ['busy', 'under way'],
};
const RECENT_EVENTS = 6;

function Stages({ namespace, details }: { namespace: string; details: FleetItem['details'] }): ReactNode {
  const others = [
    ['No longer targets', details.strays],
    ['Stage not known', details.unplaced],
  ] as const;
  return (
    <Card title="Stages">
      {details.targetsError && <p className="note">The targets are not known: {details.targetsError}.</p>}
      <ol className="stages">
        {details.stages.map((stage) => (
          <li key={stage.name}>
            <div className="stage">
              <div className="spread">
                <h3>{stage.name}</h3>
                <StageBadge progress={stage.progress} />
              </div>
              <StageProgress progress={stage.progress} />
              <p className="muted small">
                {[stage.needsApproval && 'Starts on approval', stage.soak && `Soaks for ${stage.soak}`]
                  .filter(Boolean)
                  .join(' · ')}
              </p>
            </div>
            <TargetGrid namespace={namespace} group={stage} />
          </li>
        ))}
        {others.map(
          ([title, group]) =>
            group.targets.length > 0 && (
              <li key={title}>
                <h3>{title}</h3>
                <TargetGrid namespace={namespace} group={group} />
              </li>
            ),
        )}
      </ol>
    </Card>
  );
}

function Revisions({ history }: Pick<FleetItem, 'history'>): ReactNode {
  if (history.length === 0)
    return <p className="muted padded">The first revision appears once the chart has been fetched.</p>;
  return (
    <ol className="timeline">
      {history.toReversed().map((row) => {
        const [tone, outcome] = OUTCOMES[row.outcome];
        return (
          <TimelineEntry key={row.revision} row={row} tone={tone} outcome={outcome} remarks={[row.causes.join(', ')]}>
            {row.failure && <p className="clamped">{row.failure}</p>}
          </TimelineEntry>
        );
      })}
    </ol>
  );
}

export function Fleet(): ReactNode {
  const { namespace = '', name = '' } = useParams();
  const items = useTopic('fleet', { namespace, name });
  const item = items?.get(`${namespace}/${name}`);
  return (
    <>
      <ScreenHeader title={name} trail={[['Fleets', '/fleets']]} beside={item && <Badge {...item.headline.badge} />}>
        {item && <Actions subject={{ kind: 'set', namespace, name }} version={item.version} />}
      </ScreenHeader>
      {!items && <NotKnown what="the fleet" />}
      {items && !item && (
        <Placeholder icon={SearchX} title={`There is no fleet ${namespace}/${name} that you can see`}>
          It has been deleted, or is outside this page's namespaces. <Link to="/fleets">Go to all fleets</Link>
        </Placeholder>
      )}
      {item && (
        <>
          <HeadlineCard headline={item.headline} held={item.held} />
          <Facts
            facts={[
              ['Namespace', namespace],
              ['Chart', item.details.chart && `${item.details.chart} ${item.details.version}`],
              ['Newest revision', item.details.revision],
              ['Last complete', item.details.lastCompleteRevision],
            ]}
          />
          <Stages namespace={namespace} details={item.details} />
          <div className="columns even">
            <Card title="Revisions">
              <Revisions history={item.history} />
            </Card>
            <Card title="Recent events">
              <EventList events={item.events} limit={RECENT_EVENTS} />
            </Card>
          </div>
        </>
      )}
    </>
  );
}
