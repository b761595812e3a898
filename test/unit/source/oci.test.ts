import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { sha256 } from '../../../src/source/hashes.js';
import { loginFor } from '../../../src/source/kinds/oci/login.js';
import {
  REGISTRY_LOGIN,
  type Readers,
  type RegistryOptions,
  registryProgram,
  startRegistry,
} from '../../support/servers/registry.js';
import { basicHeader, startRepository, startServer } from '../../support/servers/repository.js';
import { archiveOf, chartFiles, indexOf } from '../../support/source/fixtures.js';
import { fromRepository, now, secret } from '../../support/source/requests.js';
import { failureOf, fileOf, workbench } from '../../support/source/workbench.js';
import { eventually } from '../../support/wait.js';

describe('OCI registries', () => {
  const bench = workbench(registryProgram);

  const archive = (version: string, extra = {}) =>
    `${bench.directory({ 'web.tgz': archiveOf(chartFiles('web', version, extra)) })}/web.tgz`;

  async function registryWith(versions: string[], options: RegistryOptions = {}) {
    const registry = bench.closing(await startRegistry(options));
    const digests = await Promise.all(versions.map((version) => registry.push(archive(version))));
    const request = (version?: string, path = 'charts') => ({
      ...fromRepository(`oci://${registry.host}/${path}`, 'web', version),
      plainHTTP: true,
    });
    const count = (method: string, part: string) =>
      registry.requests.filter((each) => each.method === method && each.url.includes(part)).length;
    return { registry, digests, request, count };
  }

  it('resolves build metadata and a leading v, and ignores tags that are not versions', async () => {
    const { registry, digests, request } = await registryWith(['1.0.0+b1', 'v1.1.0', '2.0.0-rc.1']);
    const manifests = `http://${registry.adminHost}/v2/charts/web/manifests`;
    const type = 'application/vnd.oci.image.manifest.v1+json';
    const body = await (await fetch(`${manifests}/1.0.0_b1`, { headers: { accept: type } })).text();
    for (const tag of ['latest', '20240101'])
      await fetch(`${manifests}/${tag}`, { method: 'PUT', body, headers: { 'content-type': type } });

    const source = bench.source();
    const picked = await Promise.all(
      ['1.0.0+b1', '^1', '1.1.0', undefined, '>1.1.0-0', 'latest'].map((range) => source.resolve(request(range), 0)),
    );
    expect(picked.map(({ version }) => version)).to.deep.equal([
      '1.0.0+b1',
      'v1.1.0',
      'v1.1.0',
      'v1.1.0',
      '2.0.0-rc.1',
      '1.0.0+b1',
    ]);
    expect(picked[0]?.sourceRevision).to.equal(digests[0]);
    await failureOf(
      source.resolve(request('3.0.0'), 0),
      'ChartNotFound',
      'the nearest are 1.0.0+b1, v1.1.0, 2.0.0-rc.1',
    );
    await failureOf(source.resolve(request('1.0.0', 'elsewhere'), 0), 'ChartNotFound', '/elsewhere/web');
    await failureOf(source.resolve(request('1.0.0', 'Upper'), 0), 'InvalidSpec', 'lower case');
    await failureOf(source.resolve({ ...request(), plainHTTP: false }, 0), 'SourceUnavailable', 'plainHTTP');
  });

  it('reads every page of tags', async () => {
    const { registry, request } = await registryWith(['1.1.0']);
    registry.setFault(({ url }, response, pass) => {
      if (!url?.endsWith('/tags/list')) return pass();
      response.writeHead(200, { link: '</v2/charts/web/tags/list?last=1.0.0>; rel="next"' }).end('{"tags": ["1.0.0"]}');
    });
    expect((await bench.source().resolve(request(), 0)).version).to.equal('1.1.0');
  });

  it('follows a tag that is pushed again, unless a digest pins the old manifest', async () => {
    const { registry, digests, request, count } = await registryWith(['1.0.0']);
    const source = bench.source();
    await source.resolve(request('1.0.0'), now());
    await source.resolve(request('1.0.0'), now());
    expect([count('GET', '/manifests/'), count('HEAD', '/manifests/'), count('GET', '/blobs/')]).to.deep.equal([
      1, 1, 1,
    ]);

    const replacement = archive('1.0.0', { 'values.yaml': 'new: 1' });
    await registry.push(replacement);
    expect(await fileOf(source, request('1.0.0'))).to.equal('new: 1');
    expect(await fileOf(bench.source(), { ...request('1.0.0'), digest: digests[0] })).to.include('hello');
    expect(await fileOf(source, { ...request('1.0.0'), digest: sha256(readFileSync(replacement)) })).to.equal('new: 1');
    await failureOf(
      source.resolve({ ...request('1.0.0'), digest: 'a'.repeat(64) }, 0),
      'VerificationFailed',
      'chart.digest',
    );
    await failureOf(
      source.resolve({ ...request('2.0.0'), digest: digests[0] }, 0),
      'VerificationFailed',
      'pins version 1.0.0',
    );
  });

  it('fetches the very manifest again when the cache has dropped its chart', async () => {
    const { registry, request } = await registryWith(['1.0.0']);
    const source = bench.source({ cacheSizeBytes: 0 });
    const chart = await source.resolve(request(), now());
    await registry.push(archive('1.0.0', { 'values.yaml': 'new: 1' }));
    expect(await source.use(request(), chart, async (open) => String(await open.readFile('values.yaml')))).to.include(
      'hello',
    );
  });

  it("follows an index whose entries point to a registry, without the repository's password", async () => {
    const { registry } = await registryWith(['1.0.0+b1'], { auth: 'basic' });
    const repository = bench.closing(await startRepository({ auth: REGISTRY_LOGIN }));
    repository.put(
      'index.yaml',
      indexOf({ version: '1.0.0+b1', urls: [`oci://${registry.host}/charts/web:1.0.0+b1`] }),
    );
    const request = { ...fromRepository(repository.url), plainHTTP: true, credentials: secret(REGISTRY_LOGIN) };
    const source = bench.source();
    await failureOf(source.resolve(request, 0), 'SourceUnavailable', '401');
    expect(registry.requests.filter(({ headers }) => headers.authorization)).to.deep.equal([]);
    const config = JSON.stringify({ auths: { [registry.host]: REGISTRY_LOGIN } });
    const credentials = secret({ ...REGISTRY_LOGIN, '.dockerconfigjson': config });
    expect((await source.resolve({ ...request, credentials }, 0)).version).to.equal('1.0.0+b1');
    expect((await source.resolve({ ...request, passCredentials: true }, 0)).version).to.equal('1.0.0+b1');
  });

  it('gives each team only what its own current credentials allow, through expiring tokens', async () => {
    const [red, blue] = [
      { username: 'red', password: 'one' },
      { username: 'blue', password: 'two' },
    ];
    const readers: Readers = { 'red/web': red, 'blue/web': blue, 'charts/web': 'anyone' };
    const { registry, request } = await registryWith(['1.0.0'], { auth: { readers, tokenSeconds: 2 } });
    await Promise.all(['red', 'blue'].map((path) => registry.push(archive('1.0.0'), path)));
    const source = bench.source();
    const as = (login: object | undefined, path: string) => ({
      ...request('1.0.0', path),
      credentials: login && secret(login),
    });

    const [chart] = await Promise.all(
      [as(red, 'red'), as(blue, 'blue'), as(undefined, 'charts')].map((each) => source.resolve(each, now())),
    );
    await failureOf(source.resolve(as(blue, 'red'), 0), 'SourceUnavailable', '401');
    await failureOf(source.resolve(as(undefined, 'red'), 0), 'SourceUnavailable', '401');
    await failureOf(
      source.use(as(undefined, 'red'), chart, async () => 'opened'),
      'SourceUnavailable',
      '401',
    );

    const rotated = { username: 'red', password: 'three' };
    readers['red/web'] = rotated;
    await source.resolve(as(rotated, 'red'), now());
    await eventually(() =>
      source.resolve(as(red, 'red'), now()).then(
        () => false,
        () => true,
      ),
    );
    await failureOf(
      source.resolve(as(red, 'red'), now()),
      'SourceUnavailable',
      'token service',
      'check the credentials',
    );
    await source.resolve(as(blue, 'blue'), now());
  });

  it('gets a new token when the registry refuses one before its time', async () => {
    const { registry, request } = await registryWith(['1.0.0'], { auth: { readers: { 'charts/web': 'anyone' } } });
    const source = bench.source();
    await source.resolve(request(), now());
    const revoked = registry.requests.at(-1)?.headers.authorization;
    registry.setFault(({ headers }, _, pass) => {
      if (headers.authorization === revoked) headers.authorization = 'Bearer revoked';
      pass();
    });
    await source.resolve(request(), now());
    expect(registry.tokenService?.requests).to.have.length(2);
  });

  it('trades an identity token at the token service', async () => {
    const { registry, request } = await registryWith(['1.0.0']);
    const realm = bench.closing(
      await startServer((incoming, response) => {
        incoming.once('data', (body) =>
          response.end(
            JSON.stringify({ access_token: new URLSearchParams(String(body)).get('refresh_token')?.toUpperCase() }),
          ),
        );
      }),
    );
    registry.setFault(({ headers }, response, pass) => {
      if (headers.authorization === 'Bearer ABC') pass();
      else response.writeHead(401, { 'www-authenticate': `Bearer realm="${realm.url}",service="r"` }).end();
    });
    const config = JSON.stringify({ auths: { [registry.host]: { identitytoken: 'abc' } } });
    await bench.source().resolve({ ...request(), credentials: secret({ '.dockerconfigjson': config }) }, 0);
  });

  it('asks for the scope that a challenge names, as a proxy that renames repositories needs', async () => {
    const { registry, request } = await registryWith(['1.0.0']);
    const scope = 'repository:upstream/web:pull';
    const realm = bench.closing(
      await startServer(({ url }, response) => {
        const isGranted = new URL(url, realm.url).searchParams.getAll('scope').includes(scope);
        response.end(JSON.stringify({ token: isGranted ? 'granted' : 'useless' }));
      }),
    );
    registry.setFault(({ headers }, response, pass) => {
      if (headers.authorization === 'Bearer granted') pass();
      else response.writeHead(401, { 'www-authenticate': `Bearer realm="${realm.url}",scope="${scope}"` }).end();
    });
    expect((await bench.source().resolve(request(), 0)).version).to.equal('1.0.0');
  });

  it("gives the registry's own reason for a refusal, without the password that it may quote", async () => {
    const { registry, request } = await registryWith(['1.0.0']);
    const credentials = secret({ username: 'me', password: 'hunter2-hunter2' });
    const refusing = (status: number, body: string) => {
      registry.setFault(({ headers }, response) => {
        if (headers.authorization) response.writeHead(status).end(body);
        else response.writeHead(401, { 'www-authenticate': 'Basic realm="r"' }).end();
      });
      return bench.source().resolve({ ...request('1.0.0'), credentials }, 0);
    };
    const errors = (message: string) => JSON.stringify({ errors: [{ code: 'DENIED', message }] });
    await failureOf(refusing(412, errors('the policy\nforbids it')), 'SourceUnavailable', '(the policy | forbids it)');
    await failureOf(refusing(429, errors('100 pulls a day')), 'SourceUnavailable', '(100 pulls a day)');
    await failureOf(refusing(403, errors('hunter2-hunter2 is old')), 'SourceUnavailable', '(*** is old)');
    expect((await failureOf(refusing(502, '<h1>Oops</h1>'), 'SourceUnavailable')).message).to.match(/Bad Gateway$/);
  });

  it('takes the one chart that an index wraps', async () => {
    const { registry, digests, request } = await registryWith(['1.0.0', '1.1.0']);
    const manifests = `http://${registry.adminHost}/v2/charts/web/manifests`;
    const mediaType = 'application/vnd.oci.image.manifest.v1+json';
    const wrap = async (tag: string, listed: string[]) => {
      const entries = listed.map(async (digest) => {
        const { length } = await (await fetch(`${manifests}/${digest}`, { headers: { accept: mediaType } })).text();
        return { mediaType, digest, size: length };
      });
      const index = { schemaVersion: 2, mediaType: 'application/vnd.oci.image.index.v1+json' };
      const body = JSON.stringify({ ...index, manifests: await Promise.all(entries) });
      await fetch(`${manifests}/${tag}`, { method: 'PUT', body, headers: { 'content-type': index.mediaType } });
      return sha256(Buffer.from(body));
    };
    const digest = await wrap('1.1.0', digests.slice(1));
    await wrap('both', digests);
    const source = bench.source();
    for (const wanted of [request('1.1.0'), request('^1'), { ...request(), digest }])
      expect(await source.resolve(wanted, 0)).to.include({ version: '1.1.0', sourceRevision: digest });
    expect(await fileOf(source, request('1.1.0'), 'Chart.yaml')).to.include('1.1.0');
    await failureOf(source.resolve(request('both'), 0), 'InvalidChart', 'lists several charts');
  });

  it('pulls once for many releases, waits as long as a rate limit asks, and serves from the cache meanwhile', async () => {
    const { registry, request, count } = await registryWith(['1.0.0']);
    const source = bench.source();
    const [chart] = await Promise.all(Array.from({ length: 30 }, () => source.resolve(request('1.0.0'), now())));
    expect(count('GET', '/')).to.equal(2);

    registry.setFault((_, response) => response.writeHead(429, { 'retry-after': 600 }).end());
    const first = await failureOf(source.resolve(request('1.0.0'), now()), 'SourceUnavailable', '429');
    const asked = registry.requests.length;
    const second = await failureOf(source.resolve(request('1.0.0'), now()), 'SourceUnavailable');
    expect(second.message).to.equal(first.message);
    expect([first.retryAfterMs, second.retryAfterMs]).to.satisfy(([a, b]) => a === 600_000 && b > 500_000 && b <= a);
    expect(await source.resolve(request('1.0.0'), 0)).to.deep.equal(chart);
    expect(
      await source.use(request('1.0.0'), chart, async (open) => String(await open.readFile('values.yaml'))),
    ).to.include('hello');
    expect(registry.requests).to.have.length(asked);
  });

  it('refuses a layer that does not have its digest, and never takes an error for a missing chart', async () => {
    const { registry, request } = await registryWith(['1.0.0']);
    const source = bench.source();
    registry.setFault(({ url }, response, pass) =>
      url?.includes('/blobs/') ? response.end(archiveOf(chartFiles('other'))) : pass(),
    );
    await failureOf(source.resolve(request(), now()), 'SourceUnavailable', 'does not have that digest');
    for (const [status, body] of [
      [500, ''],
      [200, '<html>'],
      [200, '{}'],
    ] as const) {
      registry.setFault((_, response) => response.writeHead(status).end(body));
      await failureOf(source.resolve(request(), now()), 'SourceUnavailable');
    }
  });

  it('binds token services to the allowed sources', async () => {
    const { registry, request } = await registryWith(['1.0.0'], { auth: { readers: { 'charts/web': 'anyone' } } });
    const allowing = (...allowedSources: string[]) => bench.source({ allowedSources }).resolve(request(), 0);
    await failureOf(allowing(`oci://${registry.host}/chart`), 'NotAllowed', '--allowed-source');
    expect(registry.requests).to.deep.equal([]);
    await failureOf(allowing(`oci://${registry.host}/charts`), 'NotAllowed', 'token service');
    expect(registry.tokenService?.requests).to.deep.equal([]);
    await allowing(`oci://${registry.host}/charts`, registry.tokenService?.url ?? '');
  });

  it('finds the login for a registry in a dockerconfigjson, however its host is spelled', () => {
    const login = (name: string) => ({ username: name, password: 'p' });
    const auths = {
      'https://index.docker.io/v1/': { auth: basicHeader(login('hub')).slice('Basic '.length) },
      'registry.test': login('host'),
      'registry.test/team': login('team'),
    };
    const found = (url: string) =>
      loginFor(new URL(url), secret({ '.dockerconfigjson': JSON.stringify({ auths }) }), true).authorization;
    expect(found('oci://registry-1.docker.io/a/b')).to.equal(basicHeader(login('hub')));
    expect(found('oci://registry.test/team/web')).to.equal(basicHeader(login('team')));
    expect(found('oci://registry.test/team-b/web')).to.equal(basicHeader(login('host')));
    expect(found('oci://registry.test:5000/team/web')).to.equal(undefined);
  });
});
