import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { request } from 'node:http';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import { secret, writeInScene } from '../../support/fixtures/accounts.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { startUi } from '../../support/page.js';
import { pinnedEnvironment } from '../../support/programs.js';
import { SLOW_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

/** Unlike `fetch`, it sends any header. */
async function send(url: string, { body = undefined, ...options } = {}) {
  const [response] = await once(request(url, options).end(body && JSON.stringify(body)), 'response');
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

/** The first event of a stream that matches. */
async function eventOf(url: string, pattern: RegExp) {
  let seen = '';
  for await (const chunk of (await fetch(url)).body.pipeThrough(new TextDecoderStream())) {
    seen += chunk;
    if (pattern.test(seen) && seen.endsWith('\n\n')) return seen;
  }
}

const at = (url: string, path: string, parameters = {}) =>
  `${url.replace('/?', `${path}?`)}&${new URLSearchParams(parameters)}`;

describe("the page's server", () => {
  const scenario = sideBySide();

  scenario('refuses a request without the token, or with a foreign Host or Origin', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web');
    const [{ url }, other] = await Promise.all([startUi(scene), startUi(scene), scene.ready('web', 1)]);
    const { origin, port } = new URL(url);
    expect(url).to.match(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}$/);
    const named = { kind: 'release', namespace: scene.namespace, name: 'web' };
    const suspend = { method: 'POST', body: { ...named, action: 'suspend' } };
    for (const [path, options] of [
      ['/'],
      ['/main.js'],
      ['/stream/releases'],
      ['/query/values'],
      ['/command', suspend],
    ]) {
      const statuses = await Promise.all(
        [
          [origin + path],
          [`${origin}${path}?token=`],
          [origin + path + new URL(other.url).search],
          [at(url, path, named), { host: `attacker.example:${port}` }],
          [at(url, path, named), { origin: 'http://attacker.example' }],
          [at(url, path, named), { origin: new URL(other.url).origin }],
          [at(url, path, named), { origin: 'null' }],
        ].map(async ([target, headers]) => (await send(target, { ...options, headers })).status),
      );
      expect(statuses, path).to.eql([401, 401, 401, 403, 403, 403, 403]);
    }
    for (const [target, options, status] of [
      [at(url, '/command', { ...named, action: 'suspend' }), {}, 404],
      [at(url, '/..%2fcli/main.js'), {}, 404],
      [at(url, '/query/constructor'), {}, 404],
      [at(url, '/query/values', { ...named, name: '../../secrets/x' }), {}, 400],
      [at(url, '/command'), { method: 'POST', body: { ...named, action: 'approve' } }, 400],
    ])
      expect((await send(target, options)).status, target).to.equal(status);
    expect((await scene.get('HelmRelease', 'web')).spec.suspend).to.equal(undefined);

    const { headers } = await send(url);
    expect(headers['content-security-policy']).to.match(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
    expect(headers)
      .to.include({ 'referrer-policy': 'no-referrer', 'cache-control': 'no-store' })
      .and.not.have.property('set-cookie');
    expect(gzipSync((await send(at(url, '/main.js'))).text).length).to.be.below(300 * 1024);
    expect((await send(at(url, '/command'), { ...suspend, headers: { origin } })).status).to.equal(200);
    expect((await scene.get('HelmRelease', 'web')).spec.suspend).to.equal(true);
  });

  scenario(
    'listens only on loopback, and gives the browser a ticket that works once in place of the token',
    async (scene) => {
      const cli = cliIn(scene);
      for (const address of ['0.0.0.0:0', ':8080', 'example.com:80'])
        await cli.refuses(['ui', '--listen', address], /loopback/);
      const opened = `${scene.directory}/opened`;
      const BROWSER = await writeInScene(scene, 'browser', `#!/bin/sh\necho "$1" > ${opened}\n`, 0o755);
      const PATH = `${dirname(BROWSER)}:${(await pinnedEnvironment()).PATH}`;
      const ui = await cli.start(['ui'], { env: { BROWSER, PATH } });
      scene.onClose(() => ui.child.kill('SIGINT') && ui.done);
      const [, url] = await ui.shows(/^(.*)\n/);
      const ticketUrl = await eventually(async () => (await readFile(opened, 'utf8')).trim());
      expect(ticketUrl).to.not.include(new URL(url).searchParams.get('token'));
      const [first, second] = [await send(ticketUrl), await send(ticketUrl)];
      expect([first.status, first.headers.location, second.status]).to.eql([303, `/${new URL(url).search}`, 401]);
      await cli.refuses(['ui', '--listen', new URL(url).host], /cannot listen on .* choose another port/);
    },
  );

  scenario('puts no secret value in any response', async (scene) => {
    const MARKERS = ['fromValuesQ7x1', 'fromValuesR8y2', 'lookedUpZ4k9', 'podOnlyW3m5', 'rotatedV6n0'];
    const [first, second, lookedUp, podOnly, rotated] = MARKERS;
    const looked = '{{ (lookup "v1" "Secret" .Release.Namespace "other").data.key | b64dec }}';
    // A simulated pod prints only SIM_LOG, so the chart has the text that a real one would read from OWN.
    const env = `env: [{name: OWN, valueFrom: {secretKeyRef: {name: own, key: key}}}, {name: SIM_LOG, value: "got {{ .Values.password }} and {{ .Files.Get "printed" }} here"}]`;
    await scene.chart(
      'web',
      {
        app: deployment('web', { container: env }),
        config: configMap('web', 'url: "db://{{ .Values.password | upper }}@{{ .Values.host }}"'),
        login:
          '{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: "{{ .Values.password }}"}}',
        'NOTES.txt': `Log in at {{ .Values.host }} with {{ .Values.password }} or {{ .Values.password | b64enc }} or ${looked}`,
      },
      { files: { printed: podOnly } },
    );
    const values = (password) => secret('values', { 'values.yaml': `password: ${password}` });
    await scene.create(values(first), secret('other', { key: lookedUp }), secret('own', { key: podOnly }));
    const spec = { values: { host: 'inside' }, valuesFrom: [{ kind: 'Secret', name: 'values' }], retry: SLOW_RETRY };
    await scene.release('web', spec);
    const [{ url }] = await Promise.all([startUi(scene), scene.ready('web', 1)]);
    await scene.create(values(second));
    await scene.ready('web', 2);
    await scene.edit('web', { approval: 'Always' });
    await scene.create(values(rotated));
    await scene.reason('web', 'AwaitingApproval');

    const named = { kind: 'release', namespace: scene.namespace, name: 'web' };
    const pod = (await scene.list('Pod')).find((each) => JSON.stringify(each).includes(second)).metadata.name;
    const log = { ...named, podNamespace: scene.namespace, pod, container: 'main', previous: false };
    const read = async (name, parameters) => (await send(at(url, `/query/${name}`, { ...named, ...parameters }))).text;
    const answers = await Promise.all([
      read('notes'),
      read('log', log),
      read('plan'),
      read('revisionDiff', { from: 1, to: 2 }),
      read('values', { revision: 1 }),
      read('timeline'),
      eventOf(at(url, '/stream/release', named), /"kind":"Pod"/),
      ...['releases', 'approvals'].map((topic) => eventOf(at(url, `/stream/${topic}`), /AwaitingApproval|approval/)),
    ]);
    expect(answers.slice(0, 2).map((answer) => JSON.parse(answer).text)).to.eql([
      'Log in at inside with *** or *** or ***',
      'got *** and *** here',
    ]);
    for (const answer of answers.slice(2, 6)) expect(answer).to.match(/password/);
    const spellings = MARKERS.flatMap((marker) => [marker, Buffer.from(marker).toString('base64').slice(0, 12)]);
    expect(answers.join('\n')).to.not.match(new RegExp(spellings.join('|'), 'i'));

    await scene.delete('Secret', 'own');
    expect(JSON.parse(await read('log', log)))
      .to.include({ text: '' })
      .and.property('withheld')
      .to.match(/Secret .*own is gone/);
    expect(await read('log', { ...log, pod: 'another' })).to.include('has no pod another');
  });
});
