/** What stands in place of content that is loading, empty, forbidden or failed. Each says what to do. */
import type { UseQueryResult } from '@tanstack/react-query';
import { CircleX, Inbox, Lock, type LucideIcon, PackageX, Unplug } from 'lucide-react';
import type { ReactNode } from 'react';
import { Refused } from '../server/requests.js';
import { useLive } from '../server/stream.js';
import { ToneIcon } from './badge.js';

export function Placeholder({
  icon: Icon = Inbox,
  title,
  children,
}: {
  icon?: LucideIcon;
  title: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="placeholder">
      <Icon aria-hidden />
      <p className="placeholder-title">{title}</p>
      <div>{children}</div>
    </div>
  );
}

export function Loading({ what }: { what: string }): ReactNode {
  return (
    <p className="loading" role="status">
      <ToneIcon tone="busy" /> Reading {what}…
    </p>
  );
}

/** For a screen whose stream has given no items. */
export function NotKnown({ what }: { what: string }): ReactNode {
  const { frame, staleSince } = useLive();
  const { kind, message } = frame?.obstacle ?? {};
  if (kind === 'forbidden')
    return (
      <Placeholder icon={Lock} title={message ?? ''}>
        Ask an administrator for that right, and this page fills by itself. If you have rights in another namespace, run{' '}
        <code>windvane ui -n NAMESPACE</code>.
      </Placeholder>
    );
  if (kind === 'notInstalled')
    return (
      <Placeholder icon={PackageX} title="This cluster does not serve them">
        {message}
      </Placeholder>
    );
  if (staleSince === undefined) return <Loading what={what} />;
  return (
    <Placeholder icon={Unplug} title={`Cannot read ${what} just now`}>
      It will be shown as soon as the connection is back.
    </Placeholder>
  );
}

export function Answer<T>({
  of,
  what,
  children,
}: {
  of: UseQueryResult<T>;
  what: string;
  children(answer: T): ReactNode;
}): ReactNode {
  const { error, data, refetch } = of;
  if (!error) return data === undefined ? <Loading what={what} /> : children(data);
  if (error instanceof Refused && error.status === 403)
    return (
      <Placeholder icon={Lock} title={`You may not read ${what}`}>
        {error.message}. Ask an administrator for that right.
      </Placeholder>
    );
  return (
    <Placeholder icon={CircleX} title={`Cannot read ${what}`}>
      <p>{error.message}</p>
      <button type="button" onClick={() => refetch()}>
        Try again
      </button>
    </Placeholder>
  );
}

/** Where an answer is partial. */
export function Notes({ notes }: { notes: readonly string[] }): ReactNode {
  return notes.map((note) => (
    <p key={note} className="note">
      {note}
    </p>
  ));
}
