import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Namespace } from '../../support/cluster.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { Scene } from '../../support/scene.js';

const VALUES = `
quoted: {a: "no", b: "on", c: "y", digits: "012345", nothing: "null", date: "2024-03-01"}
bare: {enabled: no, built: 2024-03-01, at: 12:30, sign: =, mode: 0644}
million: 1000000
huge: 9007199254740993
`;

const TEMPLATES = {
  values: configMap(
    'values',
    `quoted: {{ toJson .Values.quoted | quote }}
  bare: {{ toJson .Values.bare | quote }}
  million: {{ .Values.million | quote }}
  millionInt: {{ .Values.million | int | quote }}
  millionYaml: {{ .Values.million | toYaml | quote }}
  huge: {{ .Values.huge | quote }}
  hugeInt: {{ .Values.huge | int64 | quote }}`,
  ),
  scalars: configMap(
    'scalars',
    'at: 12:30\n  sign: =\n  digits: "012345"',
    'labels: {built: 2024-03-01, tier: first, tier: last}',
  ),
  glued: `${configMap('glued-a', 'a: b')}---\n{{- if true -}}${configMap('glued-b', 'a: b')}{{- end }}`,
  app: deployment('app', {
    spec: 'replicas: 0',
    pod: `hostNetwork: yes
      terminationGracePeriodSeconds: 9007199254740993
      volumes: [{name: a, secret: {secretName: a, defaultMode: 0644}}, {name: b, secret: {secretName: b, defaultMode: 0400}}]`,
  }),
};

describe('YAML in charts and values', () => {
  let scene: Scene;
  /** Namespaces with the same chart and values: through the helm CLI, a values ConfigMap, and `spec.values`. */
  let cli: Namespace;
  let inline: Namespace;

  before(async () => {
    scene = await Scene.open();
    [cli, inline] = [await scene.addNamespace('cli'), await scene.addNamespace('inline')];
    await scene.start();
    const path = await scene.chart('web', TEMPLATES);
    const [values, resource] = ['values.yaml', 'release.yaml'].map((file) => join(scene.directory, file));
    await writeFile(values, VALUES);
    await writeFile(
      resource,
      `apiVersion: windvane.dev/v1\nkind: HelmRelease\nmetadata: {name: web}\nspec:\n  chart: {path: web}\n  values:${VALUES.replaceAll('\n', '\n    ')}`,
    );
    await scene.create({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'input' },
      data: { 'values.yaml': VALUES },
    });
    await scene.release('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'input' }] });
    await Promise.all([cli.helm4('install', 'web', path, '-f', values), inline.kubectl('create', '-f', resource)]);
    await Promise.all([scene.ready('web', 1), scene.ready('web', 1, inline.namespace)]);
  });

  after(() => scene.close());

  /** A part of an object, once it has proved to be the same as the helm CLI made it. */
  async function likeHelms(kind, name, pick) {
    const [helms, ...ours] = await Promise.all(
      [cli, scene, inline].map(async (view) => pick(await view.get(kind, name))),
    );
    expect(ours).to.eql([helms, helms]);
    return helms;
  }

  const data = (name) => likeHelms('ConfigMap', name, (live) => live.data);
  const labels = () => likeHelms('ConfigMap', 'scalars', (live) => live.metadata.labels);
  const pod = () => likeHelms('Deployment', 'app', (live) => live.spec.template.spec);

  it('lets the last of two equal keys win', async () => {
    expect(await labels()).to.include({ tier: 'last' });
  });

  it('splits at a separator that trimming has glued to the next line', async () => {
    expect([await data('glued-a'), await data('glued-b')]).to.eql([{ a: 'b' }, { a: 'b' }]);
  });

  it('reads bare yes and no as booleans, and quoted ones as text', async () => {
    const { quoted, bare } = await data('values');
    expect(JSON.parse(quoted)).to.include({ a: 'no', b: 'on', c: 'y', nothing: 'null' });
    expect(JSON.parse(bare)).to.include({ enabled: false });
    expect(await pod()).to.include({ hostNetwork: true });
  });

  it('reads a leading zero as octal, unless it is quoted', async () => {
    expect((await pod()).volumes.map((volume) => volume.secret.defaultMode)).to.eql([420, 256]);
    expect(await data('scalars')).to.include({ digits: '012345' });
    expect(JSON.parse((await data('values')).quoted)).to.include({ digits: '012345' });
  });

  it('leaves dates, times and a lone = as they are', async () => {
    expect(await labels()).to.include({ built: '2024-03-01' });
    expect(await data('scalars')).to.include({ at: '12:30', sign: '=' });
    expect(JSON.parse((await data('values')).bare)).to.include({ built: '2024-03-01', at: '12:30', sign: '=' });
  });

  it('prints large numbers as Helm does, and rounds none in a manifest', async () => {
    expect(await data('values')).to.include({ million: '1e+06', millionInt: '1000000' });
    const path = await scene.path('Deployment', 'app');
    expect(await scene.server.client.text('GET', path)).to.include('"terminationGracePeriodSeconds":9007199254740993');
  });
});
