import { expect } from 'chai';
import fc from 'fast-check';
import { jsonPatch } from '../../../src/cli/import/proof/json-patch.js';

const patchOf = (from, to, again = from) => jsonPatch({ from, to, again }, () => false);

/** RFC 6902, as far as these patches use it. */
function applied(document, operations) {
  const result = structuredClone(document);
  for (const { op, path, value } of operations) {
    const steps = path
      .split('/')
      .slice(1)
      .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
    const key = steps.pop();
    const parent = steps.reduce((node, step) => node[step], result);
    if (op === 'test') expect(parent[key]).to.eql(value);
    else if (Array.isArray(parent))
      parent.splice(
        key === '-' ? parent.length : Number(key),
        op === 'add' ? 0 : 1,
        ...(op === 'remove' ? [] : [value]),
      );
    else if (op === 'remove') delete parent[key];
    else parent[key] = value;
  }
  return result;
}

describe('the JSON patch from a render to a record', () => {
  it('gives the record', () => {
    const word = fc.constantFrom('a', 'b', 'c/~');
    const { map } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 3 }, word, fc.nat(2), tie('map'), tie('list')),
      map: fc.dictionary(fc.constantFrom('name', 'x', 'y/~'), tie('value'), { noNullPrototype: true }),
      list: fc.array(fc.oneof(tie('value'), fc.record({ name: word, x: fc.nat(2) }, { noNullPrototype: true })), {
        maxLength: 4,
      }),
    }));
    const property = fc.property(map, map, (from, to) => void expect(applied(from, patchOf(from, to))).to.eql(to));
    fc.assert(property, { seed: 15, numRuns: 500 });
  });

  it('touches no item that only moved, and names the one that it changes', () => {
    const from = { containers: [{ name: 'app', image: 'app:1', cpu: 1 }] };
    const to = { containers: [{ name: 'proxy' }, { name: 'app', image: 'app:1', cpu: 2 }] };
    expect(patchOf(from, to)).to.eql([
      { op: 'add', path: '/containers/0', value: { name: 'proxy' } },
      { op: 'test', path: '/containers/1/name', value: 'app' },
      { op: 'replace', path: '/containers/1/cpu', value: 2 },
    ]);
  });

  it('leaves what is random', () => {
    expect(patchOf({ nonce: 'a' }, { nonce: 'b' }, { nonce: 'c' })).to.eql([]);
  });
});
