import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { STSClientConfig } from '@aws-sdk/client-sts';
import { missingAnnotation } from './accounts.js';
import type { CloudHttp } from './http.js';
import { ECR_HOST, EKS_CLUSTER } from './providers.js';
import type { Account, CloudContext, Principal } from './types.js';

interface Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
  expiration?: Date | undefined;
}

type ClientConfig = Pick<STSClientConfig, 'requestHandler' | 'maxAttempts' | 'defaultsMode'> & { region: string };
type KeySource = (config: ClientConfig) => Promise<Keys>;

/** The part of the SDK's request that says what to send. */
interface SdkRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number | undefined;
  path: string;
  query?: Record<string, string> | undefined;
  headers: Record<string, string>;
  body?: string | Uint8Array | undefined;
}

const ROLE_ANNOTATION = 'eks.amazonaws.com/role-arn';
const AUDIENCE_ANNOTATION = 'eks.amazonaws.com/audience';
/** EKS honours a token for 15 minutes, whatever the URL in it says. */
const EKS_TOKEN_MS = 14 * 60_000;

function urlOf({ protocol, hostname, port, path, query }: SdkRequest): URL {
  const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`);
  url.search = String(new URLSearchParams(query));
  return url;
}

function configFor(region: string, http: CloudHttp): ClientConfig {
  const handle = async (request: SdkRequest): Promise<unknown> => {
    const body = request.body instanceof Uint8Array ? new TextDecoder().decode(request.body) : request.body;
    const { status, headers, text } = await http.send({ ...request, url: urlOf(request), body });
    return { response: { statusCode: status, headers, body: Buffer.from(text) } };
  };
  // The release retries. The mode `auto`, which the environment could name, asks the metadata service for the region.
  return { region, requestHandler: { handle }, maxAttempts: 1, defaultsMode: 'standard' };
}

function webIdentity(role: string, session: string, token: () => Promise<string>): KeySource {
  return async (config) => {
    const { STSClient, AssumeRoleWithWebIdentityCommand } = await import('@aws-sdk/client-sts');
    const input = { RoleArn: role, RoleSessionName: session.slice(0, 64), WebIdentityToken: await token() };
    // The call is not signed, and with no credentials given the client would look for some.
    const client = new STSClient({ ...config, credentials: { accessKeyId: '', secretAccessKey: '' } });
    const { Credentials } = await client.send(new AssumeRoleWithWebIdentityCommand(input));
    return {
      accessKeyId: Credentials?.AccessKeyId ?? '',
      secretAccessKey: Credentials?.SecretAccessKey ?? '',
      sessionToken: Credentials?.SessionToken,
      expiration: Credentials?.Expiration,
    };
  };
}

function principal(keys: KeySource, http: CloudHttp): Principal {
  const signedIn = async (region = ''): Promise<ClientConfig & { credentials: Keys }> => {
    const config = configFor(region, http);
    return { ...config, credentials: await keys(config) };
  };
  return {
    async registryPassword(host) {
      const [, region, dualStackRegion] = ECR_HOST.exec(host) ?? [];
      const { ECRClient, GetAuthorizationTokenCommand } = await import('@aws-sdk/client-ecr');
      const client = new ECRClient(await signedIn(region ?? dualStackRegion));
      const [data] = (await client.send(new GetAuthorizationTokenCommand({}))).authorizationData ?? [];
      const [, username, password] = /^([^:]*):(.+)$/s.exec(atob(data?.authorizationToken ?? '')) ?? [];
      if (!username || !password) throw new Error('ECR gave no password');
      return { value: { username, password }, expiresAt: Number(data?.expiresAt) };
    },

    async clusterEndpoint(arn) {
      const [, region, name] = EKS_CLUSTER.exec(arn) ?? [];
      const { EKSClient, DescribeClusterCommand } = await import('@aws-sdk/client-eks');
      const { cluster } = await new EKSClient(await signedIn(region)).send(new DescribeClusterCommand({ name }));
      // EKS looks the name up in the caller's account, which may have a namesake of the cluster that is meant.
      if (cluster?.arn !== arn)
        throw new Error(`the role is in the account of ${cluster?.arn}; for another account, give server and caData`);
      if (!cluster.endpoint) throw new Error(`the cluster is ${cluster.status}, and has no address yet`);
      return { server: cluster.endpoint, ca: atob(cluster.certificateAuthority?.data ?? '') };
    },

    /** A token is a signed request for the caller's identity, which the cluster sends to STS. */
    async clusterToken(arn = '') {
      const [, region, name = ''] = EKS_CLUSTER.exec(arn) ?? [];
      const { STSClient } = await import('@aws-sdk/client-sts');
      const { SignatureV4 } = await import('@smithy/signature-v4');
      const signing = await signedIn(region);
      const { config } = new STSClient(signing);
      const { hostname } = config.endpointProvider({ Region: region }).url;
      const request = {
        method: 'GET',
        protocol: 'https:',
        hostname,
        path: '/',
        query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
        headers: { host: hostname, 'x-k8s-aws-id': name },
      };
      const { credentials, region: signingRegion } = signing;
      const signer = new SignatureV4({ credentials, region: signingRegion, service: 'sts', sha256: config.sha256 });
      const signed = await signer.presign(request, { expiresIn: 60 });
      const url = urlOf({ ...request, query: signed.query as Record<string, string> });
      const keysEnd = credentials.expiration?.getTime() ?? Number.POSITIVE_INFINITY;
      return {
        value: `k8s-aws-v1.${Buffer.from(url.href).toString('base64url')}`,
        expiresAt: Math.min(Date.now() + EKS_TOKEN_MS, keysEnd),
      };
    },
  };
}

export function accountPrincipal(account: Account, { http }: CloudContext): Principal {
  const { namespace, name, annotations } = account;
  const role = annotations[ROLE_ANNOTATION];
  if (!role) throw missingAnnotation(account, ROLE_ANNOTATION);
  const token = (): Promise<string> => account.tokenFor(annotations[AUDIENCE_ANNOTATION] || 'sts.amazonaws.com');
  return principal(webIdentity(role, `${name}.${namespace}`, token), http);
}

/** A default profile often holds only a region. */
function hasDefaultLogin(path: string): boolean {
  const sections = existsSync(path) ? readFileSync(path, 'utf8').split(/^(?=\s*\[)/m) : [];
  const own = sections.filter((section) => /^\s*\[(profile )?default\]/.test(section));
  return /^\s*(aws_access_key_id|role_arn|credential_process|sso_\w+|login_session)\s*=/m.test(own.join('\n'));
}

/** In the order of AWS's own tools: keys, a named profile, a role for the pod, EKS Pod Identity, the default profile. */
function ownKeys(env: CloudContext['env']): KeySource | undefined {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const { AWS_ROLE_ARN: role, AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile } = env;
  const filepath = env.AWS_SHARED_CREDENTIALS_FILE ?? join(env.HOME ?? '/', '.aws/credentials');
  const configFilepath = env.AWS_CONFIG_FILE ?? join(env.HOME ?? '/', '.aws/config');
  const profile: KeySource = async (clientConfig) => {
    const { fromIni } = await import('@aws-sdk/credential-provider-ini');
    const { requestHandler } = clientConfig;
    return fromIni({ profile: env.AWS_PROFILE, filepath, configFilepath, clientConfig: { requestHandler } })();
  };
  const podIdentity: KeySource = async () => {
    const { fromHttp } = await import('@aws-sdk/credential-provider-http');
    return fromHttp({
      awsContainerCredentialsFullUri: env.AWS_CONTAINER_CREDENTIALS_FULL_URI,
      awsContainerAuthorizationTokenFile: env.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE,
      maxRetries: 0,
    })();
  };

  if (accessKeyId && secretAccessKey)
    return async () => ({ accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN });
  if (env.AWS_PROFILE) return profile;
  if (role && tokenFile)
    return webIdentity(role, env.AWS_ROLE_SESSION_NAME || 'windvane', () => readFile(tokenFile, 'utf8'));
  if (env.AWS_CONTAINER_CREDENTIALS_FULL_URI) return podIdentity;
  return [filepath, configFilepath].some(hasDefaultLogin) ? profile : undefined;
}

export async function ownPrincipal({ env, http }: CloudContext): Promise<Principal | undefined> {
  const keys = ownKeys(env);
  return keys && principal(keys, http);
}
