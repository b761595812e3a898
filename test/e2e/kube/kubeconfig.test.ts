import { readFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { expect } from 'chai';
import { KubeClient } from '../../../src/kube/client.js';
import { loadConnection } from '../../../src/kube/kubeconfig.js';
import { kubeconfigFor, writeInScene } from '../../support/fixtures/accounts.js';
import { scenario } from '../../support/scene.js';
import { createAuthority } from '../../support/servers/certificates.js';
import { startProxy } from '../../support/servers/http-proxy.js';
import { startServer } from '../../support/servers/repository.js';

const withoutOperator = (title, body) => scenario(title, body, false);
const faultOf = (promise) =>
  promise.then(
    () => 'no fault',
    (error) => error.message,
  );

async function clientFor(scene, user, cluster = {}, options = {}) {
  const kubeconfig = await writeInScene(scene, 'kubeconfig', kubeconfigFor(scene.sandbox, user, cluster));
  const client = new KubeClient(await loadConnection({ kubeconfig, env: { PATH: process.env.PATH }, ...options }));
  scene.onClose(() => client.close());
  return client;
}

async function whoIs(client) {
  return (await client.request('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', { body: {} })).status
    .userInfo;
}

async function plugin(scene, script: string) {
  await writeInScene(scene, 'plugin', `#!/bin/sh\ncd "$(dirname "$0")"\n${script}\n`, 0o700);
  return { apiVersion: 'client.authentication.k8s.io/v1', command: './plugin', args: ['--secret=hunter2'] };
}

describe('a kubeconfig', () => {
  withoutOperator('may name a token file, which is read again after a refusal and for each helm', async (scene) => {
    const client = await clientFor(scene, { tokenFile: 'token' });
    await writeInScene(scene, 'token', '');
    expect(await faultOf(whoIs(client))).to.match(/token is empty/);
    await writeInScene(scene, 'token', 'stale\n');
    expect(await faultOf(whoIs(client))).to.equal('Unauthorized');
    await writeInScene(scene, 'token', `${scene.sandbox.token}\n`);
    expect((await whoIs(client)).groups).to.include('system:masters');
    await writeInScene(scene, 'token', 'newest');
    expect(JSON.parse(await client.kubeconfig()).users[0].user).to.eql({ token: 'newest' });
  });

  withoutOperator('may name a plugin, which runs once for many requests and again after a refusal', async (scene) => {
    const script = `[ -e runs ] || TOKEN=stale\necho "$KUBERNETES_EXEC_INFO" >> runs\necho "{\\"status\\":{\\"token\\":\\"$TOKEN\\"}}"`;
    const env = [{ name: 'TOKEN', value: scene.sandbox.token }];
    const client = await clientFor(scene, {
      exec: { ...(await plugin(scene, script)), env, provideClusterInfo: true },
    });
    await whoIs(client);
    await Promise.all([whoIs(client), whoIs(client), client.kubeconfig()]);
    const runs = (await readFile(join(scene.directory, 'runs'), 'utf8')).trim().split('\n');
    expect(runs).to.have.length(2);
    expect(JSON.parse(runs[0]).spec.cluster.server).to.equal(scene.sandbox.server);
    expect(await client.kubeconfig()).to.not.include('plugin');
  });

  withoutOperator('has its plugin run again once the token has expired', async (scene) => {
    const script = `echo >> runs\necho "{\\"status\\":{\\"token\\":\\"t$(grep -c '' runs)\\",\\"expirationTimestamp\\":\\"2000-01-01T00:00:00Z\\"}}"`;
    const { connection } = await clientFor(scene, { exec: await plugin(scene, script) });
    expect((await connection.credentials('recent')).token).to.equal('t1');
    expect((await connection.credentials('current')).token).to.equal('t2');
  });

  withoutOperator('has a plugin that hangs, fails or babbles named, without its arguments or output', async (scene) => {
    for (const [script, message, pluginTimeoutMs] of [
      ['exec sleep 600', /plugin did not finish within 0.2s$/, 200],
      ['(while echo >&2; do sleep 0.1; done) &', /plugin did not finish within 0.2s$/, 200],
      ['exec yes', /plugin printed too much$/],
      ['echo "please log in" >&2; exit 3', /plugin failed \(3\) please log in$/],
      ['echo hunter2', /plugin printed no token and no certificate$/],
    ]) {
      const client = await clientFor(scene, { exec: await plugin(scene, script) }, {}, { pluginTimeoutMs });
      expect(await faultOf(whoIs(client)))
        .to.match(message)
        .and.not.include('hunter2');
    }
  });

  withoutOperator('may give a client certificate, inline or in files, and a proxy', async (scene) => {
    const authority = await createAuthority();
    const server = await startServer(
      (request, response) => response.end(JSON.stringify(request.socket.getPeerCertificate().subject)),
      { authority, requireClientCertificate: true },
    );
    const proxy = await startProxy();
    scene.onClose(() => Promise.all([server.close(), proxy.close()]));
    const { cert, key } = authority.client;
    const cluster = { server: server.url, 'certificate-authority-data': authority.ca.toString('base64') };
    const inline = { 'client-certificate-data': cert.toString('base64'), 'client-key-data': key.toString('base64') };
    const files = { 'client-certificate': await writeInScene(scene, 'tls.crt', cert), 'client-key': 'tls.key' };
    await writeInScene(scene, 'tls.key', key);
    expect(await (await clientFor(scene, inline, cluster)).get('/')).to.eql({ CN: 'client' });
    const proxied = await clientFor(scene, files, { ...cluster, 'proxy-url': proxy.url });
    expect(await proxied.get('/')).to.eql({ CN: 'client' });
    expect(proxy.targets).to.include(new URL(server.url).host);
    const distrusting = await clientFor(scene, inline, { server: server.url });
    expect(await faultOf(distrusting.get('/'))).to.match(/certificate/);
  });

  withoutOperator('may be spread over files, of which the first that has a name wins', async (scene) => {
    const { clusters, users } = JSON.parse(kubeconfigFor(scene.sandbox, { token: 'loses' }));
    const user = { token: scene.sandbox.token, as: 'jo', 'as-groups': ['team'] };
    const context = (name) => ({ name, context: { cluster: 'test', user: 'test', namespace: name } });
    const paths = [
      await writeInScene(scene, 'a', JSON.stringify({ 'current-context': 'one', users: [{ name: 'test', user }] })),
      join(scene.directory, 'missing'),
      await writeInScene(
        scene,
        'b',
        JSON.stringify({ 'current-context': 'two', clusters, users, contexts: ['one', 'two'].map(context) }),
      ),
    ];
    const env = { KUBECONFIG: paths.join(delimiter) };
    const client = new KubeClient(await loadConnection({ env }));
    scene.onClose(() => client.close());
    expect(client.connection.namespace).to.equal('one');
    expect(await whoIs(client)).to.eql({ username: 'jo', groups: ['team', 'system:authenticated'] });
    expect((await loadConnection({ env, context: 'two' })).namespace).to.equal('two');
    expect(await faultOf(loadConnection({ env, context: 'three' }))).to.match(/no context "three"/);
  });
});
