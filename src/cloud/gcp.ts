import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { AuthClient, gaxios } from 'google-auth-library';
import { isObject, stringAt, tryJson } from '../api/json.js';
import { decodeText } from '../api/text.js';
import { describeStatus } from '../source/http/errors.js';
import { claimsOf, missingAnnotation } from './accounts.js';
import type { CloudHttp } from './http.js';
import { GKE_CLUSTER } from './providers.js';
import type { Account, CloudContext, Expiring, Principal } from './types.js';

const ACCOUNT_ANNOTATION = 'iam.gke.io/gcp-service-account';
/** For a cluster outside GKE. Google has no annotation for it, and Flux's is the one in use. */
const POOL_ANNOTATION = 'gcp.auth.fluxcd.io/workload-identity-provider';
const GKE_API = 'https://container.googleapis.com/v1/';
/** GKE knows a caller by its email address only with the second. */
const SCOPES = ['https://www.googleapis.com/auth/cloud-platform', 'https://www.googleapis.com/auth/userinfo.email'];

async function transporterOf(http: CloudHttp): Promise<gaxios.Gaxios> {
  const { gaxios } = await import('google-auth-library');
  const fetchImplementation: typeof fetch = async (input, init) => {
    const request = new Request(input, init);
    const { status, headers, text } = await http.send({
      url: new URL(request.url),
      method: request.method,
      headers: Object.fromEntries(request.headers),
      body: (await request.text()) || undefined,
    });
    // The library would take the page of a proxy for an answer of Google's.
    if (!isObject(tryJson(text)))
      throw new Error(`${new URL(request.url).host} answered ${describeStatus(status)}, and no JSON`);
    return new Response(text, { status, headers });
  };
  return new gaxios.Gaxios({ fetchImplementation });
}

function principal(newClient: (transporter: gaxios.Gaxios) => Promise<AuthClient>, http: CloudHttp): Principal {
  const accessToken = async (): Promise<Expiring<string>> => {
    const { BaseExternalAccountClient } = await import('google-auth-library');
    const transporter = await transporterOf(http);
    const client = await newClient(transporter);
    // The library gives the transporter to all but the part that calls STS.
    if (client instanceof BaseExternalAccountClient)
      Object.assign(Reflect.get(client, 'stsCredential'), { transporter });
    const { token } = await client.getAccessToken();
    if (!token) throw new Error('Google gave no token');
    return { value: token, expiresAt: Number(client.credentials.expiry_date) };
  };
  return {
    async registryPassword() {
      const { value, expiresAt } = await accessToken();
      return { value: { username: 'oauth2accesstoken', password: value }, expiresAt };
    },

    async clusterEndpoint(name) {
      const headers = { authorization: `Bearer ${(await accessToken()).value}` };
      const cluster = await http.json({ url: new URL(GKE_API + name), method: 'GET', headers });
      const address = stringAt(cluster, 'endpoint');
      if (!address) throw new Error('the cluster has no IP endpoint; give its DNS endpoint as server, without cluster');
      return { server: `https://${address}`, ca: atob(stringAt(cluster, 'masterAuth', 'clusterCaCertificate') ?? '') };
    },

    clusterToken: accessToken,
  };
}

/** What Google knows the account's cluster as, and the audience that it wants in the account's tokens. */
async function poolOf(account: Account): Promise<{ provider: string; tokenAudience: string }> {
  const named = account.annotations[POOL_ANNOTATION]?.replace(/^(https:)?\/\/iam\.googleapis\.com\//, '');
  if (named) return { provider: `//iam.googleapis.com/${named}`, tokenAudience: `//iam.googleapis.com/${named}` };
  // GKE names the cluster as the issuer of its tokens, which spares a question to the metadata service.
  const issuer = stringAt(claimsOf(await account.tokenFor('windvane')), 'iss') ?? '';
  const project = issuer.startsWith(GKE_API) && GKE_CLUSTER.exec(issuer.slice(GKE_API.length))?.[1];
  if (!project) throw missingAnnotation(account, `${POOL_ANNOTATION}, which is needed outside GKE,`);
  const pool = `${project}.svc.id.goog`;
  return { provider: `identitynamespace:${pool}:${issuer}`, tokenAudience: pool };
}

export function accountPrincipal(account: Account, { http }: CloudContext): Principal {
  const email = account.annotations[ACCOUNT_ANNOTATION];
  const impersonation =
    email &&
    `https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/${encodeURIComponent(email).replace('%40', '@')}:generateAccessToken`;
  return principal(async (transporter) => {
    const { IdentityPoolClient } = await import('google-auth-library');
    const { provider, tokenAudience } = await poolOf(account);
    return new IdentityPoolClient({
      audience: provider,
      subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
      subject_token_supplier: { getSubjectToken: () => account.tokenFor(tokenAudience) },
      service_account_impersonation_url: impersonation || undefined,
      scopes: SCOPES,
      transporter,
    });
  }, http);
}

/** The file of Application Default Credentials: a pod's federation, or what `gcloud` saved for a person. */
export async function ownPrincipal({ env, http }: CloudContext): Promise<Principal | undefined> {
  const saved = join(
    env.CLOUDSDK_CONFIG ?? join(env.HOME ?? '/', '.config/gcloud'),
    'application_default_credentials.json',
  );
  const path = env.GOOGLE_APPLICATION_CREDENTIALS || (existsSync(saved) && saved);
  if (!path) return undefined;
  return principal(async (transporter) => {
    const { GoogleAuth } = await import('google-auth-library');
    const credentials = tryJson(decodeText(await readFile(path)));
    if (!isObject(credentials)) throw new Error(`${path} is not a file of credentials in JSON`);
    return new GoogleAuth({ scopes: SCOPES }).fromJSON(credentials, { transporter });
  }, http);
}
