apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: staging
resources:
  - ../base
patches:
  - patch: |
      apiVersion: windvane.dev/v1
      kind: HelmRelease
      metadata: {name: shop}
      spec:
        values: {domain: staging.example.com}
