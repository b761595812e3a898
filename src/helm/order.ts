/** The order in which Helm installs kinds. Others follow. */
const INSTALL_ORDER = `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy
  PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
  CustomResourceDefinition ClusterRole ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController
  ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService
  MutatingWebhookConfiguration ValidatingWebhookConfiguration`.split(/\s+/);

export function installRank(kind: string): number {
  const index = INSTALL_ORDER.indexOf(kind);
  return index < 0 ? INSTALL_ORDER.length : index;
}

export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** Groups of one kind each, in the order of installation. */
export function installBatches<T>(items: readonly T[], kindOf: (item: T) => string): T[][] {
  const kinds = [...new Set(items.map(kindOf))].sort((a, b) => installRank(a) - installRank(b) || compareText(a, b));
  return kinds.map((kind) => items.filter((item) => kindOf(item) === kind));
}
