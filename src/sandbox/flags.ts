import { LOOPBACK, SERVICE_RANGE } from './addresses.js';

export interface Ports {
  etcd: number;
  etcdPeer: number;
  apiServer: number;
}

/** The control plane's files, relative to the sandbox's directory. The API server writes its own serving pair. */
export const FILES = {
  kubeconfig: 'kubeconfig',
  etcdData: 'etcd',
  tokens: 'tokens.csv',
  serviceAccountKey: 'service-account.key',
  certificate: 'certs/apiserver.crt',
  key: 'certs/apiserver.key',
} as const;

/**
 * Left out: the node controllers, so that nothing is ever evicted, and the endpoint controllers, because Kubernetes
 * refuses loopback addresses in Endpoints and they would retry for ever.
 */
const CONTROLLERS = [
  'clusterrole-aggregation',
  'cronjob',
  'daemonset',
  'deployment',
  'disruption',
  'ephemeral-volume',
  'garbagecollector',
  'job',
  'namespace',
  'persistentvolume-binder',
  'pv-protection',
  'pvc-protection',
  'replicaset',
  'replicationcontroller',
  'resourcequota',
  'root-ca-cert-publisher',
  'serviceaccount',
  'serviceaccount-token',
  'statefulset',
  'ttl-after-finished',
];

export function etcdFlags(ports: Ports): string[] {
  const client = `http://${LOOPBACK}:${ports.etcd}`;
  const peer = `http://${LOOPBACK}:${ports.etcdPeer}`;
  return [
    '--name=sandbox',
    `--data-dir=${FILES.etcdData}`,
    `--listen-client-urls=${client}`,
    `--advertise-client-urls=${client}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=sandbox=${peer}`,
    `--quota-backend-bytes=${8 * 1024 ** 3}`,
    // etcd holds every entry since its last snapshot in memory: 100,000 by default.
    '--snapshot-count=10000',
    '--unsafe-no-fsync',
    '--logger=zap',
    '--log-level=error',
  ];
}

export function apiServerFlags(ports: Ports): string[] {
  return [
    `--etcd-servers=http://${LOOPBACK}:${ports.etcd}`,
    `--bind-address=${LOOPBACK}`,
    `--advertise-address=${LOOPBACK}`,
    `--secure-port=${ports.apiServer}`,
    '--endpoint-reconciler-type=none',
    `--service-cluster-ip-range=${SERVICE_RANGE}`,
    '--cert-dir=certs',
    `--token-auth-file=${FILES.tokens}`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc.cluster.local',
    `--service-account-key-file=${FILES.serviceAccountKey}`,
    `--service-account-signing-key-file=${FILES.serviceAccountKey}`,
    `--kubelet-certificate-authority=${FILES.certificate}`,
    '--kubelet-preferred-address-types=InternalIP',
    '--allow-privileged=true',
    // It taints a new Node as not ready, and no node controller runs to lift that.
    '--disable-admission-plugins=TaintNodesByCondition',
  ];
}

export function controllerManagerFlags(): string[] {
  return [
    `--kubeconfig=${FILES.kubeconfig}`,
    `--controllers=${CONTROLLERS.join(',')}`,
    '--secure-port=0',
    '--leader-elect=false',
    `--root-ca-file=${FILES.certificate}`,
    `--service-account-private-key-file=${FILES.serviceAccountKey}`,
    // The default is a system directory, which it would try to create.
    '--flex-volume-plugin-dir=volume-plugins',
    '--kube-api-qps=2000',
    '--kube-api-burst=4000',
  ];
}
