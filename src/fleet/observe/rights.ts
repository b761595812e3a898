import { requirementsIn } from '../../api/selector.js';
import type { HelmReleaseSet } from '../../api/set.js';
import type { Policy } from '../../release/config.js';

export interface SetAccounts {
  /** Lists the targets, and writes HelmReleases and snapshots. Undefined is the operator. */
  writer: string | undefined;
  /** Reads what the template refers to. */
  reader: string | undefined;
}

/** Without tenants, an account that only other clusters are to have need not exist in this one. */
export function accountsOf({ spec }: HelmReleaseSet, { multiTenant, defaultServiceAccount }: Policy): SetAccounts {
  const { serviceAccountName, kubeConfig } = spec.template.spec;
  if (multiTenant || defaultServiceAccount) {
    const account = serviceAccountName ?? defaultServiceAccount ?? 'default';
    return { writer: account, reader: account };
  }
  const isRemote = spec.targets.every((entry) => entry.clusters || (entry.kubeConfig ?? kubeConfig)?.secretRef);
  return { writer: undefined, reader: isRemote ? undefined : serviceAccountName };
}

/** The set's own labels that put it in this operator's shard. Its HelmReleases get them, or no operator might act on them. */
export function shardLabelsOf({ metadata }: HelmReleaseSet, selector = ''): Record<string, string> {
  const keys = requirementsIn(selector).map(({ key }) => key);
  return Object.fromEntries(Object.entries(metadata.labels ?? {}).filter(([key]) => keys.includes(key)));
}
