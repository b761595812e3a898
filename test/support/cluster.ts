import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { installCrds } from '../../src/cli/install-crds.js';
import { parseManifest } from '../../src/helm/manifest.js';
import { APPLY_PATCH, KubeClient, MERGE_PATCH } from '../../src/kube/client.js';
import type { Connection } from '../../src/kube/connection.js';
import { Discovery } from '../../src/kube/discovery.js';
import { ignoring } from '../../src/kube/errors.js';
import { loadConnection } from '../../src/kube/kubeconfig.js';
import { pathOf } from '../../src/kube/objects.js';
import { helm3, helm4, kubectl } from './programs.js';
import { eventually } from './wait.js';

const API_VERSIONS = {
  'apps/v1': ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ControllerRevision'],
  'batch/v1': ['Job', 'CronJob'],
  'rbac.authorization.k8s.io/v1': ['Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding'],
  'apiextensions.k8s.io/v1': ['CustomResourceDefinition'],
  'admissionregistration.k8s.io/v1': [
    'ValidatingWebhookConfiguration',
    'MutatingWebhookConfiguration',
    'ValidatingAdmissionPolicy',
    'ValidatingAdmissionPolicyBinding',
  ],
  'coordination.k8s.io/v1': ['Lease'],
  'windvane.dev/v1': ['HelmRelease', 'HelmReleaseSet', 'HelmRepository', 'Notifier', 'ReleasePolicy'],
};

export interface Server {
  kubeconfig: string;
  connection: Connection;
  client: KubeClient;
  discovery: Discovery;
}

/** An administrator's way into a cluster, with Windvane's CRDs installed. */
export async function connect(kubeconfig: string): Promise<Server> {
  const connection = await loadConnection({ kubeconfig, env: {} });
  const client = new KubeClient(connection);
  await installCrds(client);
  return { kubeconfig, connection, client, discovery: new Discovery(client) };
}

/** One namespace, as a person with kubectl and helm sees it. A kind is `Deployment`, or `example.com/v1/Widget`. */
export class Namespace {
  constructor(
    readonly server: Server,
    readonly namespace: string,
  ) {}

  /** The same view of another namespace. */
  in(namespace: string) {
    return new Namespace(this.server, namespace);
  }

  async path(kind: string, name?: string, namespace = this.namespace) {
    const slash = kind.lastIndexOf('/');
    const apiVersion =
      slash > 0
        ? kind.slice(0, slash)
        : (Object.entries(API_VERSIONS).find(([, kinds]) => kinds.includes(kind))?.[0] ?? 'v1');
    const resource = await eventually(
      () => this.server.discovery.find({ apiVersion, kind: kind.slice(slash + 1) }),
      `the kind ${kind}`,
    );
    return pathOf(resource, namespace, name);
  }

  async get(kind: string, name: string) {
    return this.server.client.get(await this.path(kind, name));
  }

  async list(kind: string, labelSelector?: string) {
    return this.server.client.list(await this.path(kind), { query: { labelSelector } });
  }

  async uid(kind: string, name: string) {
    return (await this.exists(kind, name)).metadata.uid;
  }

  /** Applies YAML or objects, server-side, as someone other than Windvane. */
  async create(...manifests) {
    const objects = manifests.flatMap((each) =>
      typeof each === 'string' ? parseManifest(each).map(({ object }) => object) : [each],
    );
    for (const body of objects) {
      const path = await this.path(`${body.apiVersion}/${body.kind}`, body.metadata.name, body.metadata.namespace);
      await this.server.client.request('PATCH', path, {
        body,
        contentType: APPLY_PATCH,
        query: { fieldManager: 'tester', force: true },
      });
    }
  }

  async patch(
    kind: string,
    name: string,
    body,
    { subresource = '', manager = 'tester', contentType = MERGE_PATCH } = {},
  ) {
    const path = (await this.path(kind, name)) + (subresource && `/${subresource}`);
    return this.server.client.request('PATCH', path, { body, contentType, query: { fieldManager: manager } });
  }

  async delete(kind: string, name: string) {
    await this.server.client
      .request('DELETE', await this.path(kind, name), { body: { propagationPolicy: 'Background' } })
      .catch(ignoring(404));
  }

  /** Waits until the object exists and passes the check. */
  exists(kind: string, name: string, check = (_object) => true) {
    return eventually(async () => {
      const object = await this.get(kind, name);
      return object && check(object) && object;
    }, `${kind} ${name} to pass ${check}`);
  }

  gone(kind: string, name: string) {
    let last: unknown;
    return eventually(
      async () => {
        last = await this.get(kind, name);
        return !last;
      },
      () => `${kind} ${name} to go: ${JSON.stringify(last?.status)}`,
    );
  }

  /** The statuses of a release's records by revision, such as `{1: 'superseded', 2: 'deployed'}`. */
  async history(release: string) {
    const records = await this.list('Secret', `owner=helm,name=${release}`);
    return Object.fromEntries(records.map(({ metadata: { labels } }) => [labels.version, labels.status]));
  }

  /** The Events on a HelmRelease, oldest first. */
  async events(name: string) {
    const query = { fieldSelector: `involvedObject.kind=HelmRelease,involvedObject.name=${name}` };
    return this.server.client.list(await this.path('Event'), { query });
  }

  event(name: string, reason: string) {
    return eventually(
      async () => (await this.events(name)).findLast((event) => event.reason === reason),
      `a ${reason} Event on ${name}`,
    );
  }

  helm3(...args: string[]) {
    return this.run(helm3(), args);
  }

  helm4(...args: string[]) {
    return this.run(helm4(), args);
  }

  kubectl(...args: string[]) {
    return this.run(kubectl(), args);
  }

  /** Runs a program against this namespace and gives its output. It rejects with standard error in the message. */
  async run(program: string | Promise<string>, args: string[], stdin = '') {
    const env = {
      KUBECONFIG: this.server.kubeconfig,
      HOME: dirname(this.server.kubeconfig),
      KUBECACHEDIR: '/dev/null',
      PATH: process.env.PATH,
    };
    const running = promisify(execFile)(await program, ['--namespace', this.namespace, ...args], {
      env,
      maxBuffer: 2 ** 28,
    });
    running.child.stdin.on('error', () => {}).end(stdin);
    return (await running).stdout;
  }
}
