import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { conditionOf } from '../../../src/kube/objects.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { inScene } from '../../support/scene.js';
import { startGitServer } from '../../support/servers/git-server.js';
import { startRegistry } from '../../support/servers/registry.js';
import { eventually } from '../../support/wait.js';
import { startFlux } from '../support/flux.js';
import { adoptAndRedeploy, imported, publicChart, TIMEOUT_MS } from './move.js';

const RELEASE = 'helm.toolkit.fluxcd.io/v2/HelmRelease';
const SOURCES = 'source.toolkit.fluxcd.io/v1';
const IMPORT = ['--from-flux', '--flux-default-account', ''];

const source = (kind, spec) => ({
  apiVersion: SOURCES,
  kind,
  metadata: { name: 'charts' },
  spec: { interval: '1h', ...spec },
});
const release = (name, spec) => ({
  apiVersion: 'helm.toolkit.fluxcd.io/v2',
  kind: 'HelmRelease',
  metadata: { name },
  spec: { interval: '1h', ...spec },
});
const chartIn = (kind, chart, more = {}) => ({
  chart: { spec: { chart, sourceRef: { kind, name: 'charts' }, ...more } },
});

/** Waits for a condition of Flux's HelmRelease to be true. */
function reaches(scene, name, type) {
  let last: unknown;
  const check = async () => {
    last = await scene.get(RELEASE, name);
    return conditionOf(last, type)?.status === 'True';
  };
  return eventually(check, () => `${name} to be ${type}: ${JSON.stringify(last.status?.conditions)}`);
}

/** Runs the `kubectl` commands among the steps that `import` printed, from the one with this word in it. */
async function follow(scene, stderr, verb) {
  for (const [, line] of stderr.matchAll(new RegExp(`^ +kubectl (${verb} .*)`, 'gm')))
    await scene.kubectl(...line.replaceAll("'", '').split(' '));
}

describe("Flux's releases", function () {
  this.timeout(TIMEOUT_MS);

  it('move in with nothing changed, and leave nothing of Flux behind', () =>
    inScene(async (scene) => {
      const [repository, registry, git] = [await scene.repository(), await startRegistry(), await startGitServer()];
      scene.onClose(() => Promise.all([registry.close(), git.close()]));
      for (const name of ['fluent-bit', 'vault']) await repository.publish(publicChart(name));
      await registry.push(publicChart('podinfo'), 'charts');
      await cp(publicChart('traefik'), join(git.directory, 'traefik'), { recursive: true });
      await git.commit({ 'traefik/logo.png': 'picture', 'traefik/.gitignore': '*.tgz' });
      await startFlux(scene, { 'helm-controller': [] });
      const knob = (valuesKey, targetPath) => ({ kind: 'ConfigMap', name: 'knobs', valuesKey, targetPath });
      const patch = '- {op: add, path: /metadata/labels/tier, value: edge}';
      await scene.create(
        configMap('knobs', '{seconds: "12345678", level: debug, values.yaml: "logLevel: warn"}'),
        {
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: { name: 'vault' },
          stringData: { 'values.yaml': 'server: {extraEnvironmentVars: {SITE: marker-site}}' },
        },
        source('HelmRepository', { url: repository.url }),
        source('OCIRepository', { url: `oci://${registry.host}/charts/podinfo`, insecure: true, ref: { semver: '*' } }),
        source('GitRepository', { url: git.url, ref: { branch: (await git.git('branch', '--show-current')).trim() } }),
        release('podinfo', {
          chartRef: { kind: 'OCIRepository', name: 'charts' },
          postRenderStrategy: 'nohooks',
          postRenderers: [{ kustomize: { patches: [{ patch, target: { name: 'podinfo.*' } }] } }],
        }),
        release('traefik', {
          ...chartIn('GitRepository', './traefik', { reconcileStrategy: 'Revision' }),
          values: {
            service: { spec: { type: 'ClusterIP' } },
            env: [{ name: 'CF_DNS_API_TOKEN', value: 'marker-dns' }],
          },
        }),
        release('fluent-bit', {
          ...chartIn('HelmRepository', 'fluent-bit', {
            valuesFiles: ['values.yaml', 'ci/ci-values.yaml', 'absent.yaml'],
            ignoreMissingValuesFiles: true,
          }),
          valuesFrom: [
            knob('seconds', 'terminationGracePeriodSeconds'),
            knob('level', 'logLevel'),
            { kind: 'ConfigMap', name: 'knobs' },
          ],
        }),
        release('vault', {
          ...chartIn('HelmRepository', 'vault'),
          dependsOn: [{ name: 'podinfo' }],
          values: { injector: { enabled: false } },
          valuesFrom: [{ kind: 'Secret', name: 'vault' }],
        }),
      );
      for (const name of ['podinfo', 'traefik', 'fluent-bit', 'vault']) await reaches(scene, name, 'Ready');

      const result = await imported(scene, 0, IMPORT);
      expect(result.specs).to.have.keys('podinfo', 'traefik', 'fluent-bit', 'vault');
      await follow(scene, result.stderr, 'patch');
      // Flux's Helm drops the line break at the end of this file.
      const dashboard = 'ConfigMap fluent-bit-dashboard-fluent-bit';
      expect(result.stderr).to.match(new RegExp(`${dashboard}, .* but only in nulls, checksums or last blank lines`));
      await adoptAndRedeploy(scene, result, { respelt: [`objects.${dashboard}.data.fluent-bit-fluent-bit.json`] });
      const pods = scene.startedPods();
      await follow(scene, result.stderr, 'delete');
      expect([await scene.list(RELEASE), await scene.list(`${SOURCES}/HelmChart`)]).to.eql([[], []]);
      expect(scene.startedPods()).to.eql(pods);
      expect(await scene.get('Deployment', 'podinfo')).to.have.nested.property('status.readyReplicas', 1);
    }, false));

  it('include one that Flux rolled back and gave up on, which stays held', () =>
    inScene(async (scene) => {
      const repository = await scene.repository();
      await repository.publish(await scene.chart('web', { app: deployment('web') }));
      await startFlux(scene, { 'helm-controller': [] });
      const spec = {
        ...chartIn('HelmRepository', 'web'),
        timeout: '15s',
        upgrade: { remediation: { remediateLastFailure: true } },
      };
      await scene.create(source('HelmRepository', { url: repository.url }), release('web', spec));
      await reaches(scene, 'web', 'Ready');
      await scene.create(release('web', { ...spec, values: { image: 'sim/crash' } }));
      await reaches(scene, 'web', 'Stalled');

      const { stdout, stderr } = await imported(scene, 0, IMPORT);
      await follow(scene, stderr, 'patch');
      const pods = scene.startedPods();
      await scene.start();
      await scene.create(stdout);
      await scene.reason('web', 'HeldAtRevision');
      expect(scene.startedPods()).to.eql(pods);
      await scene.edit('web', { values: { image: 'sim/ready:2' } });
      await scene.ready('web');
      expect((await scene.get('Deployment', 'web')).spec.template.spec.containers[0].image).to.equal('sim/ready:2');
    }, false));
});
