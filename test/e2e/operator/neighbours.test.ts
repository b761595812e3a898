import { randomBytes } from 'node:crypto';
import { expect } from 'chai';
import { secretWith } from '../../support/fixtures/objects.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { conditionOf, SLOW_RETRY, scenario } from '../../support/scene.js';
import { startWebhook } from '../../support/servers/admission.js';
import { eventually } from '../../support/wait.js';

const MIB = 2 ** 20;
const LOOP = '{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}';
const taking = (mebibytes: number) =>
  `{{ $all := list }}{{ range until ${mebibytes / 10} }}{{ $all = append $all (repeat 10485760 "x") }}{{ end }}{{ range until 300 }}{{ range until 10000 }}{{ end }}{{ end }}# {{ len $all }}`;

async function deployNeighbour(scene) {
  await scene.chart('neighbour', { config: configMap('neighbour') });
  await scene.release('neighbour');
  await scene.ready('neighbour', 1);
  expect((await scene.get('ConfigMap', 'neighbour')).data.value).to.equal('one');
}

/** Holds each write of a guarded ConfigMap in a webhook, until `letPass`. */
async function holdGuarded(scene) {
  const webhook = await startWebhook(scene);
  webhook.refusal = 'not yet';
  await scene.create(webhook.configuration());
  await webhook.refusing();
  const held = [];
  Object.assign(webhook, { refusal: undefined, stall: () => new Promise((answer) => held.push(answer)) });
  const letPass = () => {
    webhook.stall = undefined;
    for (const answer of held) answer();
  };
  return { held, letPass };
}

describe('a neighbour', () => {
  scenario('is deployed while all the writes of a large release hang in a webhook', async (scene) => {
    const { held, letPass } = await holdGuarded(scene);
    await scene.chart('large', { all: `{{ range until 100 }}\n---${configMap('guarded-{{ . }}', 'a: b')}{{ end }}` });
    await scene.release('large');
    await eventually(() => held.length >= 32);

    await deployNeighbour(scene);
    expect(held).to.have.length(32);
    letPass();
    await scene.ready('large', 1);
  });

  scenario(
    "is deployed while another namespace's charts loop, and those that wait for a slot say so",
    async (scene) => {
      const other = await scene.addNamespace('loops');
      await scene.start({ concurrency: 1 });
      await scene.chart('loop', { loop: LOOP });
      for (const name of ['first', 'second']) {
        await scene.release(name, { chart: { path: 'loop' } }, {}, other.namespace);
        await scene.reason(
          name,
          'Progressing',
          name === 'first' ? /Installing/ : /Waiting for a slot/,
          other.namespace,
        );
      }
      await deployNeighbour(scene);
      expect(conditionOf(await other.get('HelmRelease', 'first'), 'Ready').reason).to.equal('Progressing');
    },
    false,
  );
});

describe('the memory budget', () => {
  scenario(
    'lets renders that do not fit together finish in turn, and refuses one that would not fit alone',
    async (scene) => {
      const names = ['a', 'b', 'c'];
      await scene.chart('large', { config: configMap('{{ .Release.Name }}'), ballast: taking(200) });
      await scene.chart('huge', { ballast: taking(600) });
      for (const name of names) await scene.release(name, { chart: { path: 'large' } });
      await scene.release('huge', { retry: SLOW_RETRY });
      for (const name of names) expect((await scene.ready(name, 1)).status.failures ?? 0).to.equal(0);
      expect(await scene.list('ConfigMap', 'app.kubernetes.io/managed-by=Helm')).to.have.length(3);
      await scene.reason('huge', 'RenderFailed', /used more than 400 MiB/);
    },
    { renderMemoryBytes: 500 * MIB },
  );

  scenario(
    'takes large manifests in turn, and lets the next go on while one waits for its pods or a finalizer',
    async (scene) => {
      const { held, letPass } = await holdGuarded(scene);
      const bulk = `{{ range until 14 }}\n---${configMap('{{ $.Release.Name }}-{{ . }}', `text: {{ repeat ${MIB / 2} "x" }}`)}{{ end }}`;
      await scene.chart('first', {
        bulk,
        guarded: configMap('guarded'),
        app: deployment('app', { image: 'sim/never-ready' }),
      });
      await scene.chart('second', { bulk });
      await scene.release('first');
      await eventually(() => held.length > 0);

      await scene.release('second');
      await scene.reason('second', 'Progressing', /Waiting for a slot and memory/);
      await deployNeighbour(scene);
      expect(await scene.history('second')).to.deep.equal({});
      letPass();
      await scene.ready('second', 1);
      expect((await scene.get('ConfigMap', 'second-13')).data.text).to.have.length(MIB / 2);
      expect(await scene.history('first')).to.deep.equal({ 1: 'pending-install' });

      await scene.patch('ConfigMap', 'second-0', { metadata: { finalizers: ['example.com/hold'] } });
      await scene.delete('HelmRelease', 'second');
      await scene.until('second', (release) => /finalizer/.test(conditionOf(release, 'Ready').message));
      await scene.release('third', { chart: { path: 'second' } });
      await scene.ready('third', 1);
      await scene.patch('ConfigMap', 'second-0', { metadata: { finalizers: null } });
    },
    { renderMemoryBytes: 500 * MIB },
  );

  scenario('has room for a chart whose files are far larger than a record', async (scene) => {
    const files = Object.fromEntries(Array.from({ length: 5 }, (_, index) => [`${index}.bin`, randomBytes(4 * MIB)]));
    await scene.chart('app', { config: configMap('app', 'size: "{{ len (.Files.Get "4.bin") }}"') }, { files });
    await scene.release('app');
    await scene.ready('app', 1);
    expect((await scene.get('ConfigMap', 'app')).data.size).to.equal(String(4 * MIB));
    expect(await scene.helm3('get', 'manifest', 'app')).to.include('kind: ConfigMap');
  });
});

describe('a release', () => {
  scenario('finishes rollouts that take longer than its values stand still', async (scene) => {
    const give = (count) => scene.create(secretWith('values', { 'values.yaml': `image: "sim/ready:${count}"` }));
    await give(0);
    await scene.chart('app', { app: deployment('app') });
    await scene.release('app', { valuesFrom: [{ kind: 'Secret', name: 'values' }], soak: '5s' });
    let count = 0;
    const changes = setInterval(() => give(++count), 3000);
    scene.onClose(() => clearInterval(changes));
    await eventually(async () => Object.values(await scene.history('app')).includes('deployed'), 'a rollout to finish');
    clearInterval(changes);
    const imageIn = ({ spec }) => spec.template.spec.containers[0].image;
    await scene.exists('Deployment', 'app', (live) => imageIn(live) === `sim/ready:${count}`);
  });

  scenario('asks its source anew on reconcile, while an earlier answer still drips', async (scene) => {
    const repository = await scene.repository();
    await repository.publish(await scene.chart('app', { config: configMap('app') }));
    let drops = 0;
    repository.setFault((_request, response) => {
      const drip = setInterval(() => response.write(`# ${++drops}\n`), 100);
      response.on('close', () => clearInterval(drip));
    });
    await scene.release('app', { chart: { repository: repository.url, name: 'app' } });
    await eventually(() => drops > 15);
    repository.setFault(undefined);
    await scene.annotate('app', 'reconcile', 'now');
    await scene.ready('app', 1);
    expect((await scene.get('ConfigMap', 'app')).data.value).to.equal('one');
  });
});
