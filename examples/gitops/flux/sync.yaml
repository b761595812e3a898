# Syncs a copy of ../releases from your repository. Flux reads a HelmRelease's status with no set-up.
apiVersion: v1
kind: Namespace
metadata:
  name: apps
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: platform
  namespace: flux-system
spec:
  url: https://git.example.com/platform.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: releases
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: platform}
  path: ./releases
  targetNamespace: apps
  interval: 10m
  # After a failed health check, look again this soon. Windvane goes on trying meanwhile.
  retryInterval: 30s
  prune: true
  # Ready only when every release is deployed. With this, give Flux the patch in controller-patch.yaml.
  wait: true
  timeout: 10m
