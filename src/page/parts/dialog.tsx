import { type FormEvent, type ReactNode, useEffect, useId, useRef } from 'react';
import type { Command } from '../../cli/ui/protocol.js';
import { useCommand } from '../server/requests.js';
import { useLive } from '../server/stream.js';
import { useAnnounce } from './announcements.js';
import { ToneIcon } from './badge.js';

interface Props {
  title: string;
  /** The label of the button that agrees. */
  verb: string;
  isDangerous?: boolean;
  commandOf(fields: FormData): Command;
  onClose(): void;
  children: ReactNode;
}

/** Asks before a command, and stays open with the reason if that is refused. Cancel has the focus, unless there is a field. */
export function CommandDialog({ title, verb, isDangerous, commandOf, onClose, children }: Props): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const { mutateAsync, error, isPending } = useCommand();
  const announce = useAnnounce();
  const isStale = useLive().staleSince !== undefined;
  useEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const submit = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    mutateAsync(commandOf(new FormData(event.currentTarget))).then(
      ({ message }) => {
        announce({ tone: 'ok', message });
        close();
        // The button that opened it may be about to go.
        document.querySelector('main')?.focus({ preventScroll: true });
      },
      // The dialog shows it.
      () => {},
    );
  };
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id={titleId}>{title}</h2>
        {children}
        {isStale && <p className="note">The connection is lost. You can go on once it is back.</p>}
        {isPending && <p className="note">It has been sent. Closing this does not take it back.</p>}
        {error && (
          <p className="callout failed" role="alert">
            <ToneIcon tone="failed" />
            <span>Not done: {error.message}</span>
          </p>
        )}
        <div className="buttons">
          <button type="button" onClick={close}>
            {error ? 'Close' : 'Cancel'}
          </button>
          <button type="submit" className={isDangerous ? 'danger' : 'primary'} disabled={isPending || isStale}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
