/** The page's one event stream. It follows the screen that is shown. */
import { useEffect, useSyncExternalStore } from 'react';
import type { Frame, Topics, Update } from '../../cli/ui/protocol.js';
import { urlOf } from './requests.js';

export interface Live {
  /** Of the stream that `items` and `frame.obstacle` came from. */
  url: string | undefined;
  items: ReadonlyMap<string, unknown>;
  frame: Frame | undefined;
  /** `refused`: another `windvane ui` has the address now. `resting`: the tab has been hidden, and is catching up. */
  link: 'live' | 'resting' | 'lost' | 'refused';
  /** When all was last known to be current, in epoch ms. It is set only while it is not. */
  staleSince: number | undefined;
}

/** The server sends something every second. */
const SILENCE_MS = 5000;
const RETRY_MS = 3000;

class Stream {
  state: Live = { url: undefined, items: new Map(), frame: undefined, link: 'live', staleSince: undefined };
  readonly #listeners = new Set<() => void>();
  #url: string | undefined;
  #source: EventSource | undefined;
  #timer: number | undefined;
  #currentAt = Date.now();

  constructor() {
    // A browser has six connections to a server, so hidden tabs must not hold them.
    document.addEventListener('visibilitychange', () => {
      if (!document.hidden) return this.#connect();
      this.#disconnect();
      this.#set({ link: 'resting' });
    });
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  follow(url: string): void {
    this.#url = url;
    this.#connect();
  }

  #disconnect(): void {
    this.#source?.close();
    clearTimeout(this.#timer);
  }

  #connect(): void {
    const url = this.#url;
    this.#disconnect();
    if (!url) return;
    const source = new EventSource(url);
    let isFirst = true;
    source.onopen = () => {
      isFirst = true;
    };
    source.onmessage = ({ data }: MessageEvent<string>) => {
      this.#take(url, JSON.parse(data) as Update, isFirst);
      isFirst = false;
      this.#reconnectAfter(SILENCE_MS);
    };
    source.onerror = () => {
      this.#set({ link: source.readyState === EventSource.CLOSED ? 'refused' : 'lost' });
      this.#reconnectAfter(RETRY_MS);
    };
    this.#source = source;
    this.#reconnectAfter(SILENCE_MS);
  }

  #reconnectAfter(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => {
      if (this.state.link !== 'refused') this.#set({ link: 'lost' });
      this.#connect();
    }, ms);
  }

  #take(url: string, { frame, changed = [], removed = [] }: Update, isFirst: boolean): void {
    const isNews = isFirst || changed.length + removed.length > 0;
    const items = new Map(isNews ? [...(isFirst ? [] : this.state.items), ...changed] : []);
    for (const key of removed) items.delete(key);
    if (isNews || frame || this.state.link !== 'live')
      this.#set({ url, link: 'live', ...(frame && { frame }), ...(isNews && { items }) });
    if (this.state.staleSince === undefined) this.#currentAt = Date.now();
  }

  #set(change: Partial<Live>): void {
    const next = { ...this.state, ...change };
    const isStale = next.link !== 'live' || Boolean(next.frame?.outage);
    this.state = { ...next, staleSince: isStale ? this.#currentAt : undefined };
    for (const listener of this.#listeners) listener();
  }
}

const stream = new Stream();

export function useLive(): Live {
  return useSyncExternalStore(stream.subscribe, () => stream.state);
}

/** A screen's items by key. Undefined until they have come, and while something keeps them from being known. */
export function useTopic<Name extends keyof Topics>(
  name: Name,
  parameters?: object,
): ReadonlyMap<string, Topics[Name]> | undefined {
  const url = urlOf(`/stream/${name}`, parameters);
  useEffect(() => stream.follow(url), [url]);
  const live = useLive();
  return live.url === url && !live.frame?.obstacle ? (live.items as ReadonlyMap<string, Topics[Name]>) : undefined;
}
