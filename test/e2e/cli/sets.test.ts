import { expect } from 'chai';
import { atTerminal, cliIn } from '../../support/cli.js';
import type { Namespace } from '../../support/cluster.js';
import { createAccount, kubeconfigFor, tokenOf, writeInScene } from '../../support/fixtures/accounts.js';
import { Fleet, fleetChart, running, selecting } from '../../support/fleet.js';
import { Scene, SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';

/** These follow one set through its life, so each starts where the one before has ended. */
describe('the commands for a set', () => {
  let scene: Scene;
  let cli: ReturnType<typeof cliIn>;
  let fleet: Fleet;
  let places: Record<string, Namespace>;

  const stages = (soak: string, approval = true) => [
    { name: 'dev', ...selecting({ env: 'dev' }), soak },
    { name: 'prod', approval },
  ];
  const targets = (...names: string[]) =>
    names.map((name) => ({ name, labels: { env: name }, targetNamespace: places[name].namespace }));
  const colours = () => Promise.all(Object.values(places).map(async (place) => (await running(place))?.values.colour));

  async function start(...args: string[]) {
    const command = await cli.start(args);
    scene.onClose(() => command.child.kill());
    return command;
  }

  before(async () => {
    scene = await Scene.open();
    places = {};
    for (const name of ['dev', 'east', 'west']) places[name] = await scene.addNamespace(name);
    [cli, fleet] = [cliIn(scene), new Fleet(scene)];
    await fleetChart(scene);
    await scene.start();
    const spec = { chart: { path: 'app' }, values: { colour: 'blue' }, retry: SLOW_RETRY };
    await fleet.apply({ targets: targets('dev', 'east', 'west'), template: { spec }, stages: stages('1h') });
  });

  after(() => scene.close());

  it('follows a soak and an approval, and approves', async () => {
    await fleet.reason('Soaking');
    const [watch, table, waiting] = await Promise.all([
      start('status', 'wvset/shop', '--watch'),
      start('status', '--watch'),
      start('wait', 'set/shop'),
    ]);
    expect(await cli.ok('status', 'set/shop'))
      .to.match(
        /^Stage dev +Soaking +1 of 1 updated, 1 ready; (1h|59m)\w* of its soak left.*\n└─ ✓ dev +ready, revision 1/m,
      )
      .and.match(/^Stage prod +Pending +0 of 2 updated, 0 ready; needs approval\n├─ · east +no HelmRelease yet/m);
    await Promise.all([watch.shows(/soaks until/), table.shows(/^set\/shop +app +1\.0\.0 +1 +DEPLOYING +1\/3/m)]);

    await fleet.edit({ stages: stages('0s') });
    const [, id] = await watch.shows(
      /^Approval: (\w+): .* goes to stage prod.*\n +windvane approve set\/shop \1 -n t-/m,
    );
    await cli.refuses(['approve', 'set/shop', 'other'], new RegExp(`is ${id}, not other`));
    expect(await colours()).to.eql(['blue', undefined, undefined]);
    expect(await cli.ok('approve', 'set/shop', id)).to.match(/goes to stage prod.*DEPLOYED .* on 3 targets\n$/s);
    expect(await colours()).to.eql(['blue', 'blue', 'blue']);

    expect(await waiting.done).to.include({ code: 0, stderr: '' });
    await Promise.all([watch.shows(/✓ west/), table.shows(/^set\/shop .* DEPLOYED +3\/3/m)]);
    for (const { child } of [watch, table]) child.kill('SIGINT');
    for (const { done } of [watch, table]) expect(await done).to.include({ code: 0, stderr: '' });
  });

  it('lists sets beside releases, and does without them where they cannot be read', async () => {
    const only = (resource: string) => [{ apiGroups: ['windvane.dev'], resources: [resource], verbs: ['get', 'list'] }];
    const as = async (resource: string) => {
      await createAccount(scene, resource, only(resource));
      const text = kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, resource) });
      return ['--kubeconfig', await writeInScene(scene, resource, text)];
    };
    const proxy = await proxyFor(scene);
    proxy.intercept = ({ path }) => (path.includes('/helmreleasesets') ? 404 : undefined);
    const withoutCrd = ['--kubeconfig', await writeInScene(scene, 'bare', await proxy.kubeconfig())];
    const [list, one, child, forbidden, missing, blind] = await Promise.all([
      cli.ok('status', '-o', 'json'),
      cli.ok('status', 'helmreleaseset.windvane.dev/shop', '-o', 'json'),
      cli.ok('status', 'shop-east'),
      cli.expecting(0, ['status', ...(await as('helmreleases'))]),
      cli.ok('status', ...withoutCrd),
      cli.ok('status', 'set/shop', ...(await as('helmreleasesets'))),
    ]);
    expect(JSON.parse(list).items.map(({ kind }) => kind)).to.eql(Array(3).fill('HelmRelease'));
    expect(JSON.parse(one).status.stages).to.eql((await fleet.get()).status.stages);
    expect(child).to.match(/^Set: +set\/shop, as target east in stage prod/m);
    for (const table of [forbidden.stdout, missing]) expect(table).to.match(/3 releases: 3 DEPLOYED\n$/);
    expect(forbidden.stderr).to.match(/^note: sets are not shown: .*forbidden/);
    expect(blind)
      .to.match(/^Targets: +not known: .*forbidden.*2 of 2 updated.*\? east +unknown/ms)
      .and.not.include('no HelmRelease');
  });

  it('says what to do for a name or a verb that does not fit', () =>
    Promise.all([
      cli.refuses(['status', 'shop'], /no HelmRelease .*write set\/shop/),
      cli.refuses(['history', 'set/shpo'], /no HelmReleaseSet .*this namespace has shop/),
      cli.refuses(['approve', 'set/shop'], /nothing that waits for approval/),
      cli.refuses(['rollback', 'set/shop'], /revert its spec.*windvane rollback shop-TARGET/),
      cli.refuses(['values', 'set/shop'], /windvane values shop-TARGET/),
    ]));

  it('suspends, and resumes as far as the next approval', async () => {
    await cli.ok('suspend', 'set/shop');
    await fleet.setValues({ colour: 'green' });
    expect((await cli.expecting(1, ['wait', 'set/shop'])).stderr).to.include('is WAITING (Suspended)');
    expect(await colours()).to.eql(['blue', 'blue', 'blue']);
    expect(await cli.ok('resume', 'set/shop')).to.match(/To go on: windvane approve set\/shop -n \S+\n$/);
    expect(await colours()).to.eql(['green', 'blue', 'blue']);
  });

  it('shows a halt with its cause, fails a wait, and tells the history', async () => {
    await fleet.setValues({ image: '} no YAML' });
    await fleet.reason('Halted', /revision 3/);
    const [status, waited, reconciled, history, json] = await Promise.all([
      cli.ok('status', 'set/shop'),
      cli.expecting(1, ['wait', 'set/shop']),
      cli.expecting(1, ['reconcile', 'set/shop']),
      cli.ok('history', 'set/shop'),
      cli.ok('history', 'set/shop', '-o', 'json'),
    ]);
    expect(status).to.match(
      /^Stage dev +Halted .*1 failed\n└─ ✗ dev +failed, revision 3 .*\n +RenderFailed: .*○ east +ready, revision 1/ms,
    );
    for (const { stderr } of [waited, reconciled]) expect(stderr).to.match(/^error: set \S+ is FAILED \(Halted\)/);
    expect(history).to.match(
      /^1 .* Complete +app +1\.0\.0 +Install\n2 .* Superseded .*\n3 .* Halted .*\n +Halted, since/m,
    );
    expect(JSON.parse(json).revisions.map(({ outcome }) => outcome)).to.eql(['Complete', 'Superseded', 'Halted']);
  });

  it('suspends and rolls back one target, and shows both', async () => {
    await Promise.all([cli.ok('rollback', 'shop-dev', '1'), cli.ok('suspend', 'wvr/shop-east')]);
    expect(await cli.ok('status', 'set/shop'))
      .to.match(/! dev +held.*\n.*windvane rollback shop-dev --clear/)
      .and.match(/east .*\n.*windvane resume shop-east/);
    expect(await colours()).to.eql(['blue', 'blue', 'blue']);
  });

  it('asks at a terminal before it lets a target be uninstalled', async () => {
    await fleet.edit({ targets: targets('dev', 'east') });
    await fleet.until(({ status }) => status.approval?.destructive);
    const approve = async (answer: string) => {
      const { code, screen } = await atTerminal(scene, 'approve set/shop --no-wait', answer);
      expect(screen).to.match(/uninstalled from 1 target .*west.*can lose data.*\[y\/N\]/s);
      return code;
    };
    const [refused, status] = await Promise.all([approve('n\n'), cli.ok('status', 'set/shop')]);
    expect(refused).to.equal(1);
    expect(status).to.match(/^No longer targets\n└─ . west/m);
    expect(await running(places.west)).to.not.equal(undefined);
    expect(await approve('y\n')).to.equal(0);
    await places.west.gone('ConfigMap', 'app');
  });
});
