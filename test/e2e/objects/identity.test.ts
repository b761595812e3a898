import { expect } from 'chai';
import {
  configMap,
  either,
  hook,
  job,
  when,
  widget,
  widgetCrd,
  widgetCrdWith,
} from '../../support/fixtures/templates.js';
import { kubectl } from '../../support/programs.js';
import { messageOf, SLOW_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';
import { install, renameManager, upgrade, upgradeTo } from '../../support/upgrades.js';

const CRD = 'CustomResourceDefinition';
const config = configMap('web');
const inCrds = (crd) => ({ 'crds/widgets.yaml': crd });
const crdOf = (scene) => scene.get(CRD, `widgets.${scene.group}`);
const fieldsOf = async (scene) =>
  Object.keys((await crdOf(scene)).spec.versions[0].schema.openAPIV3Schema.properties.spec.properties);
const widgetOf = (scene, name, version = 'v1') => scene.get(`${scene.group}/${version}/Widget`, name);

describe('one object under several API versions', () => {
  const scenario = sideBySide();

  for (const home of ['crds/', 'templates/']) {
    const files = (crd) => ({ [`${home}widgets.yaml`]: crd });

    scenario(`is updated in place when its CRD in ${home} gains a version with a new field`, async (scene) => {
      const { group } = scene;
      const [old, wider] = [widgetCrdWith(group, 'size'), widgetCrdWith(group, 'size', 'colour')];
      const v2 = wider.slice(wider.indexOf('    - name: v1')).replace('v1', 'v2');
      await install(scene, { widget: widget(group, 'web', '{size: s}') }, {}, files(old));
      const { uid } = (await widgetOf(scene, 'web')).metadata;
      const next = { widget: widget(group, 'web', '{size: s, colour: red}').replace('/v1', '/v2') };
      await upgradeTo(scene, 2, next, files(old.replace('storage: true', 'storage: false') + v2));
      const { metadata, spec } = await widgetOf(scene, 'web', 'v2');
      expect([metadata.uid, spec]).to.eql([uid, { size: 's', colour: 'red' }]);
    });

    scenario(`gets a field that its CRD in ${home} learns later`, async (scene) => {
      const templates = { widget: widget(scene.group, 'web', '{size: s, colour: red}') };
      await install(scene, templates, {}, files(widgetCrdWith(scene.group, 'size')));
      await upgradeTo(scene, 2, templates, files(widgetCrdWith(scene.group, 'size', 'colour')));
      expect((await widgetOf(scene, 'web')).spec).to.eql({ size: 's', colour: 'red' });
    });
  }
});

describe('an object that moves within the chart', () => {
  const scenario = sideBySide();

  for (const crds of ['Apply', 'Skip']) {
    scenario(`is kept on its way from templates/ to crds/, under ${crds}`, async (scene) => {
      const crd = widgetCrdWith(scene.group, 'size');
      await install(scene, { config, crd }, { approval: 'Never', crds });
      await scene.create(widget(scene.group, 'theirs', '{size: s}'));
      await upgradeTo(scene, 2, { config }, inCrds(crd));
      expect((await crdOf(scene)).metadata).to.not.have.property('deletionTimestamp');
      expect((await widgetOf(scene, 'theirs')).spec).to.eql({ size: 's' });
    });
  }

  for (const installer of ['Windvane', 'Helm 3']) {
    scenario(
      `is updated on its way from the crds/ of ${installer} to templates/, and kept by a rollback`,
      async (scene) => {
        const path = await scene.chart('web', { config }, { files: inCrds(widgetCrdWith(scene.group, 'size')) });
        if (installer === 'Helm 3') await scene.helm3('install', 'web', path);
        await scene.release('web', { approval: 'Never', retry: SLOW_RETRY }, { adopt: 'true' });
        await scene.ready('web', 1);
        await scene.create(widget(scene.group, 'theirs', '{size: s}'));
        await upgradeTo(scene, 2, { config, crd: widgetCrdWith(scene.group, 'size', 'colour') });
        expect(await fieldsOf(scene)).to.have.members(['size', 'colour']);
        await scene.annotate('web', 'rollback-to', '1');
        await scene.reason('web', 'HeldAtRevision');
        expect((await crdOf(scene)).metadata).to.not.have.property('deletionTimestamp');
        expect((await widgetOf(scene, 'theirs')).spec).to.eql({ size: 's' });
      },
    );
  }

  scenario('is kept on its way from the crds/ of Helm 3 to a hook', async (scene) => {
    const crd = widgetCrdWith(scene.group, 'size');
    await scene.helm3('install', 'web', await scene.chart('web', { config }, { files: inCrds(crd) }));
    await scene.release('web', { retry: SLOW_RETRY }, { adopt: 'true' });
    await scene.ready('web', 1);
    const { uid } = (await crdOf(scene)).metadata;
    await upgradeTo(scene, 2, { config, crd: widgetCrd(scene.group, { metadata: hook('pre-upgrade') }) });
    const { metadata } = await crdOf(scene);
    expect([metadata.uid, metadata.annotations['helm.sh/hook']]).to.eql([uid, 'pre-upgrade']);
  });

  scenario('is kept when it becomes a hook, and taken back from one that Helm 3 made', async (scene) => {
    const value = `value: ${either('one', 'two')}`;
    const path = await scene.chart('web', {
      pre: configMap('pre', value, either('', hook('pre-upgrade'))),
      post: configMap('post', value, either('', hook('post-upgrade'))),
      once: configMap('once', 'value: two', either('', hook('pre-install'))),
      back: configMap('back', value, either(hook('pre-install'), '')),
    });
    await scene.helm3('install', 'web', path);
    await scene.release('web', { retry: SLOW_RETRY }, { adopt: 'true' });
    await scene.ready('web', 1);
    const states = () => Promise.all(['pre', 'post', 'once', 'back'].map((name) => scene.get('ConfigMap', name)));
    const before = await states();
    await upgrade(scene);
    const after = await states();
    expect(after.map((live) => [live?.metadata.uid, live?.data.value])).to.eql(
      before.map((live) => [live.metadata.uid, 'two']),
    );
    expect(after[3].metadata.annotations).to.not.have.property('helm.sh/hook');
  });
});

describe("another tool's CRD", () => {
  const scenario = sideBySide();
  const byKubectl = (scene, ...fields) =>
    scene.run(kubectl(), ['apply', '-f', '-'], widgetCrdWith(scene.group, ...fields));

  scenario('is not narrowed without consent, and status says so', async (scene) => {
    await byKubectl(scene, 'size', 'colour');
    await install(scene, { config }, {}, inCrds(widgetCrdWith(scene.group, 'size')));
    expect(messageOf(await scene.ready('web', 1))).to.match(/widgets\S+ is left as .* lacks v1\.spec\.colour/);
    await scene.event('web', 'CrdKept');
    await upgrade(scene);
    expect(await fieldsOf(scene)).to.have.members(['size', 'colour']);
    await scene.annotate('web', 'adopt-objects', 'true');
    await scene.annotate('web', 'redeploy', 'again');
    await scene.ready('web', 3);
    expect(await fieldsOf(scene)).to.eql(['size']);
  });

  scenario("is widened, and is not the release's to narrow after that", async (scene) => {
    await byKubectl(scene, 'size', 'colour');
    await install(scene, { config }, {}, inCrds(widgetCrdWith(scene.group, 'size', 'colour', 'shape')));
    await upgradeTo(scene, 2, { config }, inCrds(widgetCrdWith(scene.group, 'size')));
    expect(await fieldsOf(scene)).to.have.members(['size', 'colour', 'shape']);
  });

  scenario('is one that the release brought, once that tool has widened it', async (scene) => {
    await install(scene, { config }, {}, inCrds(widgetCrdWith(scene.group, 'size')));
    await byKubectl(scene, 'size', 'colour');
    await upgrade(scene);
    expect(await fieldsOf(scene)).to.have.members(['size', 'colour']);
  });

  scenario('is not one that came with an adopted release', async (scene) => {
    await scene.helm3(
      'install',
      'web',
      await scene.chart('web', { config }, { files: inCrds(widgetCrdWith(scene.group, 'old')) }),
    );
    await renameManager(scene, CRD, `widgets.${scene.group}`, 'terraform-provider-helm');
    await scene.release('web', { approval: 'Never', retry: SLOW_RETRY }, { adopt: 'true' });
    await scene.ready('web', 1);
    await upgrade(scene);
    await upgradeTo(scene, 3, { config }, inCrds(widgetCrdWith(scene.group, 'new')));
    expect(await fieldsOf(scene)).to.eql(['new']);
  });
});

describe("an object without the release's marks", () => {
  const scenario = sideBySide();

  scenario('is pruned if it is the very one that the release made', async (scene) => {
    const names = ['replaced', 'remade'];
    await install(scene, { both: when('not .Values.next', names.map((name) => configMap(name)).join('---')) });
    await scene.stop();
    await scene.run(kubectl(), ['replace', '-f', '-'], configMap('replaced', 'value: mine'));
    await scene.run(kubectl(), ['replace', '--force', '-f', '-'], configMap('remade', 'value: mine'));
    await scene.start();
    await upgrade(scene);
    expect(await scene.get('ConfigMap', 'replaced')).to.equal(undefined);
    expect((await scene.get('ConfigMap', 'remade')).data).to.eql({ value: 'mine' });
  });

  scenario('is not taken over because a failed revision once named it', async (scene) => {
    await install(scene, {
      gate: when('.Values.gate', job('gate', { metadata: hook('pre-upgrade'), image: 'sim/crash:1' })),
      extra: when('.Values.next', configMap('extra')),
    });
    await scene.edit('web', { values: { next: true, gate: true } });
    await scene.reason('web', 'HookFailed');
    await scene.create(configMap('extra', 'value: mine'));
    await scene.edit('web', { values: { gate: null } });
    await scene.reason('web', 'ObjectConflict', /ConfigMap \S+extra: .*adopt-objects/);
    expect((await scene.get('ConfigMap', 'extra')).data).to.eql({ value: 'mine' });
  });
});
