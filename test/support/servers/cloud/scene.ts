import { expect } from 'chai';
import { createAccount, userOf, writeInScene } from '../../fixtures/accounts.js';
import { pinnedEnvironment } from '../../programs.js';
import { proxyFor } from '../api-proxy.js';
import { startRegistry } from '../registry.js';
import { aws } from './aws.js';
import { azure } from './azure.js';
import { gcp } from './gcp.js';
import { Iam } from './iam.js';
import { startInternet } from './internet.js';

const CLOUDS = { AWS: aws, GCP: gcp, Azure: azure };

/**
 * A cloud that trusts the tokens of the scene's cluster, with a registry and a cluster. That cluster is the scene's own
 * again, behind a front that takes only the cloud's tokens.
 */
export async function cloudFor(scene, provider: keyof typeof CLOUDS, moto?: string) {
  const iam = new Iam(async (token, audience) => {
    const body = { spec: { token, audiences: [audience] } };
    const { status } = await scene.server.client.request('POST', '/apis/authentication.k8s.io/v1/tokenreviews', {
      body,
    });
    return status.authenticated ? status.user.username : undefined;
  });
  const [storage, front] = await Promise.all([startRegistry(), proxyFor(scene)]);
  const endpoint = { server: front.connection.server, ca: (await front.connection.credentials('recent')).ca };
  const cloud = CLOUDS[provider](iam, { storage: storage.adminHost, cluster: endpoint, moto });
  const services = { ...cloud.services, 'elsewhere.example.com': () => ({ status: 401 }) };
  const internet = await startInternet(services);
  scene.onClose(async () => {
    await Promise.all([storage.close(), internet.close()]);
    expect(Object.keys(services)).to.include.members([...internet.dialled]);
  });

  /** Who called the cluster. A token that the cloud does not honour counts as `nobody`. */
  const clusterUsers = new Set<string>();
  front.intercept = ({ headers }) => {
    const user = cloud.clusterUser(headers.authorization.replace('Bearer ', ''));
    clusterUsers.add(user ?? 'nobody');
    headers.authorization = `Bearer ${scene.sandbox.token}`;
    return user ? undefined : 401;
  };
  const env = {
    PATH: (await pinnedEnvironment()).PATH,
    HTTPS_PROXY: internet.proxy,
    NODE_EXTRA_CA_CERTS: await writeInScene(scene, 'internet.crt', internet.ca),
  };

  /** A ServiceAccount that may take the cloud identity of the same name, which may pull. */
  async function account(name: string, view = scene) {
    await createAccount(view, name);
    await view.patch('ServiceAccount', name, { metadata: { annotations: cloud.annotations(name) } });
    iam.trusted.set(name, userOf(view, name));
    iam.pullers.add(name);
  }

  /** The environment that the cloud's webhook would give a pod that runs as a new account. */
  async function podEnvironment(name: string) {
    await account(name);
    const path = `${await scene.path('ServiceAccount', name)}/token`;
    const { status } = await scene.server.client.request('POST', path, {
      body: { spec: { audiences: [cloud.audience] } },
    });
    return { ...env, ...(await cloud.podEnvironment(name, await writeInScene(scene, `${name}.token`, status.token))) };
  }

  return { ...cloud, services, iam, internet, storage, front, endpoint, clusterUsers, env, account, podEnvironment };
}
