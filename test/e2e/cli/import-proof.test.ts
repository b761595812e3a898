import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { configMap, deployment, hook, job, when, widgetCrd } from '../../support/fixtures/templates.js';
import { sideBySide } from '../../support/side-by-side.js';

/** A date in a value must not pass for the clock. */
const TODAY = new Date().toISOString().slice(0, 10);
const NAME = '{{ .Release.Name }}';

/** Flags for Helm 3 that pass the manifest through a shell command. */
async function postRenderer(scene, name, command) {
  const path = join(scene.directory, `${name}.sh`);
  await writeFile(path, `#!/bin/sh\n${command}\n`, { mode: 0o755 });
  return ['--post-renderer', path];
}

async function adoptAndRedeploy(scene, name, yaml) {
  await scene.create(yaml);
  await scene.ready(name, 1);
  await scene.annotate(name, 'redeploy', 'now');
  await scene.ready(name, 2);
}

describe('the proof of an import', () => {
  const scenario = sideBySide();

  scenario('finds the numbers that must be integers, and leaves the others', async (scene) => {
    const data = `shards: {{ if eq .Values.shards 2 }}two{{ end }}
  port: {{ printf "%d" .Values.port | quote }}
  ratio: {{ printf "%.1f" .Values.ratio | quote }}`;
    const file = join(scene.directory, 'values.yaml');
    await writeFile(file, 'ratio: 3\nunused: 4');
    const chart = await scene.chart('web', { config: configMap('web', data) });
    await scene.helm4('install', 'web', chart, '-f', file, '--set', 'shards=2,port=80');
    const yaml = await cliIn(scene).ok('import', 'web', '--chart', './web');
    expect(parseYamlDocuments(yaml)[0].spec.values).to.eql({ ratio: 3, unused: 4 });
    await adoptAndRedeploy(scene, 'web', yaml);
    expect((await scene.get('ConfigMap', 'web')).data).to.eql({ shards: 'two', port: '80', ratio: '3.0' });
  });

  scenario('keeps the defaults that --reuse-values took from an earlier chart, as far as they show', async (scene) => {
    const chartWith = (version, values) =>
      scene.chart('web', { config: configMap('web') }, { version, files: { 'values.yaml': values } });
    await scene.helm3('install', 'web', await chartWith('1.0.0', 'value: old\nunused: old'));
    await scene.helm3('upgrade', 'web', await chartWith('2.0.0', 'value: new\nunused: new'), '--reuse-values');
    const yaml = await cliIn(scene).ok('import', 'web', '--chart', './web');
    expect(parseYamlDocuments(yaml)[0].spec.values).to.eql({ value: 'old' });
    await scene.create(yaml);
    await scene.ready('web');
    expect((await scene.get('ConfigMap', 'web')).data).to.eql({ value: 'old' });
  });

  scenario("prints a post-renderer's changes, in a form that lets the chart move on", async (scene) => {
    const container = 'args: [--level=info, --color]\n          env: [{name: LEFT, value: "{{ .Values.left }}"}]';
    const chart = await scene.chart('web', {
      app: deployment('web', { container }),
      extra: configMap('extra', 'nonce: {{ randAlpha 8 }}\n  mode: loud'),
      unwanted: configMap('unwanted'),
      check: job('check', { metadata: hook('post-upgrade') }),
    });
    const edits = [
      's|image: sim/ready|image: mirror.example.com/sim/ready|',
      's|--level=info|--level=warn|',
      's|env: \\[|env: [{name: ADDED, value: first}, |',
      's|mode: loud|mode: quiet|',
      's|^  name: web$|  name: web\\n  annotations: {team/name: shop, vault.example.com/inject-secret-db: creds/web}|',
    ];
    const dropUnwanted = `awk 'BEGIN { RS = "---\\n" } !/unwanted/ { print "---\\n" $0 }'`;
    const flags = await postRenderer(scene, 'edit', `sed '${edits.join(';')}' | ${dropUnwanted}`);
    await scene.helm3('install', 'web', chart, '--set', `image=sim/ready:${TODAY}`, ...flags);
    const { spec } = await scene.exists('Deployment', 'web', ({ status }) => status.readyReplicas === 1);

    const { stdout, stderr } = await cliIn(scene).expecting(0, ['import', 'web', '--chart', './web']);
    expect(stderr).to.match(/^warning: .* the chart renders .*Deployment web.* otherwise than deployed/);
    await adoptAndRedeploy(scene, 'web', stdout);
    expect(await scene.get('Deployment', 'web')).to.deep.nested.include({
      spec,
      'metadata.annotations.team/name': 'shop',
    });
    expect(await scene.get('ConfigMap', 'extra')).to.have.nested.property('data.mode', 'quiet');
    expect(await scene.get('ConfigMap', 'unwanted')).to.equal(undefined);
    expect((await scene.get('Job', 'check')).spec.template.spec.containers[0].image).to.equal('sim/ready');
    expect(scene.startedPods('web')).to.have.length(1);

    await scene.edit('web', { values: { image: 'sim/ready:2', left: 'new' } });
    await scene.ready('web', 3);
    expect((await scene.get('Deployment', 'web')).spec.template.spec.containers[0]).to.deep.include({
      image: 'mirror.example.com/sim/ready:2',
      env: [
        { name: 'ADDED', value: 'first' },
        { name: 'LEFT', value: 'new' },
      ],
    });
  });

  scenario(
    'leaves out each release that it cannot mend, and names the difference but no value',
    async (scene) => {
      const plain = { config: configMap(NAME) };
      const repository = await scene.repository();
      const install = async (name, templates, ...flags) => {
        const chart = await scene.chart(name, templates);
        await scene.helm3('install', name, chart, ...flags);
        await repository.publish(chart);
        return chart;
      };
      const api = `.Capabilities.APIVersions.Has "${scene.group}/v1"`;
      const withToken = { app: deployment(NAME, { container: 'env: [{name: API_TOKEN, value: none}]' }) };
      await Promise.all([
        install('sound', plain),
        install('added', plain, ...(await postRenderer(scene, 'add', `cat; echo '---${configMap('more', 'a: b')}'`))),
        install('moved', plain, ...(await postRenderer(scene, 'move', "sed 's/name: moved/name: other-moved/'"))),
        install('token', withToken, ...(await postRenderer(scene, 'token', "sed 's/value: none/value: marker/'"))),
        install('api', { ...plain, more: when(api, configMap('api-more')) }),
        install('republished', plain).then(async () =>
          repository.publish(await scene.chart('republished', { config: configMap(NAME, 'value: other') })),
        ),
        install('failed', { app: deployment(NAME) }).then((chart) =>
          scene.helm3('upgrade', 'failed', chart, '--set=image=sim/crash', '--wait', '--timeout=1s').catch(() => {}),
        ),
        scene.chart('absent', plain).then((chart) => scene.helm3('install', 'absent', chart)),
      ]);
      await scene.create(widgetCrd(scene.group));
      scene.onClose(() => scene.delete('CustomResourceDefinition', `widgets.${scene.group}`));
      await scene.path(`${scene.group}/v1/Widget`);

      const args = ['import', '--all', '--repository', repository.url];
      const namesIn = (yaml) => parseYamlDocuments(yaml).map(({ metadata }) => metadata.name);
      const { stdout, stderr } = await cliIn(scene).expecting(1, args);
      expect(namesIn(stdout)).to.eql(['sound']);
      expect(stderr)
        .to.include('added is left out: its next upgrade would delete ConfigMap more (no patch can add')
        .and.match(/moved is left out: .* ConfigMap other-moved/)
        .and.match(
          /token is left out: .* Deployment token, at spec.template.spec.containers\[0\].env\[0\].value .*secret/,
        )
        .and.match(
          /api is left out: .* add ConfigMap api-more \(the chart renders that by the cluster's version or APIs/,
        )
        .and.match(/republished is left out: .* at data.value \(its chart differs in templates\/config.yaml\)/)
        .and.include('failed is left out: revision 2 is failed')
        .and.match(/absent is left out: it cannot be rendered: .*absent/);

      const allowed = await cliIn(scene).expecting(0, [...args, '--allow-changes']);
      expect(namesIn(allowed.stdout)).to.have.length(8);
      expect(allowed.stdout).to.not.include('postRenderers');
      expect(allowed.stderr).to.match(/^warning: .*added: its next upgrade would delete ConfigMap more /m);
      expect(stderr + allowed.stdout + allowed.stderr).to.not.include('marker');
    },
    false,
  );

  scenario(
    'renders the chart in the record while its HelmRepository is yet to be made, and warns of pods that any upgrade replaces',
    async (scene) => {
      const app = deployment('web', {
        container: 'env: [{name: ROLL, value: {{ randAlpha 8 }} }, {name: REVISION, value: "{{ .Release.Revision }}"}]',
      });
      await scene.helm4('install', 'web', await scene.chart('web', { app }));
      const { stderr } = await cliIn(scene).expecting(0, ['import', 'web', '--chart', 'stable/web']);
      expect(stderr)
        .to.include('its HelmRepository does not exist yet, so it was compared with the chart in its record')
        .and.match(/under any tool would change .*env\[0\].value; change .*env\[1\].value, which replaces pods/);
    },
    false,
  );
});
