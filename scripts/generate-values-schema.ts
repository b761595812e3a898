import { z } from 'zod';

const text = z.string();
const name = z.string().min(1);
const textMap = z.record(z.string(), z.string());
/** A piece of a Kubernetes object, which the API server checks. */
const fragment = z.looseObject({});
const fragments = z.array(fragment);
const enabled = z.boolean();

/** The operator splits its repeatable flags at commas. */
const url = z.string().regex(/^[a-z][a-z0-9+.-]*:\/\/[^,\s]+$/);
const namespace = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);

const values = z.strictObject({
  image: z.strictObject({
    repository: name,
    tag: text,
    digest: z.string().regex(/^(sha256:[0-9a-f]{64})?$/),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
    pullSecrets: z.array(z.strictObject({ name })),
  }),
  replicas: z.int().min(0).max(100),
  crds: z.strictObject({ install: z.boolean() }),
  multiTenant: z.boolean(),
  defaultServiceAccount: text,
  allowedSources: z.array(z.union([url, z.literal('public')])),
  allowedClusters: z.array(url),
  allowedNotifiers: z.array(z.union([url, z.literal('public')])),
  watchNamespaces: z.array(namespace),
  selector: text,
  clusterId: z.string().regex(/^([A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?)?$/),
  chartRoot: z.string().regex(/^(\/.*)?$/),
  cacheSize: z.string().regex(/^[0-9]+(\.[0-9]+)?([KMGT]i?B?)?$/),
  renderMemory: z.string().regex(/^([0-9]+(\.[0-9]+)?([KMGT]i?B?)?)?$/),
  concurrency: z.int().min(1).max(1000),
  sourceTimeout: z.string().regex(/^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$/),
  logLevel: z.enum(['debug', 'info', 'warn', 'error']),
  releaseMetrics: z.enum(['all', 'problems', 'none']),
  proxy: z.strictObject({ http: text, https: text, noProxy: z.array(name) }),
  extraCA: z.strictObject({ configMap: text, key: name }),
  approvers: z.strictObject({ enabled }),
  rbac: z.strictObject({ create: z.boolean(), clusterRole: text, readPolicies: z.boolean() }),
  serviceAccount: z.strictObject({ create: z.boolean(), name: text, annotations: textMap.optional() }),
  resources: fragment.optional(),
  podSecurityContext: fragment.optional(),
  securityContext: fragment.optional(),
  podDisruptionBudget: z.strictObject({
    enabled,
    maxUnavailable: z.union([z.int().min(0).max(100), z.string().regex(/^[0-9]+%$/)]),
  }),
  podLabels: textMap,
  podAnnotations: textMap,
  priorityClassName: text,
  nodeSelector: textMap,
  tolerations: fragments,
  affinity: fragment,
  topologySpreadConstraints: fragments,
  extraArgs: z.array(name),
  extraEnv: fragments,
  extraVolumes: fragments,
  extraVolumeMounts: fragments,
  serviceMonitor: z.strictObject({ enabled, interval: z.string().regex(/^([0-9]+(ms|s|m|h))+$/), labels: textMap }),
  alerts: z.strictObject({ enabled, labels: textMap, disabled: z.array(name) }),
  dashboard: z.strictObject({ enabled, labels: textMap.optional() }),
  networkPolicy: z.strictObject({ enabled, metricsFrom: fragments, egress: fragments }),
  // Helm adds this when the chart is a dependency of another, whose condition is by custom `enabled`.
  global: fragment.optional(),
  enabled: enabled.optional(),
});

/** The JSON Schema of the chart's values. It refuses unknown keys, so a misspelt one fails the install. */
export function valuesSchema(): object {
  return z.toJSONSchema(values, { target: 'draft-7' });
}
