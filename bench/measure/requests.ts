/**
 * Counts a contender's requests at the API server. Every contender runs as one service account, FlowSchemas sort that
 * account's requests by type, and the server's metrics count each FlowSchema. So nobody else's requests are included.
 */
import type { JsonObject } from '../../src/api/json.js';
import type { KubeClient } from '../../src/kube/client.js';
import type { KubeObject } from '../../src/kube/objects.js';
import { type Requests, sum } from '../results.js';

export const ACCOUNT = { name: 'contender', namespace: 'default' };

const EVERYTHING = { verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true };

/** The first match wins. */
const RULES = {
  lease: { resourceRules: [{ ...EVERYTHING, apiGroups: ['coordination.k8s.io'] }] },
  watch: { resourceRules: [{ ...EVERYTHING, verbs: ['watch'] }] },
  read: {
    resourceRules: [{ ...EVERYTHING, verbs: ['get', 'list'] }],
    nonResourceRules: [{ verbs: ['*'], nonResourceURLs: ['*'] }],
  },
  status: { resourceRules: [{ ...EVERYTHING, resources: ['helmreleases/status'] }] },
  write: { resourceRules: [EVERYTHING] },
} satisfies Record<keyof Requests, JsonObject>;

function byType(count: (type: keyof Requests) => number): Requests {
  return Object.fromEntries(Object.keys(RULES).map((type) => [type, count(type as keyof Requests)])) as Requests;
}

/** The account, its rights and the FlowSchemas. They are exempt from queueing, like the sandbox's other clients. */
export function countingObjects(): KubeObject[] {
  const subjects = [{ kind: 'ServiceAccount', serviceAccount: ACCOUNT }];
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: ACCOUNT },
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: ACCOUNT.name },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', ...ACCOUNT }],
    },
    ...Object.entries(RULES).map(([type, rule], index) => ({
      apiVersion: 'flowcontrol.apiserver.k8s.io/v1',
      kind: 'FlowSchema',
      metadata: { name: `contender-${type}` },
      spec: {
        matchingPrecedence: 10 + index,
        priorityLevelConfiguration: { name: 'exempt' },
        rules: [{ subjects, ...rule }],
      },
    })),
  ];
}

/** The sum of a metric's samples in Prometheus' text format, of those whose line contains `label`. */
export function metricIn(text: string, name: string, label = ''): number {
  const lines = text.match(new RegExp(`^${name}[{ ].*`, 'gm')) ?? [];
  return sum(lines.filter((line) => line.includes(label)).map((line) => Number(line.slice(line.lastIndexOf(' ')))));
}

/** Since the API server started. */
export async function countRequests(admin: KubeClient): Promise<Requests> {
  const text = await admin.text('GET', '/metrics', { accept: 'text/plain' });
  return byType((type) =>
    metricIn(text, 'apiserver_flowcontrol_dispatched_requests_total', `flow_schema="contender-${type}"`),
  );
}

export function requestsBetween(before: Requests, after: Requests): Requests {
  return byType((type) => after[type] - before[type]);
}
