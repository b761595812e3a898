import { parseDuration } from '../api/duration.js';
import { sameJson, stringAt } from '../api/json.js';
import { asLabelSelector, type LabelSelector, matchesLabels } from '../api/label-selector.js';
import { type Masked, secretFree, words } from '../api/masked.js';
import { FROZEN_BY, type PolicySpec, RELEASE_POLICIES, type ReleasePolicy } from '../api/policy.js';
import type { Window } from '../api/spec.js';
import { windowState } from '../api/windows.js';
import { hasCode, ignoring } from '../kube/errors.js';
import { type KubeObject, keyOf, pathOf } from '../kube/objects.js';
import { userNameOf } from '../kube/self.js';
import { Bell } from '../kube/timing.js';
import { Watch } from '../kube/watch.js';
import { freezeBy } from '../release/policy/rules.js';
import { listPolicies, policyMatcher } from '../views/policies.js';
import { listReleases } from '../views/reader.js';
import type { Environment } from './environment.js';
import type { ClusterFlags } from './flags.js';
import { inSession, type Session } from './session.js';

interface UnfreezeFlags extends ClusterFlags {
  name: string;
}

interface FreezeFlags extends UnfreezeFlags {
  reason: string;
  until?: string;
  selector?: string;
  timeout: number;
}

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';
/** Long ago, so that no clock that is behind delays a freeze. */
const EVER_SINCE = '2000-01-01';
const MAX_NAMED = 20;

