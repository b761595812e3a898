import { randomUUID } from 'node:crypto';
import { toYaml } from '../../../../src/yaml/yaml.js';
import { bearerIn, type Iam, registryOf } from './iam.js';
import type { Call } from './internet.js';

const TENANT = '11111111-2222-3333-4444-555555555555';
const CLUSTER = '/subscriptions/99999999/resourceGroups/shop/providers/Microsoft.ContainerService/managedClusters/edge';
const SCOPES = {
  'https://containerregistry.azure.net/.default': 'acr',
  'https://management.azure.com/.default': 'arm',
  '6dae42f8-4368-4678-94ff-3960e28e3630/.default': 'aks',
};

/** After Microsoft's references for federated credentials, ACR's OAuth exchange and AKS. */
export function azure(iam: Iam, { storage, cluster }) {
  const registry = 'shop.azurecr.io';
  const audience = 'api://AzureADTokenExchange';
  const pull = registryOf(iam, storage, '00000000-0000-0000-0000-000000000000', 'registry', '/oauth2/token');
  const webToken = (random: string) =>
    [{ alg: 'RS256' }, { exp: Date.now() / 1000 + iam.lifeSeconds }, random]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
  return {
    registry,
    cluster: CLUSTER,
    audience,
    annotations: (identity: string) => ({
      'azure.workload.identity/client-id': identity,
      'azure.workload.identity/tenant-id': TENANT,
    }),
    podEnvironment: async (identity: string, tokenFile: string) => ({
      AZURE_CLIENT_ID: identity,
      AZURE_TENANT_ID: TENANT,
      AZURE_FEDERATED_TOKEN_FILE: tokenFile,
    }),
    clusterUser: (token: string) => iam.holderOf(token, 'aks'),
    services: {
      async 'login.microsoftonline.com'({ url, body }: Call) {
        const form = new URLSearchParams(body);
        const [identity, use] = [form.get('client_id'), SCOPES[form.get('scope')]];
        const isValid = url.pathname === `/${TENANT}/oauth2/v2.0/token` && use;
        if (isValid && (await iam.mayTake(identity, form.get('client_assertion'), audience))) {
          const token = iam.issue(identity, use, webToken);
          return { body: { token_type: 'Bearer', access_token: token, expires_in: iam.lifeSeconds } };
        }
        const [trace, timestamp] = [randomUUID(), new Date().toISOString().replace('T', ' ').replace(/\..*/, 'Z')];
        const description = `AADSTS700213: Not authorized to take this identity. Trace ID: ${trace} Correlation ID: ${trace} Timestamp: ${timestamp}`;
        const error = { error: 'invalid_client', error_description: description, error_codes: [700213] };
        return { status: 401, body: { ...error, timestamp, trace_id: trace, correlation_id: trace } };
      },
      [registry](call: Call) {
        if (call.url.pathname !== '/oauth2/exchange') return pull(call);
        const form = new URLSearchParams(call.body);
        const identity = form.get('service') === registry && iam.holderOf(form.get('access_token'), 'acr');
        return identity ? { body: { refresh_token: iam.issue(identity, 'registry', webToken) } } : { status: 401 };
      },
      'management.azure.com'(call: Call) {
        if (!iam.holderOf(bearerIn(call), 'arm') || call.url.pathname !== `${CLUSTER}/listClusterUserCredential`)
          return { status: 403, body: { error: { code: 'AuthorizationFailed', message: 'No such right' } } };
        const kubeconfig = {
          clusters: [
            { name: 'edge', cluster: { server: cluster.server, 'certificate-authority-data': btoa(cluster.ca) } },
          ],
          users: [{ name: 'user', user: { exec: { command: 'kubelogin' } } }],
        };
        return { body: { kubeconfigs: [{ name: 'clusterUser', value: btoa(toYaml(kubeconfig)) }] } };
      },
    },
  };
}
