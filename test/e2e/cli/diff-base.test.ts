import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { ROOT } from '../../install/platform.js';
import { MAIN } from '../../support/cli.js';
import { claim, configMap, deployment, hook, job, when, widgetCrd } from '../../support/fixtures/templates.js';
import { checkouts, objectOf, releaseOf, webChart } from '../../support/offline.js';
import { pinnedEnvironment } from '../../support/programs.js';
import { under } from '../../support/source/fixtures.js';

const NAME = '"{{ .Release.Name }}"';
const TEMPLATES = {
  'app.yaml': deployment(NAME),
  'claim.yaml': when('.Values.stored', claim(NAME)),
  'config.yaml': when(
    '.Values.password',
    configMap(
      NAME,
      '{url: "db://me:{{ .Values.password }}@db", sum: {{ sha256sum .Values.password }}, size: "{{ .Values.size }}"}',
    ),
  ),
  'login.yaml': when(
    '.Values.password',
    `apiVersion: v1\nkind: Secret\nmetadata: {name: ${NAME}}\nstringData: {password: {{ .Values.password }} }`,
  ),
  'random.yaml': when(
    '.Values.random',
    `${configMap('random', 'token: {{ randAlpha 20 }}\n  file: |\n    at {{ now | date "15:04:05.000000" }}\n    size {{ .Values.size }}')}---${configMap('"once-{{ randAlpha 8 | lower }}"')}`,
  ),
  'long.yaml': when('.Values.long', configMap('long', 'text: |\n{{ repeat 100 "    a line of text\\n" }}')),
};
const withPassword = { valuesFrom: [{ kind: 'Secret', name: 'db', valuesKey: 'password', targetPath: 'password' }] };
const changedLines = (diff: string) =>
  diff
    .split('\n')
    .filter((line) => /^[-+]/.test(line))
    .map((line) => line.replace(/ +/, ' '));

