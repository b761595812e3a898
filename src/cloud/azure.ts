import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { HttpClient } from '@azure/core-rest-pipeline';
import type { TokenCredential } from '@azure/identity';
import { dig, numberAt, stringAt } from '../api/json.js';
import { findOnPath } from '../api/on-path.js';
import { parseYamlDocuments } from '../yaml/yaml.js';
import { claimsOf, missingAnnotation } from './accounts.js';
import { azureCloudOf } from './providers.js';
import type { Account, CloudContext, Expiring, Principal } from './types.js';

const CLIENT_ANNOTATION = 'azure.workload.identity/client-id';
const TENANT_ANNOTATION = 'azure.workload.identity/tenant-id';
const REGISTRY_SCOPE = 'https://containerregistry.azure.net/.default';
/** The application that stands for the API servers of AKS in every tenant. */
const AKS_SCOPE = '6dae42f8-4368-4678-94ff-3960e28e3630/.default';
/** Tells ACR that the password is a refresh token. */
const TOKEN_USER = '00000000-0000-0000-0000-000000000000';

async function federated(
  tenant: string,
  client: string,
  assertion: () => Promise<string>,
  { env, http }: CloudContext,
): Promise<TokenCredential> {
  const { ClientAssertionCredential } = await import('@azure/identity');
  const { createHttpHeaders } = await import('@azure/core-rest-pipeline');
  const httpClient: HttpClient = {
    async sendRequest(request) {
      const { url, method, headers, body } = request;
      const text = body ? String(body) : undefined;
      const response = await http.send({ url: new URL(url), method, headers: headers.toJSON(), body: text });
      const { status } = response;
      return { request, status, headers: createHttpHeaders(response.headers), bodyAsText: response.text };
    },
  };
  return new ClientAssertionCredential(tenant, client, assertion, {
    authorityHost: env.AZURE_AUTHORITY_HOST,
    disableInstanceDiscovery: true,
    retryOptions: { maxRetries: 0 },
    httpClient,
  });
}

/** A credential remembers its tokens, so each call makes a new one. */
function principal(newCredential: () => Promise<TokenCredential>, { env, http }: CloudContext): Principal {
  const accessToken = async (scope: string): Promise<Expiring<string>> => {
    const given = await (await newCredential()).getToken(scope);
    if (!given) throw new Error('Microsoft Entra ID gave no token');
    return { value: given.token, expiresAt: given.expiresOnTimestamp };
  };
  return {
    async registryPassword(host) {
      const { value, expiresAt } = await accessToken(REGISTRY_SCOPE);
      const answer = await http.json({
        url: new URL(`https://${host}/oauth2/exchange`),
        method: 'POST',
        headers: { 'content-type': 'application/x-www-form-urlencoded' },
        body: String(new URLSearchParams({ grant_type: 'access_token', service: host, access_token: value })),
      });
      const password = stringAt(answer, 'refresh_token');
      if (!password) throw new Error(`${host} gave no refresh token`);
      const seconds = numberAt(claimsOf(password), 'exp');
      return { value: { username: TOKEN_USER, password }, expiresAt: seconds ? seconds * 1000 : expiresAt };
    },

    async clusterEndpoint(id) {
      const manager = `https://${azureCloudOf(env).manager}`;
      const { value } = await accessToken(`${manager}/.default`);
      const answer = await http.json({
        url: new URL(`${manager}${id}/listClusterUserCredential?api-version=2024-09-01`),
        method: 'POST',
        headers: { authorization: `Bearer ${value}` },
      });
      const [kubeconfig] = parseYamlDocuments(atob(stringAt(answer, 'kubeconfigs', 0, 'value') ?? ''));
      // Without Entra ID the kubeconfig has a certificate of an administrator, and the cluster takes no token.
      if (dig(kubeconfig, 'users', 0, 'user', 'client-key-data'))
        throw new Error('the cluster does not use Microsoft Entra ID; turn that on, or use kubeConfig.secretRef');
      const cluster = dig(kubeconfig, 'clusters', 0, 'cluster');
      const server = stringAt(cluster, 'server');
      if (!server) throw new Error('Azure gave no address for the cluster');
      return { server, ca: atob(stringAt(cluster, 'certificate-authority-data') ?? '') };
    },

    clusterToken: () => accessToken(AKS_SCOPE),
  };
}

export function accountPrincipal(account: Account, context: CloudContext): Principal {
  const client = account.annotations[CLIENT_ANNOTATION];
  // As for a pod, the tenant defaults to the cluster's.
  const tenant = account.annotations[TENANT_ANNOTATION] || context.env.AZURE_TENANT_ID;
  if (!client || !tenant) throw missingAnnotation(account, client ? TENANT_ANNOTATION : CLIENT_ANNOTATION);
  const assertion = (): Promise<string> => account.tokenFor('api://AzureADTokenExchange');
  return principal(() => federated(tenant, client, assertion, context), context);
}

/** What the workload identity webhook gave the pod, or a person's `az login`. */
export async function ownPrincipal(context: CloudContext): Promise<Principal | undefined> {
  const { AZURE_TENANT_ID: tenant, AZURE_CLIENT_ID: client, AZURE_FEDERATED_TOKEN_FILE: tokenFile } = context.env;
  if (tenant && client && tokenFile)
    return principal(() => federated(tenant, client, () => readFile(tokenFile, 'utf8'), context), context);
  const { AZURE_CONFIG_DIR: directory = join(context.env.HOME ?? '/', '.azure') } = context.env;
  if (!existsSync(join(directory, 'azureProfile.json')) || !(await findOnPath('az', context.env))) return undefined;
  return principal(async () => new (await import('@azure/identity')).AzureCliCredential(), context);
}
