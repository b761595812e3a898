import { Failure } from '../api/failure.js';
import type { ClusterProvider } from '../api/spec.js';
import type { Connection } from '../kube/connection.js';
import { tryUrl } from '../source/urls.js';
import type { CloudLogin } from './login.js';
import { PROVIDERS } from './providers.js';
import type { ClusterEndpoint } from './types.js';

const PEM = '-----BEGIN CERTIFICATE-----';

function invalid(field: string, advice: string): Failure {
  return new Failure('InvalidSpec', `kubeConfig.provider.${field} must be ${advice}`);
}

/** What the spec says of the endpoint. Throws a `Failure` for a field that is not valid. */
export function givenEndpoint({ name, cluster, server, caData }: ClusterProvider): Partial<ClusterEndpoint> {
  const { clusterName, clusterExample } = PROVIDERS[name];
  if (cluster && !clusterName.test(cluster)) throw invalid('cluster', `the name in ${name}: ${clusterExample}`);
  const url = tryUrl(server ?? '');
  if (server && (url?.protocol !== 'https:' || url.username || url.password))
    throw invalid('server', 'an https:// URL without a login');
  const ca = caData && (caData.includes(PEM) ? caData : Buffer.from(caData, 'base64').toString());
  if (caData && !ca?.includes(PEM)) throw invalid('caData', 'a certificate in PEM form, or the base64 of that');
  return { server, ca };
}

/** The cloud is asked for what the spec leaves out. */
export async function endpointOf(provider: ClusterProvider, login: CloudLogin): Promise<ClusterEndpoint> {
  const { server, ca } = givenEndpoint(provider);
  if (server && (ca || !provider.cluster)) return { server, ca };
  const found = await login.clusterEndpoint(provider.cluster ?? '');
  return { server: server ?? found.server, ca: ca ?? found.ca };
}

export function cloudConnection(
  { server, ca }: ClusterEndpoint,
  cluster: string | undefined,
  login: CloudLogin,
): Connection {
  return {
    server,
    credentials: async (freshness) => ({ ca, token: await login.clusterToken(cluster, freshness === 'renewed') }),
  };
}
