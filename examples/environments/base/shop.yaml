# What all environments share. Each gives values.domain, and has a Secret "database" with the key "password".
apiVersion: windvane.dev/v1
kind: HelmRelease
metadata:
  name: shop
spec:
  chart:
    repository: https://charts.example.com
    name: shop
    version: 1.0.0
  valuesFrom:
    - {kind: Secret, name: database, valuesKey: password, targetPath: database.password}
  values:
    replicas: 1
  set:
    - {path: ingress.host, expr: '"shop." + values.domain'}
    - {path: assets.url, expr: '"https://cdn." + values.domain'}
    - {path: database.host, expr: '"db." + values.domain'}
    - {path: database.connections, expr: values.replicas * 20}
