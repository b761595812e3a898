import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { parseYamlDocuments } from '../../src/yaml/yaml.js';
import { startServer } from '../support/servers/repository.js';
import { workbench } from '../support/source/workbench.js';
import { peer } from './support/programs.js';

const [PRESETS, EXAMPLES] = ['renovate', 'examples'].map((name) =>
  fileURLToPath(new URL(`../../${name}`, import.meta.url)),
);
const [HTTP, OCI, DIGEST] = ['https://charts.example.com', 'oci://registry.example.com:5000/charts', 'ab'.repeat(32)];

const resource = (kind, metadata, spec, apiVersion = 'windvane.dev/v1') =>
  `---\napiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: ${metadata}\nspec: ${spec}\n`;
const release = (chart, metadata = '{name: web}') => resource('HelmRelease', metadata, `{chart: {${chart}}}`);
const set = (chart) => resource('HelmReleaseSet', '{name: web}', `{template: {spec: {chart: {${chart}}}}}`);
const repository = (metadata, url) => resource('HelmRepository', metadata, `{url: "${url}"}`);
const call = (lines, source = '../modules/helm-release') =>
  `module "web" {\n${[...lines, `source = "${source}"`].map((line) => `  ${line}\n`).join('')}}\n`;

/** A dependency in Windvane's own spelling: `PLACE/CHART VERSION`, and a digest if it has one. */
function spelled({ datasource, registryUrls, depName, packageName, currentValue, currentDigest }) {
  const inRepository = registryUrls ? `${registryUrls[0].replace(/\/$/, '')}/${packageName}` : depName;
  const chart = { docker: `oci://${packageName}`, helm: inRepository }[datasource] ?? `${datasource} ${packageName}`;
  return [chart, currentValue, currentDigest].filter(Boolean).join(' ');
}

/** The versioned charts in one file of the examples, found without the preset's expressions. */
function chartsIn(path: string, text: string): string[] {
  if (path.endsWith('.tf')) {
    const calls = text
      .split(/^module /m)
      .map((block) => Object.fromEntries([...block.matchAll(/(\w+) += "(.*)"$/gm)].map((match) => match.slice(1))));
    return calls
      .filter((each) => each.chart_version)
      .map((each) => `${each.repository}/${each.chart} ${each.chart_version}`);
  }
  if (!/\.ya?ml$/.test(path) || path.includes('templates/')) return [];
  const documents = parseYamlDocuments(text).filter((each) => each?.apiVersion === 'windvane.dev/v1');
  const urls = new Map(documents.filter(({ spec }) => spec.url).map(({ metadata, spec }) => [metadata.name, spec.url]));
  return documents
    .map(({ spec }) => (spec.template?.spec ?? spec).chart)
    .filter((chart) => chart?.version)
    .map(({ repository, name, version }) => {
      const [first, ...rest] = (repository ? `${repository}/${name}` : name).split('/');
      return `${[urls.get(first) ?? first, ...rest].join('/')} ${version}`;
    });
}

