import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect } from 'chai';
import type { Kustomize } from '../../../src/api/spec.js';
import { parseManifest } from '../../../src/helm/manifest.js';
import type { Release } from '../../../src/helm/records/release.js';
import { postRender } from '../../../src/helm/render/post-render.js';
import { Renderer } from '../../../src/helm/render/renderer.js';
import { helm4, kustomize } from '../../support/programs.js';
import { chartFiles } from '../../support/source/fixtures.js';
import { workbench } from '../../support/source/workbench.js';

const MANIFEST = `---
# Source: web/templates/bare.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: bare}
data: {flag: "yes", mode: "0644", date: "2024-03-01", big: "1e3", text: "a\\n  b \\n\\n"}
---
# Source: web/templates/noted.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: noted, namespace: apps, annotations: {a: b, team: shop}}
---
# Source: web/templates/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
  labels: &labels {app: web}
spec:
  template:
    metadata: {labels: *labels}
    spec:
      containers: [{name: web, image: "nginx:1.10", env: [{name: A, value: a}, {name: B, value: b}]}]
      volumes: [{name: config, configMap: {name: bare, defaultMode: 0644}}]
`;

const on = (name: string, patch: string) => ({ target: { name }, patch });
const merging = (name: string, rest: string) =>
  on(name, `apiVersion: v1\nkind: Any\nmetadata:\n  name: any\n  ${rest}`);
const ADD_MAP = '- {op: add, path: /metadata/annotations, value: {added: x}}';
const RENAME = '- {op: replace, path: /metadata/name, value: renamed}';
const DELETE = '$patch: delete\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: bare}';

const PATCHES: Record<string, Kustomize['patches']> = {
  'adds the map of annotations, whether or not there is one': [on('.*', ADD_MAP)],
  'adds an empty map, and then an annotation': [
    on(
      'bare',
      '[{"op":"add","path":"/metadata/annotations","value":{}},{"op":"add","path":"/metadata/annotations/a~1b","value":"c"}]',
    ),
  ],
  'adds one annotation where there is no map': [on('bare|web', '- {op: add, path: /metadata/annotations/a, value: c}')],
  'removes all annotations': [on('noted', '- {op: remove, path: /metadata/annotations}')],
  'replaces the whole metadata': [on('noted', '- {op: replace, path: /metadata, value: {name: other}}')],
  'renames an object, and replaces its annotations': [on('bare', `${RENAME}\n${ADD_MAP}`)],
  'merges null over the annotations': [merging('.*', 'annotations: null')],
  'merges a replacement over the annotations': [merging('noted', 'annotations: {$patch: replace, c: d}')],
  'deletes one object, renames another and then empties its annotations': [
    { patch: DELETE },
    on('noted', RENAME),
    merging('renamed', 'annotations: null'),
  ],
  'selects by annotation': [{ target: { annotationSelector: 'team=shop' }, patch: ADD_MAP }],
  'is saved with CRLF, a comment and a separator': [on('web', `# note\r\n---\r\n${ADD_MAP}\r\n`)],
  'finds no object': [on('absent', ADD_MAP)],
};

describe('a post-render patch', () => {
  const bench = workbench();
  let [program, renderer]: [string, Renderer] = [];

  before(async () => {
    program = await kustomize();
    renderer = new Renderer({ helm: await helm4(), kustomize: program, path: undefined, concurrency: 1 });
  });

  const byName = (manifest: string) =>
    Object.fromEntries(parseManifest(manifest).map(({ object }) => [object.metadata.name, object]));

  for (const [name, patches] of Object.entries(PATCHES)) {
    it(`gives what kustomize alone gives when it ${name}`, async () => {
      const kustomization = JSON.stringify({ resources: ['all.yaml'], patches });
      const directory = bench.directory({ 'kustomization.yaml': kustomization, 'all.yaml': MANIFEST });
      const { stdout } = await promisify(execFile)(program, ['build', directory]);
      const release = { name: 'web', namespace: 'apps', manifest: MANIFEST } as Release;
      const { manifest = '' } = await postRender(renderer, release, { postRenderers: [{ kustomize: { patches } }] });
      expect(byName(manifest)).to.deep.equal(byName(stdout));
      const sources = parseManifest(manifest).map(({ source }) => /(\w+)\.yaml/.exec(source)?.[1]);
      expect(sources).to.deep.equal(['bare', 'noted', 'web'].slice(-sources.length));
    });
  }

  it("changes a hook's settings to what helm reads from the patched object", async () => {
    const recordOf = async (name: string, annotations: object) => {
      const hook = JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, annotations } });
      const chart = bench.directory(chartFiles('web', '1.0.0', { 'templates/hook.yaml': hook }));
      return JSON.parse(await bench.helm('install', 'web', chart, '--dry-run=client', '--output=json')) as Release;
    };
    const settingsOf = ({ hooks }: Release) => hooks?.map(({ manifest: _manifest, ...settings }) => settings);
    const [event, weight, policy] = ['', '-weight', '-delete-policy'].map((end) => `helm.sh/hook${end}`);
    const release = await recordOf('early', { [event]: 'pre-install', [weight]: '5', [policy]: 'hook-failed' });
    const patched = async (annotations: object) => {
      const replace = JSON.stringify([{ op: 'add', path: '/metadata/annotations', value: annotations }]);
      const patches = [on('early', replace), on('early', RENAME)];
      return settingsOf(await postRender(renderer, release, { postRenderers: [{ kustomize: { patches } }] }));
    };
    for (const annotations of [
      { [event]: 'Post-Upgrade, test-success', [weight]: '-3', [policy]: 'hook-succeeded, Hook-Failed' },
      { [event]: 'pre-install', [weight]: '1.5' },
    ])
      expect(await patched(annotations)).to.deep.equal(settingsOf(await recordOf('renamed', annotations)));
    expect(await patched({ a: 'b' })).to.deep.equal(settingsOf(release));
  });
});
