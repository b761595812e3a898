apiVersion: v2
name: windvane
description: A Kubernetes operator that drives Helm releases to DEPLOYED and keeps them there
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.30.0-0'
keywords: [helm, operator, gitops]
annotations:
  licenses: Apache-2.0
