import { Snowflake, SunMedium } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { FreezeView } from '../../cli/ui/protocol.js';
import { ActionButton } from '../parts/action-button.js';
import { CommandDialog } from '../parts/dialog.js';
import { useRead } from '../server/requests.js';
import { useLive } from '../server/stream.js';

/** Undefined while that is not known, and on a page that is read-only. */
function useRights(): Record<'freeze' | 'unfreeze', string | undefined> | undefined {
  const mayAct = useLive().frame?.isReadOnly === false;
  return useRead('freezeRights', {}, { enabled: mayAct }).data;
}

function Unfreeze({ freeze: { name, scope, message } }: { freeze: FreezeView }): ReactNode {
  const rights = useRights();
  const [isAsking, setAsking] = useState(false);
  if (!rights) return null;
  return (
    <>
      <ActionButton label="Unfreeze" icon={SunMedium} refusal={rights.unfreeze} onClick={() => setAsking(true)} />
      {isAsking && (
        <CommandDialog
          title={`End the freeze of ${scope}`}
          verb="Unfreeze"
          commandOf={() => ({ action: 'unfreeze', name })}
          onClose={() => setAsking(false)}
        >
          <p className="muted">{message}</p>
          <p>Every upgrade that it holds starts at once.</p>
        </CommandDialog>
      )}
    </>
  );
}

export function FreezeBanners(): ReactNode {
  return useLive().frame?.freezes.map((freeze) => (
    <section key={freeze.name} className="freeze" aria-label={`Freeze ${freeze.name}`}>
      <Snowflake aria-hidden />
      <p>
        <strong>Frozen: {freeze.scope}.</strong> {freeze.message}
      </p>
      {freeze.canEnd && <Unfreeze freeze={freeze} />}
    </section>
  ));
}

export function FreezeButton({ namespaces, chosen }: { namespaces: readonly string[]; chosen: string }): ReactNode {
  const rights = useRights();
  const [isAsking, setAsking] = useState(false);
  if (!rights) return null;
  const given = (fields: FormData, name: string): string | undefined =>
    fields.get(name)?.toString().trim() || undefined;
  return (
    <>
      <ActionButton label="Freeze" icon={Snowflake} refusal={rights.freeze} onClick={() => setAsking(true)} />
      {isAsking && (
        <CommandDialog
          title="Freeze upgrades"
          verb="Freeze"
          commandOf={(fields) => ({
            action: 'freeze',
            reason: given(fields, 'reason') ?? '',
            until: given(fields, 'until'),
            namespace: given(fields, 'namespace'),
          })}
          onClose={() => setAsking(false)}
        >
          <p>No upgrade starts until the freeze ends. Rollbacks and first installs go on.</p>
          <label className="field">
            Reason, which the held releases show
            <input name="reason" required pattern=".*\S.*" maxLength={200} autoComplete="off" />
          </label>
          <label className="field">
            Where
            <select name="namespace" defaultValue={chosen}>
              <option value="">All namespaces</option>
              {namespaces.toSorted().map((namespace) => (
                <option key={namespace}>{namespace}</option>
              ))}
            </select>
          </label>
          <label className="field">
            Ends by itself (optional)
            <input name="until" placeholder="48h, or 2027-01-04T08:00" autoComplete="off" />
          </label>
        </CommandDialog>
      )}
    </>
  );
}
