import { messageOf } from '../../api/failure.js';
import { secretFree, words } from '../../api/masked.js';
import type { Query } from '../../kube/client.js';
import type { Resource } from '../../kube/objects.js';
import { Bell, sleep } from '../../kube/timing.js';
import { Watch, type WatchOptions } from '../../kube/watch.js';
import type { ReleaseOrSet } from '../../views/kinds.js';
import { type Filter, passes } from '../../views/list.js';
import type { Session } from '../session.js';

/** What to watch. */
export interface Choice {
  type: Resource;
  query: Query;
  filter?: Filter;
}

export interface News<R> {
  /** False until the first list has succeeded. `all` is empty till then. */
  isKnown: boolean;
  all: R[];
  /** Since the last news. The change by which one stops passing the filter is the last that is told of it. */
  changed: R[];
  gone: R[];
}

/** Pods, ages and the time left of a soak change without a word from any watch. */
const REFRESH_MS = 2000;

/** The watches behind one `--watch`, in the session's scope. */
export class Live {
  readonly #bell = new Bell();
  readonly #watches: Watch<unknown>[] = [];

  constructor(private readonly session: Session) {}

  watch<T>(options: Pick<WatchOptions<T>, 'resource' | 'query' | 'keep'> & Partial<WatchOptions<T>>): Watch<T> {
    const watch = new Watch<T>(this.session.client, {
      ...options,
      namespace: this.session.scope,
      onChange: (...change) => {
        options.onChange?.(...change);
        this.#bell.ring();
      },
    });
    this.#watches.push(watch);
    return watch;
  }

  /** Gives the function that takes the news of the resources that pass the filter. */
  news<R extends ReleaseOrSet>({ type, query, filter = {} }: Choice): () => News<R> {
    const [changed, gone]: [R[], R[]] = [[], []];
    const watch = this.watch({
      resource: type,
      query,
      keep: (object) => object as unknown as R,
      onChange: (_key, now, last) => {
        if (![now, last].some((each) => each && passes(each, filter))) return;
        if (!now && last) gone.push(last);
        if (now && now.metadata.resourceVersion !== last?.metadata.resourceVersion) changed.push(now);
      },
    });
    return () => {
      const all = [...watch.items].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, resource]) => resource);
      return {
        isKnown: watch.synced,
        all: all.filter((resource) => passes(resource, filter)),
        changed: changed.splice(0),
        gone: gone.splice(0),
      };
    };
  }

  /** Calls `show` after each change, but at most once in `pauseMs`, until the command is interrupted. */
  async run(show: () => void | Promise<void>, pauseMs = 0): Promise<void> {
    const { signal, terminal } = this.session;
    try {
      await Promise.all(this.#watches.map(({ started }) => started));
      for (let down = false; !signal.aborted; await this.#bell.wait(REFRESH_MS, signal)) {
        const error = this.#watches.find((watch) => watch.error)?.error;
        if (error && !down) terminal.note(words`warning: ${secretFree(messageOf(error))}; trying again`);
        down = Boolean(error);
        await show();
        if (pauseMs > 0) await sleep(pauseMs, signal);
      }
    } catch (error) {
      // Ctrl-C is how a watch ends.
      if (!signal.aborted) throw error;
    } finally {
      for (const watch of this.#watches) watch.stop();
    }
  }
}
