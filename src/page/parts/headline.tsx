import { ArrowRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Headline, Held } from '../../cli/ui/protocol.js';
import { approvalPath } from '../paths.js';
import { ToneIcon } from './badge.js';

/** What is wrong and what to do. `children` are further links. */
export function HeadlineCard({
  headline,
  held,
  children,
}: {
  headline: Headline;
  held: Held | undefined;
  children?: ReactNode;
}): ReactNode {
  const { badge, reason, message, advice } = headline;
  return (
    <section className={`headline ${badge.tone}`} aria-label="State">
      <ToneIcon tone={badge.tone} />
      <div>
        <p>
          {message} {advice && reason && <span className="tag mono">{reason}</span>}
        </p>
        {advice && (
          <p className="advice">
            <strong>What to do.</strong> {advice}
          </p>
        )}
        <div className="buttons">
          {held && (
            <Link className="button primary" to={approvalPath(held)}>
              Review what waits <ArrowRight aria-hidden />
            </Link>
          )}
          {children}
        </div>
      </div>
    </section>
  );
}

export function Facts({ facts }: { facts: [term: string, value: ReactNode][] }): ReactNode {
  return (
    <dl className="facts">
      {facts.map(
        ([term, value]) =>
          Boolean(value) && (
            <div key={term}>
              <dt>{term}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
