import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { parseManifest } from '../../../src/helm/manifest.js';
import { contentOf, describePath, differences } from '../../../src/objects/differences.js';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { kubectl } from '../../support/programs.js';
import { givenDirectory } from '../support/programs.js';

export const TIMEOUT_MS = 600_000;

/** A public chart's directory below `--charts`, with its dependencies in it. */
export const publicChart = (name: string) => join(givenDirectory('charts'), name);

export async function writeFiles(directory: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(directory, name)), { recursive: true });
    await writeFile(join(directory, name), text, { mode: 0o755 });
  }
}

/** Runs `import`, and checks that nothing it prints holds a secret. Each secret of these checks has `marker` in it. */
export async function imported(scene, code: number, args: string[], stdin = '') {
  const { stdout, stderr } = await cliIn(scene).expecting(code, ['import', ...args], { stdin });
  console.log(stderr.replace(/^/gm, '      '));
  expect(stdout + stderr).to.not.match(/marker|bWFya2Vy/);
  const documents = parseYamlDocuments(stdout).filter(({ kind }) => kind === 'HelmRelease');
  return { stdout, stderr, specs: Object.fromEntries(documents.map(({ metadata, spec }) => [metadata.name, spec])) };
}

/** The live objects of a manifest, and the pods that workloads keep running. */
async function liveState(scene, manifest: string) {
  const objects = {};
  for (const { object } of parseManifest(manifest)) {
    const live = contentOf(await scene.get(`${object.apiVersion}/${object.kind}`, object.metadata.name));
    const labels = Object.entries(live.metadata.labels ?? {}).filter(
      ([key]) => !key.startsWith('helm.toolkit.fluxcd.io/'),
    );
    objects[`${object.kind} ${object.metadata.name}`] = {
      ...live,
      metadata: { ...live.metadata, labels: Object.fromEntries(labels) },
    };
  }
  const pods = (await scene.list('Pod')).filter(({ metadata }) => /Set$/.test(metadata.ownerReferences?.[0].kind));
  return { objects, pods: pods.map(({ metadata }) => `${metadata.name} ${metadata.uid}`) };
}

/** Applies what `import` printed and redeploys each release. No pod may be replaced, and no field change but `respelt`. */
export async function adoptAndRedeploy(scene, { stdout, specs }, { upgraded = [], respelt = [] } = {}) {
  const cli = cliIn(scene);
  const names = Object.keys(specs);
  const manifests = await Promise.all(names.map((name) => scene.helm4('get', 'manifest', name)));
  const before = await liveState(scene, manifests.join('\n'));
  expect(before.pods.length).to.be.at.least(names.length);
  const diff = await cli.expecting(upgraded.length > 0 ? 1 : 0, ['diff', '-f', '-'], { stdin: stdout });
  expect(diff.stdout.match(/adopted as it is/g)).to.have.length(names.length - upgraded.length);

  await scene.start();
  await scene.run(kubectl(), ['apply', '--server-side', '-f', '-'], stdout);
  for (const name of names) {
    const { revision } = (await scene.ready(name)).status.release;
    expect(revision, name).to.equal(upgraded.includes(name) ? 2 : 1);
    await cli.ok('redeploy', name);
    await scene.ready(name, revision + 1);
  }
  expect(differences(before, await liveState(scene, manifests.join('\n'))).map(describePath)).to.eql(respelt);
}
