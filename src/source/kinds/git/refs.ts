import { type GitRemote, gitSaid } from './remote.js';

/** Commit ids by the full name of their ref. An annotated tag stands for its commit. */
export type Refs = Map<string, string>;

/** Which refs a server is asked for. Hosts keep one for every pull request, so `all` can be megabytes. */
export type RefScope = 'head' | 'branches and tags' | 'all';

const LISTED_REF = /^([0-9a-f]{40}|[0-9a-f]{64})\t(.+?)(?:\^\{\})?$/gm;
/** In the first protocol, a zero and the server's capabilities follow the name. */
const TRACED_HEAD = /packet: +\S+< ([0-9a-f]{40}|[0-9a-f]{64}) HEAD(?: |\\0|$)/m;

/** The narrowest scope that holds `chart.git.ref`. */
export function scopeOf(ref: string | undefined): RefScope {
  if (!ref || ref === 'HEAD') return 'head';
  return /^refs\/(?!heads\/|tags\/)/.test(ref) ? 'all' : 'branches and tags';
}

/**
 * `ls-remote` can't ask for HEAD without all other refs. `fetch` can, but tells the answer only in its trace of packets.
 * The negative refspec keeps it from downloading anything.
 */
async function tracedHead(remote: GitRemote, timeoutMs: number): Promise<string | undefined> {
  await remote.run(['init', '--quiet', '--bare', '--template='], { timeoutMs });
  const fetch = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', '--', remote.url, 'HEAD', '^HEAD'];
  try {
    return TRACED_HEAD.exec(await remote.run(fetch, { timeoutMs, trace: true }))?.[1];
  } catch (error) {
    if (gitSaid(error).includes("couldn't find remote ref")) return undefined;
    throw error;
  }
}

/** Asks the server for the refs of one scope. A server that speaks only git's first protocol sends all in any case. */
export async function listRefs(remote: GitRemote, scope: RefScope, timeoutMs: number): Promise<Refs> {
  const list = async (flags: string[], ...patterns: string[]): Promise<Refs> => {
    const listing = await remote.run(['ls-remote', ...flags, '--', remote.url, ...patterns], { timeoutMs });
    return new Map([...listing.matchAll(LISTED_REF)].map(([, commit = '', name = '']) => [name, commit]));
  };
  if (scope === 'all') return list([]);
  // Only these flags reach the server. Patterns are applied to what it has sent.
  if (scope === 'branches and tags') return list(['--heads', '--tags']);
  const head = await tracedHead(remote, timeoutMs);
  // The trace's format is not promised, so only a listing shows that there is no HEAD.
  return head ? new Map([['HEAD', head]]) : list([], 'HEAD', 'refs/heads/*', 'refs/tags/*');
}
