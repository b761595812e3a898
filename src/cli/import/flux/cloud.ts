import { dig } from '../../../api/json.js';
import type { CloudProvider, ClusterProvider, Spec } from '../../../api/spec.js';
import { PROVIDERS } from '../../../cloud/providers.js';
import type { KubeClient } from '../../../kube/client.js';
import { CONFIG_MAPS, pathOf } from '../../../kube/objects.js';
import { tryUrl } from '../../../source/urls.js';
import type { Findings } from '../draft.js';
import type { FluxFields } from './fields.js';

/** Flux's workload identity for a source. */
export interface FluxLogin {
  provider: CloudProvider;
  /** `namespace/name`. Without one, it is source-controller's own. */
  account: string | undefined;
}

const CLOUDS = new Map<unknown, CloudProvider>([
  ['aws', 'AWS'],
  ['gcp', 'GCP'],
  ['azure', 'Azure'],
]);

/** Takes a source's `provider` where Windvane can log in to its registry. Elsewhere it stays among the leftovers. */
export function registryLogin(source: FluxFields, url: string): FluxLogin | undefined {
  const provider = CLOUDS.get(source.peek('provider'));
  const { protocol, host = '' } = tryUrl(url) ?? {};
  if (!provider || protocol !== 'oci:' || source.peek('insecure') || !PROVIDERS[provider].isRegistry(host))
    return undefined;
  source.ignore('provider');
  // Flux asks no cloud where it has a Secret.
  if (source.peek('secretRef')) return undefined;
  const account = source.take('serviceAccountName');
  return { provider, account: account && `${source.namespace}/${account}` };
}

function holder(account: string | undefined): string {
  return account ? `ServiceAccount ${account}` : "Windvane's operator";
}

/** Flux logs in as the source's account, and Windvane as the release's. Gives what to do where they differ. */
export function loginAdvice({ provider, account }: FluxLogin, namespace: string, name: string | undefined): string[] {
  const own = name && `${namespace}/${name}`;
  if (own && own === account) return [];
  const fluxes = account ? holder(account) : 'source-controller';
  return [`before you apply it, let ${holder(own)} pull its chart in ${provider}, as ${fluxes} may`];
}

/**
 * For `kubeConfig.configMapRef`. `impersonated` is the account that Flux acts as in the other cluster. In Windvane the
 * release's account gives the cloud identity, so the one in the ConfigMap, or else `byDefault`, takes its place.
 */
export async function cloudCluster(
  client: KubeClient,
  flux: FluxFields,
  { impersonated, byDefault }: Record<'impersonated' | 'byDefault', string | undefined>,
  findings: Findings,
): Promise<Pick<Spec, 'kubeConfig' | 'serviceAccountName'>> {
  const name = flux.take('kubeConfig.configMapRef.name');
  if (!name) return {};
  const configMap = await client.get(pathOf(CONFIG_MAPS, flux.namespace, name));
  if (!configMap) throw new Error(`its ConfigMap ${flux.namespace}/${name} does not exist`);
  const data = (dig(configMap, 'data') ?? {}) as Record<string, string | undefined>;
  const given = (key: string): string | undefined => data[key]?.trim() || undefined;
  const cloud = CLOUDS.get(given('provider'));
  if (!cloud)
    throw new Error(
      `it reaches its cluster by the provider ${given('provider')}; give it a kubeconfig in a Secret first`,
    );

  const [address, account] = [given('address'), given('serviceAccountName') ?? byDefault];
  const server = address && (address.includes('://') ? address : `https://${address}`);
  const provider: ClusterProvider = { name: cloud, cluster: given('cluster'), server, caData: given('ca.crt') };
  if (impersonated)
    findings.changes.push(
      `it may gain rights: Flux acts as the account ${impersonated} in the other cluster, and Windvane would act as the ${cloud} identity itself`,
    );
  findings.warnings.push(
    account
      ? `ServiceAccount ${flux.namespace}/${account} gives its ${cloud} identity, and needs the right to read what the release refers to in this cluster`
      : `before you apply it, let ${holder(undefined)} into its cluster in ${cloud}, as helm-controller is`,
  );
  return { kubeConfig: { provider }, serviceAccountName: account };
}
