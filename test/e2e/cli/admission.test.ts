import { expect } from 'chai';
import fc from 'fast-check';
import { admit } from '../../../src/api/admission.js';
import { resourceSchemas } from '../../../src/api/resource-schema.js';
import { Scene } from '../../support/scene.js';

const KNOWN = new Set(
  `type description nullable enum pattern minLength maxLength minimum maximum minItems maxItems required items properties
  propertyNames additionalProperties x-kubernetes-preserve-unknown-fields x-kubernetes-validations
  x-kubernetes-int-or-string`.split(/\s+/),
);
const TEXTS = [
  '',
  'a',
  'web',
  'Web!',
  'a/b',
  '5m',
  '0s',
  '1d',
  '1.5h',
  '50ms',
  'https://example.com',
  'oci://example.com/a',
  '/a',
  '08:00',
  '0 8 * * *',
  'x'.repeat(54),
  'é'.repeat(64),
];

function below(schema) {
  return [...Object.values(schema.properties ?? {}), schema.items, schema.additionalProperties].filter(Boolean);
}

/** Mostly of the right shape, so that the rules are reached. */
function valuesOf(schema): fc.Arbitrary<unknown> {
  const rarely = (other, usual) => fc.oneof({ weight: 1, arbitrary: other }, { weight: 40, arbitrary: usual });
  const fields = Object.keys(schema.properties ?? {});
  const usual = {
    string: () =>
      schema.enum ? fc.constantFrom(...schema.enum) : fc.oneof(fc.constantFrom('web', '5m'), fc.constantFrom(...TEXTS)),
    boolean: fc.boolean,
    integer: () => fc.constantFrom(-1, 0, 3, 3, 2 ** 31),
    array: () => fc.array(valuesOf(schema.items), { maxLength: 1 }),
    object: () =>
      fields.length === 0
        ? fc.dictionary(fc.constantFrom('a', 'b.c/d', 'e f'), valuesOf(schema.additionalProperties ?? {}), {
            maxKeys: 1,
          })
        : fc
            .subarray(fields, { maxLength: Math.min(2, fields.length) })
            .chain((some) =>
              fc.record(
                Object.fromEntries(
                  [...some, ...(schema.required ?? [])].map((key) => [key, valuesOf(schema.properties[key])]),
                ),
              ),
            ),
  }[schema.type];
  return rarely(fc.constantFrom(null, 1.5, true, 'text', [], { unknown: 1 }), usual?.() ?? fc.constant(1));
}

function withSoundChart(spec) {
  if (spec?.template?.spec)
    return { ...spec, template: { ...spec.template, spec: withSoundChart(spec.template.spec) } };
  return spec?.chart ? { ...spec, chart: { path: 'web' } } : spec;
}

describe('admission without a cluster', () => {
  let scene: Scene;
  before(async function () {
    this.timeout(300_000);
    scene = await Scene.open();
  });
  after(() => scene.close());

  const isAccepted = async (method: string, body, name?: string) => {
    const query = { dryRun: 'All', fieldValidation: 'Strict' };
    return scene.server.client.request(method, await scene.path(body.kind, name), { body, query }).then(
      () => true,
      (error) => ([400, 422].includes(error.code) ? false : Promise.reject(error)),
    );
  };
  const resource = (kind: string, spec, metadata = {}) => ({
    apiVersion: 'windvane.dev/v1',
    kind,
    metadata: { name: 'web', ...metadata },
    spec,
  });

  it('knows every keyword that the CRDs use', () => {
    const keywords = (schema) => [...Object.keys(schema), ...below(schema).flatMap(keywords)];
    expect([...resourceSchemas().values()].flatMap(keywords).filter((each) => !KNOWN.has(each))).to.eql([]);
  });

  for (const [kind, schema] of resourceSchemas()) {
    it(`agrees with the API server on generated resources of the kind ${kind}`, async () => {
      const { name, labels, annotations } = schema.properties.metadata.properties;
      const metadata = fc.oneof(
        fc.constant({}),
        fc.constant({}),
        fc.constant({}),
        fc.record(
          {
            name: valuesOf(name),
            labels: valuesOf(labels),
            annotations: valuesOf({ ...annotations, properties: { a: annotations.additionalProperties } }),
          },
          { requiredKeys: [] },
        ),
      );
      const specs = fc
        .tuple(valuesOf(schema.properties.spec), fc.boolean())
        .map(([spec, isSound]) => (isSound ? withSoundChart(spec) : spec));
      const verdicts = new Set();
      for (const [spec, more] of fc.sample(fc.tuple(specs, metadata), {
        seed: 17,
        numRuns: { HelmRelease: 600, HelmReleaseSet: 300 }[kind] ?? 150,
      })) {
        const written = JSON.parse(JSON.stringify(resource(kind, spec, more)));
        const { refusals } = await admit(written);
        expect(refusals.length === 0, JSON.stringify([written, refusals])).to.equal(await isAccepted('POST', written));
        verdicts.add(refusals.length === 0);
      }
      expect(verdicts.size).to.equal(2);
    });
  }

  it("agrees with it on a set's numbers and percentages, targets and name", async () => {
    const shares = [
      0,
      1,
      -1,
      1.5,
      2 ** 31,
      2 ** 53,
      true,
      '',
      '0',
      '3',
      '03',
      '0%',
      '10%',
      '100%',
      '101%',
      '1.5%',
      'all',
    ];
    const kubeConfig = { secretRef: { name: 'a' } };
    const entries = [
      {},
      { name: 'a', kubeConfig },
      { name: 'a', clusters: {} },
      { clusters: {}, kubeConfig },
      { namespaces: {}, targetNamespace: 'a' },
    ];
    const set = (spec, metadata = {}) =>
      resource('HelmReleaseSet', { targets: [], template: { spec: { chart: { path: 'web' } } }, ...spec }, metadata);
    for (const written of [
      ...shares.flatMap((share) =>
        ['maxParallel', 'maxFailed'].map((field) => set({ stages: [{ name: 'a', [field]: share }] })),
      ),
      ...entries.map((entry) => set({ targets: [entry] })),
      ...[true, false].map((suspend) => set({ template: { spec: { chart: { path: 'web' }, suspend } } })),
      ...[53, 54].map((length) => set({}, { name: 'x'.repeat(length) })),
    ]) {
      const { refusals } = await admit(written);
      expect(refusals.length === 0, JSON.stringify([written, refusals])).to.equal(await isAccepted('POST', written));
    }
  });

  it('agrees with it on updates', async () => {
    const chart = { path: 'web' };
    await scene.create(resource('HelmRelease', { chart }));
    const old = await scene.get('HelmRelease', 'web');
    const changes = [
      { releaseName: 'web' },
      { releaseName: 'other' },
      { targetNamespace: 'other' },
      { kubeConfig: { secretRef: { name: 'a' } } },
      { timeout: '1m' },
    ];
    const verdicts = [];
    for (const change of changes) {
      const next = { ...old, spec: { chart, ...change } };
      verdicts.push([(await admit(next, old)).refusals.length === 0, await isAccepted('PUT', next, 'web')]);
    }
    expect(verdicts).to.eql([true, false, false, false, true].map((each) => [each, each]));
  });
});
