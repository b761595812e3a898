import { expect } from 'chai';
import { decide } from '../../../src/release/decide/decide.js';
import { DELETION, foreignRecord, NOW, record, snapshotOf, wanting } from './snapshots.js';

const deployed = [record(1, 'deployed')];
const pending = [...deployed, record(2, 'pending-upgrade', 'b')];
const failed = [...deployed, record(2, 'failed', 'b')];
const timedOut = [...deployed, record(2, 'failed', 'b', { failure: 'NotReady' })];
const rolledBack = [record(1, 'superseded'), failed[1], record(3, 'deployed', 'a', { restores: '1', undoes: 'b' })];
const locked = [...deployed, foreignRecord(2, 'pending-upgrade')];
const unowned = { history: [foreignRecord(1, 'deployed')], ownership: { kind: 'unowned' } };
const taken = { history: deployed, ownership: { kind: 'taken', by: 'another' } };
const deleted = { history: deployed, deletion: DELETION };
const noAccess = { reason: 'NotAllowed', message: '' };
const unready = { blockedBy: 'db is not ready' };
const busy = { delayedBy: 'db is being reconciled' };
const failure = { inputs: 'b', reason: 'HookFailed', message: '', revision: 2 };
const failing = {
  history: failed,
  wanted: wanting('b'),
  ledger: { failure },
  state: { failures: 1, nextRetryAt: NOW + 1 },
};
const due = { ...failing, state: { failures: 1, nextRetryAt: NOW } };
const rollBack = { requests: { rollbackTo: '1' }, ledger: { hold: { after: 2 } } };
const frozen = { rules: { protect: [], freeze: { message: 'frozen' } } };
const drifted = { history: deployed, drift: [{}], spec: { drift: { mode: 'Correct' } } };
const found = (check, history = deployed) => ({
  history,
  trusted: new Set(check === 'plausible' ? [1] : []),
  unproven: new Map(history.map(({ revision }) => [revision, check])),
});
const ROLLBACK = { onFailure: 'Rollback' };

