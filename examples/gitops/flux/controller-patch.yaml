# Lets a new commit end the wait for a release's health, so that a fix or an approval is applied at once.
# Put this file beside flux-system/kustomization.yaml, and add there:
#   patches:
#     - path: controller-patch.yaml
#       target: {kind: Deployment, name: kustomize-controller}
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --feature-gates=CancelHealthCheckOnNewRevision=true
