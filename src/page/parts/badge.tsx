import { CircleAlert, CircleCheck, CirclePause, CircleX, LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Tone } from '../../cli/ui/protocol.js';

/** Each tone has a shape of its own, so that no state is told by colour alone. */
const ICONS: Record<Tone, LucideIcon> = {
  failed: CircleX,
  attention: CircleAlert,
  busy: LoaderCircle,
  paused: CirclePause,
  ok: CircleCheck,
};

/** Without a label it is decoration, and text beside it must tell the state. */
export function ToneIcon({ tone, label }: { tone: Tone; label?: string }): ReactNode {
  const Icon = ICONS[tone];
  return (
    <Icon
      className={`tone-icon ${tone}`}
      {...(label ? { role: 'img', 'aria-label': label } : { 'aria-hidden': true })}
    />
  );
}

export function Badge({ tone, label }: { tone: Tone; label: string }): ReactNode {
  return (
    <span className={`badge ${tone}`}>
      <ToneIcon tone={tone} />
      {label}
    </span>
  );
}
