import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { Command } from 'commander';
import { addRun } from '../../../src/cli/commands/run.js';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { ROOT } from '../../install/platform.js';
import { CHART, EVERYTHING, renderChart } from '../../support/fixtures/own-chart.js';
import { helm3, helm4 } from '../../support/programs.js';

const podOf = (objects) => objects.find(({ kind }) => kind === 'Deployment').spec.template.spec;

/** The pod's arguments, as `windvane run` understands them. */
function flagsOf(objects) {
  const program = new Command().exitOverride();
  addRun(program, { env: {}, signal: new AbortController().signal });
  const [run] = program.commands;
  const { operands, unknown } = run.parseOptions(podOf(objects).containers[0].args);
  expect([...operands, ...unknown]).to.eql(['run']);
  return run.opts();
}

describe("Windvane's own chart", () => {
  it('passes the strict lint of Helm 3 and 4, and renders alike in both', async () => {
    for (const helm of [helm3, helm4])
      await promisify(execFile)(await helm(), ['lint', '--strict', CHART], { env: {} });
    expect(await renderChart(EVERYTHING, helm3())).to.eql(await renderChart(EVERYTHING));
  });

  it("has the package's version", async () => {
    const { version } = JSON.parse(await readFile(`${ROOT}package.json`, 'utf8'));
    const [chart] = parseYamlDocuments(await readFile(`${CHART}/Chart.yaml`, 'utf8'));
    expect(chart).to.include({ version, appVersion: version });
  });

  it("refuses a Kubernetes that is too old, and takes a provider's build of the oldest", async () => {
    const render = async (version) =>
      promisify(execFile)(await helm4(), ['template', CHART, '--kube-version', version], { env: {} });
    await render('1.30.0-eks-1');
    expect(await render('1.29.9').catch((error) => error.stderr)).to.include('requires kubeVersion');
  });

  it('turns its values into flags, variables and volumes that the operator takes', async () => {
    const objects = await renderChart({ ...EVERYTHING, watchNamespaces: ['a', 'b'] });
    expect(flagsOf(objects)).to.deep.include({
      leaderElect: true,
      multiTenant: false,
      operatorNamespace: 'ops',
      watchNamespace: ['a', 'b'],
      allowedSource: EVERYTHING.allowedSources,
      allowedCluster: EVERYTHING.allowedClusters,
      allowedNotifier: EVERYTHING.allowedNotifiers,
      selector: EVERYTHING.selector,
      defaultServiceAccount: 'deployer',
      clusterId: 'main',
      chartRoot: '/charts',
      helm: '/opt/helm',
    });
    const { containers, volumes } = podOf(objects);
    const [{ env, volumeMounts, securityContext }] = containers;
    const { mountPath } = volumeMounts.find(({ name }) => name === 'extra-ca');
    const [{ key, path }] = volumes.find(({ name }) => name === 'extra-ca').configMap.items;
    expect(key).to.equal('bundle.pem');
    expect(Object.fromEntries(env.map(({ name, value }) => [name, value]))).to.include({
      HTTPS_PROXY: EVERYTHING.proxy.https,
      NO_PROXY: '.svc,localhost',
      NODE_EXTRA_CA_CERTS: `${mountPath}/${path}`,
    });
    expect(securityContext.readOnlyRootFilesystem).to.equal(true);
  });

  it('opens HelmReleases to editors exactly when the operator runs multi-tenant', async () => {
    for (const multiTenant of [false, true]) {
      const objects = await renderChart({ multiTenant, extraEnv: [{ name: 'WINDVANE_MULTI_TENANT', value: 'false' }] });
      expect({
        flag: flagsOf(objects).multiTenant,
        open: JSON.stringify(objects).includes('aggregate-to-edit'),
        powerless: !objects.some(({ roleRef }) => roleRef?.name === 'cluster-admin'),
      }).to.eql({ flag: multiTenant, open: multiTenant, powerless: multiTenant });
    }
  });

  for (const [values, complaint] of [
    [{ multiTenant: true, extraArgs: ['--multi-tenant=false'] }, 'set multiTenant'],
    [{ multiTenant: true, chartRoot: '/charts' }, 'refuses local charts'],
    [{ multiTenant: 'false' }, 'multiTenant'],
    [{ multitenant: true }, 'multitenant'],
    [{ watchNamespaces: [''] }, 'watchNamespaces'],
    [{ allowedSources: ['charts.example.com'] }, 'allowedSources'],
    [{ serviceAccount: { create: false } }, 'set serviceAccount.name'],
    [{ alerts: { enabled: true, disabled: ['Typo'] } }, 'the alerts are: WindvaneNoLeader'],
  ]) {
    it(`refuses ${JSON.stringify(values)}`, async () => {
      expect(await renderChart(values).catch((error) => error.stderr)).to.include(complaint);
    });
  }
});
