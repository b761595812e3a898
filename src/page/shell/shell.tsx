import { Boxes, Eye, Layers, ListChecks, type LucideIcon, Network, Server, User } from 'lucide-react';
import { type ReactNode, useRef } from 'react';
import { NavLink, Outlet } from 'react-router';
import type { Frame } from '../../cli/ui/protocol.js';
import { Announcements } from '../parts/announcements.js';
import { urlOf } from '../server/requests.js';
import { useLive } from '../server/stream.js';
import { ConnectionBanner, ConnectionMark } from './connection.js';
import { FreezeBanners } from './freezes.js';
import { useNavigation } from './navigation.js';
import { ThemeSwitch } from './theme.js';

const SCREENS: [path: string, label: string, icon: LucideIcon, count?: [keyof Frame['counts'], meaning: string]][] = [
  ['/releases', 'Releases', Boxes, ['releases', 'in trouble']],
  ['/approvals', 'Approvals', ListChecks, ['approvals', 'waiting']],
  ['/fleets', 'Fleets', Layers, ['fleets', 'in trouble']],
  ['/dependencies', 'Dependencies', Network],
];

function Count({ count, meaning }: { count: number; meaning: string }): ReactNode {
  if (count === 0) return null;
  return (
    <span className="count" title={`${count} ${meaning}`}>
      {count}
      <span className="visually-hidden"> {meaning}</span>
    </span>
  );
}

function Identity({ frame: { server, user, namespaces, isReadOnly } }: { frame: Frame }): ReactNode {
  const place = namespaces && (namespaces.length > 2 ? `${namespaces.length} namespaces` : namespaces.join(', '));
  const facts: [LucideIcon, string, string | false | undefined][] = [
    [Server, 'Cluster', server],
    [User, 'User', user],
    [Boxes, 'Limited to', place],
    [Eye, 'Mode', isReadOnly && 'Read-only'],
  ];
  return facts.map(
    ([Icon, term, value]) =>
      value && (
        <p key={term} className="identity" title={`${term}: ${value}`}>
          <Icon role="img" aria-label={term} />
          <span>{value}</span>
        </p>
      ),
  );
}

/** What is around every screen. */
export function Shell(): ReactNode {
  const { frame, staleSince } = useLive();
  const main = useRef<HTMLElement>(null);
  useNavigation(main);
  return (
    <Announcements>
      <header className="sidebar">
        <button type="button" className="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <p className="brand">
          <img src={urlOf('/icon.svg')} alt="" /> Windvane
        </p>
        <nav aria-label="Screens">
          {SCREENS.map(([path, label, Icon, count]) => (
            <NavLink key={path} to={path}>
              <Icon aria-hidden />
              {label}
              {count && frame && <Count count={frame.counts[count[0]]} meaning={count[1]} />}
            </NavLink>
          ))}
        </nav>
        <div className="sidebar-foot">
          {frame && <Identity frame={frame} />}
          <div className="spread">
            <ConnectionMark />
            <ThemeSwitch />
          </div>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <ConnectionBanner />
        <div className={`screen ${staleSince === undefined ? '' : 'stale'}`}>
          <FreezeBanners />
          <Outlet />
        </div>
      </main>
    </Announcements>
  );
}
