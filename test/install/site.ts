import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { create as pack } from 'tar';
import { KubeClient } from '../../src/kube/client.js';
import { Discovery } from '../../src/kube/discovery.js';
import { loadConnection } from '../../src/kube/kubeconfig.js';
import { configMap, deployment, hook, job, when } from '../support/fixtures/templates.js';
import { Scene } from '../support/scene.js';
import { eventually } from '../support/wait.js';
import { type Platform, ROOT } from './platform.js';

export const SYSTEM = 'windvane-system';
const WORKSPACES = ['apps', 'other'];
export const NAMESPACES = [SYSTEM, ...WORKSPACES];

const pod = 'terminationGracePeriodSeconds: 0';
const TEMPLATES = {
  objects: '{{ range .Values.objects }}\n---\n{{ toYaml . }}\n{{ end }}',
  config: configMap('{{ .Release.Name }}', undefined, 'namespace: {{ .Values.configIn | default .Release.Namespace }}'),
  app: when(
    '.Values.image',
    deployment('{{ .Release.Name }}', {
      pod,
      container: 'command: [httpd, -f, -p, "8080"]',
    }).replaceAll('{app: {{ .Release.Name }}}', '{app: "{{ .Release.Name }}"}'),
  ),
  migrate: when(
    '.Values.hook',
    job('{{ .Release.Name }}-migrate', {
      image: '{{ .Values.hook.image }}',
      metadata: hook('pre-install'),
      container: 'command: [sh, -c, "exit {{ .Values.hook.code }}"]',
      pod,
    }),
  ),
};

/** A cluster as its administrator sees it, from the namespace `apps`. Windvane runs there only as pods. */
export class Site extends Scene {
  platform: Platform;

  static async on(platform: Platform) {
    const { kubeconfig } = platform;
    const connection = await loadConnection({ kubeconfig, env: {} });
    const client = new KubeClient(connection);
    const server = { kubeconfig, connection, client, discovery: new Discovery(client) };
    const site = new Site(undefined, server, 'apps', await mkdtemp(join(tmpdir(), 'windvane-site-')));
    site.platform = platform;
    const namespace = (name, labels = {}) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
    await site.create(namespace(SYSTEM, { 'pod-security.kubernetes.io/enforce': 'restricted' }));

    await site.chart('app', TEMPLATES);
    const file = join(site.directory, 'app.tgz');
    await pack({ file, gzip: true, cwd: site.chartRoot }, ['app']);
    const binaryData = { 'chart.tgz': (await readFile(file)).toString('base64') };
    for (const name of WORKSPACES) {
      const metadata = { name: 'chart', namespace: name };
      await site.create(namespace(name), { apiVersion: 'v1', kind: 'ConfigMap', metadata, binaryData });
    }
    return site;
  }

  get system() {
    return this.in(SYSTEM);
  }

  /** A HelmRelease of the chart above, which is kept in the cluster so that any operator can reach it. */
  app(name: string, spec = {}, namespace = this.namespace) {
    return this.release(name, { chart: { configMapRef: { name: 'chart' } }, ...spec }, {}, namespace);
  }

  /** Installs or upgrades the operator from a chart, with only these values. */
  async install(chart: string, ...settings: string[]) {
    const image = Object.entries(this.platform.operatorImage ?? {}).map(
      (pair) => `--set-string=image.${pair.join('=')}`,
    );
    const values = [...image, ...settings.flatMap((setting) => ['--set', setting])];
    await this.system.helm4('upgrade', '--install', 'windvane', chart, '--reset-values', ...values);
    await this.rolledOut();
  }

  /** Installs the operator from `deploy/`. Another image takes a kustomization, as in the manual. */
  async applyManifests() {
    let directory = join(ROOT, 'deploy');
    if (this.platform.operatorImage) {
      const { repository: newName, tag: newTag } = this.platform.operatorImage;
      const images = [{ name: 'localhost/windvane', newName, newTag }];
      const overlay = { resources: [relative(this.directory, directory)], images };
      directory = this.directory;
      await writeFile(join(directory, 'kustomization.yaml'), JSON.stringify(overlay));
    }
    await this.system.kubectl('apply', '-k', directory);
    await this.rolledOut();
  }

  /** Waits until the operator's only pods are the Deployment's current ones, all ready. */
  async rolledOut() {
    let pods = [];
    await eventually(
      async () => {
        const { metadata, spec, status } = (await this.system.get('Deployment', 'windvane')) ?? {};
        pods = await this.system.list('Pod');
        if (!spec) return pods.length === 0;
        const counts = [status.replicas, status.updatedReplicas, status.readyReplicas, pods.length];
        const steady = pods.every((each) => !each.metadata.deletionTimestamp);
        return steady && status.observedGeneration === metadata.generation && counts.every((n) => n === spec.replicas);
      },
      () => `the operator's pods: ${JSON.stringify(pods.map((each) => each.status))}`,
      100_000,
    );
    await this.platform.settled();
  }

  /** Whether RBAC lets this user do so. */
  async may(user: string, verb: string, resourceAttributes: object) {
    const { status } = await this.server.client.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', {
      body: { spec: { user, resourceAttributes: { verb, ...resourceAttributes } } },
    });
    return status.allowed;
  }

  /** What an uninstall of this release would change. */
  async footprint(name: string) {
    const objects = await Promise.all(['Deployment', 'ConfigMap'].map((kind) => this.get(kind, name)));
    return {
      history: await this.history(name),
      objects: objects.map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp]),
    };
  }
}
