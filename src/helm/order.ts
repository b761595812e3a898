import type { Hook, HookEvent } from './records/release.js';

/** The order in which Helm installs kinds. Others follow. */
const INSTALL_ORDER = `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy
  PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
  CustomResourceDefinition ClusterRole ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController
  ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService
  MutatingWebhookConfiguration ValidatingWebhookConfiguration`.split(/\s+/);

function installRank(kind: string): number {
  const index = INSTALL_ORDER.indexOf(kind);
  return index < 0 ? INSTALL_ORDER.length : index;
}

function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** Groups of one kind each, in the order of installation. */
export function installBatches<T>(items: readonly T[], kindOf: (item: T) => string): T[][] {
  const kinds = [...new Set(items.map(kindOf))].sort((a, b) => installRank(a) - installRank(b) || compareText(a, b));
  return kinds.map((kind) => items.filter((item) => kindOf(item) === kind));
}

/** Whether the hook runs to an end that is waited for. */
export function isTask(hook: { kind: string }): boolean {
  return hook.kind === 'Job' || hook.kind === 'Pod';
}

/** By weight, then name, as in Helm; but at equal weight Jobs and Pods go last, after what they may need. */
export function hooksFor(hooks: readonly Hook[] | null | undefined, event: HookEvent): Hook[] {
  return (hooks ?? [])
    .filter((hook) => hook.events?.includes(event))
    .sort(
      (a, b) =>
        (a.weight ?? 0) - (b.weight ?? 0) ||
        Number(isTask(a)) - Number(isTask(b)) ||
        compareText(a.name, b.name) ||
        installRank(a.kind) - installRank(b.kind),
    );
}
