import { FastForward, Lock, type LucideIcon, Pause, Play, RefreshCw, Rocket, Undo2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ActionName, ActionView, Subject } from '../../cli/ui/protocol.js';
import { useCommand, useRead } from '../server/requests.js';
import { ActionButton } from './action-button.js';
import { useAnnounce } from './announcements.js';
import { CommandDialog } from './dialog.js';
import { Answer } from './states.js';

type Shown = ActionView & { name: Exclude<ActionName, 'approve'> };

const LOOKS: Record<Shown['name'], [label: string, icon: LucideIcon]> = {
  reconcile: ['Reconcile', RefreshCw],
  redeploy: ['Redeploy', Rocket],
  suspend: ['Suspend', Pause],
  resume: ['Resume', Play],
  rollback: ['Roll back', Undo2],
  endHold: ['End hold', FastForward],
};

function RevisionChoice({ namespace, name }: Subject): ReactNode {
  return (
    <Answer of={useRead('rollbackTargets', { namespace, name })} what="the revisions">
      {(revisions) => (
        <label className="field">
          Go back to
          <select name="argument" required>
            {revisions.map(({ revision, chart, version }) => (
              <option key={revision} value={revision}>
                Revision {revision}: {chart} {version}
              </option>
            ))}
          </select>
          {revisions.length === 0 && (
            <span className="note">
              You can see no earlier revision that was deployed. Reading them takes get and list on Secrets.
            </span>
          )}
        </label>
      )}
    </Answer>
  );
}

/** All that can be asked of a release or a set, but for an approval, which is given beside what it approves. */
export function Actions({ subject, version }: { subject: Subject; version: string }): ReactNode {
  const { data = [], error } = useRead('actions', subject, { version, keepsLast: true });
  const [asking, setAsking] = useState<Shown>();
  const { mutate } = useCommand();
  const announce = useAnnounce();
  const actions = data.filter((action): action is Shown => action.name !== 'approve');
  const [shared, ...others] = new Set(actions.map(({ refusal }) => refusal));
  const run = (action: Shown): void =>
    action.risk
      ? setAsking(action)
      : mutate(
          { ...subject, action: action.name },
          {
            onSuccess: ({ message }) => announce({ tone: 'ok', message }),
            onError: ({ message }) => announce({ tone: 'failed', message }),
          },
        );
  const remark = error ? `Actions are not available: ${error.message}` : others.length === 0 && shared;
  return (
    <div className="actions">
      <div className="buttons">
        {actions.map((action) => (
          <ActionButton
            key={action.name === 'resume' ? 'suspend' : action.name}
            label={LOOKS[action.name][0]}
            icon={LOOKS[action.name][1]}
            refusal={action.refusal}
            onClick={() => run(action)}
          />
        ))}
      </div>
      {remark && (
        <p className="muted small with-icon">
          <Lock aria-hidden /> {remark}
        </p>
      )}
      {asking && (
        <CommandDialog
          title={`${LOOKS[asking.name][0]}: ${subject.namespace}/${subject.name}`}
          verb={LOOKS[asking.name][0]}
          commandOf={(fields) => ({ ...subject, action: asking.name, argument: fields.get('argument')?.toString() })}
          onClose={() => setAsking(undefined)}
        >
          <p>{asking.risk}</p>
          {asking.name === 'rollback' && <RevisionChoice {...subject} />}
        </CommandDialog>
      )}
    </div>
  );
}
