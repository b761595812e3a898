import { type RefObject, useLayoutEffect, useRef } from 'react';
import { useLocation, useNavigationType } from 'react-router';

/** How long a screen gets to grow as tall as it was. */
const RESTORE_MS = 4000;

history.scrollRestoration = 'manual';

/** Scrolls to where this URL was left, once its content has come, and notes each later position. Gives what ends that. */
function followScroll(key: string, restores: boolean): () => void {
  const wanted = restores ? Number(sessionStorage.getItem(key)) : 0;
  const ended = new AbortController();
  const { signal } = ended;
  let endsAt = wanted > 0 ? performance.now() + RESTORE_MS : 0;
  const restore = (): void => {
    if (signal.aborted || performance.now() > endsAt) return;
    if (document.documentElement.scrollHeight - innerHeight < wanted) return void requestAnimationFrame(restore);
    scrollTo(0, wanted);
    endsAt = 0;
  };
  restore();
  // A screen that is being left collapses, and that is no scrolling by a person.
  const note = (): void => {
    if (performance.now() > endsAt && key.endsWith(location.hash)) sessionStorage.setItem(key, String(scrollY));
  };
  addEventListener('scroll', note, { signal, passive: true });
  return () => ended.abort();
}

/** A new screen starts at its top, with the focus. Back and reload return to where a person was. */
export function useNavigation(main: RefObject<HTMLElement | null>): void {
  const { pathname, key } = useLocation();
  const type = useNavigationType();
  // A release's tabs are one screen.
  const screen = pathname.replace(/^(\/releases\/[^/]+\/[^/]+).*/, '$1');
  const shown = useRef(screen);
  // biome-ignore lint/correctness/useExhaustiveDependencies: each entry of the history has its own position
  useLayoutEffect(() => {
    if (type === 'PUSH' && shown.current !== screen) {
      main.current?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    shown.current = screen;
    return followScroll(`scroll ${location.hash}`, type === 'POP');
  }, [key, screen, type, main]);
}
