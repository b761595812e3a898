import { type ReactNode, useState } from 'react';
import type { ValuesAnswer } from '../../cli/ui/protocol.js';
import { Card, useParameter } from '../parts/screen.js';
import { Answer, Notes } from '../parts/states.js';
import { useRead } from '../server/requests.js';
import type { TabProps } from './tab.js';

const MAX_ROWS = 500;

function ValueTable({ rows }: Pick<ValuesAnswer, 'rows'>): ReactNode {
  if (rows.length === 0)
    return <p className="muted padded">No value to show. Clear the filter, or include the chart's defaults.</p>;
  return (
    <>
      <table className="plain values">
        <thead>
          <tr>
            <th scope="col">Path</th>
            <th scope="col">Value</th>
            <th scope="col">Comes from</th>
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, MAX_ROWS).map(({ path, value, origin, source }) => (
            <tr key={path}>
              <td className="mono">{path}</td>
              <td className="mono">{value}</td>
              <td>
                <span className={`tag ${origin === 'chart' ? '' : 'update'}`}>{origin}</span>{' '}
                <span className="muted">{source}</span>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > MAX_ROWS && (
        <p className="note">There are {rows.length - MAX_ROWS} more. Use the filter to find them.</p>
      )}
    </>
  );
}

export function Values({ named, records }: TabProps): ReactNode {
  const [revision] = useParameter('revision');
  const [only, setOnly] = useParameter('only');
  const [filter, setFilter] = useState('');
  const read = useRead(
    'values',
    { ...named, revision: Number(revision) || undefined },
    { version: records, keepsLast: true },
  );
  const isShown = ({ path, value, origin }: ValuesAnswer['rows'][number]): boolean =>
    !(only && origin === 'chart') && `${path} ${value}`.toLowerCase().includes(filter.toLowerCase());
  const controls = (
    <div className="buttons">
      <label className="with-icon">
        <input type="checkbox" checked={!only} onChange={(event) => setOnly(event.target.checked ? '' : 'given')} />
        The chart's defaults
      </label>
      <input
        type="search"
        aria-label="Filter values"
        placeholder="Filter"
        value={filter}
        onChange={(event) => setFilter(event.target.value)}
      />
    </div>
  );
  return (
    <Card title={read.data ? `Values of revision ${read.data.revision}` : 'Values'} beside={controls}>
      <Answer of={read} what="the values">
        {({ rows, notes }) => (
          <>
            <Notes notes={notes} />
            <ValueTable rows={rows.filter(isShown)} />
          </>
        )}
      </Answer>
    </Card>
  );
}
