import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import { configMap } from '../../support/fixtures/templates.js';
import { cliOutputs, expectNoneOf, operatorOutputs, secret, valuesSecret } from '../../support/outputs.js';
import { kustomize } from '../../support/programs.js';
import { scenario } from '../../support/scene.js';

const OUT = configMap('web', 'out: "{{ .Values.out }}"');
const outOf = async (scene) => (await scene.get('ConfigMap', 'web')).data.out;

describe('set[].expr', () => {
  scenario('sees what the spec has merged before it, and no default or reused value', async (scene) => {
    const files = { 'values.yaml': 'fallback: 1\n', 'large.yaml': 'base: 1000000\n' };
    await scene.chart('web', { out: OUT }, { files });
    const set = (expr) => [
      { path: 'step', value: 2 },
      { path: 'out', expr },
      { path: 'step', value: 100 },
    ];
    await scene.release('web', {
      chart: { path: 'web', valuesFiles: ['large.yaml'] },
      reuseValues: true,
      values: { factor: 3 },
      set: set('values.base * values.factor + values.step + (has(values.out) ? values.out : 0)'),
    });
    await scene.ready('web', 1);
    expect(await outOf(scene)).to.equal('3000002');
    await scene.start();
    await scene.reconcile('web');
    await scene.ready('web', 1);

    await scene.edit('web', { set: set('3000002') });
    await scene.ready('web', 1);
    await scene.edit('web', { set: set('values.fallback') });
    await scene.reason('web', 'InvalidValues', /^set\[1\]\.expr, for out, fails: there is no key "fallback"/);
    await scene.edit('web', { set: set('values.') });
    await scene.reason('web', 'InvalidSpec', /the CEL expression "values\." is not valid/);
    expect(await outOf(scene)).to.equal('3000002');
  });

  scenario(
    'is refused at admission beside a value',
    async (scene) => {
      for (const value of ['a', null, { b: 1 }]) {
        const refusal = await scene.release('web', { set: [{ path: 'a', value, expr: '1' }] }).catch(String);
        expect(refusal).to.include('give value or expr, not both');
      }
    },
    false,
  );

  scenario('keeps what it makes of a secret out of status and diffs, and leaves the rest readable', async (scene) => {
    const check = '{{ if .Values.fails }}{{ fail (print "bad: " .Values.out " for " .Values.host) }}{{ end }}';
    await scene.chart('web', { out: OUT, host: configMap('host', 'host: {{ .Values.host }}') + check });
    await scene.create(valuesSecret('login', { password: 'hunter2-xyzzy' }));
    const spec = (domain, from) => ({
      chart: { path: 'web' },
      valuesFrom: [{ kind: 'Secret', name: 'login' }],
      values: { domain },
      set: [
        { path: 'out', expr: `values.password.substring(${from}).replace("y", "q")` },
        { path: 'host', expr: '"cdn." + values.domain' },
      ],
    });
    await scene.release('web', spec('old.example', 1));
    await scene.ready('web', 1);
    expect(await outOf(scene)).to.equal('unter2-xqzzq');

    const next = { apiVersion: 'windvane.dev/v1', kind: 'HelmRelease', metadata: { name: 'web' } };
    const stdin = JSON.stringify({ ...next, spec: spec('new.example', 2) });
    const { stdout } = await cliIn(scene).expecting(1, ['diff', '-f', '-'], { stdin });
    expect(stdout).to.include('host: cdn.old.example').and.include('host: cdn.new.example');
    await scene.edit('web', { values: { fails: true } });
    await scene.reason('web', 'RenderFailed', /bad: \*\*\* for cdn\.old\.example/);
    expectNoneOf(['xqzzq'], {
      stdout,
      ...(await operatorOutputs(scene)),
      ...(await cliOutputs(scene, ['diff', 'web'])),
    });
  });
});

describe('examples/environments', () => {
  scenario(
    'deploys two environments from one base, and an overlay keeps the Secret of the base',
    async (scene) => {
      const repository = await scene.repository();
      const values = configMap('shop', 'values: {{ toJson .Values | quote }}');
      await repository.publish(await scene.chart('shop', { values }));
      const wanted = {
        staging: {
          domain: 'staging.example.com',
          replicas: 1,
          ingress: { host: 'shop.staging.example.com' },
          assets: { url: 'https://cdn.staging.example.com' },
          database: { host: 'db.staging.example.com', connections: 20, password: 'of-staging' },
        },
        production: {
          domain: 'example.com',
          replicas: 3,
          ingress: { host: 'shop.example.com' },
          assets: { url: 'https://cdn.example.com' },
          database: { host: 'db.example.com', connections: 60, password: 'of-production' },
          payments: { token: 'live-token' },
        },
      };
      const places = {
        staging: await scene.addNamespace('staging'),
        production: await scene.addNamespace('production'),
      };
      await scene.start();
      await places.production.create(secret('payments', { token: 'live-token' }));
      for (const [name, place] of Object.entries(places)) {
        const overlay = fileURLToPath(new URL(`../../../examples/environments/${name}`, import.meta.url));
        const { stdout } = await promisify(execFile)(await kustomize(), ['build', overlay]);
        await place.create(secret('database', { password: `of-${name}` }));
        await place.create(
          stdout
            .replace('https://charts.example.com', repository.url)
            .replace(`namespace: ${name}`, `namespace: ${place.namespace}`),
        );
      }
      for (const [name, place] of Object.entries(places)) {
        await scene.ready('shop', 1, place.namespace);
        expect(JSON.parse((await place.get('ConfigMap', 'shop')).data.values)).to.eql(wanted[name]);
      }
    },
    false,
  );
});
