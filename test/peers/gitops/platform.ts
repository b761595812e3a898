import { readdir, readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { parseYamlDocuments, toYaml } from '../../../src/yaml/yaml.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { Scene } from '../../support/scene.js';
import { type GitServer, startGitServer } from '../../support/servers/git-server.js';

export const example = (path: string) => fileURLToPath(new URL(`../../../examples/gitops/${path}`, import.meta.url));

/** A user's copy of examples/gitops/releases in git, the charts that it names, and an operator. */
export class Platform {
  /** The documents of releases.yaml by name. Edit them, and then commit. */
  resources = {};

  private constructor(
    readonly scene: Scene,
    readonly git: GitServer,
    private readonly chartsUrl: string,
  ) {}

  static async open() {
    const [scene, git] = await Promise.all([Scene.open(), startGitServer()]);
    scene.onClose(() => git.close());
    const charts = await scene.repository();
    for (const name of ['web', 'database']) {
      const app = deployment(name, { spec: 'replicas: {{ .Values.replicaCount | default 1 }}' });
      await charts.publish(await scene.chart(name, { app, config: configMap(name) }));
    }
    const platform = new Platform(scene, git, charts.url);
    const files = await readdir(example('releases'));
    const copies = files.map(async (file) => [`releases/${file}`, await platform.read(`releases/${file}`)]);
    await git.commit(Object.fromEntries(await Promise.all(copies)));
    const documents = parseYamlDocuments(await platform.read('releases/releases.yaml'));
    platform.resources = Object.fromEntries(documents.map((each) => [each.metadata.name, each]));
    await scene.start();
    return platform;
  }

  /** A file of the examples, with this platform's addresses and namespace. */
  async read(path: string) {
    return (await readFile(example(path), 'utf8'))
      .replace('https://git.example.com/platform.git', this.git.url)
      .replace('https://charts.example.com', this.chartsUrl)
      .replace(/(?<=(?:name|[nN]amespace): )(apps|argocd|flux-system)$/gm, this.scene.namespace);
  }

  /** Gives the commit's id. */
  commit() {
    const documents = Object.values(this.resources).map((each) => toYaml(each));
    return this.git.commit({ 'releases/releases.yaml': documents.join('---\n'), 'committed-at': String(Date.now()) });
  }
}
