import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { writeInScene } from '../../support/fixtures/accounts.js';
import { configMap } from '../../support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from '../../support/operator-process.js';
import { SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

/** Too little to parse such an index in one piece. */
const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=112' };

function sixtyMegabytesOfCharts() {
  const entry = (name, minor) => ({
    name,
    version: `1.${minor}.0`,
    description: `${name} is one of many charts in this repository. `.repeat(20).trim(),
    urls: [`${name}-1.${minor}.0.tgz`],
  });
  const names = [...Array.from({ length: 109 }, (_, index) => `chart-${index}`), 'web'];
  return names.map((name) => [name, Array.from({ length: 500 }, (_, minor) => entry(name, minor))]);
}

const yamlEntry = ({ name, version, description, urls }) =>
  `  - name: ${name}\n    version: ${version}\n    description: ${description}\n    urls:\n    - ${urls}\n`;

const FORMATS = {
  YAML: (charts) =>
    `apiVersion: v1\nentries:\n${charts.map(([name, entries]) => `  ${name}:\n${entries.map(yamlEntry).join('')}`).join('')}`,
  JSON: (charts) => JSON.stringify({ apiVersion: 'v1', entries: Object.fromEntries(charts) }),
};

/** The operator keeps a whole index on disk from the end of its download to the end of its reading. */
async function holdsFileOfSize(directory, size) {
  const paths = await readdir(directory, { recursive: true }).catch(() => []);
  const files = await Promise.all(paths.map((path) => stat(join(directory, path)).catch(() => undefined)));
  return files.some((file) => file?.size === size);
}

describe('a 60 MB index that 30 releases use', () => {
  const scenario = sideBySide();

  for (const [format, write] of Object.entries(FORMATS)) {
    scenario(
      `is fetched once and read as ${format} in a small heap, while probes are answered and the lease is renewed`,
      async (scene) => {
        const [repository, proxy] = [await scene.repository(), await proxyFor(scene)];
        await repository.publish(await scene.chart('web', { config: configMap('web') }));
        const index = Buffer.from(write(sixtyMegabytesOfCharts()));
        expect(index.length).to.be.above(60e6);
        const release = (name, version) =>
          scene.release(name, { chart: { repository: repository.url, name: 'web', version }, retry: SLOW_RETRY });
        // These need the index as much as any, and cost no render.
        const unlucky = Array.from({ length: 29 }, (_, minor) => `unlucky-${minor}`);
        await Promise.all([release('web', '1.0.0'), ...unlucky.map((name, minor) => release(name, `2.${minor}.0`))]);

        // The index is sent once a renewal has begun, which is then kept waiting until the index is being read.
        let isRenewing = false;
        let renewals = 0;
        const renewalBegins = eventually(() => isRenewing, 'a renewal');
        repository.setFault(async ({ url }, response) => {
          await renewalBegins;
          response.end(url === '/index.yaml' ? index : repository.get(url.slice(1)));
        });
        const kubeconfig = await writeInScene(scene, 'kubeconfig', await proxy.kubeconfig());
        const operator = await spawnOperator(scene, [...sceneFlags(scene, kubeconfig), '--leader-elect'], SMALL_HEAP);
        const isReading = () => holdsFileOfSize(operator.temporary, index.length);
        const readingBegins = renewalBegins.then(() => eventually(isReading, 'the index to be read'));
        proxy.intercept = async ({ path, isWrite }) => {
          if (!path.includes('/leases/') || repository.requests.length === 0) return;
          isRenewing = true;
          await readingBegins;
          if (isWrite && (await isReading())) renewals++;
        };

        await readingBegins;
        let probes = 0;
        const probeUntilRead = async () => {
          const answers = await Promise.all(['/healthz', '/readyz'].map(operator.fetch));
          if (!(await isReading())) return true;
          if (answers.every(({ status }) => status === 200)) probes++;
        };
        await eventually(probeUntilRead, 'the end of the reading', 100_000);
        expect(probes, 'probes during the reading').to.be.above(2);
        expect(renewals, 'renewals during the reading').to.be.above(0);

        await scene.ready('web', 1);
        for (const name of unlucky) await scene.reason(name, 'ChartNotFound', /1\.499\.0/);
        expect(repository.requests.map(({ url }) => url)).to.eql(['/index.yaml', '/web-1.0.0.tgz']);
        expect(operator.entries().map(({ msg }) => msg)).to.not.include('lost the lease');
      },
      false,
    );
  }
});
