import { expect } from 'chai';
import { setLines } from '../../../src/cli/draw/set.js';
import { parseName } from '../../../src/cli/names.js';
import { spansOf, textOf } from '../../../src/cli/terminal.js';
import { setDetails } from '../../../src/views/sets/details.js';

const stage = (name, total, more = {}) => ({ name, total, updated: 0, ready: 0, failed: 0, state: 'Pending', ...more });
const child = (target, more = {}) => ({
  ...{ target, lineage: 'ours', stage: 'first', revision: 2, id: 'new', standing: 'ready' },
  ...more,
});
const children = (prefix, length, more = {}) => Array.from({ length }, (_, at) => child(`${prefix}-${at}`, more));

/** A set that discovers its targets, with two stages. */
const setWith = (status, generation = 1) => ({
  kind: 'HelmReleaseSet',
  metadata: { namespace: 'apps', name: 'shop', generation },
  spec: { targets: [{ namespaces: {} }], stages: [{ name: 'first' }, { name: 'second' }] },
  status: {
    phase: 'FAILED',
    observedGeneration: 1,
    conditions: [{ type: 'Ready', status: 'False', reason: 'Halted', message: 'It is halted' }],
    ledger: { lineage: 'ours', revisions: [{ number: 2, id: 'new', version: '2.0.0' }] },
    ...status,
  },
});

const draw = (set, found) =>
  setLines(setDetails(set, { found }), 0)
    .map((line) => spansOf(line).map(textOf).join(''))
    .join('\n');

describe('the picture of a set', () => {
  it('names the trouble among 5,000 targets, and counts the rest', () => {
    const found = [
      ...children('fine', 2970),
      ...children('sick', 30, { standing: 'failed', cause: { reason: 'NotReady', message: 'no database' } }),
      ...children('old', 500, { stage: 'second', revision: 1, id: 'old' }),
    ];
    const text = draw(setWith({ stages: [stage('first', 3000), stage('second', 2000)] }), found);
    expect(text.split('\n')).to.have.length.below(40);
    expect(text)
      .to.match(/^Stage first .*\n├─ ✗ sick-0 .*\n.*NotReady: no database/m)
      .and.match(/✗ 20 more +failed, revision 2\n└─ ✓ 2970 more +ready, revision 2/)
      .and.match(/○ 500 targets +ready, revision 1\n└─ · 1500 targets +no HelmRelease yet/)
      .and.include('windvane status --problems -l windvane.dev/set=shop -n apps');
  });

  it('shows no stage state, count or approval of an earlier generation', () => {
    const status = { stages: [stage('first', 9, { state: 'Complete' })], approval: { id: 'abc', summary: 'goes on' } };
    expect(draw(setWith(status, 2), [child('a')]))
      .to.include('has not seen the latest change')
      .and.not.match(/Complete|Halted|halted|abc|9|8/);
  });

  it("takes no target for missing after its stage was renamed, and no other set's HelmRelease for its own", () => {
    const problems = [{ target: 'b', reason: 'ReleaseExists', message: 'It exists already' }];
    const found = [child('a', { stage: 'before' }), child('b', { lineage: 'theirs' })];
    expect(draw(setWith({ stages: [stage('first', 2)], problems }), found))
      .to.match(/Stage not known\n├─ ! b +held\n.*It exists already\n└─ ✓ a/)
      .and.not.include('no HelmRelease');
  });

  it('keeps each text on its line, with no control code', () => {
    const evil = 'a\u001b[2J\u009b31m\r\n\u202eb';
    const status = { chart: evil, version: evil, approval: { id: evil, summary: evil } };
    const text = draw(setWith(status), [child(evil, { cause: { reason: evil, message: evil } })]);
    expect(text).to.not.match(/[^\P{Cc}\n]|\u202e|^b/mu);
  });
});

describe('a name on the command line', () => {
  it('may have its kind as kubectl spells it', () => {
    for (const kind of ['set', 'wvset', 'HelmReleaseSet', 'helmreleasesets.windvane.dev'])
      expect(parseName(`${kind}/a`)).to.eql({ kind: 'set', name: 'a' });
    for (const text of ['a', 'wvr/a', 'helmrelease.windvane.dev/a'])
      expect(parseName(text)).to.eql({ kind: 'release', name: 'a' });
    for (const text of ['set/', 'apps/web', 'set/a/b']) expect(() => parseName(text)).to.throw(/write NAME/);
  });
});
