apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: production
resources:
  - ../base
patches:
  # Maps are merged, so this keeps the base's other values.
  - patch: |
      apiVersion: windvane.dev/v1
      kind: HelmRelease
      metadata: {name: shop}
      spec:
        values: {domain: example.com, replicas: 3}
  # A list in a patch like the one above would replace the base's, and the release would lose its password.
  # "/-" appends.
  - target: {group: windvane.dev, kind: HelmRelease, name: shop}
    patch: |
      - op: add
        path: /spec/valuesFrom/-
        value: {kind: Secret, name: payments, valuesKey: token, targetPath: payments.token}
