import { Check } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import type { Held, Topics } from '../../cli/ui/protocol.js';
import { ActionButton } from '../parts/action-button.js';
import { ToneIcon } from '../parts/badge.js';
import { CommandDialog } from '../parts/dialog.js';
import { fleetPath, releasePath } from '../paths.js';
import { useRead } from '../server/requests.js';
import { PlanChanges, StepChanges } from './changes.js';

type Waiting = Topics['approvals'];

/** What was on the screen when a person chose to approve. Only its id is sent. */
interface Question {
  held: Held;
  risk: string | undefined;
}

function Ask({ question: { held, risk }, onClose }: { question: Question; onClose(): void }): ReactNode {
  const { kind, namespace, name, id, summary, destructive, changes } = held;
  return (
    <CommandDialog
      title={`Approve ${id} of ${namespace}/${name}`}
      verb={destructive ? 'Approve, and lose that data' : 'Approve'}
      isDangerous={destructive}
      commandOf={() => ({ kind, namespace, name, action: 'approve', argument: id })}
      onClose={onClose}
    >
      <p className="sentence">{summary}.</p>
      {changes
        .filter((change) => change.destructive)
        .map((change) => (
          <p key={`${change.kind}/${change.namespace}/${change.name}`} className="callout failed">
            <ToneIcon tone="failed" />
            <span>
              <strong className="sentence">{`${change.action} ${change.kind} ${change.name}.`}</strong> {change.loss}
            </span>
          </p>
        ))}
      <p>{risk}</p>
    </CommandDialog>
  );
}

function Pending({
  held,
  isNew,
  onSeen,
  onAsk,
}: {
  held: Waiting;
  isNew: boolean;
  onSeen(): void;
  onAsk(question: Question): void;
}): ReactNode {
  const { kind, namespace, name, id, summary, message, destructive, hold, effect, isApproved, appliesSpec, version } =
    held;
  const { data } = useRead('actions', { kind, namespace, name }, { version, keepsLast: true });
  const approve = data?.find((action) => action.name === 'approve');
  return (
    <article className="card review" aria-label={`What waits for ${name}`}>
      <header>
        <div>
          <h2>
            <Link to={(kind === 'set' ? fleetPath : releasePath)(held)}>{`${namespace}/${name}`}</Link>{' '}
            <span className="tag mono">{id}</span>
          </h2>
          <p className="sentence">{summary}</p>
        </div>
        {approve && (
          <ActionButton
            label="Approve"
            icon={Check}
            className={destructive ? 'danger' : 'primary'}
            refusal={approve.refusal ?? (isNew ? 'It has changed; read it first' : undefined)}
            onClick={() => onAsk({ held, risk: approve.risk })}
          />
        )}
      </header>
      <div className="padded stack">
        {isNew && (
          <p className="callout attention" role="alert">
            <ToneIcon tone="attention" />
            <span>This has changed since you opened it. What follows is the new one.</span>
            <button type="button" onClick={onSeen}>
              I have read it
            </button>
          </p>
        )}
        {approve?.refusal && !isApproved && <p className="note">You cannot approve this. {approve.refusal}.</p>}
        {message && <p className="sentence">{message}</p>}
        {(hold || appliesSpec) && (
          <p className="note">
            {isApproved ? 'It is approved.' : 'If you approve:'} {effect}
          </p>
        )}
        {kind === 'set' ? <StepChanges key={id} held={held} /> : <PlanChanges held={held} />}
      </div>
    </article>
  );
}

/** One release's or set's approval. `children` stand in for it while nothing waits. */
export function Review({ held, children }: { held: Waiting | undefined; children: ReactNode }): ReactNode {
  const [seenId, setSeenId] = useState(held?.id);
  const [question, setQuestion] = useState<Question>();
  if (held && seenId === undefined) setSeenId(held.id);
  return (
    <div>
      {held ? (
        <Pending held={held} isNew={held.id !== seenId} onSeen={() => setSeenId(held.id)} onAsk={setQuestion} />
      ) : (
        children
      )}
      {question && <Ask question={question} onClose={() => setQuestion(undefined)} />}
    </div>
  );
}
