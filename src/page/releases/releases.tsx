import { Search, SearchX } from 'lucide-react';
import { type ReactNode, useDeferredValue, useEffect, useMemo, useRef, useState } from 'react';
import { Link, useNavigationType } from 'react-router';
import type { ListItem } from '../../cli/ui/protocol.js';
import { Choice, counted, ScreenHeader, useParameter } from '../parts/screen.js';
import { NotKnown, Placeholder } from '../parts/states.js';
import { useLive, useTopic } from '../server/stream.js';
import { FreezeButton } from '../shell/freezes.js';
import { ReleaseTable } from './table.js';

const PHASES: [value: string, label: string, isAlwaysShown?: true][] = [
  ['', 'All', true],
  ['trouble', 'In trouble', true],
  ['FAILED', 'Failed', true],
  ['WAITING', 'Waiting', true],
  ['DEPLOYING', 'Deploying', true],
  ['UNINSTALLING', 'Uninstalling'],
  ['PENDING', 'Pending'],
  ['DEPLOYED', 'Deployed', true],
];
const COLLATOR = new Intl.Collator('en', { numeric: true });

function isIn(item: ListItem, phase: string): boolean {
  return !phase || (phase === 'trouble' ? item.isTrouble : item.phase === phase);
}

export function gravestFirst(a: ListItem, b: ListItem): number {
  return a.rank - b.rank || COLLATOR.compare(a.namespace, b.namespace) || COLLATOR.compare(a.name, b.name);
}

/** It keeps its own text, so that a key never waits for the list. `/` brings the focus here. */
function SearchField(): ReactNode {
  const [inUrl, setInUrl] = useParameter('search', { replace: true });
  const [text, setText] = useState(inUrl);
  const input = useRef<HTMLInputElement>(null);
  const isOwnChange = useNavigationType() === 'REPLACE';
  useEffect(() => {
    if (!isOwnChange) setText(inUrl);
  }, [inUrl, isOwnChange]);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== '/' || (event.target as Element).closest('input, select, dialog')) return;
      event.preventDefault();
      input.current?.select();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
  return (
    <div className="search">
      <Search aria-hidden />
      <input
        ref={input}
        type="search"
        aria-label="Search releases"
        aria-keyshortcuts="/"
        placeholder="Name, chart or cause"
        value={text}
        onChange={({ target: { value } }) => {
          setText(value);
          setInUrl(value);
        }}
      />
      <kbd aria-hidden>/</kbd>
    </div>
  );
}

function Phases({ items }: { items: readonly ListItem[] }): ReactNode {
  const [phase, setPhase] = useParameter('phase');
  return (
    <fieldset className="segments" aria-label="Phase">
      {PHASES.map(([value, label, isAlwaysShown]) => {
        const count = items.filter((item) => isIn(item, value)).length;
        return (
          (isAlwaysShown || count > 0 || phase === value) && (
            <button key={value} type="button" aria-pressed={phase === value} onClick={() => setPhase(value)}>
              {label} <span className="muted">{count.toLocaleString('en')}</span>
            </button>
          )
        );
      })}
    </fieldset>
  );
}

export function Releases(): ReactNode {
  const items = useTopic('releases');
  const freezesError = useLive().frame?.freezesError;
  const [[namespace], [chart], [phase], [typed]] = [
    useParameter('namespace'),
    useParameter('chart'),
    useParameter('phase'),
    useParameter('search'),
  ];
  const search = useDeferredValue(typed);
  const all = useMemo(
    () =>
      [...(items?.values() ?? [])].sort(gravestFirst).map((item) => {
        const text = `${item.namespace}/${item.name} ${item.chart} ${item.version} ${item.badge.label} ${item.cause}`;
        return { item, text: text.toLowerCase() };
      }),
    [items],
  );
  const namespaces = useMemo(() => [...new Set(all.map(({ item }) => item.namespace))], [all]);
  const charts = useMemo(() => [...new Set(all.map(({ item }) => item.chart ?? ''))], [all]);
  const found = useMemo(() => {
    const terms = search.toLowerCase().split(/\s+/);
    const isChosen = (item: ListItem): boolean =>
      (!namespace || item.namespace === namespace) && (!chart || item.chart === chart);
    return all
      .filter(({ item, text }) => isChosen(item) && terms.every((term) => text.includes(term)))
      .map(({ item }) => item);
  }, [all, namespace, chart, search]);
  const shown = useMemo(() => found.filter((item) => isIn(item, phase)), [found, phase]);
  const summary = `${shown.length < all.length ? `${shown.length.toLocaleString('en')} of ` : ''}${counted(all.length, 'release')}`;
  return (
    <>
      <ScreenHeader
        title="Releases"
        beside={
          items && (
            <span className="muted" role="status">
              {summary}
            </span>
          )
        }
      >
        <FreezeButton namespaces={namespaces} chosen={namespace} />
      </ScreenHeader>
      {items && freezesError && (
        <p className="note">A freeze shows only on the releases that it holds. {freezesError}.</p>
      )}
      {!items && <NotKnown what="the releases" />}
      {items?.size === 0 && (
        <Placeholder title="No releases yet">
          Apply a HelmRelease with kubectl, and it appears here. <code>windvane import</code> writes one for each
          release that Helm has installed.
        </Placeholder>
      )}
      {all.length > 0 && (
        <>
          <div className="toolbar">
            <SearchField />
            <Choice parameter="namespace" label="Namespace" options={namespaces} />
            <Choice parameter="chart" label="Chart" options={charts} />
            <Phases items={found} />
          </div>
          {shown.length > 0 ? (
            <ReleaseTable items={shown} />
          ) : (
            <Placeholder icon={SearchX} title="No release matches">
              <Link to="/releases">Clear the search and the filters</Link>
            </Placeholder>
          )}
        </>
      )}
    </>
  );
}
