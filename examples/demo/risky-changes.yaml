# This would delete the database's volume, so it is held for approval.
apiVersion: windvane.dev/v1
kind: HelmRelease
metadata: {name: ledger-db, namespace: payments}
spec:
  chart: {path: database}
  values:
    maxConnections: 400
    persistence: {enabled: false}
---
# This soaks in dev, and then waits for approval.
apiVersion: windvane.dev/v1
kind: HelmReleaseSet
metadata:
  name: site
spec:
  targets:
    - {name: dev, labels: {env: dev}, targetNamespace: site-dev}
    - {name: east, targetNamespace: site-east}
    - {name: west, targetNamespace: site-west}
  template:
    spec:
      chart:
        path: chart
      createNamespace: true
      values:
        image: sim/ready
        replicas: 2
  stages:
    - {name: dev, selector: {matchLabels: {env: dev}}, soak: 2m}
    - {name: production, maxParallel: 1, approval: true}
