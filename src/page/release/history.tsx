import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Named, Queries, Tone } from '../../cli/ui/protocol.js';
import { Changes, Hunks } from '../parts/diff.js';
import { Card, counted, useParameter } from '../parts/screen.js';
import { Answer, Notes, Placeholder } from '../parts/states.js';
import { TimelineEntry } from '../parts/timeline.js';
import { releasePath } from '../paths.js';
import { useRead } from '../server/requests.js';
import type { TabProps } from './tab.js';

type Revision = Queries['timeline'][1]['revisions'][number];

const TONES: Record<string, Tone | undefined> = { deployed: 'ok', failed: 'failed' };

function Entry({
  named,
  row,
  before,
  isShown,
}: {
  named: Named;
  row: Revision;
  before: Revision | undefined;
  isShown: boolean;
}): ReactNode {
  const { revision, status, attempts = 1, causes, restores, changedValues, moreChangedValues, by, description } = row;
  const tone = status.startsWith('pending') ? 'busy' : TONES[status];
  const why = [restores ? `Rollback to ${restores}` : causes.join(', '), by && `by ${by}`].filter(Boolean).join(' ');
  const remarks = [why, attempts > 1 && counted(attempts, 'attempt')];
  return (
    <TimelineEntry row={row} tone={tone} outcome={status} remarks={remarks} isChosen={isShown}>
      {changedValues.length > 0 && (
        <p className="mono">
          {changedValues.join(', ')}
          {moreChangedValues ? ` and ${moreChangedValues} more` : ''}
        </p>
      )}
      {tone === 'failed' && <p className="clamped">{description}</p>}
      <p className="buttons small">
        {before && (
          <Link to={`?from=${before.revision}&to=${revision}`} aria-label={`Changes of revision ${revision}`}>
            Changes
          </Link>
        )}
        <Link to={`${releasePath(named, 'values')}?revision=${revision}`} aria-label={`Values of revision ${revision}`}>
          Values
        </Link>
      </p>
    </TimelineEntry>
  );
}

function Difference({ named, from, to }: { named: Named; from: number; to: number }): ReactNode {
  return (
    <Answer of={useRead('revisionDiff', { ...named, from, to })} what="the difference">
      {(diff) => {
        const [old, next] = [diff.from, diff.to].map(({ chart, version }) => `${chart} ${version}`);
        return (
          <div className="padded stack">
            <p>
              <strong>{old === next ? old : `${old} to ${next}`}.</strong>{' '}
              <span className="muted">Objects: {diff.summary}</span>
            </p>
            <Notes notes={diff.notes} />
            {diff.values && (
              <div className="change">
                <h3>Values</h3>
                <Hunks diff={diff.values} />
              </div>
            )}
            <Changes changes={diff.changes} />
          </div>
        );
      }}
    </Answer>
  );
}

function Revisions({ named, revisions }: { named: Named; revisions: readonly Revision[] }): ReactNode {
  const [[givenFrom, setFrom], [givenTo, setTo]] = [useParameter('from'), useParameter('to')];
  const from = Number(givenFrom) || revisions.at(-2)?.revision;
  const to = Number(givenTo) || revisions.at(-1)?.revision;
  const choice = (label: string, value: number | undefined, onChange: (value: string) => void): ReactNode => (
    <label className="with-icon">
      {label}
      <select value={value} onChange={(event) => onChange(event.target.value)}>
        {revisions.map(({ revision }) => (
          <option key={revision}>{revision}</option>
        ))}
      </select>
    </label>
  );
  const choices = (
    <div className="buttons">
      {choice('From', from, setFrom)}
      {choice('To', to, setTo)}
    </div>
  );
  return (
    <div className="columns narrow-first">
      <Card title="Revisions">
        <ol className="timeline">
          {revisions
            .map((row, index) => (
              <Entry
                key={row.revision}
                named={named}
                row={row}
                before={revisions[index - 1]}
                isShown={row.revision === to}
              />
            ))
            .reverse()}
        </ol>
      </Card>
      <Card title="Difference" beside={from && choices}>
        {from && to ? (
          <Difference named={named} from={from} to={to} />
        ) : (
          <p className="muted padded">There is no second revision to compare it with.</p>
        )}
      </Card>
    </div>
  );
}

export function History({ named, records }: TabProps): ReactNode {
  return (
    <Answer of={useRead('timeline', named, { version: records, keepsLast: true })} what="the history">
      {({ revisions, notes }) => (
        <>
          <Notes notes={notes} />
          {revisions.length > 0 ? (
            <Revisions named={named} revisions={revisions} />
          ) : (
            <Placeholder title="No revision yet">The first appears when its install starts.</Placeholder>
          )}
        </>
      )}
    </Answer>
  );
}
