import { ANNOTATIONS } from '../api/release.js';

export type Texts = Record<string, string>;

/** A template may have these. A later token on one HelmRelease is a person's request to it, and no edit to put back. */
export const OWN_REQUESTS: readonly string[] = [ANNOTATIONS.redeploy, ANNOTATIONS.reconcile];

/** Argo CD takes whatever has its tracking label for its own, and prunes what git lacks. Any label can be that one. */
export const NOT_FROM_GIT: Texts = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'argocd.argoproj.io/compare-options': 'IgnoreExtraneous',
};

export function without(texts: Texts = {}, keys: readonly string[]): Texts {
  return Object.fromEntries(Object.entries(texts).filter(([key]) => !keys.includes(key)));
}
