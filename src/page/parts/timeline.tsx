import type { ReactNode } from 'react';
import type { Tone } from '../../cli/ui/protocol.js';
import { ToneIcon } from './badge.js';
import { Ago, duration } from './time.js';

interface Props {
  row: {
    revision: number;
    chart?: string | undefined;
    version?: string | undefined;
    startedAt?: string | undefined;
    seconds?: number | undefined;
  };
  tone: Tone | undefined;
  outcome: string;
  /** Why it was made, and the like. */
  remarks: (string | false)[];
  isChosen?: boolean;
  children: ReactNode;
}

/** One revision of a release or a set, for a list of the class `timeline`. */
export function TimelineEntry({
  row: { revision, chart, version, startedAt, seconds },
  tone,
  outcome,
  remarks,
  isChosen,
  children,
}: Props): ReactNode {
  const facts = [chart && `${chart} ${version}`, ...remarks, seconds !== undefined && `took\u00a0${duration(seconds)}`];
  return (
    <li aria-current={isChosen || undefined}>
      {tone ? <ToneIcon tone={tone} /> : <span className="dot" />}
      <div>
        <p className="spread">
          <span>
            <strong>Revision {revision}</strong>{' '}
            <span className={tone === 'failed' ? 'failed' : 'muted'}>{outcome}</span>
          </span>
          <span className="muted small nowrap">
            <Ago at={startedAt} />
          </span>
        </p>
        <p className="muted">{facts.filter(Boolean).join(' · ')}</p>
        {children}
      </div>
    </li>
  );
}
