import { execFile } from 'node:child_process';
import { chmodSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { delimiter, join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { dump } from 'js-yaml';
import { decodeText } from '../../../src/api/text.js';
import { KubeClient } from '../../../src/kube/client.js';
import type { Connection } from '../../../src/kube/connection.js';
import { loadConnection, untrustedConnection } from '../../../src/kube/kubeconfig.js';
import { kubectl } from '../../support/programs.js';
import { type Authority, BEHIND_PROXY, createAuthority } from '../../support/servers/certificates.js';
import { startProxy, startSocksProxy } from '../../support/servers/http-proxy.js';
import { type LoopbackServer, startServer } from '../../support/servers/repository.js';
import { workbench } from '../../support/source/workbench.js';

/** Says how it was asked. kubectl prints what `version` is told, and `get --raw` would drop the server's path. */
const echo: RequestListener = ({ url, headers, socket }, response) => {
  const identity = Object.entries(headers).filter(([name]) => /^(authorization|impersonate-)/.test(name));
  const seen = {
    path: url?.split('?')[0],
    ...Object.fromEntries(identity),
    servername: (socket as TLSSocket).servername || undefined,
    client: (socket as TLSSocket).getPeerCertificate?.().subject?.CN,
  };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ gitVersion: 'v1.0.0', platform: JSON.stringify(seen) }));
};

const base64 = (data: string | Buffer) => Buffer.from(data).toString('base64');
const LOGIN = { username: 'me', password: 'p@ss 100%' };

interface Setup {
  /** By path. `config` is the kubeconfig, unless `KUBECONFIG` lists others. */
  files: Record<string, string | Buffer>;
  /** `$DIR` stands for the directory of the files. */
  env?: Record<string, string>;
}