/** In the order of the rules. Most rows also hold the grounds for a later rule, which must lose. */
const ROWS = [
  ['deleted under Orphan', { ...deleted, spec: { deletionPolicy: 'Orphan' } }, 'leave'],
  ['deleted while suspended', { ...deleted, spec: { suspend: true } }, 'leave'],
  ['deleted with the CRD', { ...deleted, deletion: { ...DELETION, crdIsGoing: true } }, 'leave'],
  ["deleted, and the release is another's", { ...deleted, ...taken }, 'leave'],
  ['deleted before it adopted', { ...deleted, ...unowned, requests: { adopt: true } }, 'leave'],
  ['deleted, and the records cannot be read', { ...deleted, inaccessible: noAccess }, 'NotAllowed'],
  [
    'deleted with its namespace and rights',
    { inaccessible: noAccess, deletion: { ...DELETION, namespaceIsGoing: true } },
    'leave',
  ],
  [
    'deleted before a dependent',
    { ...deleted, deletion: { ...DELETION, dependents: ['apps/site'] } },
    'DependencyNotReady',
  ],
  ['deleted in mid-upgrade, with a rollback asked for', { ...deleted, ...rollBack, history: pending }, 'uninstall'],
  ['suspended in mid-upgrade', { history: pending, spec: { suspend: true } }, 'close'],
  [
    'suspended, with new inputs and drift',
    { ...drifted, wanted: wanting('b'), spec: { ...drifted.spec, suspend: true } },
    'suspended',
  ],
  ['unreadable records, which look like no release', { inaccessible: noAccess }, 'NotAllowed'],
  ["another's release, with consent to adopt", { ...taken, requests: { adopt: true } }, 'OwnedByAnother'],
  ["nobody's release", unowned, 'ReleaseExists'],
  ["the helm CLI's pending revision, with a rollback asked for", { history: locked, ...rollBack }, 'ReleaseLocked'],
  ["the helm CLI's pending revision, after the timeout", { history: locked, now: NOW + 300_000 }, 'close'],
  [
    'consent to adopt, before a dependency',
    { ...unowned, requests: { adopt: true }, wanted: unready },
    'DependencyNotReady',
  ],
  ['consent to adopt', { ...unowned, requests: { adopt: true } }, 'adopt'],
  [
    'a lost status, with a pending revision',
    { history: pending, ledger: { renders: undefined }, trusted: new Set() },
    'trust',
  ],
  [
    'a rollback asked for while suspended and in mid-upgrade',
    { history: pending, ...rollBack, spec: { suspend: true }, wanted: unready },
    'restore 1',
  ],
  ['a rollback to a rewritten record', { history: failed, ...rollBack, trusted: new Set([2]) }, 'NotAllowed'],
  ['a rollback that is done', { ...rollBack, history: rolledBack, wanted: wanting('b') }, 'HeldAtRevision'],
  [
    'a pending revision, with no dependency and no window',
    { history: pending, wanted: unready, window: { open: false } },
    'rerun 2',
  ],
  ['a pending revision, and newer inputs', { history: pending, wanted: wanting('c') }, 'rollOut'],
  [
    'a failed upgrade under Rollback, before the back-off ends',
    { ...failing, spec: ROLLBACK, wanted: unready },
    'restore 1',
  ],
  [
    'a failed upgrade under Rollback, and newer inputs',
    { ...failing, spec: ROLLBACK, wanted: wanting('c') },
    'rollOut',
  ],
  [
    'a failed upgrade under Rollback, and newer inputs that wait for a dependency',
    { ...failing, spec: ROLLBACK, wanted: { ...wanting('c'), ...unready } },
    'restore 1',
  ],
  ['a failed install under Rollback', { ...due, spec: ROLLBACK, history: failed.slice(1) }, 'rerun 2'],
  [
    'deployed, while a dependency is not ready',
    { history: deployed, wanted: { ...wanting('a'), ...unready } },
    'settled',
  ],
  [
    'deployed, while the source is down',
    { history: deployed, wanted: { spec: 'spec-a', source: { failure: {} } } },
    'settled',
  ],
  ['deployed from another place', { history: deployed, wanted: { ...wanting('a'), spec: 'moved' } }, 'relabel 1'],
  ['deployed and drifted', drifted, 'correctDrift 1'],
  [
    'a retry that is due, before a dependency',
    { ...due, wanted: { ...wanting('b'), ...unready } },
    'DependencyNotReady',
  ],
  ['a retry that is due, and a busy dependency', { ...due, wanted: { ...due.wanted, ...busy } }, 'DependencyNotReady'],
  ['new inputs, and a busy dependency', { wanted: { ...wanting('b'), ...busy } }, 'DependencyNotReady'],
  ['a back-off, and a busy dependency', { ...failing, wanted: { ...failing.wanted, ...busy } }, 'backOff'],
  ['a failure, during the back-off', failing, 'backOff'],
  ['a failure, after the back-off', due, 'rerun 2'],
  ['a failure, with no retry left', { ...due, spec: { retry: { limit: 0 } } }, 'RetryLimitReached'],
  [
    'a failure on readiness, and now ready',
    { ...failing, history: timedOut, state: { ...failing.state, problems: [{}] }, health: [] },
    'rerun 2',
  ],
  ['ready at last, but the record could not be reopened', { ...failing, history: timedOut, health: [] }, 'backOff'],
  ['a retry that is due, in a freeze', { ...due, ...frozen }, 'HookFailed'],
  ['a failed upgrade that is reconciled in a freeze', { history: failed, wanted: wanting('b'), ...frozen }, 'Frozen'],
  ['a failed install in a freeze', { ...due, ...frozen, history: failed.slice(1) }, 'rerun 2'],
  ['a pending revision in a freeze', { history: pending, wanted: wanting('b'), ...frozen }, 'rerun 2'],
  ['a rollback in a freeze', { history: failed, ...rollBack, ...frozen }, 'restore 1'],
  [
    'a rollback to a failed revision in a freeze',
    { history: failed, ...rollBack, requests: { rollbackTo: '2' }, ...frozen },
    'Frozen',
  ],
  ['new namespaceMetadata in a freeze', { history: deployed, spec: { namespaceMetadata: {} }, ...frozen }, 'Frozen'],
  ['rolled back, after the back-off', { ...due, spec: ROLLBACK, history: rolledBack }, 'restore 2'],
  ['a failure, and the inputs of the deployed revision', { ...failing, wanted: wanting('a') }, 'rollOut'],
  ['a found revision that claims the inputs', found('unchecked'), 'adopt'],
  [
    'a found revision, while the source is down',
    { ...found('unchecked'), wanted: { spec: 'spec-a', source: { failure: {} } } },
    'settled',
  ],
  ['a found revision that a render refutes', found('differs'), 'rollOut'],
  ['a found revision that is plausible, and drifted', { ...drifted, ...found('plausible') }, 'settled'],
  ['a found revision as the goal of a rollback', { ...found('plausible'), ...rollBack }, 'NotAllowed'],
  ['a found revision that is pending', { ...found('unchecked', pending), wanted: wanting('b') }, 'rollOut'],
  [
    'a found revision that has failed',
    { ...found('unchecked', failed), wanted: wanting('b'), spec: ROLLBACK },
    'rollOut',
  ],
  [
    'new inputs that reuse values of a found revision',
    { ...found('plausible'), wanted: { inputs: { digest: 'b', hasReused: true } } },
    'NotAllowed',
  ],
  ['a revision of the helm CLI', { history: [record(1, 'superseded'), foreignRecord(2, 'deployed')] }, 'rollOut'],
  ['no release and no chart yet', { wanted: { spec: 'spec-a' } }, 'fetching'],
  ['no release', {}, 'rollOut'],
];

describe('the decision for', () => {
  for (const [situation, facts, expected] of ROWS) {
    it(`${situation}: ${expected}`, () => {
      const { kind, failure, record } = decide(snapshotOf(facts));
      expect(failure?.reason ?? (record && kind !== 'close' ? `${kind} ${record.revision}` : kind)).to.equal(expected);
    });
  }
});
