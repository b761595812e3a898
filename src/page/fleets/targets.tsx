import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import type { FleetItem, TargetView, Tone } from '../../cli/ui/protocol.js';
import { ToneIcon } from '../parts/badge.js';
import { counted } from '../parts/screen.js';
import { releasePath } from '../paths.js';

type Group = FleetItem['details']['strays'];

const STANDINGS: Record<TargetView['standing'], [Tone, string]> = {
  failed: ['failed', 'Failed'],
  unreachable: ['failed', 'Out of reach'],
  held: ['paused', 'Left alone'],
  waiting: ['attention', 'Waiting'],
  progressing: ['busy', 'Deploying'],
  starting: ['busy', 'Starting'],
  ready: ['ok', 'Ready'],
  unknown: ['paused', 'Not known'],
  absent: ['paused', 'Not installed'],
};
const CELLS_AT_ONCE = 120;
const FILTER_FROM = 24;

function Cell({ namespace, target }: { namespace: string; target: TargetView }): ReactNode {
  const { name, release, standing, revision, version, isUpdated, cause } = target;
  const [tone, label] = STANDINGS[standing];
  const className = `target ${tone} ${isUpdated ? 'updated' : 'behind'}`;
  const content = (
    <>
      <ToneIcon tone={tone} />
      <strong>{name}</strong>
      <span className="small">{[label, version, revision && `rev. ${revision}`].filter(Boolean).join(' · ')}</span>
    </>
  );
  return (
    <li title={cause?.message ?? name}>
      {standing === 'absent' ? (
        <span className={className}>{content}</span>
      ) : (
        <Link className={className} to={releasePath({ namespace, name: release })}>
          {content}
        </Link>
      )}
    </li>
  );
}

/** A cell for each target, the gravest first, and below them the causes of the first in trouble. */
export function TargetGrid({
  namespace,
  group: { targets, named, rest },
}: {
  namespace: string;
  group: Group;
}): ReactNode {
  const [limit, setLimit] = useState(CELLS_AT_ONCE);
  const [filter, setFilter] = useState('');
  const found = targets.filter(({ name }) => name.includes(filter.trim().toLowerCase()));
  const nameless = named + rest.reduce((sum, { count }) => sum + count, 0) - targets.length;
  return (
    <div className="stack">
      {targets.length > FILTER_FROM && (
        <input
          type="search"
          aria-label="Filter targets"
          placeholder={`Filter ${targets.length} targets`}
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
      )}
      <ul className="targets">
        {found.slice(0, limit).map((target) => (
          <Cell key={target.name} namespace={namespace} target={target} />
        ))}
        {nameless > 0 && (
          <li>
            <span className="target paused behind">
              <ToneIcon tone="paused" />
              <strong>{counted(nameless, 'target')}</strong>
              <span className="small">Not installed</span>
            </span>
          </li>
        )}
      </ul>
      {found.length > limit && (
        <button type="button" className="link" onClick={() => setLimit(limit + 4 * CELLS_AT_ONCE)}>
          Show more of the other {found.length - limit}
        </button>
      )}
      {targets.slice(0, named).map(
        ({ name, cause }) =>
          cause && (
            <p key={name} className="small">
              <strong>{name}:</strong> {cause.message}
            </p>
          ),
      )}
    </div>
  );
}