describe('a kubeconfig, given to kubectl and to Windvane,', () => {
  const bench = workbench(kubectl);
  let authority: Authority;
  let intermediate: Authority;
  let servers: Record<'tls' | 'mutual' | 'plain' | 'intermediate', LoopbackServer>;

  before(async () => {
    [authority, intermediate] = await Promise.all([
      createAuthority(),
      createAuthority('Intermediate', { intermediate: true }),
    ]);
    servers = {
      tls: await startServer(echo, { authority }),
      mutual: await startServer(echo, { authority, requireClientCertificate: true }),
      plain: await startServer(echo),
      intermediate: await startServer(echo, { authority: intermediate }),
    };
  });
  after(() => Promise.all(Object.values(servers).map((server) => server.close())));

  const config = (user: unknown = { token: 't' }, cluster = {}) => ({
    'current-context': 'x',
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    clusters: [
      {
        name: 'c',
        cluster: { server: servers.tls.url, 'certificate-authority-data': base64(authority.ca), ...cluster },
      },
    ],
    users: [{ name: 'u', user }],
  });
  const yaml = (...args: Parameters<typeof config>) => dump(config(...args), { lineWidth: -1 });
  const NO_CA = { 'certificate-authority-data': null };
  const behindProxy = () => servers.tls.url.replace('127.0.0.1', BEHIND_PROXY);

  async function askKubectl(env: object) {
    const { stdout } = await promisify(execFile)(await kubectl(), ['version', '-o', 'json'], { env });
    return JSON.parse(JSON.parse(stdout).serverVersion.platform);
  }

  async function ask(connection: Connection) {
    const client = bench.closing(new KubeClient(connection));
    return JSON.parse((await client.request<{ platform: string }>('GET', '/version')).platform);
  }

  function prepare({ files, env = {} }: Setup) {
    const directory = bench.directory(files);
    if (files['bin/plugin']) chmodSync(join(directory, 'bin/plugin'), 0o700);
    const all = { PATH: process.env.PATH ?? '', HOME: directory, KUBECONFIG: '$DIR/config', ...env };
    return Object.fromEntries(Object.entries(all).map(([name, value]) => [name, value.replaceAll('$DIR', directory)]));
  }

  /** Checks that the server sees the same from both, and from the kubeconfig that Windvane writes for helm. */
  async function compare(setup: Setup, expected: object) {
    const env = prepare(setup);
    const seen = await askKubectl(env);
    expect(seen).to.include(expected);
    const connection = await loadConnection({ env });
    expect(await ask(connection)).to.deep.equal(seen);
    const forHelm = await bench.closing(new KubeClient(connection)).kubeconfig();
    expect(await askKubectl(prepare({ files: { config: forHelm } }))).to.deep.equal(seen);
    return seen;
  }

  const TOKEN = { authorization: 'Bearer t' };
  const INLINE: Record<string, [() => string | Buffer, object?]> = {
    'UTF-16': [() => Buffer.from(`\ufeff${yaml().replaceAll('\n', '\r\n')}`, 'utf16le')],
    'JSON indented with tabs': [() => JSON.stringify(config(), null, '\t')],
    'a merge key': [() => `base: &base {token: t}\n${yaml('USER').replace('USER', '{<<: *base}')}`],
    'yes for true': [() => yaml(undefined, { ...NO_CA, 'insecure-skip-tls-verify': 'Y_S' }).replace('Y_S', 'yes')],
    'a key twice': [() => yaml({ token: 'old' }).replace('token: old', 'token: old\n      token: t')],
    'a second document that is broken': [() => `---\n${yaml()}---\n[`],
    'null and empty fields': [
      () => yaml({ token: 't', exec: null, as: '', 'as-groups': null }, { 'proxy-url': '', extensions: null }),
    ],
    'null entries': [() => yaml().replace('users:\n', 'users:\n  - null\n')],
    'a user without a name': [() => yaml().replace('      user: u\n', '').replace('name: u', 'name: ""')],
    'wrapped base64': [
      () => yaml(undefined, { 'certificate-authority-data': base64(authority.ca).replace(/.{64}/g, '$&\n') }),
    ],
    'a damaged authority before the right one': [
      () => {
        const damaged = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
        return yaml(undefined, { 'certificate-authority-data': base64(`# old\n${damaged}${authority.ca}`) });
      },
    ],
    'an intermediate authority alone': [
      () =>
        yaml(undefined, { server: servers.intermediate.url, 'certificate-authority-data': base64(intermediate.ca) }),
    ],
    "the server's own certificate as its authority": [
      () => yaml(undefined, { 'certificate-authority-data': base64(authority.server.cert) }),
    ],
    'tls-server-name': [() => yaml(undefined, { 'tls-server-name': 'localhost' }), { servername: 'localhost' }],
    'an address as tls-server-name': [() => yaml(undefined, { 'tls-server-name': '127.0.0.1' })],
    'a server with a path': [
      () => yaml(undefined, { server: `${servers.tls.url}//k8s/c-1//?a` }),
      { path: '/k8s/c-1/version' },
    ],
    'a server without a scheme': [() => yaml({}, { server: new URL(servers.plain.url).host }), { path: '/version' }],
    'a token for a server without TLS': [() => yaml(undefined, { server: servers.plain.url }), { path: '/version' }],
    'a user and a password': [() => yaml(LOGIN), { authorization: `Basic ${base64('me:p@ss 100%')}` }],
    'all kinds of impersonation': [
      () =>
        yaml({
          token: 't',
          as: 'zoë 李',
          'as-uid': '7',
          'as-groups': ['a', 'b'],
          'as-user-extra': { 'example.com/a:b%': ['c', 'd'] },
        }),
      { 'impersonate-uid': '7', 'impersonate-group': 'a, b' },
    ],
    'a key without a certificate': [() => yaml({ token: 't', 'client-key-data': base64('left over') })],
  };
  for (const [form, [text, expected = TOKEN]] of Object.entries(INLINE)) {
    it(`has the same effect with ${form}, also from a Secret`, async () => {
      const seen = await compare({ files: { config: text() } }, expected);
      expect(await ask(untrustedConnection(decodeText(Buffer.from(text()))))).to.deep.equal(seen);
    });
  }

  const API_VERSION = 'client.authentication.k8s.io/v1beta1';
  const exec = { apiVersion: API_VERSION, command: 'bin/plugin', args: null, env: null };
  const printing = (token: string) =>
    `#!/bin/sh\ncat <<END\napiVersion: ${API_VERSION}\nkind: ExecCredential\nstatus:\n  token: ${token}\nEND\n`;
  const WITH_FILES: Record<string, [() => Setup, object?]> = {
    'several files, each with paths of its own': [
      () => {
        const { clusters, ...rest } = config({ tokenFile: '../token' }, { ...NO_CA, 'certificate-authority': 'ca' });
        const files = { 'a/config': dump({ ...rest, clusters: null }), 'b/config': dump({ clusters }) };
        const list = ['', '$DIR/empty', '$DIR/a/config', '$DIR/missing', '$DIR/b/config', '$DIR/a/config'];
        return {
          files: { ...files, empty: '', token: 't\n', 'b/ca': authority.ca },
          env: { KUBECONFIG: list.join(delimiter) },
        };
      },
    ],
    'one user in two files': [
      () => ({
        files: { a: 'users: [{name: u, user: {token: t}}]\ncontexts: null', b: yaml({ token: 'loses', as: 'loses' }) },
        env: { KUBECONFIG: `$DIR/a${delimiter}$DIR/b` },
      }),
    ],
    'a token and a token file': [() => ({ files: { config: yaml({ token: 'old', tokenFile: 'f' }), f: 't' } })],
    'a token and a missing token file': [() => ({ files: { config: yaml({ token: 't', tokenFile: 'f' }) } })],
    'a certificate and its key in one file': [
      () => ({
        files: {
          config: yaml({ 'client-certificate': 'both', 'client-key': 'both' }, { server: servers.mutual.url }),
          both: `${authority.client.key}${authority.client.cert}`.replaceAll('\n', '\r\n'),
        },
      }),
      { client: 'client' },
    ],
    'no authority, and SSL_CERT_FILE': [
      () => ({ files: { config: yaml(undefined, NO_CA), ca: authority.ca }, env: { SSL_CERT_FILE: '$DIR/ca' } }),
    ],
    'no authority, and SSL_CERT_DIR': [
      () => ({
        files: { config: yaml(undefined, NO_CA), 'certs/ca': authority.ca },
        env: { SSL_CERT_DIR: `$DIR/missing${delimiter}$DIR/certs` },
      }),
    ],
    'a plugin that prints YAML': [() => ({ files: { config: yaml({ exec }), 'bin/plugin': printing('t') } })],
    'a token beside a plugin': [() => ({ files: { config: yaml({ token: 't', exec }), 'bin/plugin': printing('p') } })],
    'a plugin that is told of the authority in a file': [
      () => ({
        files: {
          config: yaml({ exec: { ...exec, provideClusterInfo: true } }, { ...NO_CA, 'certificate-authority': 'ca' }),
          ca: authority.ca,
          'bin/plugin': printing(`n$(echo "$KUBERNETES_EXEC_INFO" | grep -c 'certificate-authority-data":"LS0t')`),
        },
      }),
      { authorization: 'Bearer n1' },
    ],
  };
  for (const [form, [setup, expected = TOKEN]] of Object.entries(WITH_FILES))
    it(`has the same effect with ${form}`, () => compare(setup(), expected));

  for (const [kind, start] of Object.entries({
    'an HTTP': () => startProxy({ username: 'me', password: 'secret' }),
    'an HTTPS': () => startProxy(undefined, authority),
    'a SOCKS5': () => startSocksProxy(LOGIN),
  })) {
    it(`leads through ${kind} proxy, from proxy-url or else from the environment`, async () => {
      const proxy = bench.closing(await start());
      const server = behindProxy();
      const named = yaml(undefined, { server, 'proxy-url': proxy.url });
      const seen = await compare({ files: { config: named }, env: { NO_PROXY: '*' } }, { servername: BEHIND_PROXY });
      expect(await ask(untrustedConnection(named))).to.deep.equal(seen);
      await compare({ files: { config: yaml(undefined, { server }) }, env: { https_proxy: proxy.url } }, seen);
      expect(proxy.targets).to.deep.equal(Array(7).fill(new URL(server).host));
    });
  }

  it('keeps tls-server-name behind a proxy', async () => {
    const proxy = bench.closing(await startProxy());
    const cluster = { server: behindProxy(), 'proxy-url': proxy.url, 'tls-server-name': 'localhost' };
    await compare({ files: { config: yaml(undefined, cluster) } }, { servername: 'localhost' });
  });

  it("leads to loopback without the environment's proxy", async () => {
    const proxy = bench.closing(await startProxy());
    await compare({ files: { config: yaml() }, env: { HTTPS_PROXY: proxy.url } }, TOKEN);
    expect(proxy.targets).to.deep.equal([]);
  });

  const REFUSED: Record<string, [() => Setup['files'], RegExp]> = {
    'two users of one name': [
      () => ({ config: `${yaml()}  - {name: u, user: {token: other}}\n` }),
      /two different users named "u"/,
    ],
    'a number as the namespace': [
      () => ({ config: yaml().replace('user: u', 'user: u\n      namespace: 2024') }),
      /"namespace" in the kubeconfig must be a string/,
    ],
    'a quoted boolean': [
      () => ({ config: yaml(undefined, { ...NO_CA, 'insecure-skip-tls-verify': 'true' }) }),
      /"insecure-skip-tls-verify" in the kubeconfig must be true or false/,
    ],
    'an authority that is not to be checked': [
      () => ({ config: yaml(undefined, { 'insecure-skip-tls-verify': true }) }),
      /both an authority and "insecure-skip-tls-verify"/,
    ],
    'one group in place of a list': [
      () => ({ config: yaml({ token: 't', as: 'jo', 'as-groups': 'team' }) }),
      /"as-groups" in the kubeconfig must be a list/,
    ],
    'groups without a user to act as': [
      () => ({ config: yaml({ token: 't', 'as-groups': ['viewers'] }) }),
      /without "as"/,
    ],
    'a certificate without its key': [
      () => ({ config: yaml({ 'client-certificate-data': base64(authority.client.cert) }) }),
      /client certificate without its key/,
    ],
    'the data that "kubectl config view" leaves out': [
      () => ({ config: yaml(undefined, { 'certificate-authority-data': 'DATA+OMITTED' }) }),
      /"certificate-authority-data" .*kubectl config view --raw/,
    ],
    'another authority, though the system has the right one': [
      () => ({ config: yaml(undefined, { 'certificate-authority-data': base64(intermediate.ca) }), ca: authority.ca }),
      /certificate/,
    ],
    'no authority that anyone knows': [() => ({ config: yaml(undefined, NO_CA) }), /certificate/],
    'a tls-server-name that the certificate lacks': [
      () => ({ config: yaml(undefined, { 'tls-server-name': '127.0.0.2' }) }),
      /does not match/,
    ],
    'a plugin that is not installed': [
      () => ({ config: yaml({ exec: { ...exec, installHint: 'Ask for it\nat the desk.' } }) }),
      /plugin was not found.*Ask for it\sat the desk/,
    ],
    'a plugin that needs a terminal': [
      () => ({ config: yaml({ exec: { ...exec, interactiveMode: 'Always' } }), 'bin/plugin': printing('t') }),
      /needs a terminal/,
    ],
  };
  for (const [form, [files, message]] of Object.entries(REFUSED)) {
    it(`is refused by both with ${form}`, async () => {
      const env = prepare({ files: files(), env: { SSL_CERT_FILE: '$DIR/ca' } });
      const faultOf = (work: Promise<unknown>) => work.then(() => 'no fault').catch((error) => error.message);
      expect(await faultOf(askKubectl(env))).to.match(/^Command failed/);
      expect(await faultOf(loadConnection({ env }).then(ask))).to.match(message);
    });
  }
});
