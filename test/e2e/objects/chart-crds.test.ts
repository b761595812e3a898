import { expect } from 'chai';
import { configMap, hook, widget, widgetCrd, widgetCrdWith } from '../../support/fixtures/templates.js';
import { SLOW_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';

const crdOf = (scene, group) => scene.get('CustomResourceDefinition', `widgets.${group}`);
const fieldsOf = async (scene, group) =>
  Object.keys((await crdOf(scene, group)).spec.versions[0].schema.openAPIV3Schema.properties.spec.properties);

describe("a chart's CRDs", () => {
  const scenario = sideBySide();

  scenario('installs a CRD and its resource in one go, from templates/, a hook or crds/', async (scene) => {
    const names = ['templated', 'hooked', 'directory'];
    const [templated, hooked, directory] = names.map((name) => `${name}.${scene.group}`);
    await scene.chart('templated', { crd: widgetCrd(templated), widget: widget(templated, 'web') });
    await scene.chart('hooked', {
      crd: widgetCrd(hooked, { metadata: hook('pre-install,pre-upgrade') }),
      widget: widget(hooked, 'web'),
    });
    await scene.chart(
      'directory',
      { widget: widget(directory, 'web', `\n  seen: {{ .Capabilities.APIVersions.Has "${directory}/v1/Widget" }}`) },
      { files: { 'crds/widget.yaml': widgetCrd(directory) } },
    );
    for (const name of names) await scene.release(name, { retry: SLOW_RETRY });
    for (const name of names) await scene.ready(name, 1);
    expect(await scene.get(`${templated}/v1/Widget`, 'web')).to.be.an('object');
    expect((await scene.get(`${directory}/v1/Widget`, 'web')).spec).to.eql({ seen: true });

    const uid = await scene.uid(`${hooked}/v1/Widget`, 'web');
    await scene.edit('hooked', { approval: 'Never', values: { again: true } });
    await scene.ready('hooked', 2);
    expect(await scene.uid(`${hooked}/v1/Widget`, 'web')).to.equal(uid);
  });

  scenario('creates and updates crds/ on an upgrade, skips a subchart that is off, and deletes none', async (scene) => {
    const [old, dropped, added, on, off] = ['old', 'dropped', 'added', 'on', 'off'].map(
      (name) => `${name}.${scene.group}`,
    );
    const templates = { widget: widget(old, 'web', '{{ .Values.spec | default dict | toJson }}') };
    await scene.chart('web', templates, {
      files: { 'crds/old.yaml': widgetCrdWith(old, 'a'), 'crds/dropped.yaml': widgetCrd(dropped) },
    });
    await scene.release('web', { retry: SLOW_RETRY, deletionPolicy: 'Purge' });
    await scene.ready('web', 1);

    const subchart = (name, group) => ({
      [`charts/${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0`,
      [`charts/${name}/crds/widget.yaml`]: widgetCrd(group),
    });
    await scene.chart('next', templates, {
      files: {
        'Chart.yaml': `apiVersion: v2\nname: web\nversion: 2.0.0\ndependencies:
  - {name: used, version: 1.0.0, condition: used.enabled}
  - {name: unused, version: 1.0.0, condition: unused.enabled}`,
        'values.yaml': 'used: {enabled: false}\nunused: {enabled: false}',
        'crds/old.yaml': widgetCrdWith(old, 'a', 'b'),
        'crds/nested/added.yml': `# Two documents\n---${widgetCrd(added)}---${configMap('stray', 'text: "{{ untemplated }}"')}`,
        'crds/README.md': 'Not: a: manifest',
        ...subchart('used', on),
        ...subchart('unused', off),
      },
    });
    await scene.edit('web', { chart: { path: 'next' }, values: { used: { enabled: true }, spec: { b: 'new' } } });
    await scene.ready('web', 2);
    expect((await scene.get(`${old}/v1/Widget`, 'web')).spec).to.eql({ b: 'new' });
    await scene.remove('web');
    for (const group of [old, dropped, added, on]) expect(await crdOf(scene, group), group).to.be.an('object');
    expect(await crdOf(scene, off)).to.equal(undefined);
    expect((await scene.get('ConfigMap', 'stray')).data.text).to.equal('{{ untemplated }}');
  });

  scenario("only creates under Create, does nothing under Skip, and leaves another release's CRD", async (scene) => {
    const [shared, added] = [scene.group, `added.${scene.group}`];
    const templates = { config: configMap('{{ .Release.Name }}') };
    await scene.chart('one', templates, { files: { 'crds/shared.yaml': widgetCrdWith(shared, 'a') } });
    await scene.chart('two', templates, {
      files: { 'crds/shared.yaml': widgetCrdWith(shared, 'a', 'b'), 'crds/added.yaml': widgetCrd(added) },
    });
    await scene.release('one', { crds: 'Create' });
    await scene.release('two', { crds: 'Skip' });
    await Promise.all([scene.ready('one', 1), scene.ready('two', 1)]);
    expect(await crdOf(scene, added)).to.equal(undefined);

    await scene.edit('one', { chart: { path: 'two' } });
    await scene.ready('one', 2);
    expect(await crdOf(scene, added)).to.be.an('object');
    await scene.edit('two', { crds: 'Apply', values: { value: 'two' } });
    await scene.ready('two', 2);
    expect(await fieldsOf(scene, shared)).to.eql(['a']);
  });
});
