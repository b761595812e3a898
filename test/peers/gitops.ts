/* Syncs examples/gitops with the real Flux and Argo CD. docs/internals/testing.md says what `--programs` holds. */
import './gitops/flux.js';
import './gitops/helm-controller.js';
import './gitops/argocd.js';
