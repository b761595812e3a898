import { join } from 'node:path';
import { expect } from 'chai';
import { Clouds } from '../../../src/cloud/clouds.js';
import { PROVIDERS } from '../../../src/cloud/providers.js';
import { gcp } from '../../support/servers/cloud/gcp.js';
import { Iam } from '../../support/servers/cloud/iam.js';
import { startInternet } from '../../support/servers/cloud/internet.js';
import { workbench } from '../../support/source/workbench.js';

describe('cloud logins', () => {
  const bench = workbench();

  it('need no annotation on GKE, whose tokens name the cluster', async () => {
    const iss = 'https://container.googleapis.com/v1/projects/shop/locations/europe-west1/clusters/home';
    const tokenFor = async (aud: string) => `e30.${Buffer.from(JSON.stringify({ iss, aud })).toString('base64url')}.x`;
    const iam = new Iam(async (token, audience) => (token === (await tokenFor(audience)) ? 'web' : undefined));
    const { services } = gcp(iam, { storage: undefined, cluster: undefined });
    const internet = bench.closing(await startInternet(services));
    const env = {
      HTTPS_PROXY: internet.proxy,
      NODE_EXTRA_CA_CERTS: join(bench.directory({ 'ca.crt': internet.ca }), 'ca.crt'),
    };
    const account = async () => ({ namespace: 'shop', name: 'web', uid: '1', annotations: {}, tokenFor });
    const clouds = bench.closing(new Clouds({ env, timeoutMs: 20_000 }));
    const login = await clouds.loginTo('GCP', { mayUseOwn: false, account });

    expect(iam.holderOf(await login.clusterToken(undefined, false), 'api')).to.equal('web');
    expect([...internet.dialled]).to.eql(['sts.googleapis.com']);
    expect(new URLSearchParams(internet.calls[0].body).get('audience')).to.equal(
      `identitynamespace:shop.svc.id.goog:${iss}`,
    );
  });

  it("take AWS's default profile for a login only if it has one", async () => {
    const whoWith = async (config: string) => {
      const clouds = bench.closing(
        new Clouds({ env: { HOME: bench.directory({ '.aws/config': config }) }, timeoutMs: 1 }),
      );
      const account = () => Promise.reject(new Error('the account'));
      return clouds.loginTo('AWS', { mayUseOwn: true, account }).then(
        () => 'the profile',
        ({ message }) => message,
      );
    };
    const other = '[profile other]\nsso_session = work\n';
    expect(await whoWith(`[default]\nregion = eu-west-1\n${other}`)).to.equal('the account');
    expect(await whoWith(`${other}[default]\r\nregion = eu-west-1\r\nsso_session=work\r\n`)).to.equal('the profile');
  });

  it("give the status of an answer that is not the cloud's own", async () => {
    const page = { status: 502, headers: { 'content-type': 'text/html' }, body: '<html>Oops</html>' };
    const internet = bench.closing(await startInternet({ 'sts.googleapis.com': () => page }));
    const env = {
      HTTPS_PROXY: internet.proxy,
      NODE_EXTRA_CA_CERTS: join(bench.directory({ 'ca.crt': internet.ca }), 'ca.crt'),
    };
    const annotations = { 'gcp.auth.fluxcd.io/workload-identity-provider': 'projects/1/providers/home' };
    const account = async () => ({
      namespace: 'shop',
      name: 'web',
      uid: '1',
      annotations,
      tokenFor: async () => 'token',
    });
    const login = await bench
      .closing(new Clouds({ env, timeoutMs: 20_000 }))
      .loginTo('GCP', { mayUseOwn: false, account });
    expect(await login.clusterToken(undefined, false).catch(String)).to.include(
      'sts.googleapis.com answered 502 Bad Gateway, and no JSON',
    );
  });

  it("go to a cloud's own registries alone", () => {
    const own = {
      AWS: ['123456789012.dkr.ecr.eu-west-1.amazonaws.com', '123456789012.dkr-ecr.eu-west-1.on.aws'],
      GCP: ['gcr.io', 'eu.gcr.io', 'europe-west1-docker.pkg.dev'],
      Azure: ['shop.azurecr.io'],
    };
    const others = [
      '123456789012.dkr.ecr.s3.amazonaws.com',
      'shop.azurecr.cn',
      'bucket.s3.amazonaws.com',
      '123456789012.dkr.ecr.s3.eu-west-1.amazonaws.com',
    ];
    for (const [provider, hosts] of Object.entries(own)) {
      const lookAlikes = hosts.flatMap((host) => [
        `${host}.example.com`,
        `evil-${host}`.replace(/\.(\w+\.\w+)$/, '$1'),
      ]);
      const all = [...Object.values(own).flat(), ...others, ...lookAlikes];
      expect(all.filter((host) => PROVIDERS[provider].isRegistry(host, {}))).to.eql(hosts);
    }
  });
});
