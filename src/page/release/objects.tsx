import { ScrollText } from 'lucide-react';
import { type ReactNode, useLayoutEffect, useRef, useState } from 'react';
import type { Named, ReleaseItem, Tone } from '../../cli/ui/protocol.js';
import { ToneIcon } from '../parts/badge.js';
import { Card, useParameter } from '../parts/screen.js';
import { Answer, Loading } from '../parts/states.js';
import { useRead } from '../server/requests.js';

type Node = ReleaseItem['details']['objects'][number];

const STATES: Record<Node['state'], Tone> = { failed: 'failed', waiting: 'busy', unknown: 'paused', ready: 'ok' };
const LOG_EVERY_MS = 2000;

function rankOf({ state, problems, pods }: Node): number {
  return Math.min(problems.length > 0 ? 0 : Object.keys(STATES).indexOf(state), ...pods.map(rankOf));
}

/** It stays at its end as it grows, unless the reader has scrolled up. */
function Output({ text, label }: { text: string; label: string }): ReactNode {
  const box = useRef<HTMLElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const onScroll = (): void => {
    const { scrollTop = 0, clientHeight = 0, scrollHeight = 0 } = box.current ?? {};
    isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 2;
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section ref={box} className="log-text" aria-label={label} tabIndex={0} onScroll={onScroll}>
      <pre className="output">{text}</pre>
    </section>
  );
}

function Log({ named, pod }: { named: Named; pod: Node }): ReactNode {
  const runs = (pod.containers ?? []).flatMap(({ name: container, hasRunBefore }) => [
    { container, previous: false, label: container },
    ...(hasRunBefore ? [{ container, previous: true, label: `${container}, before its restart` }] : []),
  ]);
  const [chosen, setChosen] = useState('');
  const { container = '', previous = false, label = '' } = runs.find((run) => run.label === chosen) ?? runs[0] ?? {};
  const parameters = { ...named, podNamespace: pod.namespace ?? '', pod: pod.name, container, previous };
  return (
    <div className="log">
      {runs.length > 1 && (
        <select aria-label="Container" value={label} onChange={(event) => setChosen(event.target.value)}>
          {runs.map((run) => (
            <option key={run.label}>{run.label}</option>
          ))}
        </select>
      )}
      <Answer of={useRead('log', parameters, { everyMs: LOG_EVERY_MS })} what="the log">
        {({ text, withheld }) =>
          withheld ? (
            <p className="note">{withheld}</p>
          ) : (
            <Output text={text || 'It has printed nothing.'} label={`Log of ${pod.name}`} />
          )
        }
      </Answer>
    </div>
  );
}

function ObjectRow({ named, node }: { named: Named; node: Node }): ReactNode {
  const { kind, name, label, state, summary, problems, pods, containers = [] } = node;
  const [open, setOpen] = useParameter('log');
  const isOpen = open === name && containers.length > 0;
  return (
    <li>
      <div className="object">
        <ToneIcon tone={state === 'waiting' && rankOf(node) === 0 ? 'attention' : STATES[state]} label={state} />
        <span className="muted kind">{kind}</span>
        <span className="name">{label.slice(kind.length + 1)}</span>
        <span className={`summary ${state === 'failed' ? 'failed' : 'muted'}`}>{summary}</span>
        {containers.length > 0 && (
          <button
            type="button"
            className="quiet small"
            aria-expanded={isOpen}
            aria-label={`Log of ${name}`}
            onClick={() => setOpen(isOpen ? '' : name)}
          >
            <ScrollText aria-hidden /> Log
          </button>
        )}
      </div>
      {problems.map((problem) => (
        <pre key={problem} className="problem">
          {problem}
        </pre>
      ))}
      {isOpen && <Log named={named} pod={node} />}
      {pods.length > 0 && <ObjectList named={named} nodes={pods} />}
    </li>
  );
}

function ObjectList({ named, nodes }: { named: Named; nodes: readonly Node[] }): ReactNode {
  return (
    <ul className="objects">
      {nodes
        .toSorted((a, b) => rankOf(a) - rankOf(b))
        .map((node) => (
          <ObjectRow key={node.label} named={named} node={node} />
        ))}
    </ul>
  );
}

export function Objects({ named, item }: { named: Named; item: ReleaseItem }): ReactNode {
  const { objects, objectsError } = item.details;
  return (
    <Card title="Objects">
      {objectsError && <p className="note">The objects are not known: {objectsError}.</p>}
      {item.hasReadObjects ? <ObjectList named={named} nodes={objects} /> : <Loading what="the objects" />}
      {item.hasReadObjects && objects.length === 0 && !objectsError && (
        <p className="muted padded">It has no objects yet. They appear once it is installed.</p>
      )}
    </Card>
  );
}