describe('the Renovate preset', function () {
  this.timeout(300_000);
  const bench = workbench();

  const run = (program: string, args: string[], cwd: string, env = {}) =>
    promisify(execFile)(peer(program), args, {
      cwd,
      env: { PATH: process.env.PATH, HOME: bench.directory(), RENOVATE_BASE_DIR: bench.directory(), ...env },
      maxBuffer: 2 ** 28,
    });

  /** Renovate's log of a repository with these files, which extends the presets over HTTP. It looks nothing up. */
  async function logOf(files, presets = ['windvane.json5']) {
    const server = bench.closing(
      await startServer(({ url }, response) => response.end(readFileSync(join(PRESETS, url)))),
    );
    const config = {
      extends: presets.map((name) => `${server.url}/${name}`),
      enabledManagers: ['custom.jsonata', 'custom.regex'],
    };
    const root = bench.directory({ ...files, 'renovate.json': JSON.stringify(config) });
    const args = ['--platform=local', '--dry-run=extract', '--print-config=true'];
    const { stdout } = await run('renovate', args, root, {
      LOG_FORMAT: 'json',
      RENOVATE_HOST_RULES: JSON.stringify([{ matchHost: `${server.url}/`, allowInternal: true }]),
    });
    const log = stdout
      .split('\n')
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line));
    expect(
      log.filter(({ level, repository }) => level >= 40 && repository),
      'warnings',
    ).to.deep.equal([]);
    return log;
  }

  /** The charts that Renovate finds, by file. */
  async function extracted(files) {
    const { packageFiles } = (await logOf(files)).find(({ msg }) => msg === 'Extracted dependencies');
    const found = Object.values(packageFiles).flat();
    return Object.fromEntries(found.map(({ packageFile, deps }) => [packageFile, deps.map(spelled)]));
  }

  it("passes Renovate's validator", async () => {
    const { stdout } = await run(
      'renovate-config-validator',
      ['--strict', '--no-global', ...readdirSync(PRESETS)],
      PRESETS,
    );
    expect(stdout).to.include('Config validated successfully');
  });

  it('finds every chart version in the examples', async () => {
    const paths = readdirSync(EXAMPLES, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name).slice(EXAMPLES.length + 1));
    const files = Object.fromEntries(paths.map((path) => [path, readFileSync(join(EXAMPLES, path), 'utf8')]));
    const expected = paths.map((path) => [path, chartsIn(path, files[path])]).filter(([, charts]) => charts.length > 0);
    expect(expected.flatMap(([, charts]) => charts)).to.have.length.of.at.least(6);
    expect(await extracted(files)).to.deep.equal(Object.fromEntries(expected));
  });

  it('reads each way to name a chart, and nothing else', async () => {
    const web = release(`repository: "${HTTP}", name: web, version: 1.2.3`);
    const flux = [
      resource('HelmRepository', '{name: stable}', `{url: "${HTTP}/flux"}`, 'source.toolkit.fluxcd.io/v1'),
      resource(
        'HelmRelease',
        '{name: a}',
        '{chart: {spec: {chart: a, version: 1.2.3, sourceRef: {name: stable}}}}',
        'helm.toolkit.fluxcd.io/v2',
      ),
      resource(
        'HelmRelease',
        '{name: b}',
        `{chart: {repository: "${HTTP}", name: b, version: 1.2.3}}`,
        'helm.fluxcd.io/v1',
      ),
    ].join('');
    const module = call([`repository = "${HTTP}"`, 'chart = "web"', 'chart_version = "1.2.3"']);
    const cases = {
      'http.yml': [web, `${HTTP}/web 1.2.3`],
      'oci.yaml': [
        release(`repository: "${OCI}/", name: team/web, version: ^1.2`) +
          release(`name: "${OCI}/db", version: ">=1 <3"`),
        `${OCI}/team/web ^1.2`,
        `${OCI}/db >=1 <3`,
      ],
      'named.yaml': [
        [
          release('repository: stable, name: web, version: 1.x', '{name: web, namespace: apps}'),
          release('name: stable/db, repositoryNamespace: infra, version: ~2.0', '{name: db, namespace: apps}'),
          release('name: stable/far, version: 3.0.0', '{name: far, namespace: elsewhere}'),
          repository('{name: stable, namespace: infra}', OCI),
          repository('{name: stable, namespace: apps}', HTTP),
        ].join(''),
        `${HTTP}/web 1.x`,
        `${OCI}/db ~2.0`,
        'stable/far 3.0.0',
      ],
      'pinned.yaml': [
        [
          release(`repository: "${HTTP}", name: web, version: 1.0.0, digest: "sha256:${DIGEST}"`),
          release(`name: "${OCI}/db", version: 2.0.0, digest: "sha256:${DIGEST}"`),
          release(`name: "${OCI}/bare", version: 2.0.0, digest: ${DIGEST}`),
        ].join(''),
        `${HTTP}/web 1.0.0 ${DIGEST}`,
        `${OCI}/db 2.0.0 sha256:${DIGEST}`,
      ],
      'git.yaml': [
        ['v1.2.3', 'main'].map((ref) => release(`git: {url: "https://git.example.com/c.git", ref: ${ref}}`)).join(''),
        'git-tags https://git.example.com/c.git v1.2.3',
      ],
      'set.yaml': [
        [
          set(`repository: "${HTTP}", name: web, version: ^4`),
          set('name: stable/db, version: 2.0.0'),
          set('git: {url: "https://git.example.com/c.git", ref: v1.2.3}'),
          repository('{name: stable}', OCI),
        ].join(''),
        `${HTTP}/web ^4`,
        `${OCI}/db 2.0.0`,
        'git-tags https://git.example.com/c.git v1.2.3',
      ],
      'list.yaml': [
        `apiVersion: v1\nkind: List\nitems:\n-${web.slice(3).replaceAll('\n', '\n  ')}`,
        `${HTTP}/web 1.2.3`,
      ],
      'untidy.yaml': [
        `\ufeff# note\n---\n---\ntext\n---\n[1]\n---\napiVersion: 1\n${web}---\n`.replaceAll('\n', '\r\n'),
        `${HTTP}/web 1.2.3`,
      ],
      'among-others.yaml': [
        [
          release(`repository: "${HTTP}", name: unversioned`),
          release(`repository: "${HTTP}", name: number, version: 1.10`),
          release(`name: "${HTTP}/web-1.2.3.tgz"`),
          release('name: partial, version: 1.0.0'),
          release('version: 1.0.0'),
          release('path: web'),
          web,
        ].join(''),
        `${HTTP}/web 1.2.3`,
      ],
      'flux.yaml': [flux],
      'beside-flux.yaml': [flux + release('name: stable/web, version: 1.2.3'), 'stable/web 1.2.3'],
      'empty.yaml': ['# nothing\n'],
      'main.tf': [
        [
          call([
            'chart_version = "^2"',
            'spec = {\n    chart = "other"\n  }',
            'chart = "db"',
            `repository = "${OCI}/"`,
          ]),
          call(
            [`chart = "${OCI}/cache"`, 'chart_version = "3.0.0"'],
            'git::https://example.com/w.git//examples/terraform/helm-release?ref=v1',
          ),
          call(['repository = "stable"', 'chart = "a"', 'chart_version = "4.0.0"']),
          call(['chart = "stable/b"', 'chart_version = "5.0.0"']),
          call(['repository = var.charts', 'chart = "unknown"', 'chart_version = "1.0.0"']),
          call([`repository = "${HTTP}"`, 'chart = "unknown"', 'chart_version = var.version']),
          module.replace('helm-release', 'another'),
          module.replaceAll(/^(?=.)/gm, '# '),
        ].join('\n'),
        `${OCI}/db ^2`,
        `${OCI}/cache 3.0.0`,
        'stable/a 4.0.0',
        'stable/b 5.0.0',
      ],
      'untidy.tofu': [`\ufeff${module}`.replaceAll('\n', '\r\n'), `${HTTP}/web 1.2.3`],
    };
    const entries = Object.entries(cases);
    const expected = entries.map(([path, [, ...charts]]) => [path, charts]).filter(([, charts]) => charts.length > 0);
    const files = Object.fromEntries(entries.map(([path, [text]]) => [path, text]));
    expect(await extracted(files)).to.deep.equal(Object.fromEntries(expected));
  });

  it('leaves a HelmRepository of another file alone, until a preset gives its URL', async () => {
    const presets = [
      'windvane.json5',
      `repository.json5(stable,${HTTP})`,
      'registry.json5(own,registry.example.com/charts)',
    ];
    const log = await logOf({ 'web.yaml': release('name: stable/web, version: 1.2.3') }, presets);
    const [off, http, oci] = log.find(({ config }) => config?.packageRules).config.packageRules;
    const [{ deps }] = log.find(({ msg }) => msg === 'Extracted dependencies').packageFiles.jsonata;
    const matchDepTypes = [deps[0].depType];
    expect(off).to.deep.include({ matchDepTypes, enabled: false });
    expect(http).to.deep.include({ matchDepTypes, matchDepNames: ['stable/**'], registryUrls: [HTTP], enabled: true });
    expect(oci).to.deep.include({ matchDepTypes, matchDepNames: ['own/**'], overrideDatasource: 'docker' });
    expect(oci.overridePackageName).to.match(/^registry\.example\.com\/charts\//);
  });
});
