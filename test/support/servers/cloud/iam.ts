import { randomBytes } from 'node:crypto';
import { type Answer, type Call, passTo, type Service } from './internet.js';

/** Gives the user that a Kubernetes token stands for, if it is valid for this audience. */
export type Review = (token: string, audience: string) => Promise<string | undefined>;

/** What every simulated cloud keeps: whom it trusts, and what it has given out. */
export class Iam {
  /** For each cloud identity, the Kubernetes user that may take it. */
  readonly trusted = new Map<string, string>();
  /** The identities that may pull charts. */
  readonly pullers = new Set<string>();
  readonly issued: { token: string; identity: string; use: string; expiresAt: number }[] = [];
  lifeSeconds = 3600;

  constructor(readonly review: Review) {}

  async mayTake(identity: string, token: string, audience: string) {
    const user = await this.review(token, audience);
    return user !== undefined && this.trusted.get(identity) === user;
  }

  /** `shape` makes a token of random text. */
  issue(identity: string, use: string, shape = (random: string) => random) {
    const expiresAt = Date.now() + this.lifeSeconds * 1000;
    const token = shape(randomBytes(24).toString('hex'));
    this.issued.push({ token, identity, use, expiresAt });
    return token;
  }

  holderOf(token: string | undefined, use: string) {
    return this.issued.find((each) => each.token === token && each.use === use && each.expiresAt > Date.now())
      ?.identity;
  }
}

export const bearerIn = ({ headers }: Call) => /^Bearer (.*)/.exec(headers.authorization ?? '')?.[1];

export function passwordIn({ headers }: Call, user: string) {
  const pair = atob(/^Basic (.*)/.exec(headers.authorization ?? '')?.[1] ?? '');
  return pair.startsWith(`${user}:`) ? pair.slice(user.length + 1) : undefined;
}

/** Like a careless registry, it quotes what it was sent. */
function denied({ headers }: Call, identity: string | undefined, challenge: string): Answer {
  const message = identity ? `${identity} may not pull with ${headers.authorization}` : 'authentication required';
  const body = { errors: [{ code: 'DENIED', message }] };
  return { status: identity ? 403 : 401, headers: { 'www-authenticate': challenge }, body };
}

/** A cloud's registry, before the real one at `storage`. With a `tokenPath` it has a token service there. */
export function registryOf(iam: Iam, storage: string, user: string, use: string, tokenPath?: string): Service {
  return (call) => {
    const { origin, host, pathname } = call.url;
    const byPassword = iam.holderOf(passwordIn(call, user), use);
    const challenge = tokenPath ? `Bearer realm="${origin}${tokenPath}",service="${host}"` : `Basic realm="${origin}"`;
    if (pathname === tokenPath)
      return byPassword ? { body: { token: iam.issue(byPassword, 'pull') } } : denied(call, undefined, challenge);
    const identity = tokenPath ? iam.holderOf(bearerIn(call), 'pull') : byPassword;
    return iam.pullers.has(identity) ? passTo(storage, call) : denied(call, identity, challenge);
  };
}
