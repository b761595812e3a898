import type { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Refusals } from '../../views/actions.js';
import type { Estate } from '../../views/estate.js';
import type { Session } from '../session.js';
import type { ToolFlags } from '../tools.js';

/** What one request of the page is answered from. The session ends with the request. */
export interface PageContext {
  session: Session;
  estate: Estate;
  user: string;
  /** By UID. The page asks again at each change of a resource, and rights change rarely. */
  knownRefusals: LRUCache<string, Refusals>;
  flags: ToolFlags & { readOnly?: boolean | undefined };
}

/** An answer other than 200, in words for the person at the page. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Names go into paths and selectors of the API server. */
export const objectName = z.string().regex(/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/);
export const named = z.object({ namespace: objectName, name: objectName });
export const subject = named.extend({ kind: z.enum(['release', 'set']) });

/** The session of a command that was given `-n namespace`, and the name as that command would take it. */
export function asCommandLine(session: Session, { kind, namespace, name }: z.infer<typeof subject>): [Session, string] {
  return [{ ...session, namespace, scope: namespace }, kind === 'set' ? `set/${name}` : name];
}
