import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { startSandbox } from '../../src/sandbox/sandbox.js';
import { connect, Namespace } from '../support/cluster.js';
import { pinnedEnvironment } from '../support/programs.js';
import { namedCluster } from './named-cluster.js';

const refusal = (env) =>
  namedCluster(env).then(
    () => 'it was not refused',
    (error) => error.message,
  );

describe('the cluster that is named for the install scenarios', () => {
  it('is taken only on request and if it has nothing of Windvane, and is left so', async () => {
    const sandbox = await startSandbox({ env: await pinnedEnvironment() });
    try {
      expect(await refusal({ KUBECONFIG: sandbox.kubeconfig })).to.include('Set WINDVANE_TEST_KUBECONFIG');
      const config = load(await readFile(sandbox.kubeconfig, 'utf8'));
      config.contexts.push({ name: 'current', context: { cluster: 'none', user: 'none' } });
      const file = join(sandbox.directory, 'two-contexts');
      await writeFile(file, JSON.stringify({ ...config, 'current-context': 'current' }));
      expect(await refusal({ WINDVANE_TEST_KUBECONFIG: file })).to.include('Set WINDVANE_TEST_CONTEXT');

      const env = { WINDVANE_TEST_KUBECONFIG: file, WINDVANE_TEST_CONTEXT: 'windvane-sandbox' };
      const platform = await namedCluster(env);
      const server = await connect(platform.kubeconfig);
      const apps = new Namespace(server, 'apps');
      await apps.create(
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'apps' } },
        {
          apiVersion: 'windvane.dev/v1',
          kind: 'HelmRelease',
          metadata: { name: 'web', finalizers: ['windvane.dev/release'] },
          spec: { chart: { path: 'web' } },
        },
      );
      expect(await refusal(env)).to.match(
        /has .*helmreleases\.windvane\.dev.* namespace\/apps, which these tests would delete/,
      );
      expect((await apps.get('HelmRelease', 'web')).metadata).to.not.have.property('deletionTimestamp');

      await platform.close();
      expect(await apps.list('CustomResourceDefinition')).to.eql([]);
      expect(await apps.get('Namespace', 'apps')).to.equal(undefined);
      await server.client.close();
    } finally {
      await sandbox.stop();
    }
  });
});
