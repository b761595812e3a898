import type { ReactNode } from 'react';
import type { FleetListItem, Tone } from '../../cli/ui/protocol.js';
import { Badge } from '../parts/badge.js';
import { TimeLeft } from '../parts/time.js';

type Progress = FleetListItem['stages'][number];

const STATES: Record<NonNullable<Progress>['state'], [Tone, string]> = {
  Pending: ['paused', 'Not started'],
  AwaitingApproval: ['attention', 'Needs approval'],
  Progressing: ['busy', 'Under way'],
  Waiting: ['attention', 'Waiting'],
  Soaking: ['busy', 'Soaking'],
  Complete: ['ok', 'Complete'],
  Halted: ['failed', 'Halted'],
  RolledBack: ['paused', 'Earlier revision'],
  Empty: ['paused', 'No targets'],
};

export function StageBadge({ progress }: { progress: Progress }): ReactNode {
  const [tone, label] = progress ? STATES[progress.state] : (['paused', 'Not known'] as const);
  return <Badge tone={tone} label={label} />;
}

/** How many targets have the newest revision, as a bar and in words. */
export function StageProgress({ progress }: { progress: Progress }): ReactNode {
  if (!progress) return null;
  const { total, updated, ready, failed, unreachable, soakEndsAt } = progress;
  const parts = { ok: ready, failed, busy: Math.max(0, updated - ready - failed) };
  const counts = [
    `${updated} of ${total} updated`,
    ready < updated && `${ready} ready`,
    failed && `${failed} failed`,
    unreachable && `${unreachable} out of reach`,
  ];
  return (
    <div className="progress">
      <div className="bar" aria-hidden>
        {Object.entries(parts).map(([tone, count]) => (
          <span key={tone} className={tone} style={{ width: `${(100 * count) / (total || 1)}%` }} />
        ))}
      </div>
      <p className="spread small">
        <span className="muted">{counts.filter(Boolean).join(', ')}</span>
        {soakEndsAt && (
          <strong className="nowrap">
            <TimeLeft until={soakEndsAt} /> left
          </strong>
        )}
      </p>
    </div>
  );
}
