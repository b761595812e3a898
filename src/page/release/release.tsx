import { SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, NavLink, useParams } from 'react-router';
import { Actions } from '../parts/actions.js';
import { Badge, ToneIcon } from '../parts/badge.js';
import { EventList } from '../parts/events.js';
import { Facts, HeadlineCard } from '../parts/headline.js';
import { Card, counted, ScreenHeader } from '../parts/screen.js';
import { Answer, NotKnown, Placeholder } from '../parts/states.js';
import { TimeLeft } from '../parts/time.js';
import { fleetPath, releasePath } from '../paths.js';
import { useRead } from '../server/requests.js';
import { useTopic } from '../server/stream.js';
import { History } from './history.js';
import { Objects } from './objects.js';
import type { TabProps } from './tab.js';
import { Values } from './values.js';

const RECENT_EVENTS = 5;
const CONDITIONS = {
  SourceReady: 'Source',
  Healthy: 'Health',
  Drifted: 'Drift',
  Tested: 'Tests',
  UpdatePending: 'Update',
};

function Overview({ named, item }: TabProps): ReactNode {
  const { conditions } = item.details;
  return (
    <div className="columns">
      <Objects named={named} item={item} />
      <div className="stack">
        {conditions.length > 0 && (
          <Card title="Checks">
            <ul className="rows checks">
              {conditions.map(({ type, message, isWarning }) => (
                <li key={type}>
                  <ToneIcon tone={isWarning ? 'attention' : 'ok'} label={isWarning ? 'Warning' : 'Good'} />
                  <strong>{CONDITIONS[type]}</strong>
                  <span className={isWarning ? '' : 'muted'}>
                    {isWarning && item.headline.message.endsWith(message) ? 'See above' : message}
                  </span>
                </li>
              ))}
            </ul>
          </Card>
        )}
        <Card title="Recent events" beside={<Link to={releasePath(named, 'events')}>All events</Link>}>
          <EventList events={item.events} limit={RECENT_EVENTS} />
        </Card>
      </div>
    </div>
  );
}

function AllEvents({ item }: TabProps): ReactNode {
  return (
    <Card title="Events">
      <EventList events={item.events} />
    </Card>
  );
}

function ChartNotes({ named, records }: TabProps): ReactNode {
  return (
    <Card
      title="The chart's notes"
      beside={<span className="muted small">*** hides whatever may come from a secret</span>}
    >
      <Answer of={useRead('notes', named, { version: records })} what="the notes">
        {({ text }) =>
          text ? <pre className="output">{text}</pre> : <p className="muted padded">This chart has no NOTES.txt.</p>
        }
      </Answer>
    </Card>
  );
}

const TABS = [
  { path: undefined, label: 'Overview', Tab: Overview, needsRecords: false },
  { path: 'history', label: 'History', Tab: History, needsRecords: true },
  { path: 'values', label: 'Values', Tab: Values, needsRecords: true },
  { path: 'events', label: 'Events', Tab: AllEvents, needsRecords: false },
  { path: 'notes', label: 'Notes', Tab: ChartNotes, needsRecords: true },
] as const;

function ReleaseFacts({ named, item: { details } }: Omit<TabProps, 'records'>): ReactNode {
  const { release, lastDeployedRevision: deployed, releaseKey, key, set, failures, nextRetryAt } = details;
  const behind = deployed && deployed !== release?.revision ? `; ${deployed} was the last to deploy` : '';
  return (
    <Facts
      facts={[
        ['Chart', release?.chart && `${release.chart} ${release.version}`],
        ['App version', release?.appVersion],
        ['Revision', release && `${release.revision}, ${release.status}${behind}`],
        ['Changed', release?.causes && `${release.causes.join(', ')}${release.by ? ` by ${release.by}` : ''}`],
        ['Helm release', releaseKey !== key && releaseKey],
        ['Failed', failures && counted(failures, 'attempt')],
        ['Next attempt in', nextRetryAt && <TimeLeft until={nextRetryAt} />],
        ['Fleet', set && <Link to={fleetPath({ ...named, name: set.name })}>{`${set.name}, stage ${set.stage}`}</Link>],
      ]}
    />
  );
}

export function Release(): ReactNode {
  const { namespace = '', name = '', tab } = useParams();
  const named = { namespace, name };
  const items = useTopic('release', named);
  const item = items?.get(`${namespace}/${name}`);
  const { Tab, needsRecords } = TABS.find(({ path }) => path === tab) ?? TABS[0];
  const { revision, status } = item?.details.release ?? {};
  return (
    <>
      <ScreenHeader
        title={name}
        trail={[
          ['Releases', '/releases'],
          [namespace, `/releases?${new URLSearchParams({ namespace })}`],
        ]}
        beside={item && <Badge {...item.headline.badge} />}
      >
        {item && <Actions subject={{ kind: 'release', ...named }} version={item.version} />}
      </ScreenHeader>
      {!items && <NotKnown what="the release" />}
      {items && !item && (
        <Placeholder icon={SearchX} title={`There is no release ${namespace}/${name} that you can see`}>
          It has been deleted, or is outside this page's namespaces. <Link to="/releases">Go to all releases</Link>
        </Placeholder>
      )}
      {item && (
        <>
          <HeadlineCard headline={item.headline} held={item.held}>
            {item.dependsOn > 0 && item.headline.advice && (
              <Link className="button" to={`/dependencies?${new URLSearchParams({ release: `${namespace}/${name}` })}`}>
                Show its dependencies
              </Link>
            )}
          </HeadlineCard>
          <ReleaseFacts named={named} item={item} />
          <nav className="tabs" aria-label="Parts of the release">
            {TABS.map(({ path, label }) => (
              <NavLink key={label} to={releasePath(named, path)} end>
                {label}
              </NavLink>
            ))}
          </nav>
          {needsRecords && !revision ? (
            <Placeholder title="No revision yet">This appears when its install starts.</Placeholder>
          ) : (
            <Tab named={named} item={item} records={`${revision} ${status} ${item.details.failures}`} />
          )}
        </>
      )}
    </>
  );
}
