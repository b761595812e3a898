import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { conditionOf } from '../../support/scene.js';
import { eventually } from '../../support/wait.js';
import { startFlux } from '../support/flux.js';
import { listensOnLoopback } from '../support/listeners.js';
import { behavesUnderEitherTool, prunes, type Tool } from './either-tool.js';
import { Platform } from './platform.js';

const KUSTOMIZATION = 'kustomize.toolkit.fluxcd.io/v1/Kustomization';

const isCurrent = (sync) => conditionOf(sync, 'Ready')?.status === 'True';
const isInProgress = (sync) => !isCurrent(sync) && /health checks/.test(conditionOf(sync, 'Reconciling')?.message);
const SHOWN = {
  deployed: isCurrent,
  unhealthy: isCurrent,
  suspended: isCurrent,
  waiting: isInProgress,
  held: isInProgress,
  retried: isInProgress,
  stalled: (sync) => /HelmRelease.*web status: 'Failed'/.test(conditionOf(sync, 'Ready')?.message),
};

describe('examples/gitops under Flux', () => {
  let commit: string;

  /** Waits until the Kustomization has taken up the newest commit, and passes the check. */
  function until(check) {
    let sync: unknown;
    return eventually(
      async () => {
        sync = await tool.platform.scene.get(KUSTOMIZATION, 'releases');
        return sync.status.lastAttemptedRevision?.endsWith(commit) && check(sync);
      },
      () => `the Kustomization to pass ${check} at ${commit}: ${JSON.stringify(sync?.status)}`,
    );
  }

  /** Health checks come after the apply. */
  const hasApplied = (sync) =>
    sync.status.lastAppliedRevision?.endsWith(commit) ||
    (isInProgress(sync) && conditionOf(sync, 'Reconciling').message.includes(commit)) ||
    SHOWN.stalled(sync);

  const tool: Tool = {
    platform: undefined,
    async push() {
      commit = await tool.platform.commit();
      const annotations = { 'reconcile.fluxcd.io/requestedAt': commit };
      await tool.platform.scene.patch('source.toolkit.fluxcd.io/v1/GitRepository', 'platform', {
        metadata: { annotations },
      });
      await until(hasApplied);
    },
    shows: (state) => until(SHOWN[state]),
  };

  before(async () => {
    const platform = await Platform.open();
    tool.platform = platform;
    const [[{ value: gate }]] = parseYamlDocuments(await platform.read('flux/controller-patch.yaml'));
    const daemons = await startFlux(platform.scene, { 'kustomize-controller': [gate] });
    await listensOnLoopback(daemons['source-controller'], 3);
    await listensOnLoopback(daemons['kustomize-controller'], 2);
    commit = await platform.git.git('rev-parse', 'HEAD');
    await platform.scene.create(await platform.read('flux/sync.yaml'));
  });

  after(() => tool.platform?.scene.close());

  behavesUnderEitherTool(tool);

  it('is Ready again within the retry interval when a stalled release recovers with no commit', async () => {
    const { scene, resources } = tool.platform;
    scene.pods('web', 'bad-pull');
    Object.assign(resources.web.spec, { values: { image: 'mended-later' }, timeout: '3s', retry: { limit: 0 } });
    await tool.push();
    await tool.shows('stalled');
    scene.pods('web', undefined);
    await scene.reconcile('web');
    await scene.ready('web');
    await tool.shows('deployed');
  });

  prunes(tool);
});
