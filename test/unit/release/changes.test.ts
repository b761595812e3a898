import { expect } from 'chai';
import { storedChangeOf } from '../../../src/helm/records/change.js';
import { renderDigest } from '../../../src/helm/records/release.js';
import { authorOf } from '../../../src/release/changes/author.js';
import { causesOf } from '../../../src/release/changes/causes.js';
import { changedPaths } from '../../../src/values/changes.js';
import { formatPath } from '../../../src/values/paths.js';

function revision(marks, { status = 'superseded', version = '1.0.0', description = '', text = 'a', ...rest } = {}) {
  const chart = { metadata: { name: 'web', version }, templates: [{ name: 't', data: text }] };
  return { info: { revision: 2, status, marks }, release: { info: { description }, chart, ...rest } };
}
const own = (marks = {}, rest = {}) => revision({ action: 'upgrade', inputs: 'one', chart: 'c', ...marks }, rest);
const helm = (rest = {}) => revision({}, rest);
const two = { inputs: 'two' };

describe('the causes of a revision', () => {
  const noted = { windvane_change: { postRender: 'p' } };
  const integer = { config: { n: 1 }, windvane_integers: [{ path: ['n'], digits: '1' }] };
  const rows = [
    ['a first revision', undefined, own({ action: 'install' }), 'Install'],
    [
      'a mended install',
      own({}, { status: 'failed' }),
      own({ action: 'install', ...two }, { config: { a: 1 } }),
      'Install Values',
    ],
    ['a version and a value', own(), own(two, { version: '2.0.0', config: { a: 1 } }), 'Chart Values'],
    ['other content under one version', own(), own({ ...two, chart: 'd' }), 'Chart'],
    [
      'a number that becomes an integer',
      own({ looseInputs: 'l' }, { config: { n: 1 } }),
      own({ ...two, looseInputs: 'l' }, integer),
      'Values',
    ],
    ['a new token', own(), own({ ...two, redeploy: 'new' }), 'Redeploy'],
    [
      'a token that a rollback had replaced',
      own({ action: 'rollback' }),
      own({ ...two, redeploy: 'used' }, { config: { a: 1 } }),
      'Values',
    ],
    ['a patch and a value', own({}, noted), own(two, { config: { a: 1 } }), 'Values PostRender', 'q'],
    ['a value beside the same patch', own({}, noted), own(two, { config: { a: 1 } }), 'Values', 'p'],
    ['other inputs that nothing else explains', own(), own(two), 'PostRender'],
    ['a rollback', own(), own({ ...two, action: 'rollback' }, { config: { a: 1 } }), 'Rollback'],
    ['inputs that were rolled back', own({ undoes: 'two' }), own(two, { config: { a: 1 } }), 'Retry'],
    ['inputs that failed', own({}, { status: 'failed' }), own(), 'Retry'],
    ['a return from the same change by helm', helm(), own(), 'Redeploy'],
    ['helm install', undefined, helm({ description: 'Install complete' }), 'Install External'],
    ['helm upgrade', own(), helm({ text: 'b', config: { a: 1 } }), 'Chart Values External'],
    ['helm rollback', own(), helm({ description: 'Rollback to 1' }), 'Rollback External'],
    ['an upgrade whose predecessor is gone', undefined, own(), ''],
  ];
  for (const [title, previous, next, wanted, postRender] of rows)
    it(`are ${wanted || 'unknown'} for ${title}`, () => {
      const earlier = [{ marks: { redeploy: 'used' } }];
      expect(causesOf({ next, previous, postRender, earlier }).causes.join(' ')).to.equal(wanted);
    });

  it('name each leaf that is added, removed or changed', () => {
    const before = { same: 1, gone: { a: 1, b: [] }, list: [{ x: 1 }, 2], shape: { a: 1 } };
    const after = { same: 1, 'a.b': null, list: [{ x: 2 }], shape: 'text' };
    expect(changedPaths(before, after).map(formatPath)).to.eql([
      'a\\.b',
      'gone.a',
      'gone.b',
      'list[0].x',
      'list[1]',
      'shape',
    ]);
  });

  it('are no part of the digest of a render', () => {
    expect(renderDigest(own({}, noted).release)).to.equal(renderDigest(own().release));
  });

  it('are read from an edited record only as status would accept them', () => {
    const changedValues = [7, ...Array.from({ length: 203 }, () => 'x'.repeat(300))];
    const change = storedChangeOf({
      windvane_change: { causes: ['Evil', 'Values'], changedValues, moreChangedValues: -1.5, by: {} },
    });
    expect(change).to.deep.include({ causes: ['Values'], moreChangedValues: 3, by: undefined });
    expect(change.changedValues[0]).to.have.length(200);
  });
});

describe('the author of a revision', () => {
  const at = (second) => `2026-01-01T00:00:${second}Z`;
  const owning = (keys) => keys.reduceRight((below, key) => ({ [`f:${key}`]: below }), {});
  const entry = (manager, second, keys, operation = 'Update') => ({
    manager,
    operation,
    time: at(second),
    fieldsV1: owning(keys),
  });
  const chart = ['spec', 'chart', 'version'];
  const tag = ['spec', 'values', 'image', 'tag'];
  const rollback = ['metadata', 'annotations', 'windvane.dev/rollback-to'];
  const rows = [
    [
      'the owner of the value, and not a later writer',
      'Values',
      [entry('edit', 20, tag), entry('git', 30, chart, 'Apply')],
      'edit',
    ],
    ['the writer of a Secret', 'Values', [entry('git', '05', tag, 'Apply')], 'vault', [entry('vault', 20, ['data'])]],
    [
      'the applier who removed a value',
      'Values',
      [entry('git', 20, chart, 'Apply'), entry('cli', 30, ['spec', 'suspend'])],
      'git',
    ],
    ['nobody who wrote before the last revision', 'Values', [entry('git', '05', tag, 'Apply')], undefined],
    ['the owner of the version', 'Chart', [entry('renovate', 20, chart)], 'renovate'],
    ['nobody for a newer chart in the range', 'Chart', [entry('git', 20, chart)], undefined, [], false],
    [
      'kubectl for a request that Windvane keeps from Flux',
      'Rollback',
      [entry('windvane-requests', 20, rollback)],
      'kubectl',
    ],
  ];
  for (const [title, cause, own, wanted, referenced = [], isOtherSpec = true] of rows)
    it(`is ${title}`, async () => {
      const edit = {
        causes: [cause],
        paths: cause === 'Values' ? [['image', 'tag']] : [],
        isOtherSpec,
        since: Date.parse(at(10)),
      };
      expect(await authorOf(edit, { own, referenced: async () => referenced })).to.equal(wanted);
    });
});
