import type { LucideIcon } from 'lucide-react';
import { type ReactNode, useId } from 'react';
import { useLive } from '../server/stream.js';

interface Props {
  label: string;
  icon: LucideIcon;
  className?: string | undefined;
  /** Why it cannot be done. */
  refusal: string | undefined;
  onClick(): void;
}

/** One that is disabled still takes the focus, so that a keyboard or a finger can bring up the reason. */
export function ActionButton({ label, icon: Icon, className, refusal, onClick }: Props): ReactNode {
  const id = useId();
  const reason = useLive().staleSince === undefined ? refusal : 'What this page shows is out of date';
  return (
    <span className="with-reason">
      <button
        type="button"
        className={className}
        aria-disabled={Boolean(reason)}
        aria-describedby={reason && id}
        onClick={reason ? undefined : onClick}
      >
        <Icon aria-hidden />
        {label}
      </button>
      {reason && (
        <span role="tooltip" id={id}>
          {reason}
        </span>
      )}
    </span>
  );
}
