import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { configMap, deployment, when } from '../../support/fixtures/templates.js';
import { cliOutputs, expectNoneOf, operatorOutputs, secret, valuesSecret } from '../../support/outputs.js';
import { SLOW_RETRY, scenario } from '../../support/scene.js';

const FROM_SECRET = { valuesFrom: [{ kind: 'Secret', name: 'values' }] };
const FOUND = '((lookup "v1" "Secret" .Release.Namespace "other").data.password | b64dec)';
const logging = (log: string, container = '') =>
  deployment('app', { container: `env: [{name: SIM_LOG, value: "${log}"}]\n          ${container}` });
const data = (...lines: string[]) => configMap('app', lines.join('\n  '));
const ownSecret = (...lines: string[]) =>
  `apiVersion: v1\nkind: Secret\nmetadata: {name: app}\nstringData:\n  ${lines.join('\n  ')}`;

/** Crashes the pods of a deployed release under an operator that did not render it. */
async function crashAfterRestart(scene, log: RegExp) {
  await scene.stop();
  scene.pods('app-', 'crash:1');
  await scene.start();
  await scene.condition('app', 'Healthy', 'False', log);
}

describe("a pod's log", () => {
  for (const writer of ['Windvane', 'the helm CLI']) {
    scenario(`hides what the chart looked up, in a revision that ${writer} wrote`, async (scene) => {
      await scene.create(secret('other', { password: 'to@ps/Qz7found' }));
      const chart = await scene.chart('app', { app: logging(`{{ .Values.user }} is denied with {{ ${FOUND} }}`) });
      if (writer !== 'Windvane') await scene.helm3('install', 'app', chart, '--set', 'user=clerk');
      await scene.release('app', { values: { user: 'clerk' } });
      if (writer !== 'Windvane') await scene.annotate('app', 'adopt', 'true');
      await scene.ready('app', 1);
      await crashAfterRestart(scene, /its log ends: clerk is denied with \*\*\*$/);
      expectNoneOf(['Qz7'], await operatorOutputs(scene));
    });
  }

  scenario("hides each word of a file in the pod's Secret, but for the names of settings", async (scene) => {
    await scene.create(
      secret('files', {
        'redis.conf': '# Every login needs it\nrequirepass sesame\n',
        pgpass: 'db:5432:app:app:Qz7pg',
        netrc: 'machine git.example.com login bot password Qz7!net',
        'settings.xml': '<server><password>Qz7:xml</password></server>',
        'users.json': '{"alice":"Qz7json"}',
      }),
    );
    const log = 'server needs login: requirepass is sesame, Qz7pg Qz7!net Qz7:xml, password of alice Qz7json';
    await scene.chart('app', { app: logging(log, 'envFrom: [{secretRef: {name: files}}]') });
    await scene.release('app', { values: { image: 'sim/crash:1' }, timeout: '3s', retry: SLOW_RETRY });
    const shown = /ends: server needs login: requirepass is \*{3}, \*{3} \*{3} \*{3}, password of alice \*{3}$/;
    await scene.reason('app', 'NotReady', shown);
    expectNoneOf(['Qz7', 'sesame'], await operatorOutputs(scene));
  });

  scenario('shows the plain values of an earlier revision after a restart', async (scene) => {
    await scene.chart('app', { app: logging('cannot reach {{ .Values.host }}') });
    await scene.release('app', { values: { host: 'db.internal' } });
    await scene.ready('app', 1);
    await scene.edit('app', { approval: 'Always', values: { host: 'db.other' } });
    await scene.reason('app', 'AwaitingApproval');
    await crashAfterRestart(scene, /its log ends: cannot reach db\.internal$/);
  });
});

