import type { ReactNode } from 'react';
import type { Events } from '../../cli/ui/protocol.js';
import { ToneIcon } from './badge.js';
import { Ago } from './time.js';

export function EventList({ events: { rows, error }, limit }: { events: Events; limit?: number }): ReactNode {
  if (error) return <p className="note">The events are not known. {error}.</p>;
  if (rows.length === 0)
    return <p className="muted padded">No recent events. Kubernetes keeps them for about an hour.</p>;
  return (
    <ol className="rows events">
      {rows.slice(0, limit).map(({ id, at, isWarning, reason, message }) => (
        <li key={id}>
          {isWarning ? <ToneIcon tone="attention" label="Warning" /> : <span className="dot" />}
          <div className={limit ? 'clamped' : ''}>
            <strong>{reason}</strong> <span className="muted">{message}</span>
          </div>
          <span className="muted small nowrap">
            <Ago at={at} />
          </span>
        </li>
      ))}
    </ol>
  );
}
