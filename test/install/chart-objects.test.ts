import { expect } from 'chai';
import { EVERYTHING, renderChart } from '../support/fixtures/own-chart.js';
import { scenario } from '../support/scene.js';

describe("Windvane's own chart", () => {
  scenario(
    'makes objects that the API server accepts, with every option on',
    async (scene) => {
      const objects = await renderChart({
        ...EVERYTHING,
        watchNamespaces: [scene.namespace],
        rbac: { readPolicies: true },
      });
      expect(objects.map(({ kind }) => kind)).to.include.members([
        'NetworkPolicy',
        'PodDisruptionBudget',
        'ConfigMap',
        'ClusterRoleBinding',
      ]);
      for (const { metadata, ...object } of objects) {
        await scene.server.client.request('POST', await scene.path(`${object.apiVersion}/${object.kind}`), {
          body: { ...object, metadata: { ...metadata, namespace: scene.namespace } },
          query: { dryRun: 'All', fieldValidation: 'Strict' },
        });
      }
    },
    false,
  );
});
