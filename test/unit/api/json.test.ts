import { expect } from 'chai';
import fc from 'fast-check';
import { canonicalJson, sameJson } from '../../../src/api/json.js';

/** So few that two draws are often the same data. */
const { data } = fc.letrec((tie) => ({
  data: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(undefined, null, 1, 1n, '1'),
    fc.array(tie('data'), { maxLength: 1 }),
    fc.dictionary(fc.constantFrom('a', '__proto__'), tie('data'), { maxKeys: 2 }),
  ),
}));

describe('sameJson', () => {
  it('holds exactly where the canonical texts are equal', () => {
    const agrees = (a, b) => void expect(sameJson(a, b)).to.equal(canonicalJson(a) === canonicalJson(b));
    fc.assert(fc.property(data, data, agrees), { seed: 1, numRuns: 5000 });
  });
});
