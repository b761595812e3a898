import { gunzipSync } from 'node:zlib';
import { expect } from 'chai';

import fc from 'fast-check';
import { configMap, deployment, hook, job, when } from '../../support/fixtures/templates.js';
import { cliOutputs, expectNoneOf, operatorOutputs, secret, valuesSecret } from '../../support/outputs.js';
import { inScene, messageOf, type Scene, SLOW_RETRY } from '../../support/scene.js';
import { startWebhook } from '../../support/servers/admission.js';

const SEED = Number(process.env.WINDVANE_SEED ?? 1);
const LANES = 3;

/** Letters that no message has in a row. No way of quoting changes them, so a leak shows as one of these chunks. */
const chunk = fc.string({ unit: fc.constantFrom(...'QJXVWKH'), minLength: 6, maxLength: 6 });
const AWKWARD = [
  "'",
  '"',
  '\\',
  '\\n',
  '\n',
  ' ',
  '\t',
  '<&>',
  '%41',
  ': ',
  ' #',
  '$(',
  '`',
  'é',
  '\u00a0',
  '😀',
  '{{',
  '*',
];
const piece = fc.tuple(fc.constantFrom(...AWKWARD), chunk);
const pieces = (count: number) => fc.array(piece, { minLength: count, maxLength: count });
const marker = fc.oneof(
  chunk.map((text) => `${text[0]}~${text[1]}`).map((text) => ({ text, chunks: [text] })),
  ...[1, 2, 5, 40, 700].map((count) =>
    pieces(count).map((all) => ({ text: all.flat().join(''), chunks: all.map(([, letters]) => letters) })),
  ),
);

/** Every secret that the chart can get at, in each way in which charts write one. */
const HELPERS = `
{{- define "said" -}}
{{- $all := list .Values.password -}}
{{- range (lookup "v1" "Secret" .Release.Namespace "echo").data }}{{ $all = append $all (b64dec .) }}{{ end -}}
{{- range $all }}{{ printf "%s %q %s %s %s " . . (toJson .) (urlquery .) (printf "shop:%s" . | b64enc) }}{{ end -}}
{{- end -}}
{{- define "log" -}}
{{- $own := (lookup "v1" "Secret" .Release.Namespace "own").data | default dict -}}
env:
            - {name: SIM_LOG, value: {{ printf "%s\\n%s" (include "said" .) ($own.password | default "" | b64dec) | toJson }}}
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: own, key: password}}}
{{- end -}}`;
const CRASH = { image: 'sim/crash:1', container: '{{ include "log" . }}' };
const during = (way: string, template: string) => when(`eq .Values.way "${way}"`, template);
const TEMPLATES = {
  '_helpers.tpl': HELPERS,
  app: `{{ if has .Values.way (list "crash" "rollback") }}${deployment('shop', CRASH)}{{ else }}${deployment('shop')}{{ end }}`,
  template: during('template', '{{ fail (include "said" .) }}'),
  yaml: during('yaml', 'kind: ConfigMap\nmetadata: {{ .Values.password | toJson }}'),
  key: during('key', configMap('shop-keys', '{{ printf "%s!" .Values.password | trunc 900 | toJson }}: value')),
  name: when('has .Values.way (list "name" "patch")', configMap('{{ .Values.password | toJson }}')),
  webhook: during('webhook', configMap('guarded-shop')),
  hook: during('hook', job('shop-hook', { ...CRASH, metadata: hook('pre-upgrade') })),
  test: during('test', job('shop-test', { ...CRASH, metadata: hook('test') })),
  plan: during('plan', configMap('shop-plan', 'said: {{ include "said" . | toJson }}')),
};
const SCHEMA = {
  dependencies: { strict: { properties: { password: { pattern: '^[a-z]$' } } } },
  $schema: 'http://json-schema.org/draft-07/schema#',
};

const POD = /Pod t-\w+\/shop-[\w-]+: container main .*\*\*\*/s;
/** Each way to fail: its reason, what must stay readable, and what the spec needs for it. */
const WAYS = {
  template: ['RenderFailed', /shop\/templates\/template.yaml.*\*\*\*/],
  yaml: ['RenderFailed', /shop\/templates\/yaml.yaml/],
  schema: ['InvalidValues', /shop: - at '\/password': .*\*\*\*/, { values: { way: 'schema', strict: true } }],
  values: ['InvalidValues', /Secret t-\w+\/broken/, { valuesFrom: ['values', 'broken'] }],
  patch: ['RenderFailed', /(patch|post-rendering).*\*\*\*/],
  key: ['Rejected', /^ConfigMap t-\w+\/shop-keys: .*\*\*\*/],
  name: ['Rejected', /^ConfigMap t-\w+\/.*\*\*\*/],
  webhook: ['Rejected', /^ConfigMap t-\w+\/guarded-shop: .*\*\*\*/],
  hook: ['HookFailed', POD],
  crash: ['NotReady', POD, { timeout: '4s' }],
  rollback: ['RolledBack', POD, { timeout: '4s', onFailure: 'Rollback' }],
  test: ['TestFailed', POD, { test: { enable: true } }],
  plan: ['AwaitingApproval', /windvane.dev\/approve=\w{12}$/, { approval: 'Always' }],
};

