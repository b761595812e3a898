import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Held, Report, StepPreview } from '../../cli/ui/protocol.js';
import { Changes } from '../parts/diff.js';
import { counted } from '../parts/screen.js';
import { Answer, Loading, Notes } from '../parts/states.js';
import { releasePath } from '../paths.js';
import { useRead } from '../server/requests.js';

function ReportBody({ report: { hooks, changes, notes }, id }: { report: Report; id: string }): ReactNode {
  return (
    <>
      {hooks.length > 0 && <p className="muted">Hooks that run: {hooks.join(', ')}</p>}
      <Changes changes={changes} />
      <Notes notes={notes.filter((note) => !note.includes(id))} />
    </>
  );
}

/** The plan's own list is there at once. Lines take its place only if they are those of this very plan. */
export function PlanChanges({ held }: { held: Held }): ReactNode {
  const { namespace, name, id, changes, isCut, appliesSpec } = held;
  const { data: { report } = {}, error, isPending } = useRead('plan', { namespace, name }, { version: id });
  if (report?.plan === id) return <ReportBody report={report} id={id} />;
  if (appliesSpec && report && report.action !== 'error')
    return (
      <>
        <h3>What its spec changes now: {report.summary}</h3>
        <ReportBody report={report} id={id} />
      </>
    );
  const why = error?.message ?? (report?.action === 'error' ? report.summary : report?.notes.join('. '));
  return (
    <>
      <Changes changes={changes} />
      {isCut && (
        <p className="note">
          The operator lists only the first {changes.length} changes, with those that can lose data first.
        </p>
      )}
      {isPending ? (
        <Loading what="the lines that change" />
      ) : (
        <p className="note">The lines that change cannot be shown. {why}</p>
      )}
    </>
  );
}

function Removals({ namespace, removals }: Pick<Held, 'namespace'> & Pick<StepPreview, 'removals'>): ReactNode {
  return (
    <div className="change destructive">
      <h3>Uninstalled from {counted(removals.length, 'target')}</h3>
      <p className="buttons padded">
        {removals.map(({ name, release }) => (
          <Link key={name} to={releasePath({ namespace, name: release })}>
            {name}
          </Link>
        ))}
      </p>
    </div>
  );
}

function losesData({ changes }: Report): number {
  return Number(changes.some(({ destructive }) => destructive));
}

export function StepChanges({ held: { namespace, name, id } }: { held: Held }): ReactNode {
  return (
    <Answer of={useRead('step', { namespace, name, id })} what="what it changes">
      {({ removals, reports, notes }) => (
        <>
          {removals.length > 0 && <Removals namespace={namespace} removals={removals} />}
          <Notes notes={notes} />
          {reports
            .toSorted((a, b) => losesData(b) - losesData(a))
            .map((report) => (
              <div key={`${report.targets}`} className="stack">
                <h3>
                  {report.targets?.join(', ')}{' '}
                  <span className={report.action === 'error' ? 'failed' : 'muted'}>{report.summary}</span>
                </h3>
                <ReportBody report={report} id={id} />
              </div>
            ))}
        </>
      )}
    </Answer>
  );
}
