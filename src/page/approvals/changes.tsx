import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import type { Held, Queries } from '../../cli/ui/protocol.js';
import { Changes } from '../parts/diff.js';
import { counted } from '../parts/screen.js';
import { Answer, Loading, Notes } from '../parts/states.js';
import { releasePath } from '../paths.js';
import { useRead } from '../server/requests.js';

type Target = Queries['heldTargets'][1][number];

function Hooks({ hooks }: { hooks: readonly string[] }): ReactNode {
  return hooks.length > 0 && <p className="muted">Hooks that run: {hooks.join(', ')}</p>;
}

/** The plan's own list is there at once. Lines take its place only if they are those of this very plan. */
export function PlanChanges({ held }: { held: Held }): ReactNode {
  const { kind, namespace, name, id, changes } = held;
  const { data: [report] = [], error, isPending } = useRead('preview', { kind, namespace, name }, { version: id });
  if (report?.plan === id)
    return (
      <>
        <Hooks hooks={report.hooks} />
        <Changes changes={report.changes} />
        <Notes notes={report.notes.filter((note) => !note.includes(id))} />
      </>
    );
  const why = error?.message ?? (report?.action === 'error' ? report.summary : report?.notes.join('. '));
  return (
    <>
      <Changes changes={changes} />
      {isPending ? (
        <Loading what="the lines that change" />
      ) : (
        <p className="note">These are the plan's changes as the operator lists them, without their lines. {why}</p>
      )}
    </>
  );
}

function TargetChanges({ held: { kind, namespace, name, id }, target }: { held: Held; target: Target }): ReactNode {
  return (
    <Answer
      of={useRead('preview', { kind, namespace, name, child: target.release }, { version: id })}
      what={`the changes to ${target.name}`}
    >
      {(reports) =>
        reports.map(({ action, summary, notes, hooks, changes }) => (
          <div key={summary} className="stack">
            <p className={action === 'error' ? 'note' : 'sentence'}>{summary}</p>
            <Hooks hooks={hooks} />
            <Changes changes={changes} />
            <Notes notes={notes} />
          </div>
        ))
      }
    </Answer>
  );
}

function StageChanges({ held, targets }: { held: Held; targets: readonly Target[] }): ReactNode {
  const [chosen, setChosen] = useState('');
  const target = targets.find(({ name }) => name === chosen) ?? targets[0];
  if (!target) return <p className="muted">No target changes at once.</p>;
  return (
    <>
      <label className="with-icon">
        Of {counted(targets.length, 'target')}, the changes to
        <select value={target.name} onChange={(event) => setChosen(event.target.value)}>
          {targets.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      <TargetChanges held={held} target={target} />
    </>
  );
}

function Removals({ held: { namespace }, targets }: { held: Held; targets: readonly Target[] }): ReactNode {
  return (
    <div className="change destructive">
      <h3>Uninstalled from {counted(targets.length, 'target')}</h3>
      <p className="buttons padded">
        {targets.map(({ name, release }) => (
          <Link key={name} to={releasePath({ namespace, name: release })}>
            {name}
          </Link>
        ))}
      </p>
    </div>
  );
}

export function StepChanges({ held }: { held: Held }): ReactNode {
  const { namespace, name, id, destructive } = held;
  const Shown = destructive ? Removals : StageChanges;
  return (
    <Answer of={useRead('heldTargets', { namespace, name }, { version: id })} what="its targets">
      {(targets) => <Shown held={held} targets={targets} />}
    </Answer>
  );
}
