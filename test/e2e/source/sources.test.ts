import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { helmRepository, secretWith } from '../../support/fixtures/objects.js';
import { configMap } from '../../support/fixtures/templates.js';
import { conditionOf, SLOW_RETRY, scenario } from '../../support/scene.js';
import { createAuthority } from '../../support/servers/certificates.js';
import { startGitServer } from '../../support/servers/git-server.js';
import { REGISTRY_LOGIN, startRegistry } from '../../support/servers/registry.js';

const LOGIN = { username: 'team', password: 's3cret-word' };
const webChart = (scene, value, version = '1.0.0') =>
  scene.chart('web', { config: configMap('{{ .Release.Name }}', `value: ${value}`) }, { version });
const valueIn = async (scene, name) => (await scene.get('ConfigMap', name)).data.value;

describe('chart sources', () => {
  scenario("deploy a release that was applied before its HelmRepository and that one's Secret", async (scene) => {
    const repository = await scene.repository({ auth: LOGIN });
    await repository.publish(await webChart(scene, 'one'));
    await scene.release('web', { chart: { name: 'stable/web' }, retry: SLOW_RETRY });
    expect((await scene.reason('web', 'RepositoryNotFound', /HelmRepository .*\/stable/)).status.phase).to.equal(
      'WAITING',
    );
    await scene.create(helmRepository('stable', { url: repository.url, secretRef: { name: 'login' } }));
    await scene.reason('web', 'ReferenceNotFound', /Secret .*\/login/);
    await scene.create(secretWith('login', { ...LOGIN, password: 'wrong' }));
    await scene.reason('web', 'SourceUnavailable', /401/);
    await scene.create(secretWith('login', LOGIN));
    await scene.ready('web', 1);
    await scene.release('web', { chart: { repository: 'stable', name: 'web' } });
    await scene.ready('web', 1);
  });

  scenario(
    'share a HelmRepository only with the namespaces that it lists',
    async (scene) => {
      const repository = await scene.repository();
      await repository.publish(await webChart(scene, 'one'));
      const platform = await scene.addNamespace('platform');
      await scene.start();
      await platform.create(helmRepository('stable', { url: repository.url }));
      await scene.release('web', { chart: { name: 'stable/web', repositoryNamespace: platform.namespace } });
      await scene.reason('web', 'NotAllowed', /allowedNamespaces/);
      await platform.create(helmRepository('stable', { url: repository.url, allowedNamespaces: [scene.namespace] }));
      await scene.ready('web', 1);

      // A release can't override what the HelmRepository says.
      await platform.create(helmRepository('open', { url: repository.url, allowedNamespaces: ['*'] }));
      const chart = { name: 'open/web', repositoryNamespace: platform.namespace, secretRef: { name: 'absent' } };
      await scene.release('second', { chart });
      await scene.ready('second', 1);
    },
    false,
  );

  scenario('give credentials to the host of an archive only with passCredentials', async (scene) => {
    const [front, store] = [await scene.repository(), await scene.repository({ auth: LOGIN })];
    await store.publish(await webChart(scene, 'one'));
    front.put('index.yaml', String(store.get('index.yaml')).replace('web-1.0.0.tgz', `${store.url}/$&`));
    const secretRef = { name: 'login' };
    const chart = { repository: front.url, name: 'web', secretRef };
    await scene.create(
      secretWith('login', LOGIN),
      helmRepository('front', { url: front.url, secretRef, passCredentials: true }),
    );
    await scene.release('web', { chart, retry: SLOW_RETRY });
    await scene.reason('web', 'SourceUnavailable', /401/);
    await scene.release('web', { chart: { ...chart, passCredentials: true } });
    await scene.release('named', { chart: { name: 'front/web' } });
    await Promise.all([scene.ready('web', 1), scene.ready('named', 1)]);
  });

  scenario('follow new versions and republished content at the interval, unless pinned', async (scene) => {
    const repository = await scene.repository();
    await repository.publish(await webChart(scene, 'one'));
    const chart = { repository: repository.url, name: 'web' };
    await scene.release('range', { chart: { ...chart, version: '^1' }, interval: '1s' });
    await scene.release('exact', { chart: { ...chart, version: '1.0.0' }, interval: '1s' });
    const digest = (await scene.ready('exact', 1)).status.release.sourceRevision;
    await scene.release('pinned', { chart: { ...chart, version: '1.0.0', digest }, interval: '1s' });
    await Promise.all([scene.ready('pinned', 1), scene.ready('range', 1)]);
    expect(repository.requests.filter(({ url }) => url.endsWith('.tgz'))).to.have.length(1);

    await repository.publish(await webChart(scene, 'newer', '1.1.0'));
    expect((await scene.ready('range', 2)).status.release.version).to.equal('1.1.0');
    await repository.publish(await webChart(scene, 'republished'));
    await scene.ready('exact', 2);
    expect(await valueIn(scene, 'exact')).to.equal('republished');
    await scene.start();
    const pinned = await scene.condition('pinned', 'SourceReady', 'False', /digest/);
    expect([conditionOf(pinned, 'Ready').status, await valueIn(scene, 'pinned')]).to.eql(['True', 'one']);
  });

  scenario('go on with changed values and drift correction from the cache while the source is down', async (scene) => {
    const repository = await scene.repository();
    await repository.publish(await webChart(scene, '{{ .Values.value | default "one" }}'));
    await scene.release('web', { chart: { repository: repository.url, name: 'web' }, drift: { mode: 'Correct' } });
    await scene.ready('web', 1);
    repository.setFault((_, response) => response.writeHead(429, { 'retry-after': '3600' }).end());
    expect(conditionOf(await scene.reconcile('web'), 'SourceReady').status).to.equal('False');
    const asked = repository.requests.length;
    await scene.edit('web', { values: { value: 'two' } });
    await scene.ready('web', 2);
    expect(await valueIn(scene, 'web')).to.equal('two');
    await scene.delete('ConfigMap', 'web');
    await scene.exists('ConfigMap', 'web', ({ data }) => data.value === 'two');
    expect(repository.requests).to.have.length(asked);
  });

  scenario('keep a signed query to themselves, and a release Ready while its index is broken', async (scene) => {
    const repository = await scene.repository();
    await repository.publish(await webChart(scene, 'one'));
    await scene.release('web', { chart: { repository: `${repository.url}?sig=signed%2Bword`, name: 'web' } });
    const said = [(await scene.ready('web', 1)).status];
    for (const [index, cause] of [
      ['entries: [', /not a valid repository index/],
      [undefined, /404/],
    ]) {
      repository.put('index.yaml', index);
      await scene.reconcile('web');
      const release = await scene.condition('web', 'SourceReady', 'False', cause);
      expect(conditionOf(release, 'Ready').status).to.equal('True');
      said.push(release.status);
    }
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
    for (const { url } of repository.requests) expect(url).to.match(/\?sig=signed%2Bword$/);
    expect(JSON.stringify([said, scene.logs, await scene.events('web')])).to.not.include('signed');
  });

  scenario('reach a registry, git, an archive URL and a ConfigMap', async (scene) => {
    const authority = await createAuthority();
    const [registry, plain, git, repository] = await Promise.all([
      startRegistry({ auth: 'basic', tls: { authority } }),
      startRegistry(),
      startGitServer({ tls: { authority }, auth: LOGIN }),
      scene.repository(),
    ]);
    scene.onClose(() => Promise.all([registry.close(), plain.close(), git.close()]));
    const path = await webChart(scene, 'one');
    await writeFile(join(path, 'Chart.yaml'), 'appVersion: v7\n', { flag: 'a' });
    await cp(path, join(git.directory, 'charts/web'), { recursive: true });
    const [manifestDigest, commit, ssh] = await Promise.all([
      registry.push(path, 'team'),
      git.commit({ README: 'charts' }),
      git.startSsh(),
      plain.push(path),
      repository.publish(path),
    ]);
    const packed = repository.get('web-1.0.0.tgz').toString('base64');
    await scene.create(
      secretWith('registry', { ...REGISTRY_LOGIN, 'ca.crt': authority.ca }),
      secretWith('git', { ...LOGIN, 'ca.crt': authority.ca }),
      secretWith('ssh', ssh.secret),
      helmRepository('plain', { url: `oci://${plain.host}/charts`, plainHTTP: true }),
      {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'packed' },
        binaryData: { 'chart.tgz': packed },
      },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'bundle' }, binaryData: { other: packed } },
    );
    const charts = {
      oci: { name: `oci://${registry.host}/team/web`, version: '^1', secretRef: { name: 'registry' } },
      https: { git: { url: git.url }, path: 'charts/web', secretRef: { name: 'git' } },
      ssh: { git: { url: ssh.url, ref: commit }, path: 'charts/web', secretRef: { name: 'ssh' } },
      archive: { name: `${repository.url}/web-1.0.0.tgz` },
      inline: { configMapRef: { name: 'packed' } },
      keyed: { configMapRef: { name: 'bundle', key: 'other' } },
      plain: { name: `oci://${plain.host}/charts/web`, plainHTTP: true },
      named: { name: 'plain/web' },
    };
    for (const [name, chart] of Object.entries(charts)) await scene.release(name, { chart });
    const [oci, https, ...others] = await Promise.all(
      Object.keys(charts).map(async (name) => (await scene.ready(name, 1)).status.release),
    );
    expect([oci.sourceRevision, https.sourceRevision, oci.appVersion]).to.eql([manifestDigest, commit, 'v7']);
    for (const { chartDigest } of [https, ...others]) expect(chartDigest).to.equal(oci.chartDigest);

    await git.commit({ README: 'unrelated' });
    expect((await scene.reconcile('https')).status.release.revision).to.equal(1);
    await git.commit({ 'charts/web/templates/config.yaml': configMap('{{ .Release.Name }}', 'value: edited') });
    await scene.reconcile('https');
    await scene.ready('https', 2);

    await git.git('switch', '--create', 'fresh');
    const tip = await git.commit({ 'charts/web/templates/config.yaml': configMap('https', 'value: fresh') });
    await scene.edit('https', { chart: { git: { ref: 'fresh' } } });
    expect((await scene.ready('https', 3)).status.release.sourceRevision).to.equal(tip);
    expect(await valueIn(scene, 'https')).to.equal('fresh');
  });

  scenario('load a remote schema only if the operator is told to', async (scene) => {
    const server = await scene.repository();
    server.put('schema.json', '{"required": ["replicas"]}');
    await scene.chart(
      'web',
      { config: configMap('web') },
      { files: { 'values.schema.json': JSON.stringify({ $ref: `${server.url}/schema.json` }) } },
    );
    await scene.release('web');
    await scene.reason('web', 'NotAllowed', /set spec\.skipSchemaValidation/);
    await scene.release('web', { skipSchemaValidation: true });
    await scene.ready('web', 1);
    expect(server.requests).to.eql([]);
    await scene.start({ allowRemoteSchemas: true });
    await scene.release('web', { values: { value: 'two' } });
    await scene.reason('web', 'InvalidValues', /replicas/);
  });

  scenario('name what is wrong with a chart, render none of it, and leave what is deployed', async (scene) => {
    const repository = await scene.repository();
    for (const version of ['1.0.0', '1.2.0']) await repository.publish(await webChart(scene, 'one', version));
    await scene.release('web');
    await scene.ready('web', 1);
    await writeFile(join(scene.chartRoot, 'cut.tgz'), repository.get('web-1.0.0.tgz').subarray(0, 100));
    await cp(join(scene.chartRoot, 'web'), join(scene.directory, 'outside'), { recursive: true });
    await scene.create(secretWith('keys', { 'key.gpg': await readFile(join(scene.chartRoot, 'cut.tgz')) }));
    const remote = { repository: repository.url, name: 'web' };
    for (const [chart, reason, message] of [
      [{ ...remote, name: 'wbe' }, 'ChartNotFound', /wbe/],
      [{ ...remote, version: '1.1.0' }, 'ChartNotFound', /1\.2\.0.*1\.0\.0|1\.0\.0.*1\.2\.0/],
      [{ path: 'cut.tgz' }, 'InvalidChart', /cut\.tgz/],
      [{ path: '../outside' }, 'NotAllowed', /--chart-root/],
      [{ ...remote, verify: { provider: 'PGP', secretRef: { name: 'keys' } } }, 'VerificationFailed', /./],
      [
        { repository: `${repository.url.replace('http', 'oci')}/team`, name: '../other/web' },
        'InvalidSpec',
        /without "\.\."/,
      ],
      [{ repository: 'Charts.example.com/x', name: 'web' }, 'InvalidSpec', /starts with https/],
    ]) {
      await scene.release('web', { chart });
      expect((await scene.reason('web', reason, message)).status.phase).to.equal('FAILED');
    }
    expect(await scene.metric('render_duration_seconds_count')).to.equal(1);
    await scene.release('web');
    await scene.ready('web', 1);
  });
});
