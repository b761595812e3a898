import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { valuesFilesIn } from '../../../src/release/inputs/values-files.js';
import type { ChartSource } from '../../../src/source/chart-source.js';
import type { Chart, ChartRequest } from '../../../src/source/types.js';
import { startGitServer } from '../../support/servers/git-server.js';
import { archiveOf, chartFiles, under } from '../../support/source/fixtures.js';
import { inline, local, now } from '../../support/source/requests.js';
import { failureOf, workbench } from '../../support/source/workbench.js';

const TREE = {
  ...under('apps/web', chartFiles('web', '1.0.0', { '.helmignore': 'env/', 'env/ignored.yaml': 'at: ignored' })),
  ...under('apps/web/charts/db', chartFiles('db', '1.0.0', { 'small.yaml': 'at: subchart' })),
  'apps/web.tgz': archiveOf(chartFiles()),
  'apps/prod.yaml': 'at: beside',
  'top.yaml': 'at: top',
};
const FOUND = {
  '../prod.yaml': 'at: beside',
  './../../top.yaml': 'at: top',
  'env/ignored.yaml': 'at: ignored',
  'charts/db/small.yaml': 'at: subchart',
  '../inner-link.yaml': 'at: top',
  '../web/values.yaml': 'greeting: hello\n',
};

async function textsOf(source: ChartSource, request: ChartRequest, paths: string[], chart?: Chart) {
  const files = await source.use(request, chart ?? (await source.resolve(request, now())), (open) =>
    valuesFilesIn(open, paths),
  );
  return files.map(({ text }) => text);
}

describe('values files that are no part of the chart', () => {
  const bench = workbench();

  async function repository() {
    const server = bench.closing(await startGitServer());
    const outside = bench.directory({ 'private.yaml': 'at: outside' });
    await server.commit(TREE);
    symlinkSync('../top.yaml', join(server.directory, 'apps/inner-link.yaml'));
    symlinkSync(join(outside, 'private.yaml'), join(server.directory, 'apps/outer-link.yaml'));
    symlinkSync(outside, join(server.directory, 'apps/door'));
    await server.commit({});
    const inGit = (path: string): ChartRequest => ({ location: { kind: 'git', url: server.url, path } });
    return { server, outside, inGit };
  }

  for (const kind of ['git repository', 'chart root']) {
    it(`are read within the ${kind}, and never outside it`, async () => {
      const { server, outside, inGit } = await repository();
      const source = bench.source({ chartRoot: server.directory });
      const at = kind === 'chart root' ? local : inGit;
      expect(await textsOf(source, at('apps/web'), Object.keys(FOUND))).to.deep.equal(Object.values(FOUND));
      expect(await textsOf(source, at('apps/web.tgz'), ['../prod.yaml'])).to.deep.equal(['at: beside']);
      const file = join(outside, 'private.yaml');
      for (const path of [file, '../'.repeat(20) + file, '../../../none', '../outer-link.yaml', '../door/private.yaml'])
        await failureOf(textsOf(source, at('apps/web'), [path]), 'NotAllowed', 'the values file', 'leads outside');
      execFileSync('mkfifo', [join(server.directory, 'apps/pipe')]);
      for (const path of ['../none.yaml', '..', '../pipe', '../a\0b'])
        await failureOf(textsOf(source, at('apps/web'), [path]), 'InvalidValues', 'no file');
    });
  }

  it("come from the chart's own commit, also once the branch has moved and the cache has dropped it", async () => {
    const { server, inGit } = await repository();
    const [source, request] = [bench.source({ cacheSizeBytes: 0 }), inGit('apps/web')];
    const first = await source.resolve(request, now());
    await server.commit({ 'apps/prod.yaml': 'at: later' });
    expect(await textsOf(source, request, ['../prod.yaml'])).to.deep.equal(['at: later']);
    expect(await textsOf(source, request, ['../prod.yaml'], first)).to.deep.equal(['at: beside']);
  });

  it('do not exist for an archive from elsewhere', async () => {
    const source = bench.source({ chartRoot: bench.directory(TREE) });
    await failureOf(textsOf(source, inline(TREE['apps/web.tgz']), ['../top.yaml']), 'InvalidValues', 'only in git');
  });
});
