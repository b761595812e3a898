import { X } from 'lucide-react';
import { createContext, type ReactNode, useContext, useEffect, useState } from 'react';
import { ToneIcon } from './badge.js';

type Announcement = { tone: 'ok' | 'failed'; message: string };

const SUCCESS_MS = 6000;
const Announce = createContext((_announcement: Announcement): void => {});

export function useAnnounce(): (announcement: Announcement) => void {
  return useContext(Announce);
}

/** Shows how the last command has ended. A failure stays until it is dismissed. */
export function Announcements({ children }: { children: ReactNode }): ReactNode {
  const [last, setLast] = useState<Announcement>();
  useEffect(() => {
    const timer = last?.tone === 'ok' ? setTimeout(() => setLast(undefined), SUCCESS_MS) : undefined;
    return () => clearTimeout(timer);
  }, [last]);
  return (
    <Announce value={setLast}>
      {children}
      <div role="status" className="toasts">
        {last && (
          <p className="toast">
            <ToneIcon tone={last.tone} label={last.tone === 'ok' ? 'Done' : 'Not done'} />
            <span>{last.message}</span>
            <button type="button" className="quiet" aria-label="Dismiss" onClick={() => setLast(undefined)}>
              <X aria-hidden />
            </button>
          </p>
        )}
      </div>
    </Announce>
  );
}
