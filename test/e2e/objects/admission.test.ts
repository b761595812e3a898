import { expect } from 'chai';
import { helmRepository } from '../../support/fixtures/objects.js';
import { scenario } from '../../support/scene.js';

const INVALID_SPECS = [
  [{ chart: {} }, /exactly one source/],
  [{ chart: { path: 'web', name: 'stable/web' } }, /exactly one source/],
  [{ chart: { name: 'web' } }, /add repository/],
  [{ chart: { path: 'web', repository: 'stable' } }, /repository needs name/],
  [{ chart: { path: 'web', version: '1.0.0' } }, /version goes with name/],
  [{ chart: { path: 'web', digest: 'abc' } }, /chart\.digest/],
  [{ interval: '1d' }, /such as 30s, 5m or 1h30m/],
  [{ timeout: '0s' }, /at least 1s/],
  [{ retry: { limit: -1 } }, /retry\.limit/],
  [{ releaseName: 'Web' }, /releaseName/],
  [{ deletionPolicy: 'Delete' }, /"Uninstall", "Purge", "Orphan"/],
  [{ valuesFrom: [{ kind: 'Service', name: 'db' }] }, /unless fieldPath is given/],
  [{ windows: [{ schedule: '0 2 * * *' }] }, /schedule and duration go together/],
  [{ dependsOn: [{ name: '..' }] }, /dependsOn\[0\]\.name/],
  [{ drift: { ignore: [{ paths: ['spec.replicas'] }] } }, /paths\[0\]/],
];

describe('admission', () => {
  scenario(
    'refuses an invalid spec with advice',
    async (scene) => {
      for (const [spec, advice] of INVALID_SPECS) {
        const refusal = await scene.release('web', spec).catch((error) => error);
        expect(refusal?.message, JSON.stringify(spec)).to.match(advice);
      }
      expect(await scene.list('HelmRelease')).to.eql([]);
      const refusal = await scene.create(helmRepository('stable', { url: 'example.com' })).catch((error) => error);
      expect(refusal?.message).to.include('url must start with');
    },
    false,
  );

  scenario(
    'refuses an edit that would leave the release behind',
    async (scene) => {
      const fixed = { releaseName: 'other', targetNamespace: 'other', kubeConfig: { secretRef: { name: 'remote' } } };
      await Promise.all([scene.release('plain'), scene.release('fixed', fixed)]);
      const edits = Object.entries(fixed).flatMap(([field, value]) => [
        ['plain', field, value],
        ['fixed', field, null],
      ]);
      edits.push(['fixed', 'releaseName', 'third'], ['fixed', 'targetNamespace', 'third']);
      for (const [name, field, value] of edits) {
        const refusal = await scene.edit(name, { [field]: value }).catch((error) => error);
        expect(refusal.message, `${name} ${field}`).to.match(new RegExp(`${field} .*create another HelmRelease`));
      }
      await scene.edit('plain', { releaseName: 'plain' });
      await scene.edit('fixed', { kubeConfig: { secretRef: { name: 'renewed' } } });
    },
    false,
  );

  scenario(
    'stores a spec as it was written, under a status that cannot look ready',
    async (scene) => {
      await scene.release('web', { values: { free: { form: [1, null] } } });
      const { spec, status } = await scene.get('HelmRelease', 'web');
      expect(spec).to.eql({ chart: { path: 'web' }, values: { free: { form: [1, null] } } });
      expect(status).to.eql({ observedGeneration: -1 });
      expect(await scene.kubectl('get', 'wvr')).to.match(
        /^NAME +CHART +VERSION +REVISION +PHASE +HEALTHY +MESSAGE +AGE\n/,
      );
      await scene.create(helmRepository('stable', { url: 'oci://example.com' }));
      expect(await scene.kubectl('get', 'wvrepo')).to.match(/^NAME +URL +AGE\nstable +oci:/);
    },
    false,
  );
});
