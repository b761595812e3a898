import type { CloudProvider } from '../api/spec.js';
import type { Environment } from './types.js';

/** It becomes a part of host names, in which a word such as `s3` would lead to anyone's bucket. */
const REGION = '([a-z]{2,4}(?:-[a-z]+)+-\\d+)';
export const ECR_HOST = new RegExp(
  String.raw`^\d{12}\.(?:dkr\.ecr(?:-fips)?\.${REGION}\.amazonaws\.(?:com|com\.cn|eu)|dkr-ecr(?:-fips)?\.${REGION}\.on\.(?:aws|amazonwebservices\.com\.cn))$`,
);
export const EKS_CLUSTER = new RegExp(String.raw`^arn:aws[a-z-]*:eks:${REGION}:\d{12}:cluster/(\w[\w-]*)$`);
export const GKE_CLUSTER = /^projects\/(\w[\w.:-]*)\/locations\/[a-z0-9-]+\/clusters\/[a-z0-9-]+$/;

const AZURE_PUBLIC = { authority: 'login.microsoftonline.com', manager: 'management.azure.com', registries: 'io' };
const AZURE_SOVEREIGN = [
  { authority: 'login.microsoftonline.us', manager: 'management.usgovcloudapi.net', registries: 'us' },
  { authority: 'login.chinacloudapi.cn', manager: 'management.chinacloudapi.cn', registries: 'cn' },
  { authority: 'login.partner.microsoftonline.cn', manager: 'management.chinacloudapi.cn', registries: 'cn' },
];

/** Azure is several clouds, and the token of one is not for another. */
export function azureCloudOf(env: Environment): typeof AZURE_PUBLIC {
  return AZURE_SOVEREIGN.find(({ authority }) => env.AZURE_AUTHORITY_HOST?.includes(authority)) ?? AZURE_PUBLIC;
}

/** What is known of a cloud without loading its SDK. */
export interface Provider {
  /** Only these hosts ever get a registry password. `env` narrows them to the part of the cloud that it names. */
  isRegistry(hostname: string, env?: Environment): boolean;
  registryExample: string;
  clusterName: RegExp;
  clusterExample: string;
}

export const PROVIDERS: Record<CloudProvider, Provider> = {
  AWS: {
    isRegistry: (hostname) => ECR_HOST.test(hostname),
    registryExample: 'ACCOUNT.dkr.ecr.REGION.amazonaws.com',
    clusterName: EKS_CLUSTER,
    clusterExample: 'arn:aws:eks:REGION:ACCOUNT:cluster/NAME',
  },
  GCP: {
    isRegistry: (hostname) => /^(([a-z0-9-]+\.)?gcr\.io|[a-z0-9-]+-docker\.pkg\.dev)$/.test(hostname),
    registryExample: 'LOCATION-docker.pkg.dev',
    clusterName: GKE_CLUSTER,
    clusterExample: 'projects/PROJECT/locations/LOCATION/clusters/NAME',
  },
  Azure: {
    isRegistry(hostname, env) {
      const domain = /^[a-z0-9-]+(?:\.[a-z0-9]+\.geo)?\.azurecr\.(\w+)$/.exec(hostname)?.[1];
      const clouds = env ? [azureCloudOf(env)] : [AZURE_PUBLIC, ...AZURE_SOVEREIGN];
      return clouds.some(({ registries }) => registries === domain);
    },
    registryExample: 'NAME.azurecr.io',
    clusterName:
      /^\/subscriptions\/[\w-]+\/resourceGroups\/[\p{L}\d_().-]*[\p{L}\d_()-]\/providers\/Microsoft\.ContainerService\/managedClusters\/[\w-]+$/iu,
    clusterExample: '/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.ContainerService/managedClusters/NAME',
  },
};
