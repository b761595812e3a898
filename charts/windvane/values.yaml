image:
  # The default is what `docker build --tag localhost/windvane:VERSION .` makes.
  repository: localhost/windvane
  # Default: the chart's appVersion.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# One replica acts and the others stand by.
replicas: 2

crds:
  # Install and upgrade the CRDs. Turn this off in every installation of a cluster but one.
  install: true

# Opens HelmReleases, their sets, HelmRepositories and Notifiers to namespace editors, and passes --multi-tenant.
multiTenant: false
# The account of releases that name none. With multiTenant the default is `default`, otherwise the operator's own.
defaultServiceAccount: ""
# URL prefixes that charts may come from, and `public` for every source on a public address. With none, charts may come
# from anywhere, or with multiTenant from any public address.
allowedSources: []
# URL prefixes of remote clusters. With none, multiTenant refuses every remote cluster.
allowedClusters: []
# URL prefixes that Notifiers may send to, and `public` for every public address. With none, they may send anywhere, or
# with multiTenant nowhere.
allowedNotifiers: []

# Act in these namespaces only, with rights in these only. They must exist. With none, act in all.
watchNamespaces: []
# A label selector. Act only on the HelmReleases, sets and Notifiers that match, as one shard.
selector: ""
# Names this cluster on releases in remote ones. Needed for those with watchNamespaces.
clusterId: ""

# Allows spec.chart.path below this directory. Mount it with extraVolumes and extraVolumeMounts.
chartRoot: ""
cacheSize: 1Gi
# Renders at once. Each is a helm process.
concurrency: 4
# What renders and unpacked charts may take together. Empty means 5/8 of the memory limit.
renderMemory: ""
sourceTimeout: 30s
logLevel: info
# The releases and sets that have metrics of their own: all, problems or none. The alerts on them need all or problems.
releaseMetrics: all

# For chart sources and Notifiers. Requests to API servers do not use these.
proxy:
  http: ""
  https: ""
  noProxy: []

# A ConfigMap with PEM certificates that every chart source and Notifier trusts, besides the usual ones.
extraCA:
  configMap: ""
  key: ca.crt

# Setting the annotation windvane.dev/approve then needs the RBAC verb approve, as the ClusterRole windvane-approver gives.
approvers:
  enabled: false

rbac:
  create: true
  # What the operator may deploy: bound in the whole cluster, or in each of watchNamespaces.
  # Not bound with multiTenant or defaultServiceAccount, where each release has only its account's rights.
  clusterRole: cluster-admin
  # With watchNamespaces: lets the operator read ReleasePolicies, so that a freeze binds its releases. It adds a ClusterRole.
  readPolicies: false

serviceAccount:
  create: true
  name: ""
  annotations: {}

resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 2Gi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Default: replicas prefer different nodes.
affinity: {}
topologySpreadConstraints: []
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# These two need the Prometheus Operator's CRDs. The alerts select the `job` label that the ServiceMonitor sets.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
  # Names of alerts to leave out.
  disabled: []

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

networkPolicy:
  enabled: false
  # The peers that may reach the metrics port. With none, any may. No other port is open.
  metricsFrom: []
  # Egress rules. With none, all egress is allowed; otherwise list DNS, the API servers, chart sources and receivers.
  egress: []
