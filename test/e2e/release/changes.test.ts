import { expect } from 'chai';
import { secret } from '../../support/fixtures/accounts.js';
import { configMap } from '../../support/fixtures/templates.js';
import { sideBySide } from '../../support/side-by-side.js';

const TOKENS = `value: {{ .Values.value | quote }}{{ range $token, $role := .Values.tokens }}\n  {{ $token }}: {{ $role }}{{ end }}`;

describe('why a revision was made', () => {
  const scenario = sideBySide();

  scenario('is in status, capped and masked, and outlives a restart', async (scene) => {
    const changeAt = async (revision) => {
      const { causes, changedValues, moreChangedValues, by } = (await scene.ready('web', revision)).status.release;
      return JSON.parse(JSON.stringify({ causes, changedValues, moreChangedValues, by }));
    };
    const patch = (manager, kind, name, body) =>
      scene.kubectl(
        'patch',
        kind,
        name,
        '-n',
        scene.namespace,
        '--type=merge',
        `--field-manager=${manager}`,
        '-p',
        JSON.stringify(body),
      );
    await scene.chart('web', { config: configMap('web', TOKENS) });
    await scene.create(secret('values', { 'values.yaml': 'tokens: {correcthorse: admin}' }));
    await scene.release('web', { valuesFrom: [{ kind: 'Secret', name: 'values' }] });
    expect(await changeAt(1))
      .to.have.keys('causes', 'by')
      .and.deep.include({ causes: ['Install'] });

    const many = Object.fromEntries([...'abcdefghijkl'].map((key) => [key, 1]));
    await patch('ann', 'wvr', 'web', { spec: { values: many, commonMetadata: { labels: { team: 'a' } } } });
    const edited = {
      causes: ['Values', 'PostRender'],
      changedValues: [...'abcdefghij'],
      moreChangedValues: 2,
      by: 'ann',
    };
    expect(await changeAt(2)).to.eql(edited);
    await scene.start();
    await scene.reconcile('web');
    expect(await changeAt(2)).to.eql(edited);

    const rotated = 'tokens: {batterystaple: admin, k7f3a9x1q2: reader}\nvalue: hunter2hunter2';
    await patch('vault', 'secret', 'values', { stringData: { 'values.yaml': rotated } });
    expect(await changeAt(3)).to.eql({ causes: ['Values'], changedValues: ['tokens.***', 'value'], by: 'vault' });

    await patch('bob', 'wvr', 'web', { metadata: { annotations: { 'windvane.dev/rollback-to': '2' } } });
    const { status } = await scene.reason('web', 'HeldAtRevision');
    expect(status.release).to.deep.include({ revision: 4, causes: ['Rollback'], by: 'bob' });
    expect(JSON.stringify(status)).to.not.match(/correcthorse|batterystaple|k7f3a9x1q2|hunter2/);
    for (const helm of ['helm3', 'helm4'])
      expect(JSON.parse(await scene[helm]('history', 'web', '-o', 'json'))).to.have.length(4);
  });

  scenario("can be Flux's annotation for a reconcile, alone or beside Windvane's", async (scene) => {
    const repository = await scene.repository();
    const publish = async (version) =>
      repository.publish(await scene.chart('web', { config: configMap('web') }, { version }));
    const request = (token) =>
      scene.patch('HelmRelease', 'web', { metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': token } } });
    await publish('1.0.0');
    await scene.release('web', { chart: { repository: repository.url, name: 'web', version: '^1' }, interval: '1h' });
    await scene.ready('web', 1);

    await publish('1.1.0');
    await request('first');
    const { status } = await scene.ready('web', 2);
    expect(status.lastHandled).to.eql({ reconcile: 'first', requestedAt: 'first' });
    expect(status.release)
      .to.deep.include({ version: '1.1.0', causes: ['Chart'] })
      .and.not.have.property('by');

    const { reconcile } = (await scene.reconcile('web')).status.lastHandled;
    await publish('1.2.0');
    await request('second');
    expect((await scene.ready('web', 3)).status.lastHandled).to.eql({ reconcile, requestedAt: 'second' });
  });
});
