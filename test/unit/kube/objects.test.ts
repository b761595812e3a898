import { expect } from 'chai';
import { isNewer, mayBeNewer } from '../../../src/kube/objects.js';

type Row = [a: string | undefined, b: string | undefined, isNewer: boolean, mayBeNewer: boolean];

const ROWS: Row[] = [
  ['10', '9', true, true],
  ['9', '10', false, false],
  ['9', '9', false, false],
  ['9007199254740993', '9007199254740992', true, true],
  ['b7f', 'a01', false, true],
  ['a01', 'b7f', false, true],
  ['a01', 'a01', false, false],
  ['0x10', '9', false, true],
  ['9', '12/uid', false, true],
  ['a01', undefined, true, true],
  ['9', '', true, true],
  [undefined, 'a01', false, false],
  ['', undefined, false, false],
];

describe('resource versions', () => {
  for (const [a, b, surely, maybe] of ROWS) {
    it(`"${a}" ${surely ? 'is' : maybe ? 'may be' : 'is not'} newer than "${b}"`, () => {
      expect([isNewer(a, b), mayBeNewer(a, b)]).to.eql([surely, maybe]);
    });
  }
});