/** A time without an offset is the user's own. */
function denialUntil(text: string | undefined, now: number): Window {
  const denial: Window = { kind: 'Deny', from: EVER_SINCE };
  if (text === undefined) return denial;
  const ms = parseDuration(text);
  const given = { ...denial, until: text, timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  const state = ms ? { open: false, opensAt: now + ms } : checked(given, now);
  if (!('opensAt' in state) || !state.opensAt) throw new Error(`its end, ${text}, has passed`);
  return { ...denial, until: new Date(state.opensAt).toISOString().replace(/\.\d+/, '') };
}

function checked(window: Window, now: number): ReturnType<typeof windowState> {
  try {
    return windowState([window], now);
  } catch {
    throw new Error('write its end as a duration, a date or a time, such as 48h, 2027-01-04 or 2027-01-04T08:00');
  }
}

function explainMissingCrd(error: unknown): never {
  throw hasCode(error, 404)
    ? new Error('this cluster has no ReleasePolicy CRD; apply crds/, and upgrade the operator')
    : error;
}

/** Undefined if there is none. Throws for one that someone wrote for another purpose. */
async function findFreeze({ client }: Session, name: string): Promise<ReleasePolicy | undefined> {
  const policy = await client.get<ReleasePolicy>(pathOf(RELEASE_POLICIES, undefined, name)).catch(explainMissingCrd);
  if (policy && policy.metadata.annotations?.[FROZEN_BY] === undefined)
    throw new Error(
      `windvane freeze did not make ReleasePolicy ${name}; change it with kubectl, or choose another --name`,
    );
  return policy;
}

function store({ client }: Session, policy: object, existing: ReleasePolicy | undefined): Promise<ReleasePolicy> {
  const path = pathOf(RELEASE_POLICIES, undefined, existing?.metadata.name);
  const options = { body: policy, query: { fieldManager: 'windvane-cli' } };
  return client.request<ReleasePolicy>(existing ? 'PUT' : 'POST', path, options).catch(explainMissingCrd);
}

/** Whether an operator has said in time that it follows this generation. */
async function isTakenUp({ client, signal }: Session, written: ReleasePolicy, timeoutMs: number): Promise<boolean> {
  const { name, generation = 0 } = written.metadata;
  const [bell, deadline] = [new Bell(), Date.now() + timeoutMs];
  const watch = new Watch(client, {
    resource: RELEASE_POLICIES,
    query: { fieldSelector: `metadata.name=${name}` },
    after: written as unknown as KubeObject,
    keep: (object) => ((object as unknown as ReleasePolicy).status?.observedGeneration ?? 0) >= generation,
    onChange: () => bell.ring(),
  });
  try {
    while (!watch.items.get(name) && Date.now() < deadline) await bell.wait(deadline - Date.now(), signal);
    return Boolean(watch.items.get(name));
  } finally {
    watch.stop();
  }
}

function named(keys: readonly string[]): string {
  return keys.slice(0, MAX_NAMED).join(', ') + (keys.length > MAX_NAMED ? ` and ${keys.length - MAX_NAMED} more` : '');
}

/** Whoever made the freeze that is in force relies on all of it. */
function refuseNarrowing(existing: ReleasePolicy, spec: PolicySpec): void {
  const [now, { name }] = [Date.now(), existing.metadata];
  const [old, next] = [freezeBy(existing, now), freezeBy({ ...existing, spec }, now)];
  const scopeOf = ({ namespaceSelector, selector }: PolicySpec): unknown => ({ namespaceSelector, selector });
  if (old && (spec.namespaceSelector || spec.selector) && !sameJson(scopeOf(existing.spec), scopeOf(spec)))
    throw new Error(`the freeze "${name}" holds other releases, which this would let go; choose another --name`);
  if (old && (next?.until ?? Infinity) < (old.until ?? Infinity))
    throw new Error(`the freeze "${name}" lasts longer than that; choose another --name, or unfreeze first`);
}

/** Gives what it has done, in words. */
export async function startFreeze(session: Session, flags: FreezeFlags): Promise<Masked> {
  const { name, reason, namespace } = flags;
  const spec: PolicySpec = {
    namespaceSelector: namespace ? { matchLabels: { [NAMESPACE_NAME]: namespace } } : undefined,
    selector: flags.selector === undefined ? undefined : asLabelSelector(flags.selector),
    windows: [denialUntil(flags.until, Date.now())],
    reason,
  };
  const existing = await findFreeze(session, name);
  if (existing) refuseNarrowing(existing, spec);
  const annotations = { ...existing?.metadata.annotations, [FROZEN_BY]: await userNameOf(session.client) };
  const { apiVersion, kind } = RELEASE_POLICIES;
  const policy = await store(
    session,
    { apiVersion, kind, metadata: { ...existing?.metadata, name, annotations }, spec },
    existing,
  );

  const matching = policyMatcher(session, [policy]);
  const releases =
    (await listReleases(session, undefined).catch(ignoring(403))) ??
    (await listReleases(session, session.namespace).catch(ignoring(403)));
  const selected = (
    await Promise.all((releases ?? []).map(async (each) => ((await matching(each)).length > 0 ? [each] : [])))
  ).flat();
  const unreached = selected
    .filter(({ status }) => status?.ledger?.ignoresPolicies)
    .map(({ metadata }) => keyOf(metadata));
  if (unreached.length > 0)
    throw new Error(
      `the freeze does not reach ${named(unreached)}, whose operator may not read ReleasePolicies; use windvane suspend. It holds the other ${selected.length - unreached.length}`,
    );
  if (!(await isTakenUp(session, policy, flags.timeout)))
    throw new Error(
      `ReleasePolicy ${name} is stored, and no operator has taken it up; is one running, of this version?`,
    );
  const count: Masked = releases
    ? words`. It selects ${selected.length} of the HelmReleases that you can see`
    : words``;
  return words`${secretFree(freezeBy(policy, Date.now())?.message ?? 'The freeze has already ended')}${count}`;
}

/** The same selector without one namespace. Undefined if it selected only that one. */
function without(selector: LabelSelector | undefined, namespace: string): LabelSelector | undefined {
  if (stringAt(selector, 'matchLabels', NAMESPACE_NAME) === namespace) return undefined;
  const term = { key: NAMESPACE_NAME, operator: 'NotIn' as const, values: [namespace] };
  return { ...selector, matchExpressions: [...(selector?.matchExpressions ?? []), term] };
}

export async function endFreeze(session: Session, flags: UnfreezeFlags): Promise<Masked> {
  const { name, namespace } = flags;
  const { client } = session;
  const policy = await findFreeze(session, name);
  const others = (await listPolicies(session)).filter(
    (each) => each.metadata.name !== name && freezeBy(each, Date.now()),
  );
  const rest =
    others.length > 0
      ? `. These policies hold upgrades now: ${named(others.map(({ metadata }) => metadata.name))}`
      : '';
  if (!policy) throw new Error(`there is no freeze named ${name}${rest}`);
  if (namespace && !matchesLabels(policy.spec.namespaceSelector, { [NAMESPACE_NAME]: namespace }))
    throw new Error(`the freeze "${name}" does not hold namespace ${namespace}${rest}`);
  const namespaceSelector = namespace && without(policy.spec.namespaceSelector, namespace);
  const { uid, resourceVersion } = policy.metadata;
  if (namespaceSelector) await store(session, { ...policy, spec: { ...policy.spec, namespaceSelector } }, policy);
  else
    await client.request('DELETE', pathOf(RELEASE_POLICIES, undefined, name), {
      body: { preconditions: { uid, resourceVersion } },
    });
  return secretFree(`The freeze "${name}" has ended${namespaceSelector ? ` for namespace ${namespace}` : ''}${rest}`);
}

export async function freeze(flags: FreezeFlags, environment: Environment): Promise<void> {
  environment.terminal.print(await inSession(flags, environment, (session) => startFreeze(session, flags)));
}

export async function unfreeze(flags: UnfreezeFlags, environment: Environment): Promise<void> {
  environment.terminal.print(await inSession(flags, environment, (session) => endFreeze(session, flags)));
}
