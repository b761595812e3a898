import { expect } from 'chai';
import { admit } from '../../../src/api/admission.js';
import { isObject } from '../../../src/api/json.js';
import { resourceSchemas } from '../../../src/api/resource-schema.js';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { codeBlocks, readPages } from '../../support/markdown.js';

describe('the examples in the manual', () => {
  it('have only fields that the resources have, with the right types', async () => {
    const examples = [...(await readPages())].flatMap(([path, page]) =>
      codeBlocks(page)
        .filter(({ language }) => language === 'yaml')
        .flatMap(({ code }) => parseYamlDocuments(code).filter(isObject))
        .flatMap(({ kind, spec }) => (isObject(spec) ? { path, kind, spec } : [])),
    );
    expect(examples).to.not.be.empty;
    for (const { path, kind, spec } of examples) {
      // An example without a kind is a part of a HelmRelease, and may leave the chart out.
      const whole = kind ? spec : { chart: { path: 'web' }, ...spec };
      const resource = {
        apiVersion: 'windvane.dev/v1',
        kind: kind ?? 'HelmRelease',
        metadata: { name: 'web' },
        spec: whole,
      };
      expect(resourceSchemas().has(resource.kind), path).to.equal(true);
      expect((await admit(resource)).refusals, path).to.eql([]);
    }
  });
});