describe('what a template makes of a secret', () => {
  scenario('is hidden in its own error, if it was looked up', async (scene) => {
    await scene.create(secret('other', { password: 'Qz7found' }));
    await scene.chart('app', {
      own: when('not .Values.parse', `{{ fail (printf "%s is too short for %s" ${FOUND} .Values.user) }}`),
      helms: when('.Values.parse', `{{ urlParse (printf "db://app:%s@db:port" ${FOUND}) }}`),
    });
    await scene.release('app', { values: { user: 'clerk' } });
    await scene.reason('app', 'RenderFailed', /own.yaml:\d+:\d+\): \*\*\* is too short for clerk$/);
    await scene.create(secret('other', { password: 'Qz7again' }));
    await scene.edit('app', { values: { parse: true } });
    await scene.reason('app', 'RenderFailed', /error calling urlParse: unable to parse url: .*\*\*\*/);
    expectNoneOf(['Qz7'], await operatorOutputs(scene));
  });

  scenario('is hidden in the keys of a plan, of drift and of a diff', async (scene) => {
    const app = data(
      'size: {{ .Values.size }}',
      '{{- range $key, $user := .Values.tokens }}',
      '{{ $key }}: {{ $user }}',
      '{{- end }}{{ range splitList ";" .Values.hosts }}',
      'host-{{ . }}: known',
      '{{- end }}',
    );
    await scene.chart('app', { app });
    await scene.create(valuesSecret('values', { size: 's', tokens: { opensesame: 'a' }, hosts: 'north;south' }));
    await scene.release('app', { ...FROM_SECRET, drift: { mode: 'Warn' }, approval: 'Destructive' });
    await scene.ready('app', 1);
    await scene.edit('app', { approval: 'Always' });
    await scene.stop();
    await scene.create(valuesSecret('values', { size: 'm', tokens: { swordfish: 'a' }, hosts: 'inland;south' }));
    await scene.patch('ConfigMap', 'app', { data: { 'host-south': 'edited' } });
    await scene.start();
    await scene.condition('app', 'Drifted', 'True', /data\.\*\*\* was changed/);
    const { status } = await scene.reason('app', 'AwaitingApproval');
    expect([...new Set(status.plan.changes[0].fields)]).to.have.members(['data.size', 'data.***']);
    const printed = await cliOutputs(scene, ['status', 'app'], ['diff', 'app'], ['history', 'app'], ['values', 'app']);
    expectNoneOf(['opensesame', 'swordfish', 'north', 'south', 'inland'], {
      ...printed,
      ...(await operatorOutputs(scene)),
    });
  });

  scenario('is hidden in a diff, if it was given in the spec and reaches a Secret', async (scene) => {
    await scene.chart('app', {
      own: ownSecret('password: {{ .Values.password }}', 'user: {{ .Values.user }}'),
      app: data('loud: {{ upper .Values.password }}', 'size: {{ .Values.size }}'),
    });
    await scene.release('app', { values: { user: 'app', password: 'old-word', size: 'small' } });
    await scene.ready('app', 1);
    await scene.edit('app', { approval: 'Always', values: { password: 'new-word', size: 'large' } });
    await scene.reason('app', 'AwaitingApproval');
    const printed = await cliOutputs(scene, ['diff', 'app']);
    expectNoneOf(['-WORD'], printed);
    expect(printed['windvane diff app']).to.include('-  size: small\n+  loud: ***\n+  size: large');
  });

  for (const place of ['the chart', 'a subchart']) {
    scenario(`keeps the value out of an import, if it is hashed into a Secret of ${place}`, async (scene) => {
      const templates = {
        own: ownSecret(
          'users: {{ htpasswd "admin" .Values.web | quote }}',
          'sum: {{ sha256sum .Values.seed | quote }}',
          'random: {{ randAlphaNum 8 | quote }}',
        ),
        app: data('size: {{ .Values.size }}'),
      };
      const files = {
        'charts/sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
        ...Object.fromEntries(Object.entries(templates).map(([name, text]) => [`charts/sub/templates/${name}`, text])),
      };
      const isSub = place === 'a subchart';
      const chart = await scene.chart('app', isSub ? {} : templates, isSub ? { files } : {});
      const given = { web: 'Qz7web', seed: 'Qz7seed', size: 'small' };
      const file = join(scene.directory, 'values.yaml');
      await writeFile(file, JSON.stringify(isSub ? { sub: given } : { ...given, unused: 'spare' }));
      await scene.helm3('install', 'app', chart, '-f', file);
      const { data: stored } = await scene.get('Secret', 'app');
      expect(atob(stored.sum)).to.equal(createHash('sha256').update(given.seed).digest('hex'));

      const [{ spec }] = parseYamlDocuments(await cliIn(scene).ok('import', 'app', '--chart', './app'));
      expect(spec.values).to.eql(isSub ? { sub: { size: 'small' } } : { size: 'small', unused: 'spare' });
      expect(spec.reusePaths).to.have.members(isSub ? ['sub.seed', 'sub.web'] : ['seed', 'web']);
    });
  }
});
