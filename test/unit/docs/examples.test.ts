import { expect } from 'chai';
import { isObject } from '../../../src/api/json.js';
import { notifierSpecSchema } from '../../../src/api/notifier.js';
import { repositorySpecSchema } from '../../../src/api/repository.js';
import { specSchema } from '../../../src/api/spec.js';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { codeBlocks, readPages } from '../../support/markdown.js';

const SCHEMAS = { HelmRepository: repositorySpecSchema, Notifier: notifierSpecSchema };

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
      const { data, error } = (SCHEMAS[kind] ?? specSchema).safeParse(whole);
      expect(error?.issues, path).to.equal(undefined);
      expect(data, path).to.eql(whole);
    }
  });
});
