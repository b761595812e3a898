import { expect } from 'chai';
import { compareRuns } from '../../../scripts/parity/compare.js';
import { compareWithFresh, lostValues } from '../../../scripts/parity/fresh.js';

const state = (objects) =>
  new Map(Object.entries(objects).map(([name, fields]) => [`Secret/ns/${name}`, new Map(Object.entries(fields))]));
const run = (install, upgrade = install) => ({ states: { install: state(install), upgrade: state(upgrade) } });
const failed = (message, step = 'install') => ({ states: {}, failure: { step, message } });
const differences = (helm, again, windvane) => compareRuns(helm, again, windvane).differences;

describe('the comparison of runs', () => {
  const helm = [run({ db: { password: 'a' } }), run({ db: { password: 'b' } })];

  it('lets a field differ only if it also differs between runs of Helm', () => {
    expect(differences(...helm, run({ db: { password: 'c' } }))).to.eql([]);
    expect(differences(helm[0], helm[0], run({ db: { password: 'c' } }))).to.have.length(2);
  });

  it('reports a random field that is missing', () => {
    expect(differences(...helm, run({ db: {} }))[0]).to.include('Helm has a, Windvane nothing');
  });

  it('reports a random field that Helm keeps across the upgrade and Windvane does not', () => {
    expect(differences(...helm, run({ db: { password: 'c' } }, { db: { password: 'd' } }))).to.eql([
      'in the upgrade, Secret/ns/db password: Helm keeps the value, Windvane changes it',
    ]);
  });

  it('pairs objects with random names, and still compares and counts them', () => {
    const named = [run({ x1: { key: 'a' } }), run({ x2: { key: 'a' } })];
    expect(differences(...named, run({ x3: { key: 'a' } }))).to.eql([]);
    expect(differences(...named, run({ x3: { key: 'b' } }))[0]).to.include('Helm has a, Windvane b');
    expect(differences(...named, run({}))[0]).to.include('only Helm has');
  });

  it('accepts a failure in both only at the same step and for the same cause', () => {
    const cause = 'spec.selector: Invalid value: field is immutable';
    const theirs = failed(`UPGRADE FAILED: ${cause}`);
    expect(differences(theirs, theirs, failed(`Deployment ns/web: ${cause}`))).to.eql([]);
    for (const ours of [failed(cause, 'upgrade'), failed('the chart was not found'), run({})])
      expect(differences(theirs, theirs, ours)).to.have.length(1);
  });

  it('knows an immutable field in the words of both tools, on the same object only', () => {
    const theirs = failed('StatefulSet.apps "db" is invalid: spec: Forbidden: updates to statefulset spec for fields');
    const ours = (name) => failed(`StatefulSet ns/${name}: spec.serviceName cannot be changed; undo the change`);
    expect(differences(theirs, theirs, ours('db'))).to.eql([]);
    expect(differences(theirs, theirs, ours('cache'))).to.have.length(1);
  });
});

describe('the comparison with a fresh install', () => {
  const owned = (fields = {}) => ({ 'metadata.annotations.meta.helm.sh/release-name': '"rel"', ...fields });
  const yardstick = (first, { second = first, origin = {}, isRollback = false } = {}) => ({
    fresh: [state(first), state(second)],
    origin: state(origin),
    isRollback,
  });
  const change = (before, after) => ({ before: state(before), after: state(after) });
  const found = (judge, before, after) => compareWithFresh(judge, change(before, after)).differences;

  it('reports a field that is left over, and an object that is missing', () => {
    expect(found(yardstick({ a: owned(), b: owned() }), {}, { a: owned({ old: '1' }) })).to.eql([
      'Secret/ns/a old is 1, and should be nothing',
      'Secret/ns/b is missing',
    ]);
  });

  it('wants an object that is marked keep to stay, and any other to go', () => {
    const old = { kept: owned({ 'metadata.annotations.helm.sh/resource-policy': '"keep"' }), other: owned() };
    expect(found(yardstick({}, { origin: old }), old, { other: old.other })).to.eql([
      'Secret/ns/kept is missing',
      'Secret/ns/other is left over',
    ]);
  });

  it('wants what comes from crds/ to be upgraded, and never rolled back', () => {
    const [old, next] = [{ crd: { schema: '1' } }, { crd: { schema: '2' } }];
    expect(found(yardstick(next, { origin: old }), old, old)).to.have.length(1);
    expect(found(yardstick(old, { origin: next, isRollback: true }), next, next)).to.eql([]);
    expect(found(yardstick(old, { origin: next, isRollback: true }), next, old)).to.have.length(1);
  });

  it('wants a random field to be there, and to be kept where Helm keeps it', () => {
    const db = (password) => ({ db: owned({ password }) });
    const judge = yardstick(db('a'), { second: db('b') });
    expect(found(judge, {}, db('c'))).to.eql([]);
    expect(found(judge, {}, { db: owned() })).to.have.length(1);
    expect(lostValues(judge, change(db('c'), db('c')), change(db('d'), db('e')))).to.have.length(1);
    expect(lostValues(judge, change(db('c'), db('f')), change(db('d'), db('e')))).to.eql([]);
  });
});