describe('windvane diff --base', () => {
  const checkout = checkouts();
  const DIFF = 'diff -f head.yaml --base base.yaml';
  const reportsOf = ({ stdout }) => Object.fromEntries(JSON.parse(stdout).releases.map((each) => [each.name, each]));

  it('renders only the one of 200 releases that changed', async () => {
    const all = (image: string) =>
      Array.from({ length: 200 }, (_, at) =>
        releaseOf(`web-${at}`, { values: { image: at === 77 ? image : 'old' } }),
      ).join('');
    const { run, helmCalls } = await checkout({
      ...webChart(TEMPLATES),
      'base.yaml': all('old'),
      'head.yaml': `# Moved down.\n${all('new')}`,
    });
    expect((await run(0, 'diff -f base.yaml --base base.yaml')).stdout).to.equal('No release changes.\n');
    expect(helmCalls()).to.eql([]);
    const reports = reportsOf(await run(1, `${DIFF} -o json`));
    expect(reports).to.have.keys('web-77');
    expect(reports['web-77'].changes.map(({ diff }) => changedLines(diff))).to.eql([
      ['- - image: old', '+ - image: new'],
    ]);
    expect(helmCalls().filter((call) => !call.includes(' web-77 '))).to.eql([]);
  });

  it('names what is added, uninstalled, left, renamed and refused, and what can lose data', async () => {
    const stored = { values: { stored: true } };
    const { run } = await checkout({
      ...webChart(TEMPLATES),
      'base.yaml':
        releaseOf('gone', stored) +
        releaseOf('purged', { ...stored, deletionPolicy: 'Purge' }) +
        releaseOf('left', { deletionPolicy: 'Orphan' }) +
        releaseOf('before') +
        releaseOf('moved') +
        releaseOf('dropped', stored) +
        releaseOf('slower') +
        releaseOf('mended', { chart: { path: 'absent' } }),
      'head.yaml':
        releaseOf('added') +
        releaseOf('after', { releaseName: 'before' }) +
        releaseOf('moved', { targetNamespace: 'other' }) +
        releaseOf('dropped') +
        releaseOf('slower', { timeout: '9m' }) +
        releaseOf('mended'),
    });
    const reports = reportsOf(await run(2, `${DIFF} -o json`));
    const gist = Object.values(reports).map(({ name, action, changes }) =>
      [name, action, ...changes.map((each) => `${each.action} ${each.kind}${each.destructive ? '!' : ''}`)].join(', '),
    );
    expect(gist).to.have.members([
      'added, install, create Deployment',
      'after, none',
      'moved, error',
      'dropped, upgrade, delete PersistentVolumeClaim!',
      'slower, none',
      'mended, upgrade, create Deployment',
      'gone, uninstall, delete Deployment',
      'purged, uninstall, delete PersistentVolumeClaim!, delete Deployment',
      'left, none',
    ]);
    expect(reports.moved.summary).to.match(/^head.yaml:\d+: spec is refused: targetNamespace is immutable/);
    expect(reports.gone.notes).to.eql(['PersistentVolumeClaim gone stays']);
    expect(reports.after.notes).to.include('It takes the release over from before');
    expect(reports.slower.notes).to.eql(['These settings change: timeout']);
    expect(reports.mended.notes[0]).to.include('The base does not render');
  });

  it('leaves out what differs with each render, and hides what comes from a secret', async () => {
    const files = (size: string, password: string) =>
      objectOf('Secret', 'db', { password }) +
      releaseOf('random', { values: { random: true, size } }) +
      releaseOf('secret', { ...withPassword, values: { size: 'small' } });
    const { run } = await checkout({
      ...webChart(TEMPLATES),
      'base.yaml': files('small', 'marker-one'),
      'head.yaml': files('large', 'marker-two'),
    });
    const result = await run(1, `${DIFF} -o json`);
    const { random, secret } = reportsOf(result);
    expect(random.changes.map(({ diff }) => changedLines(diff))).to.eql([['- size small', '+ size large']]);
    expect(random.notes).to.eql([
      'What differs with each render is left out, in ConfigMap random, a ConfigMap with a random name',
    ]);
    expect(secret.changes.flatMap(({ diff }) => changedLines(diff))).to.have.members([
      '- sum: ***',
      '+ sum: ***',
      '- url: db://me:***@db',
      '+ url: db://me:***@db',
      '- password: "*** (before)"',
      '+ password: "*** (after)"',
    ]);
    expect(result.stdout).not.to.match(/marker|bWFya2Vy|[0-9a-f]{64}/);
  });

  it('misses nothing for a fault in the base, an upgrade-only hook, a pinned password, a request or a lost reference', async () => {
    const templates = {
      ...TEMPLATES,
      'pinned.yaml': when(
        '.Values.generates',
        configMap('pinned', 'word: {{ .Values.word | default (randAlpha 20) }}'),
      ),
      'migrate.yaml': when('and .Release.IsUpgrade .Values.migrate', job('migrate', { metadata: hook('pre-upgrade') })),
    };
    const same = releaseOf('user', {
      valuesFrom: [{ kind: 'ConfigMap', name: 'knobs' }],
      dependsOn: [{ name: 'typo' }],
    });
    const { run } = await checkout({
      ...webChart(templates),
      'base.yaml': [
        same,
        objectOf('ConfigMap', 'knobs', { 'values.yaml': 'image: own' }),
        releaseOf('typo', { timeot: '5m' }),
        releaseOf('invalid', { timeout: 5 }),
        releaseOf('twice'),
        releaseOf('twice'),
        releaseOf('hooked'),
        releaseOf('pinned', { values: { generates: true } }),
        releaseOf('asked'),
      ].join(''),
      'head.yaml': [
        same,
        releaseOf('twice'),
        releaseOf('hooked', { values: { migrate: true } }),
        releaseOf('pinned', { values: { generates: true, word: 'fixed' } }),
        releaseOf('asked', {}, { annotations: { 'windvane.dev/rollback-to': '1' } }),
      ].join(''),
    });
    const { user, typo, invalid, hooked, pinned, asked, ...others } = reportsOf(await run(1, `${DIFF} -o json`));
    expect([others, typo.action, typo.changes.length, invalid.action, asked.action]).to.eql([
      {},
      'uninstall',
      1,
      'uninstall',
      'upgrade',
    ]);
    expect(typo.notes).to.include('HelmRelease default/user depends on it, so the uninstall waits');
    expect([user.summary, user.changes]).to.eql([
      'it will wait for ConfigMap default/knobs, which the files no longer have',
      [],
    ]);
    expect(hooked.hooks).to.eql(['pre-upgrade Job/migrate']);
    expect(changedLines(pinned.changes[0].diff)[1]).to.equal('+ word: fixed');
  });

  it("sees a change of a local chart, and one behind kustomize's generated name", async () => {
    const overlay = (image: string) => ({
      'kustomization.yaml':
        'resources: [web.yaml]\nconfigurations: [names.yaml]\nconfigMapGenerator: [{name: knobs, files: [values.yaml]}]\n',
      'names.yaml': readFileSync(`${ROOT}examples/environments/base/name-references.yaml`),
      'values.yaml': `image: ${image}\n`,
      'web.yaml': releaseOf('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'knobs' }] }),
    });
    const { run } = await checkout({
      ...webChart({ ...TEMPLATES, 'new.yaml': configMap('new') }),
      ...under('main', { ...webChart(TEMPLATES), ...under('prod', overlay('old')) }),
      ...under('prod', overlay('new')),
    });
    const [values, chart] = await Promise.all([
      run(1, 'diff -k prod --base main/prod'),
      run(1, 'diff -k prod --base prod --base-chart-root main/charts'),
    ]);
    expect(values.stdout).to.match(/upgrade to web 1.0.0: 1 to update.*image: old.*image: new/s);
    expect(chart.stdout).to.match(/1 to create\n.*create ConfigMap new/s);
  });

  it('keeps a comment within its limit, with the losses in it, and takes no broken file for an uninstall', async () => {
    const many = Array.from({ length: 6 }, (_, at) => releaseOf(`web-${at}`, { values: { long: true } })).join('');
    const { run } = await checkout({
      ...webChart(TEMPLATES),
      'base.yaml': releaseOf('z', { values: { stored: true } }),
      'head.yaml': many + releaseOf('z'),
      'broken.yaml': `${releaseOf('z')}\t`.replace('kind:', 'kind: [\n'),
    });
    const { stdout } = await run(1, `${DIFF} -o markdown --max-length 4000`);
    expect(stdout.length).to.be.within(2000, 4000);
    expect(stdout.match(/^### /gm)).to.have.length(7);
    expect(stdout)
      .to.include('PersistentVolumeClaim z (can lose data)')
      .and.match(/Left out for lack of room: 0 releases and \d+ objects/);
    const broken = await run(2, 'diff -f broken.yaml --base base.yaml');
    expect([broken.stdout, broken.stderr]).to.satisfy(
      ([out, error]) => out === '' && /broken.yaml:\d+: .*not valid YAML/.test(error),
    );
  });

  it('gives the example workflow its comment, for a pull request that changes a chart and adds a release', async () => {
    const { root } = await checkout({ ...webChart(TEMPLATES), 'releases/apps/web.yaml': releaseOf('web') });
    const temporary = checkout.bench.directory();
    const [workflow] = parseYamlDocuments(readFileSync(`${ROOT}examples/pull-request/review.yaml`, 'utf8'));
    const steps = workflow.jobs.review.steps.filter(({ name }) => ['Validate', 'Compare'].includes(name));
    const commit = 'git add -A; git -c user.name=Test -c user.email=test@example.com commit -qm change';
    const script = [
      `windvane() { "${process.execPath}" "${MAIN}" "$@"; }`,
      `git init -q; ${commit}`,
      `sed -i s/8080/9090/ charts/web/templates/app.yaml; sed 's/name: web/name: blog/' releases/apps/web.yaml > releases/blog.yaml; ${commit}`,
      ...steps.map(({ run }) => run),
    ];
    const env = { PATH: (await pinnedEnvironment()).PATH, HOME: temporary, RUNNER_TEMP: temporary };
    await promisify(execFile)('bash', ['-e', '-c', script.join('\n')], { cwd: root, env });
    expect(readFileSync(`${temporary}/comment.md`, 'utf8')).to.match(
      /default\/web.*1 to update.*9090.*default\/blog.*install web/s,
    );
  });

  describe('windvane template', () => {
    it('prints what would be applied, post-rendered, and a secret only when asked', async () => {
      const templates = {
        ...TEMPLATES,
        'cluster.yaml': configMap(
          'cluster',
          '{minor: "{{ .Capabilities.KubeVersion.Minor }}", apis: "{{ .Capabilities.APIVersions.Has "a.example.com/v1" }} {{ .Capabilities.APIVersions.Has "own.example.com/v1/Widget" }}"}',
        ),
        'hooks.yaml': `${job('migrate', { metadata: hook('pre-upgrade') })}---${job('check', { metadata: hook('test') })}`,
      };
      const { run } = await checkout({
        ...webChart(templates, { 'crds/widget.yaml': widgetCrd('own.example.com') }),
        'web.yaml':
          objectOf('Secret', 'db', { password: 'marker-one' }) +
          releaseOf('web', { ...withPassword, commonMetadata: { labels: { team: 'shop' } } }) +
          releaseOf('bad', { chart: { path: 'absent' } }),
      });
      const command = 'template web -f web.yaml --kube-version 1.31 --api-versions a.example.com/v1';
      const [masked, shown, failed] = await Promise.all([
        run(0, command),
        run(0, `${command} --show-secrets -o json`),
        run(1, 'template -f web.yaml'),
      ]);
      const objects = Object.fromEntries(
        parseYamlDocuments(masked.stdout).map((each) => [`${each.kind} ${each.metadata.name}`, each]),
      );
      expect(objects).to.have.keys(
        'CustomResourceDefinition widgets.own.example.com',
        'Secret web',
        'ConfigMap web',
        'ConfigMap cluster',
        'Deployment web',
        'Job migrate',
      );
      expect(objects['ConfigMap cluster'].data).to.eql({ minor: '31', apis: 'true true' });
      expect(objects['ConfigMap web'].data).to.include({ url: 'db://me:***@db', sum: '***' });
      expect(objects['Job migrate'].metadata.labels).to.eql({ team: 'shop' });
      expect(masked.stdout).not.to.match(/marker|bWFya2Vy/);
      expect(JSON.parse(shown.stdout).items.find(({ kind }) => kind === 'Secret').stringData).to.eql({
        password: 'marker-one',
      });
      expect(failed.stdout).to.equal('');
      expect(failed.stderr).to.match(/^web.yaml:\d+: error: HelmRelease default\/bad: /);
    });
  });
});
