/** What a cluster's ReleasePolicies mean for one release. Pure. */
import { Failure, messageOf } from '../../api/failure.js';
import { matchesLabels } from '../../api/label-selector.js';
import { FROZEN_BY, type PolicySpec, type ReleasePolicy } from '../../api/policy.js';
import type { HelmRelease, Settings } from '../../api/release.js';
import { parseLabelSelector } from '../../api/selector.js';
import { windowState } from '../../api/windows.js';

type Labels = Readonly<Record<string, string>>;
type Approval = Settings['approval'];

/** Why no upgrade may start, whoever approves it. */
export interface Freeze {
  message: string;
  /** Epoch ms, if an end is in sight. */
  until?: number | undefined;
}

export interface Rules {
  freeze?: Freeze | undefined;
  /** The strictest, and the policy that asks for it. */
  approval?: { level: Approval; policy: string } | undefined;
  protect: NonNullable<PolicySpec['protect']>;
}

export const NO_RULES: Rules = { protect: [] };

const STRICTNESS: readonly Approval[] = ['Never', 'Destructive', 'Always'];
/** The search for an opening is long when there is none, and all releases of a policy would make it. */
const KEPT_MS = { open: 200, noOpening: 3_600_000 };

const knownFreezes = new WeakMap<PolicySpec, { freeze: Freeze | undefined; from: number; until: number }>();

/** Why a policy can't be followed, if so. Admission can't check this. */
export function faultIn({ windows = [], protect = [] }: PolicySpec): string | undefined {
  try {
    for (const { labelSelector = '' } of protect) parseLabelSelector(labelSelector);
    windowState(windows, 0);
    return undefined;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return messageOf(error);
  }
}

function workOutFreeze({ metadata, spec }: ReleasePolicy, now: number): Freeze | undefined {
  const fault = faultIn(spec);
  if (fault) return { message: `Upgrades are held until ReleasePolicy ${metadata.name} is corrected: ${fault}` };
  const window = windowState(spec.windows ?? [], now);
  if (window.open) return undefined;
  const by = metadata.annotations?.[FROZEN_BY];
  const until = window.opensAt && ` until ${new Date(window.opensAt).toISOString().replace('.000', '')}`;
  const parts = [
    `Upgrades are frozen by ReleasePolicy ${metadata.name}`,
    by && ` of ${by}`,
    until,
    spec.reason && `: ${spec.reason}`,
  ];
  return { message: parts.filter(Boolean).join(''), until: window.opensAt };
}

/** A policy that is not valid holds all that it selects, since its author meant to hold something. */
export function freezeBy(policy: ReleasePolicy, now: number): Freeze | undefined {
  const known = knownFreezes.get(policy.spec);
  if (known && known.from <= now && now < known.until) return known.freeze;
  const freeze = workOutFreeze(policy, now);
  const until = freeze ? (freeze.until ?? now + KEPT_MS.noOpening) : now + KEPT_MS.open;
  knownFreezes.set(policy.spec, { freeze, from: now, until });
  return freeze;
}

/** Those whose labels a `namespaceSelector` is matched with. A remote release's target is in another cluster. */
function namespacesOf({ metadata, spec }: HelmRelease): string[] {
  return [...new Set([metadata.namespace, (!spec.kubeConfig && spec.targetNamespace) || metadata.namespace])];
}

/** `labelsOf` is asked only where a policy goes by namespace. It gives undefined for one that does not exist. */
export async function policiesFor(
  release: HelmRelease,
  all: readonly ReleasePolicy[],
  labelsOf: (namespace: string) => Promise<Labels | undefined>,
): Promise<ReleasePolicy[]> {
  const own = all.filter(({ spec }) => matchesLabels(spec.selector, release.metadata.labels));
  const names = own.some(({ spec }) => spec.namespaceSelector) ? namespacesOf(release) : [];
  const namespaces = await Promise.all(
    names.map(async (name) => ({ ...(await labelsOf(name)), 'kubernetes.io/metadata.name': name })),
  );
  return own
    .filter(
      ({ spec: { namespaceSelector } }) =>
        !namespaceSelector || namespaces.some((labels) => matchesLabels(namespaceSelector, labels)),
    )
    .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
}

export function rulesOf(policies: readonly ReleasePolicy[], now: number): Rules {
  if (policies.length === 0) return NO_RULES;
  const lasting = ({ until = Number.MAX_VALUE }: Freeze): number => until;
  const [freeze] = policies.flatMap((policy) => freezeBy(policy, now) ?? []).sort((a, b) => lasting(b) - lasting(a));
  const [approval] = policies
    .map(({ metadata, spec }) => ({
      level: spec.approval ?? (spec.protect?.length ? 'Destructive' : 'Never'),
      policy: metadata.name,
    }))
    .sort((a, b) => STRICTNESS.indexOf(b.level) - STRICTNESS.indexOf(a.level));
  const protect = policies.flatMap(({ spec }) =>
    spec.protect && !faultIn({ protect: spec.protect }) ? spec.protect : [],
  );
  return { freeze, approval, protect };
}

/** The stricter of a release's settings and its policies'. */
export function underRules(settings: Settings, { approval, protect }: Rules): Settings {
  if (!approval) return settings;
  const isStricter = STRICTNESS.indexOf(approval.level) > STRICTNESS.indexOf(settings.approval);
  return {
    ...settings,
    ...(isStricter && { approval: approval.level }),
    ...(protect.length > 0 && {
      protect: [...(settings.protect ?? []), ...protect],
      deletionPolicy: settings.deletionPolicy === 'Purge' ? 'Uninstall' : settings.deletionPolicy,
    }),
  };
}
