import { expect } from 'chai';
import { configMap } from '../../support/fixtures/templates.js';
import { SLOW_RETRY, scenario } from '../../support/scene.js';
import { startRegistry } from '../../support/servers/registry.js';

describe('container images in the repository of a chart', () => {
  scenario('are passed over by a range, and refused when one is named', async (scene) => {
    const registry = await startRegistry();
    scene.onClose(() => registry.close());
    const config = configMap('web', 'value: {{ .Chart.Version }}');
    for (const version of ['1.0.0', '1.1.0']) await registry.push(await scene.chart('web', { config }, { version }));
    const manifests = `http://${registry.adminHost}/v2/charts/web/manifests`;
    const type = 'application/vnd.oci.image.manifest.v1+json';
    const chart = await (await fetch(`${manifests}/1.0.0`, { headers: { accept: type } })).text();
    const body = chart
      .replace('cncf.helm.config.v1+json', 'oci.image.config.v1+json')
      .replace('cncf.helm.chart.content.v1.tar+gzip', 'oci.image.layer.v1.tar+gzip');
    for (const tag of ['v1.9.0', '1.8.0', 'v1.1.0'])
      await fetch(`${manifests}/${tag}`, { method: 'PUT', body, headers: { 'content-type': type } });

    const name = `oci://${registry.host}/charts/web`;
    await scene.release('web', { chart: { name, version: '^1', plainHTTP: true }, retry: SLOW_RETRY });
    await scene.ready('web', 1);
    expect((await scene.get('ConfigMap', 'web')).data.value).to.equal('1.1.0');
    await scene.edit('web', { chart: { version: '>1.1.0' } });
    await scene.reason('web', 'ChartNotFound', /the nearest are 1\.0\.0, 1\.1\.0/);
    await scene.edit('web', { chart: { version: '1.8.0' } });
    await scene.reason('web', 'InvalidChart', /no chart layer/);
  });
});
