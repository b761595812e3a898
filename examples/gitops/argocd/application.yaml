# Syncs a copy of ../releases from your repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: releases
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: releases
  destination:
    server: https://kubernetes.default.svc
    namespace: apps
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
    # A sync that has failed is tried again with the newest commit, which may hold the fix.
    retry:
      limit: 5
      refresh: true
      backoff: {duration: 5s, factor: 2, maxDuration: 1m}
