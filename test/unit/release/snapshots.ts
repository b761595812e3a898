import { requestsOf, settingsOf } from '../../../src/api/release.js';
import type { Snapshot } from '../../../src/release/decide/snapshot.js';
import { stateFrom } from '../../../src/release/state/state.js';

export const NOW = 1_000_000_000;

/** A record that Windvane wrote from these inputs. */
export const record = (revision: number, status: string, inputs = 'a', marks = {}) => ({
  release: 'web',
  revision,
  status,
  uid: `uid-${revision}`,
  resourceVersion: '1',
  changedAt: NOW,
  marks: { ownerName: 'web', revision: String(revision), inputs, spec: `spec-${inputs}`, ...marks },
});

/** A record that the helm CLI wrote. */
export const foreignRecord = (revision: number, status: string) => ({ ...record(revision, status), marks: {} });

export const wanting = (digest: string) => ({ spec: `spec-${digest}`, inputs: { digest, chart: {} } });

export const DELETION = { crdIsGoing: false, namespaceIsGoing: false, targetNamespaceIsGoing: false, dependents: [] };

/** By default: inputs `a` are wanted, the release is ours if it has a history, and all that Windvane wrote is trusted. */
export function snapshotOf({
  spec = {},
  requests = {},
  ledger = {},
  state = {},
  history = [],
  ...rest
} = {}): Snapshot {
  const resource = { metadata: { name: 'web', namespace: 'apps' }, spec: { chart: { path: 'web' }, ...spec } };
  const own = history.filter(({ marks }) => marks.revision).map(({ revision }) => revision);
  return {
    now: NOW,
    generation: 1,
    settings: settingsOf(resource),
    requests: { ...requestsOf(resource), ...requests },
    state: { ...stateFrom(undefined), ledger: { renders: own.map((revision) => ({ revision })), ...ledger }, ...state },
    history,
    trusted: new Set(own),
    unproven: new Map(),
    ownership: { kind: history.length > 0 ? 'ours' : 'free' },
    elsewhere: [],
    wanted: wanting('a'),
    window: { open: true },
    rules: { protect: [] },
    ...rest,
  };
}
