/** `npm run test:upgrade -- COMMIT`: releases that COMMIT's build deployed must be left alone by the current build. */
import { execFileSync } from 'node:child_process';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { cliIn } from './support/cli.js';
import { secret, writeInScene } from './support/fixtures/accounts.js';
import { claim, configMap, deployment, hook, job } from './support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from './support/operator-process.js';
import { mochaGlobalTeardown } from './support/sandbox.js';
import { inScene } from './support/scene.js';
import { proxyFor } from './support/servers/api-proxy.js';
import { startRepository } from './support/servers/repository.js';

const ROOT = join(import.meta.dirname, '..');
const NAME = '{{ .Release.Name }}';
const KINDS = ['Deployment', 'ReplicaSet', 'Pod', 'Job', 'ConfigMap', 'PersistentVolumeClaim', 'Secret'];

async function build(commit: string, directory: string) {
  const run = (program, args, cwd) => execFileSync(program, args, { cwd, stdio: ['ignore', 'inherit', 'inherit'] });
  const archive = `${directory}.tar`;
  await mkdir(directory);
  run('git', ['archive', `--output=${archive}`, '--end-of-options', commit], ROOT);
  run('tar', ['-xf', archive], directory);
  run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline'], directory);
  run('npm', ['run', 'build'], directory);
}

/** One release for each thing that goes into a stored digest. Gives their names. */
async function deployReleases(scene) {
  const repository = await startRepository();
  scene.onClose(() => repository.close());
  const templates = {
    app: deployment('app-{{ .Release.Name }}'),
    config: configMap(NAME, 'random: {{ randAlpha 8 }}'),
    data: claim(NAME),
    migrate: job(`${NAME}-migrate`, { metadata: hook('pre-install,pre-upgrade') }),
  };
  await repository.publish(await scene.chart('app', templates, { files: { 'extra.yaml': 'extra: true\n' } }));
  await scene.create(secret('values', { 'values.yaml': 'password: secret' }));
  const chart = { path: 'app' };
  const releases = {
    numbered: [{ chart, set: [{ path: 'unused', value: 1234 }] }],
    local: [{ chart: { ...chart, valuesFiles: ['extra.yaml'] }, drift: { mode: 'Correct' } }],
    ranged: [{ chart: { repository: repository.url, name: 'app', version: '^1' } }],
    valued: [{ chart, valuesFrom: [{ kind: 'Secret', name: 'values' }], set: [{ path: 'a.b[0]', value: 1.5 }] }],
    patched: [{ chart, commonMetadata: { labels: { team: 'a' } }, recreatePods: true }],
    redeployed: [{ chart, reuseValues: true, values: { a: 1 } }, { redeploy: 'once' }],
  };
  for (const [name, [spec, requests]] of Object.entries(releases)) await scene.release(name, spec, requests);
  for (const name of Object.keys(releases)) await scene.ready(name, 1);
  return Object.keys(releases);
}

/** A release whose upgrade waits for approval. Gives the plan's id. */
async function holdPlan(scene) {
  await scene.release('held', { chart: { path: 'app' } });
  await scene.ready('held', 1);
  await scene.edit('held', { approval: 'Always', values: { image: 'sim/ready:2' } });
  return (await scene.reason('held', 'AwaitingApproval')).status.plan.id;
}

/** A release with a revision for each of these causes, which `history` must find in what the old build stored. */
async function makeHistory(scene) {
  await scene.chart('storied', { config: configMap('storied') });
  await scene.release('storied', { values: { value: 'one' } });
  await scene.ready('storied', 1);
  await scene.edit('storied', { values: { value: 'two' } });
  await scene.ready('storied', 2);
  await scene.edit('storied', { commonMetadata: { labels: { team: 'a' } } });
  await scene.ready('storied', 3);
  await scene.annotate('storied', 'redeploy', 'once');
  await scene.ready('storied', 4);
  await scene.annotate('storied', 'rollback-to', '1');
  await scene.reason('storied', 'HeldAtRevision');
  return ['Install', 'Values value', 'PostRender', 'Redeploy', 'Rollback value'];
}

async function identities(scene) {
  const objects = (await Promise.all(KINDS.map((kind) => scene.list(kind)))).flat();
  return objects.map(({ metadata }) => `${metadata.name} ${metadata.uid} ${metadata.generation}`).sort();
}

async function checkUpgrade(scene, commit: string) {
  const old = join(scene.directory, 'old');
  const applyCrds = (root) => scene.kubectl('apply', '--server-side', '--force-conflicts', '-f', join(root, 'crds'));
  await build(commit, old);
  await applyCrds(old);
  const previous = await spawnOperator(scene, sceneFlags(scene), {}, join(old, 'dist/cli/main.js'));
  const names = await deployReleases(scene);
  const plan = await holdPlan(scene);
  const story = await makeHistory(scene);
  await previous.end('SIGTERM');
  const before = await identities(scene);

  await applyCrds(ROOT);
  const proxy = await proxyFor(scene);
  await spawnOperator(scene, sceneFlags(scene, await writeInScene(scene, 'kubeconfig', await proxy.kubeconfig())));
  for (const name of names) {
    await scene.reconcile(name);
    await scene.until(name, ({ status }) => status.phase === 'DEPLOYED');
    expect(await scene.history(name), `the revisions of ${name}`).to.eql({ 1: 'deployed' });
  }
  expect(await identities(scene), 'the objects').to.eql(before);
  const writes = proxy.requests.filter(({ isWrite, path }) => isWrite && !/\/(helmreleases\/.*|events)$/.test(path));
  expect(writes.map(({ method, path }) => `${method} ${path}`)).to.eql([]);

  const cli = cliIn(scene);
  const { revisions } = JSON.parse(await cli.ok('history', 'storied', '-o', 'json'));
  expect(revisions.map(({ causes, changedValues }) => [...causes, ...changedValues].join(' '))).to.eql(story);
  expect(await cli.ok('values', 'valued', '--explain')).to.match(/^password +\*{3} +valuesFrom\[0\]/m);

  await scene.annotate('held', 'approve', plan);
  await scene.ready('held', 2);
  expect((await scene.get('Deployment', 'app-held')).spec.template.spec.containers[0].image).to.equal('sim/ready:2');
  console.log(`${names.length} releases and ${before.length} objects from ${commit}: no revision, new UID or write`);
  console.log('Its held plan was approved by the same id, and history tells why it made each revision');
}

const [commit] = process.argv.slice(2);
if (commit) await inScene((scene) => checkUpgrade(scene, commit), false).finally(mochaGlobalTeardown);
else {
  console.error('usage: npm run test:upgrade -- COMMIT');
  process.exitCode = 2;
}
