import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../api/failure.js';
import { secretFree, words } from '../../api/masked.js';
import { userNameOf } from '../../kube/self.js';
import { waitAtMost } from '../../kube/timing.js';
import { Estate, readableNamespaces } from '../../views/estate.js';
import type { Environment } from '../environment.js';
import type { ClusterFlags } from '../flags.js';
import { inSession, type Session } from '../session.js';
import type { PageContext } from './context.js';
import { Guard } from './guard.js';
import { pageServer } from './server.js';

export type PageOptions = PageContext['flags'] & {
  listen: { host: string; port: number };
  /** Default: all that the user may see. */
  namespace?: string | undefined;
};

export interface Page {
  /** With the token. */
  url: string;
  /** One that works once, for a browser's command line. */
  ticketUrl(): string;
  close(): void;
}

/** A page that opens on a full list is better than one that opens a moment sooner. */
const FIRST_LIST_MS = 5000;
const RIGHTS_MS = 10_000;

/** Serves the page with the session's rights, until it is closed. */
export async function startPage(session: Session, flags: PageOptions): Promise<Page> {
  const { host, port: wanted } = flags.listen;
  const user = await userNameOf(session.client);
  const namespaces = flags.namespace ? [flags.namespace] : await readableNamespaces(session, session.namespace);
  const server = createServer().listen(wanted, host.replace(/^\[|\]$/g, ''));
  await once(server, 'listening').catch((error: unknown) => {
    throw new Error(`cannot listen on ${host}:${wanted}; choose another port with --listen (${messageOf(error)})`);
  });
  const { port } = server.address() as AddressInfo;
  const [guard, estate] = [new Guard(host, port), new Estate(session, namespaces)];
  const knownRefusals: PageContext['knownRefusals'] = new LRUCache({ max: 200, ttl: RIGHTS_MS });
  server.on('request', pageServer({ session, estate, user, knownRefusals, flags }, guard));
  await waitAtMost(estate.releases.started, FIRST_LIST_MS);
  const origin = `http://${host}:${port}`;
  return {
    url: `${origin}/?token=${guard.token}`,
    ticketUrl: () => `${origin}/?ticket=${guard.newTicket()}`,
    close() {
      estate.stop();
      server.close().closeAllConnections();
    },
  };
}

export function ui(flags: ClusterFlags & PageOptions & { open: boolean }, environment: Environment): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const { terminal, signal } = session;
    const page = await startPage(session, flags);
    try {
      terminal.print(secretFree(page.url));
      terminal.note(words`Whoever has this URL acts with your rights. Press Ctrl-C to stop.`);
      if (flags.open) {
        const { default: open } = await import('open');
        const tell = (): void => terminal.note(words`note: no browser could be started; open the URL yourself`);
        await open(page.ticketUrl()).then((browser) => browser.on('error', tell), tell);
      }
      if (!signal.aborted) await once(signal, 'abort');
    } finally {
      page.close();
    }
  });
}
