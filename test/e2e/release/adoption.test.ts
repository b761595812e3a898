import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { packRelease, unpackRelease } from '../../../src/helm/records/release.js';
import { writeInScene } from '../../support/fixtures/accounts.js';
import { configMap, deployment, hook, when } from '../../support/fixtures/templates.js';
import { scenario } from '../../support/scene.js';
import { startRepository } from '../../support/servers/repository.js';

const ADOPT = { adopt: 'true' };
const OWN_NAME = '{{ .Release.Name | replace "." "-" }}';

/** Its pods restart with any new revision, and its Secret changes with any new render. */
const RESTLESS = {
  app: deployment(OWN_NAME, { container: 'env: [{name: REVISION, value: "{{ .Release.Revision }}"}]' }),
  config: configMap(OWN_NAME, '{values: {{ toJson .Values | quote }}, nonce: {{ randAlpha 8 | quote }} }'),
};
const PLAIN = { app: deployment(OWN_NAME), config: configMap(OWN_NAME) };

const recordName = (release, revision) => `sh.helm.release.v1.${release}.v${revision}`;

async function versionsOf(scene, kind, labelSelector?) {
  return (await scene.list(kind, labelSelector)).map(({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`);
}

/** Leaves a record as a helm that was killed in mid-operation does. */
async function setStatus(scene, release, revision, status) {
  const { data } = await scene.get('Secret', recordName(release, revision));
  const record = await unpackRelease(atob(data.release));
  const packed = await packRelease({ ...record, info: { ...record.info, status } });
  await scene.patch('Secret', recordName(release, revision), {
    metadata: { labels: { status } },
    data: { release: btoa(packed) },
  });
}

describe('adoption', () => {
  scenario('upgrades for a file that the deployed chart lacked only if a template reads it', async (scene) => {
    const reading = { config: configMap('reading', '{logo: {{ .Files.Get "logo.png" | quote }} }') };
    for (const [name, templates] of Object.entries({ web: PLAIN, reading })) {
      await scene.helm4('install', name, await scene.chart(name, templates));
      await scene.chart(name, templates, { files: { 'logo.png': 'picture' } });
      await scene.release(name, {}, ADOPT);
    }
    await scene.ready('reading', 2);
    expect((await scene.event('reading', 'Adopted')).message).to.include('ConfigMap reading, at data.logo');
    await scene.ready('web');
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
  });

  scenario('touches nothing without consent, even on deletion, and continues the history with it', async (scene) => {
    await scene.helm3('install', 'web', await scene.chart('web', PLAIN));
    await scene.exists('Deployment', 'web', ({ status }) => status.readyReplicas === 1);
    const marked = 'app.kubernetes.io/managed-by=Helm';
    const state = () =>
      Promise.all([
        versionsOf(scene, 'Secret'),
        versionsOf(scene, 'ConfigMap', marked),
        versionsOf(scene, 'Deployment'),
      ]);
    const uids = async () => [await scene.uid('Deployment', 'web'), await scene.uid('ConfigMap', 'web')];
    const [before, uidsBefore] = [await state(), await uids()];

    await scene.release('web', { values: { value: 'two' }, deletionPolicy: 'Purge' });
    await scene.reason('web', 'ReleaseExists', /windvane\.dev\/adopt/);
    await scene.remove('web');
    expect(await state()).to.eql(before);

    await scene.release('web', { values: { value: 'two' } });
    await scene.reason('web', 'ReleaseExists');
    await scene.annotate('web', 'adopt', 'true');
    await scene.ready('web', 2);
    expect((await scene.event('web', 'Adopted')).message).to.match(
      /will be upgraded .* since its values differ at value/,
    );
    expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'deployed' });
    expect((await scene.get('ConfigMap', 'web')).data.value).to.equal('two');

    await scene.stop();
    await scene.helm3('rollback', 'web', '1');
    expect((await scene.get('ConfigMap', 'web')).data.value).to.equal('one');
    expect(await uids()).to.eql(uidsBefore);
    expect(scene.startedPods()).to.have.length(1);
  });

  scenario("leaves someone's object of the same name alone, even on deletion", async (scene) => {
    await scene.chart('web', PLAIN);
    await scene.create(configMap('web', 'value: mine'));
    const before = await scene.get('ConfigMap', 'web');
    await scene.release('web', { deletionPolicy: 'Purge' }, ADOPT);
    await scene.reason('web', 'ObjectConflict', /ConfigMap/);
    await scene.remove('web');
    expect(await scene.get('ConfigMap', 'web')).to.eql(before);
  });

  scenario('makes no revision and restarts no pod when chart and values are only spelled otherwise', async (scene) => {
    const repository = await startRepository();
    scene.onClose(() => repository.close());
    const files = { 'values.yaml': 'unset: null\ndropped: default\nauth: {user: root}\n' };
    const chart = await scene.chart('mariadb', RESTLESS, { files });
    await repository.publish(chart);
    const valuesFile = join(scene.directory, 'values.yaml');
    await writeFile(valuesFile, 'ratio: 0.5\nbig: 10000000\nenabled: yes\nauth:\n  hosts: [a, {port: 1}]\n');
    const flags = ['-f', valuesFile, '--set=replicas=3,auth.tls=false,dropped=null', '--set-string=tag=010', '--wait'];
    await scene.create(
      {
        apiVersion: 'windvane.dev/v1',
        kind: 'HelmRepository',
        metadata: { name: 'stable' },
        spec: { url: repository.url },
      },
      configMap('values', 'values.yaml: "{big: 1.0e+7, ratio: .5, replicas: 1}"'),
    );
    const spec = {
      valuesFrom: [{ kind: 'ConfigMap', name: 'values' }],
      values: { tag: '010', replicas: 3, enabled: true, auth: { hosts: ['a', { port: 1 }] } },
      set: [
        { path: 'auth.tls', value: false },
        { path: 'dropped', value: null },
      ],
      drift: { mode: 'Correct' },
    };
    const short = { name: 'stable/mariadb' };
    const long = { repository: repository.url, name: 'mariadb' };
    const cases = [
      { helm: 'helm3', name: 'my.db---1', charts: [short, long] },
      { helm: 'helm4', name: 'my.db---2', charts: [long, short] },
      { helm: 'helm3', name: 'my.db---3', charts: [long] },
      { helm: 'helm4', name: 'my.db---4', charts: [short] },
    ];
    await Promise.all(cases.map(({ helm, name }) => scene[helm]('install', name, chart, ...flags)));
    const objects = async () => [await versionsOf(scene, 'Deployment'), await versionsOf(scene, 'ConfigMap')];
    const before = await objects();

    await Promise.all(
      cases.map(async ({ name, charts }) => {
        for (const chart of charts) {
          await scene.release(name, { ...spec, chart }, ADOPT);
          await scene.ready(name);
          await scene.condition(name, 'Drifted', 'False');
          expect(await scene.history(name), name).to.eql({ 1: 'deployed' });
        }
      }),
    );
    expect(await objects()).to.eql(before);
    expect(scene.startedPods()).to.have.length(cases.length);
  });

  scenario('upgrades in place if a value, its type, a template, a default or a subchart differs', async (scene) => {
    const subchart = (version) => ({
      'charts/part/Chart.yaml': `apiVersion: v2\nname: part\nversion: ${version}\n`,
      'charts/part/templates/config.yaml': configMap(
        `${OWN_NAME}-part`,
        'value: {{ .Chart.Version }}',
        'labels: {helm.sh/chart: part-{{ .Chart.Version }} }',
      ),
    });
    const templates = { config: configMap(OWN_NAME) };
    const files = { 'values.yaml': 'value: one\n', ...subchart('1.0.0') };
    const original = await scene.chart('same', templates, { files, chartName: 'web' });
    const variant = (name, changed, more = {}) =>
      scene.chart(name, { ...templates, ...changed }, { files: { ...files, ...more }, chartName: 'web' });
    await variant('template', { config: configMap(OWN_NAME, 'value: edited') });
    await variant('default', {}, { 'values.yaml': 'value: two\n' });
    await variant('subchart', {}, subchart('1.1.0'));
    const values = { size: 1 };
    const specs = {
      same: { values },
      value: { chart: { path: 'same' }, values: { size: 2 } },
      type: { chart: { path: 'same' }, values: { size: '1' } },
      labels: { chart: { path: 'same' }, values, commonMetadata: { labels: { team: 'a' } } },
      template: { values },
      default: { values },
      subchart: { values },
    };
    await Promise.all(
      Object.entries(specs).map(async ([name, spec]) => {
        await scene.helm3('install', name, original, '--set=size=1', '--disable-openapi-validation');
        const uid = await scene.uid('ConfigMap', name);
        await scene.release(name, spec, ADOPT);
        expect((await scene.ready(name)).status.release.revision, name).to.equal(name === 'same' ? 1 : 2);
        expect(await scene.uid('ConfigMap', name)).to.equal(uid);
      }),
    );
    expect((await scene.get('ConfigMap', 'subchart-part')).data.value).to.equal('1.1.0');
  });

  scenario("upgrades if a subchart's template or helper was edited under the same version", async (scene) => {
    const original = {
      'charts/part/Chart.yaml': 'apiVersion: v2\nname: part\nversion: 1.0.0\n',
      'charts/part/templates/_helpers.tpl': '{{ define "part.word" }}old{{ end }}',
      'charts/part/templates/config.yaml': configMap(`${OWN_NAME}-part`, 'value: "{{ randAlpha 8 }}\\nold"'),
      'charts/part/templates/extra.yaml': configMap(`${OWN_NAME}-extra`),
    };
    const templates = { config: configMap(OWN_NAME, 'value: {{ include "part.word" . }}') };
    const chart = await scene.chart('web', templates, { files: original });
    const edited = (file) => ({ [file]: original[file].replace('old', 'new') });
    const edits = {
      template: edited('charts/part/templates/config.yaml'),
      helper: edited('charts/part/templates/_helpers.tpl'),
      dropped: { 'charts/part/templates/extra.yaml': '' },
    };
    for (const [name, edit] of Object.entries(edits)) {
      await scene.helm3('install', name, chart);
      await scene.chart(name, templates, { files: { ...original, ...edit }, chartName: 'web' });
      await scene.release(name, {}, ADOPT);
      expect((await scene.ready(name)).status.release.revision, name).to.equal(2);
    }
    expect((await scene.get('ConfigMap', 'template-part')).data.value).to.match(/\nnew$/);
    expect((await scene.get('ConfigMap', 'helper')).data.value).to.equal('new');
    expect(await scene.get('ConfigMap', 'dropped-extra')).to.equal(undefined);
  });

  scenario('makes no revision for what another Helm, Flux, chance or time makes a subchart render', async (scene) => {
    const data = [
      'values: {{ toYaml .Values | quote }}',
      'nonce: {{ randAlpha 8 | quote }}',
      'second: {{ now | unixEpoch | quote }}',
      'ca: {{ (genCA "a-name-that-fills-more-than-one-line-of-the-certificate" 9).Cert | quote }}',
      'file: "a: 1\\nid: {{ toJson .Values | sha256sum }}"',
      'revision: "{{ .Release.Revision }}"',
      'text: |+\n    kept\n\n',
    ];
    const once = configMap(`${OWN_NAME}-once`, 'key: {{ randAlpha 8 | quote }}');
    const files = {
      'charts/part/Chart.yaml': 'apiVersion: v2\nname: part\nversion: 1.0.0\n',
      'charts/part/values.yaml': 'unset: null\nset: 1\n',
      'charts/part/templates/config.yaml': configMap(
        `${OWN_NAME}-part`,
        data.join('\n  '),
        'annotations: {checksum/values: {{ toJson .Values | sha256sum | quote }} }',
      ),
      'charts/part/templates/once.yaml': when(
        'not (lookup "v1" "ConfigMap" .Release.Namespace (print .Release.Name "-once"))',
        once,
      ),
      'charts/part/templates/test.yaml': configMap('test-{{ randAlpha 8 | lower }}', undefined, hook('test')),
    };
    const labelled = configMap(OWN_NAME, undefined, 'labels: {chart: web-{{ .Chart.Version | replace "+" "_" }} }');
    const templates = { app: deployment(OWN_NAME), config: labelled };
    const chart = await scene.chart('web', templates, { files });
    const fluxChart = await scene.chart('flux', templates, { files, chartName: 'web', version: '1.0.0+0123456789ab' });
    const addLabel = `#!/bin/sh\nsed 's|labels: {chart|labels: {helm.toolkit.fluxcd.io/name: flux, chart|'\n`;
    await scene.helm3('install', 'three', chart);
    await scene.helm3('install', 'flux', fluxChart, '--post-renderer', await writeInScene(scene, 'l', addLabel, 0o755));
    await scene.helm4('install', 'back', chart);
    await scene.helm4('rollback', 'back', '1');
    for (const [name, revision] of Object.entries({ three: 1, flux: 1, back: 2 })) {
      await scene.release(name, { chart: { path: 'web' } }, ADOPT);
      expect((await scene.ready(name)).status.release.revision, name).to.equal(revision);
    }
    expect(await scene.get('ConfigMap', 'three-once')).to.not.equal(undefined);
  });

  scenario('upgrades once when redeploy is set beside it', async (scene) => {
    await scene.helm3('install', 'web', await scene.chart('web', RESTLESS));
    const before = await scene.get('ConfigMap', 'web');
    await scene.release('web', {}, { ...ADOPT, redeploy: 'now' });
    expect((await scene.ready('web')).status.release.revision).to.equal(2);
    expect((await scene.get('ConfigMap', 'web')).data.nonce).to.not.equal(before.data.nonce);
    await scene.reconcile('web');
    await scene.ready('web', 2);
  });

  scenario('takes a failed release to deployed, and waits out a pending one first', async (scene) => {
    const chart = await scene.chart('web', PLAIN);
    const spec = { chart: { path: 'web' } };
    scene.pods('failed', 'never-ready');
    const [error] = await Promise.all([
      scene.helm3('install', 'failed', chart, '--wait', '--timeout=1s').catch((error) => error),
      scene.helm4('install', 'stuck', chart).then(() => scene.helm4('upgrade', 'stuck', chart)),
    ]);
    expect(await scene.history('failed'), String(error)).to.eql({ 1: 'failed' });
    scene.pods('failed', undefined);
    await setStatus(scene, 'stuck', 1, 'deployed');
    await setStatus(scene, 'stuck', 2, 'pending-upgrade');
    const uids = async () => [await scene.uid('Deployment', 'failed'), await scene.uid('Deployment', 'stuck')];
    const before = await uids();

    await scene.release('failed', spec, ADOPT);
    await scene.release('stuck', { ...spec, timeout: '1h' }, ADOPT);
    await scene.reason('stuck', 'ReleaseLocked', /Revision 2 is pending-upgrade/);
    expect(await scene.history('stuck')).to.eql({ 1: 'deployed', 2: 'pending-upgrade' });
    await scene.edit('stuck', { timeout: '1s', wait: false });
    await scene.ready('stuck', 3);
    await scene.ready('failed', 2);
    expect(await scene.history('stuck')).to.eql({ 1: 'superseded', 2: 'failed', 3: 'deployed' });
    expect(await uids()).to.eql(before);
  });

  scenario('hands a release from one resource to another by Orphan', async (scene) => {
    await scene.chart('web', RESTLESS);
    await scene.release('web', { deletionPolicy: 'Orphan' });
    await scene.ready('web', 1);
    const before = await scene.get('ConfigMap', 'web');
    await scene.release('heir', { chart: { path: 'web' }, releaseName: 'web' }, ADOPT);
    await scene.reason('heir', 'OwnedByAnother', /Orphan/);

    await scene.remove('web');
    await scene.ready('heir');
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
    expect(await scene.get('ConfigMap', 'web')).to.eql(before);
    expect(scene.startedPods()).to.have.length(1);

    await scene.remove('heir');
    expect(await scene.history('web')).to.eql({});
    expect(await scene.get('ConfigMap', 'web')).to.equal(undefined);
  });

  scenario("moves records from another namespace, unless they are of that namespace's own release", async (scene) => {
    const storage = await scene.addNamespace('storage');
    const chart = await scene.chart('web', RESTLESS);
    await Promise.all([
      scene.helm3('install', 'web', chart).then(() => scene.helm3('upgrade', 'web', chart)),
      storage.helm3('install', 'theirs', chart),
    ]);
    for (const { metadata, type, data } of await scene.list('Secret', 'owner=helm')) {
      const { name, labels } = metadata;
      await storage.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name, labels }, type, data });
      await scene.delete('Secret', name);
    }
    const before = await scene.get('ConfigMap', 'web');
    const requests = { ...ADOPT, 'adopt-from': storage.namespace };
    await scene.release('web', {}, requests);
    await scene.release('theirs', { chart: { path: 'web' } }, requests);

    await scene.ready('web');
    expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'deployed' });
    expect(await storage.history('web')).to.eql({});
    expect(await scene.get('ConfigMap', 'web')).to.eql(before);
    expect(JSON.parse(await scene.helm4('history', 'web', '-o', 'json'))).to.have.length(2);

    await scene.reason('theirs', 'InvalidSpec', /targetNamespace/);
    expect(await storage.history('theirs')).to.eql({ 1: 'deployed' });
    expect(await scene.history('theirs')).to.eql({});
  });
});
