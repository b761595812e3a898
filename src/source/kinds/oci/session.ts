import { type Json, numberAt, stringAt, tryJson } from '../../../api/json.js';
import type { SourceContext } from '../../context.js';
import type { HttpRequest } from '../../http/client.js';
import { type Access, mayIdentify } from '../../http/credentials.js';
import { type HttpResponse, unavailable } from '../../http/response.js';
import type { RegistryLogin } from '../../types.js';
import { shown, tryUrl } from '../../urls.js';
import { type Login, loginFor } from './login.js';

interface Pass {
  authorization: string | undefined;
  expires: number;
}

const DEFAULT_TOKEN_SECONDS = 60;
const USED_SHARE_OF_LIFE = 0.9;
const CLOUD_ADVICE = "give the release's cloud identity the right to pull from this repository";

function parameterOf(challenge: string, name: string): string | undefined {
  const match = new RegExp(`[\\s,]${name}=(?:"([^"]*)"|([^\\s,]*))`, 'i').exec(challenge);
  return match?.[1] ?? match?.[2];
}

export function parseAnswer(subject: string, body: Buffer): Json {
  const answer = tryJson(body.toString());
  if (answer === undefined) throw unavailable(subject, 'the answer is not JSON; check that this is an OCI registry');
  return answer;
}

/** Requests to one repository of a registry with one set of credentials. Its token is shared with no other. */
export class RegistrySession {
  readonly #name: string;
  readonly #repository: string;
  readonly #login: Login;
  /** Set if the login is a cloud's. */
  readonly #cloud: RegistryLogin | undefined;
  /** What every request says of itself. */
  readonly #asker: Pick<HttpRequest, 'access' | 'loginAdvice'>;
  /** Whether `--allowed-source` names it, as `oci://` or by its HTTP origin. That covers its API. */
  readonly #isListed: boolean;
  #challenge: string | undefined;
  #pass: Promise<Pass> | undefined;
  /** A cloud's login that was refused is not offered again. */
  #wasRefused = false;

  /** `api` is the repository's URL below `/v2/`. */
  constructor(
    private readonly context: SourceContext,
    reference: URL,
    private readonly api: URL,
    access: Access,
  ) {
    this.#name = shown(reference);
    this.#repository = reference.pathname.slice(1);
    this.#isListed = [reference, new URL(reference.pathname, api)].some((url) => context.allowed.lists(url));
    this.#login = loginFor(reference, access.secret, mayIdentify(access, api));
    const hasLogin = this.#login.authorization ?? this.#login.identityToken;
    this.#cloud = !hasLogin && access.cloudLogin?.serves(api) ? access.cloudLogin : undefined;
    this.#asker = this.#cloud
      ? { access: { ...access, passCredentials: false }, loginAdvice: CLOUD_ADVICE }
      : { access };
  }

  async send(request: Pick<HttpRequest, 'url' | 'headers' | 'method'>): Promise<HttpResponse> {
    const send = ({ authorization }: Partial<Pass> = {}): Promise<HttpResponse> =>
      this.context.http.send({
        ...request,
        ...this.#asker,
        authorization,
        trustedPrefix: this.#isListed ? this.api : undefined,
        place: this.#name,
        subject: this.#name,
      });
    let used = this.#pass;
    if (used && (await used).expires <= Date.now()) used = this.#renew(used);
    const response = await send(await used);
    // Only the registry may say where its credentials go, not a host that it redirects to.
    if (response.status !== 401 || response.url.origin !== this.api.origin) return response;
    response.discard();
    this.#challenge = response.header('www-authenticate');
    const second = await send(await this.#renew(used));
    this.#wasRefused = second.status === 401 || second.status === 403;
    return second;
  }

  /** Requests that find the same pass stale share one renewal. */
  #renew(stale: Promise<Pass> | undefined): Promise<Pass> {
    if (this.#pass && this.#pass !== stale) return this.#pass;
    this.#pass = this.#answerChallenge().catch((error: unknown) => {
      this.#pass = undefined;
      throw error;
    });
    return this.#pass;
  }

  async #answerChallenge(): Promise<Pass> {
    const challenge = this.#challenge ?? '';
    const fromCloud = await this.#cloud?.authorization(this.api, this.#wasRefused);
    this.#wasRefused = false;
    const { authorization, identityToken }: Login = fromCloud ?? this.#login;
    if (!/^bearer\s/i.test(challenge) || authorization?.startsWith('Bearer ')) {
      return { authorization, expires: fromCloud?.renewAt ?? Number.POSITIVE_INFINITY };
    }
    const realm = tryUrl(parameterOf(challenge, 'realm') ?? '');
    if (!realm || (realm.protocol !== 'https:' && realm.protocol !== this.api.protocol)) {
      throw unavailable(this.#name, 'the registry names no token service with an https:// URL');
    }
    const subject = `the token service ${shown(realm)} of ${this.#name}`;
    if (fromCloud && realm.origin !== this.api.origin)
      throw unavailable(this.#name, `it asks for the cloud's login to be sent to another host, ${realm.host}`);

    // A proxy may know the repository by another name. Like Helm, ask for both.
    const named = parameterOf(challenge, 'scope')?.split(' ').filter(Boolean) ?? [];
    const scopes = [...new Set([...named, `repository:${this.#repository}:pull`])];
    const service = parameterOf(challenge, 'service') ?? '';
    const request: HttpRequest = {
      ...this.#asker,
      url: realm,
      trustedPrefix: this.#isListed && realm.origin === this.api.origin ? realm : undefined,
      place: subject,
      subject: `a token from ${subject}`,
    };
    if (identityToken) {
      request.method = 'POST';
      request.headers = { 'content-type': 'application/x-www-form-urlencoded' };
      const grant = { grant_type: 'refresh_token', client_id: 'windvane', refresh_token: identityToken };
      request.body = String(new URLSearchParams({ service, scope: scopes.join(' '), ...grant }));
    } else {
      realm.searchParams.set('service', service);
      for (const scope of scopes) realm.searchParams.append('scope', scope);
      request.authorization = authorization;
    }
    const askedAt = Date.now();
    const response = await this.context.http.send(request);
    this.#wasRefused = response.status === 401 || response.status === 403;
    if (response.status !== 200) throw await response.refusal();
    const answer = parseAnswer(this.#name, await response.buffer());
    const token = stringAt(answer, 'token') || stringAt(answer, 'access_token');
    if (!token) throw unavailable(this.#name, `${subject} gave no token`);
    const lifeMs = (numberAt(answer, 'expires_in') ?? DEFAULT_TOKEN_SECONDS) * 1000;
    return { authorization: `Bearer ${token}`, expires: askedAt + lifeMs * USED_SHARE_OF_LIFE };
  }
}