function apply(scene: Scene, way: string, { valuesFrom = ['values'], ...spec } = {}) {
  const patches = [
    '- {op: add, path: /metadata/namespace, value: other}',
    '{kind: ConfigMap, metadata: {name: any, annotations: {$patch: replace}}}',
  ].map((patch) => ({ target: { kind: 'ConfigMap' }, patch }));
  return scene.release('shop', {
    valuesFrom: valuesFrom.map((name) => ({ kind: 'Secret', name })),
    values: { way },
    retry: SLOW_RETRY,
    postRenderers: way === 'patch' ? [{ kustomize: { patches } }] : undefined,
    ...spec,
  });
}

async function storedPasswords(scene: Scene): Promise<string[]> {
  const passwords = (await scene.list('Secret', 'owner=helm')).map(
    ({ data }) => JSON.parse(gunzipSync(Buffer.from(atob(data.release), 'base64')).toString()).config.password,
  );
  return [...new Set(passwords)];
}

async function play(scene: Scene, { first, own, steps }) {
  const planted = [first, own];
  const rotate = ({ text }) => scene.create(valuesSecret('values', { user: 'shop', password: text }));
  const webhook = await startWebhook(scene);
  await scene.chart('shop', TEMPLATES, { files: { 'values.schema.json': JSON.stringify(SCHEMA) } });
  await scene.create(secret('own', { password: own.text }), secret('echo', {}));
  await rotate(first);
  await apply(scene, 'none');
  await scene.ready('shop', 1);
  let current = first;
  for (const { way, next, restarts } of steps) {
    const [reason, readable, spec] = WAYS[way];
    const stored = await storedPasswords(scene);
    if (restarts) await scene.stop();
    current = next ?? current;
    planted.push(current);
    await rotate(current);
    await scene.create(secret('echo', { ...stored }), secret('broken', { 'values.yaml': `a: [${current.text}` }));
    if (way === 'webhook') {
      webhook.refusal = `refused: ${[current.text, ...stored].join(' ')}`;
      await scene.create(webhook.configuration());
      await webhook.refusing();
    }
    await apply(scene, way, spec);
    if (restarts) await scene.start();
    const message = messageOf(
      await scene.reason('shop', reason).catch((error) => Promise.reject(new Error(`${way}: ${error.message}`))),
    );

    const printed = await cliOutputs(scene, ['status', 'shop'], ['diff', 'shop', '-o', 'markdown']);
    const leaks = planted.flatMap(({ text, chunks }) => [
      ...chunks,
      Buffer.from(`shop:${text}`).toString('base64').slice(4, 20),
    ]);
    expectNoneOf(leaks, { ...printed, ...(await operatorOutputs(scene)) });
    expect(message, way).to.match(readable);
    expect(printed['windvane status shop']).to.include('Deployment shop');
  }
}

describe(`markers planted in Secrets (WINDVANE_SEED=${SEED})`, () => {
  it('reach no output, in whichever way the release fails, while names stay readable', async function () {
    this.timeout(300_000);
    const all = Object.keys(WAYS);
    const sample = (arbitrary, numRuns: number) => fc.sample(arbitrary, { seed: SEED, numRuns, unbiased: true });
    const [order] = sample(fc.shuffledSubarray(all, { minLength: all.length }), 1);
    const steps = sample(fc.record({ next: fc.option(marker), restarts: fc.boolean() }), all.length).map(
      (step, index) => ({ ...step, way: order[index] }),
    );
    const lanes = sample(fc.record({ own: marker, first: marker }), LANES).map((lane, index) => {
      const own = steps.filter((_, position) => position % LANES === index);
      return inScene((scene) => play(scene, { ...lane, steps: own }));
    });
    const errors = (await Promise.allSettled(lanes)).flatMap((lane) =>
      lane.status === 'rejected' ? lane.reason.message : [],
    );
    if (errors.length > 0) expect.fail(errors.join('\n\n'));
  });
});
