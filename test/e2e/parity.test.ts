import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { checkAdoption } from '../../scripts/parity/adoption.js';
import { Lab } from '../../scripts/parity/lab.js';
import { checkParity } from '../../scripts/parity/parity.js';
import { prepareSubject, readChart } from '../../scripts/parity/subject.js';
import { checkUpgrade } from '../../scripts/parity/upgrade.js';
import { claim, configMap, deployment, KEEP, when, widget, widgetCrd } from '../support/fixtures/templates.js';

const ownChart = (name) => fileURLToPath(new URL(`../charts/${name}`, import.meta.url));
const underWindvane = '(lookup "windvane.dev/v1" "HelmRelease" .Release.Namespace .Release.Name)';

// The lab empties its cluster between runs, so it has a sandbox of its own.
describe('parity with the helm CLI', function () {
  this.timeout(300_000);
  let lab: Lab;
  const check = async (how, path) => how(lab, await prepareSubject(path, lab.scene.directory));
  before(async () => {
    lab = await Lab.open();
  });
  after(() => lab?.close());

  for (const name of ['scalars', 'hooks', 'umbrella']) {
    it(`leaves the same objects and records as Helm with the chart "${name}"`, async () => {
      const { summary, faults } = await check(checkParity, ownChart(name));
      expect(faults).to.eql([]);
      expect(summary).to.match(/ [1-9]\d* changed by the upgrade, \d{3,} fields compared/);
    });
  }

  it('reports the differences of a chart that can tell the two tools apart', async () => {
    const chart = await lab.scene.chart('telltale', {
      config: configMap('config', `operator: {{ empty ${underWindvane} | not | quote }}`),
      extra: when(underWindvane, configMap('extra')),
    });
    const { faults } = await check(checkParity, chart);
    expect(faults).to.include.members([
      'after install, ConfigMap/parity/config data.operator: Helm has "false", Windvane "true"',
      'after upgrade, only Windvane has ConfigMap/parity/extra',
    ]);
    expect(faults.join('\n')).to.match(/sh\.helm\.release\.v1\.rel\.v2 release\.manifest:\d+/);
  });

  it('finds nothing changed by the import of a release that Helm 3 installed', async () => {
    const { summary, faults } = await check(checkAdoption, ownChart('hooks'));
    expect(faults).to.eql([]);
    expect(summary).to.match(/^adopted/);
  });

  const version = async (number, templates, files = {}) =>
    readChart(
      await lab.scene.chart(`shop-${number}`, templates, { chartName: 'shop', version: `${number}.0.0`, files }),
    );

  it('finds an upgrade and a rollback of an adopted release equal to fresh installs, but for what stays', async () => {
    const crd = (size) => ({
      'crds/widget.yaml': widgetCrd('shop.example.com', {
        schema: `properties: {size: {type: string, default: ${size}}}`,
      }),
    });
    const part = widget('shop.example.com', 'part');
    const old = await version(
      1,
      {
        app: deployment('web', { container: 'env: [{name: OLD, value: x}]' }),
        part,
        dropped: configMap('dropped'),
        kept: configMap('kept', 'a: b', KEEP),
      },
      crd('small'),
    );
    const next = await version(
      2,
      { app: deployment('web'), part, added: configMap('added'), data: claim('data') },
      crd('large'),
    );
    const { summary, faults } = await checkUpgrade(lab, old, next);
    expect(faults).to.eql([]);
    expect(summary).to.match(/upgrade: \d\d+ fields compared, 1 objects stay, Helm 3 differs in [1-9]/);
    expect(summary).to.match(/roll back: \d\d+ fields compared, 2 objects stay/);
  });

  it('reports an upgrade that differs from a fresh install', async () => {
    const old = await version(1, { config: configMap('config') });
    const next = await version(2, {
      config: configMap('config', `operator: {{ empty ${underWindvane} | not | quote }}`),
      extra: when(underWindvane, configMap('extra')),
    });
    expect((await checkUpgrade(lab, old, next)).faults).to.have.members([
      'after the upgrade, ConfigMap/parity/config data.operator is "true", and should be "false"',
      'after the upgrade, ConfigMap/parity/extra is left over',
    ]);
  });
});
