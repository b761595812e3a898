# A chain of dependencies, which a broker that crashes holds up.
apiVersion: v1
kind: Namespace
metadata: {name: payments}
---
apiVersion: windvane.dev/v1
kind: HelmRelease
metadata: {name: ledger-db, namespace: payments}
spec:
  chart: {path: database}
---
apiVersion: windvane.dev/v1
kind: HelmRelease
metadata: {name: broker, namespace: payments}
spec:
  chart: {path: chart}
  timeout: 5s
  retry: {initialDelay: 10m, maxDelay: 1h}
  values: {image: "sim/crash:1"}
---
apiVersion: windvane.dev/v1
kind: HelmRelease
metadata: {name: billing, namespace: payments}
spec:
  chart: {path: chart}
  dependsOn: [{name: broker}, {name: web, namespace: default}]
---
apiVersion: windvane.dev/v1
kind: HelmRelease
metadata: {name: checkout, namespace: payments}
spec:
  chart: {path: chart}
  dependsOn: [{name: billing}, {name: shop, namespace: default}]
