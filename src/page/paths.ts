import type { Subject } from '../cli/ui/protocol.js';

type Named = Pick<Subject, 'namespace' | 'name'>;

export function releasePath({ namespace, name }: Named, tab?: string): string {
  return `/releases/${namespace}/${name}${tab ? `/${tab}` : ''}`;
}

export function fleetPath({ namespace, name }: Named): string {
  return `/fleets/${namespace}/${name}`;
}

export function approvalPath({ kind, namespace, name }: Subject): string {
  return `/approvals/${kind}/${namespace}/${name}`;
}
