import { type HelmRelease, settingsOf } from '../../api/release.js';
import { hasRight } from '../../kube/self.js';
import type { Tools } from '../tools.js';

/** Whether the user can send the dry runs that the operator would. A remote release brings its own rights. */
export async function mayDryRun({ session, clusters }: Tools, release: HelmRelease): Promise<boolean> {
  const { home: name } = clusters.accountsOf(release);
  const { namespace } = release.metadata;
  if (name) return hasRight(session.client, { verb: 'impersonate', resource: 'serviceaccounts', namespace, name });
  // Whoever may deploy a release may write its records.
  const records = { verb: 'create', resource: 'secrets', namespace: settingsOf(release).targetNamespace };
  return Boolean(release.spec.kubeConfig) || hasRight(session.client, records);
}
