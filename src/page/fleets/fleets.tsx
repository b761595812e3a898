import { Layers } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { Badge } from '../parts/badge.js';
import { counted, ScreenHeader } from '../parts/screen.js';
import { NotKnown, Placeholder } from '../parts/states.js';
import { fleetPath } from '../paths.js';
import { gravestFirst } from '../releases/releases.js';
import { useTopic } from '../server/stream.js';
import { StageBadge, StageProgress } from './progress.js';

export function Fleets(): ReactNode {
  const items = useTopic('fleets');
  return (
    <>
      <ScreenHeader title="Fleets" beside={items && <span className="muted">{counted(items.size, 'fleet')}</span>} />
      {!items && <NotKnown what="the fleets" />}
      {items?.size === 0 && (
        <Placeholder icon={Layers} title="No fleets yet">
          Apply a HelmReleaseSet to roll one chart across many clusters or namespaces, in stages.
        </Placeholder>
      )}
      {[...(items?.values() ?? [])].sort(gravestFirst).map((item) => (
        <article key={fleetPath(item)} className="card fleet" aria-label={`${item.namespace}/${item.name}`}>
          <header>
            <div className="title">
              <h2>
                <Link to={fleetPath(item)}>{item.name}</Link>
              </h2>
              <span className="muted">{item.namespace}</span>
              <Badge {...item.badge} />
            </div>
            <span className="muted">
              {item.chart} {item.version}
              {item.revision && ` · revision ${item.revision}`}
            </span>
          </header>
          <p className={`padded ${item.isTrouble ? '' : 'muted'}`}>{item.cause}</p>
          <ol className="stage-strip">
            {item.stageNames.map((name, index) => (
              <li key={name}>
                <p className="spread">
                  <strong>{name}</strong>
                  <StageBadge progress={item.stages[index]} />
                </p>
                <StageProgress progress={item.stages[index]} />
              </li>
            ))}
          </ol>
        </article>
      ))}
    </>
  );
}
