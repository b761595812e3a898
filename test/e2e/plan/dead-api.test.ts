import { expect } from 'chai';
import { Discovery } from '../../../src/kube/discovery.js';
import { configMap, when, widgetCrd } from '../../support/fixtures/templates.js';
import { scenario } from '../../support/scene.js';
import { eventually } from '../../support/wait.js';

const API_SERVICE = 'apiregistration.k8s.io/v1/APIService';

/** Hands the scene's group, which a CRD serves, to a Service that does not exist. Gives what ends that. */
async function breakGroup(scene) {
  const name = `v1.${scene.group}`;
  await scene.patch(API_SERVICE, name, {
    metadata: { labels: { 'kube-aggregator.kubernetes.io/automanaged': null } },
    spec: { service: { namespace: scene.namespace, name: 'absent', port: 443 }, insecureSkipTLSVerify: true },
  });
  const isBroken = () =>
    new Discovery(scene.server.client).find({ apiVersion: `${scene.group}/v1`, kind: 'None' }).then(
      () => false,
      () => true,
    );
  const repair = async () => {
    await scene.delete(API_SERVICE, name);
    await eventually(async () => !(await isBroken()));
  };
  scene.onClose(repair);
  await eventually(isBroken);
  return repair;
}

describe('an API group that does not answer', () => {
  scenario('is not taken for absent, and holds up only the releases whose render asks for it', async (scene) => {
    const api = `${scene.group}/v1`;
    const extra = configMap('{{ .Release.Name }}-extra');
    const has = (argument) => `.Capabilities.APIVersions.Has ${argument}`;
    const conditions = {
      version: has(`"${api}"`),
      kind: has('(printf "%s/v1/Widget" .Values.group)'),
      lookup: `lookup "${api}" "Widget" .Release.Namespace ""`,
      unreached: `and .Values.never (${has(`"${api}"`)})`,
      other: has('"apps/v1"'),
    };
    const held = ['version', 'kind', 'lookup'];
    await scene.create(widgetCrd(scene.group));
    await scene.exists(API_SERVICE, `v1.${scene.group}`);
    await scene.path(`${api}/Widget`);
    for (const [name, condition] of Object.entries(conditions)) {
      const config = configMap(name, '{value: "{{ .Values.value }}", nonce: "{{ randAlpha 8 }}"}');
      await scene.chart(name, { config, extra: when(condition, extra) });
      await scene.release(name, { values: { group: scene.group } });
    }
    for (const name of Object.keys(conditions)) await scene.ready(name, 1);
    const uids = () => Promise.all(held.map((name) => scene.uid('ConfigMap', `${name}-extra`)));
    const before = await uids();

    const repair = await breakGroup(scene);
    for (const name of Object.keys(conditions)) await scene.edit(name, { values: { value: 'two' } });
    for (const name of ['unreached', 'other']) await scene.ready(name, 2);
    for (const name of held) await scene.reason(name, 'ClusterUnavailable', new RegExp(api));
    expect(await uids()).to.eql(before);

    await repair();
    for (const name of held) await scene.ready(name, 2);
    expect(await uids()).to.eql(before);
  });
});
