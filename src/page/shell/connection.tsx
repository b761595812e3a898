import { Unplug } from 'lucide-react';
import type { ReactNode } from 'react';
import { type Live, useLive } from '../server/stream.js';

function causeOf({ link, frame }: Live): string {
  if (link === 'refused')
    return 'windvane ui refuses this page, as it does after a restart. Open the URL that it has printed.';
  if (link === 'lost') return 'windvane ui does not answer. If it has ended, start it and open its new URL.';
  return `The cluster does not answer: ${frame?.outage}. It is being tried again.`;
}

export function ConnectionBanner(): ReactNode {
  const live = useLive();
  const { staleSince, link } = live;
  return (
    <div role="alert" className="connection">
      {staleSince !== undefined && link !== 'resting' && (
        <p>
          <Unplug aria-hidden />
          <span>
            <strong>
              Connection lost. This is as of about {new Date(staleSince).toLocaleTimeString([], { timeStyle: 'short' })}
              .
            </strong>{' '}
            {causeOf(live)}
          </span>
        </p>
      )}
    </div>
  );
}

export function ConnectionMark(): ReactNode {
  const { staleSince, frame, link } = useLive();
  const [tone, label] =
    !frame || link === 'resting'
      ? ['paused', 'Connecting']
      : staleSince === undefined
        ? ['ok', 'Live']
        : ['failed', 'Not live'];
  return <span className={`connection-mark ${tone}`}>{label}</span>;
}
