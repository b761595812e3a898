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
  stages:
    - {name: dev, selector: {matchLabels: {env: dev}}, soak: 1s}
    - {name: production, approval: true}
