import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { memo, type ReactNode, useLayoutEffect, useRef, useState } from 'react';
import { Link } from 'react-router';
import type { ListItem } from '../../cli/ui/protocol.js';
import { Badge } from '../parts/badge.js';
import { Ago } from '../parts/time.js';
import { releasePath } from '../paths.js';

const ROW_HEIGHT = 41;
/** The next row must exist before Tab can reach it. */
const OVERSCAN = 8;

const Cells = memo(({ item }: { item: ListItem }): ReactNode => {
  const { namespace, name, badge, chart, version, revision, cause, since, isTrouble } = item;
  return (
    <>
      <td className="cell-state">
        <Badge {...badge} />
      </td>
      <th scope="row" className="cell-name" title={name}>
        <Link to={releasePath(item)}>{name}</Link>
      </th>
      <td className="cell-namespace muted">{namespace}</td>
      <td className="cell-chart">
        {chart} <span className="muted">{version}</span>
      </td>
      <td className="cell-revision muted">{revision}</td>
      <td className={`cell-cause ${isTrouble ? '' : 'muted'}`}>
        <span>{cause}</span>
      </td>
      <td className="cell-since muted">
        <Ago at={since} suffix="" />
      </td>
    </>
  );
});

/** Only the rows in sight are in the document. */
export function ReleaseTable({ items }: { items: readonly ListItem[] }): ReactNode {
  const body = useRef<HTMLTableSectionElement>(null);
  const [scrollMargin, setScrollMargin] = useState(0);
  useLayoutEffect(() => setScrollMargin(Math.round((body.current?.getBoundingClientRect().top ?? 0) + scrollY)));
  const keyOf = (index: number): string => `${items[index]?.namespace}/${items[index]?.name}`;
  const rows = useWindowVirtualizer({
    count: items.length,
    estimateSize: () => ROW_HEIGHT,
    overscan: OVERSCAN,
    scrollMargin,
    getItemKey: keyOf,
    useFlushSync: false,
  });
  return (
    <table className="releases card" aria-label="Releases" aria-rowcount={items.length + 1}>
      <thead>
        <tr aria-rowindex={1}>
          {['State', 'Name', 'Namespace', 'Chart', 'Revision', 'Cause', 'Since'].map((title) => (
            <th key={title} scope="col" className={`cell-${title.toLowerCase()}`}>
              {title === 'Revision' ? <abbr title={title}>Rev.</abbr> : title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody ref={body} style={{ height: rows.getTotalSize() }}>
        {rows.getVirtualItems().map(({ index, key, start }) => (
          <tr
            key={key}
            ref={rows.measureElement}
            data-index={index}
            aria-rowindex={index + 2}
            style={{ transform: `translateY(${start - scrollMargin}px)` }}
          >
            <Cells item={items[index] as ListItem} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}
