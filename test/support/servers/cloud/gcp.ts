import { writeFile } from 'node:fs/promises';
import { bearerIn, type Iam, registryOf } from './iam.js';
import type { Call } from './internet.js';

const PROVIDER = 'projects/1234/locations/global/workloadIdentityPools/clusters/providers/home';
const CLUSTER = 'projects/shop/locations/europe-west1/clusters/edge';

/** After Google's references for STS, IAM Credentials and GKE. */
export function gcp(iam: Iam, { storage, cluster }) {
  const registry = 'europe-docker.pkg.dev';
  const audience = `//iam.googleapis.com/${PROVIDER}`;
  const emailOf = (identity: string) => `${identity}@shop.iam.gserviceaccount.com`;
  const impersonation = (identity: string) => `/v1/projects/-/serviceAccounts/${emailOf(identity)}:generateAccessToken`;
  const issue = (identity: string) => iam.issue(identity, 'api', (random) => `ya29.${random}`);
  const denied = (message: string) => ({ status: 403, body: { error: { code: 403, message } } });
  return {
    registry,
    cluster: CLUSTER,
    audience,
    annotations: (identity: string) => ({
      'gcp.auth.fluxcd.io/workload-identity-provider': PROVIDER,
      'iam.gke.io/gcp-service-account': emailOf(identity),
    }),
    async podEnvironment(identity: string, tokenFile: string) {
      const credentials = {
        type: 'external_account',
        audience,
        subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
        token_url: 'https://sts.googleapis.com/v1/token',
        service_account_impersonation_url: `https://iamcredentials.googleapis.com${impersonation(identity)}`,
        credential_source: { file: tokenFile },
      };
      await writeFile(`${tokenFile}.json`, JSON.stringify(credentials));
      return { GOOGLE_APPLICATION_CREDENTIALS: `${tokenFile}.json` };
    },
    clusterUser: (token: string) => iam.holderOf(token, 'api'),
    services: {
      [registry]: registryOf(iam, storage, 'oauth2accesstoken', 'api', '/v2/token'),
      // The token is that of the Kubernetes user itself, which may then impersonate.
      async 'sts.googleapis.com'({ body }: Call) {
        const form = new URLSearchParams(body);
        const pool = /^identitynamespace:([^:]+):/.exec(form.get('audience'))?.[1] ?? audience;
        const user = await iam.review(form.get('subject_token'), pool);
        if (!user) return { status: 400, body: { error: 'invalid_grant', error_description: 'The audience is wrong' } };
        return { body: { access_token: issue(user), token_type: 'Bearer', expires_in: iam.lifeSeconds } };
      },
      'iamcredentials.googleapis.com'(call: Call) {
        const user = iam.holderOf(bearerIn(call), 'api');
        const [identity] =
          [...iam.trusted].find(([name, trusted]) => trusted === user && impersonation(name) === call.url.pathname) ??
          [];
        if (!identity) return denied('Not authorized to take this identity');
        return { body: { accessToken: issue(identity), expireTime: new Date(iam.issued.at(-1).expiresAt) } };
      },
      'container.googleapis.com'(call: Call) {
        if (!iam.holderOf(bearerIn(call), 'api') || call.url.pathname !== `/v1/${CLUSTER}`)
          return denied('No such right');
        return {
          body: { endpoint: new URL(cluster.server).host, masterAuth: { clusterCaCertificate: btoa(cluster.ca) } },
        };
      },
    },
  };
}
