import { APPLY_PATCH } from '../../src/kube/client.js';

const MANAGER = 'kustomize-controller';

/**
 * Syncs a HelmRelease as Flux's kustomize-controller does: it takes the fields of each manager whose name starts with
 * `kubectl`, and then applies. So what kubectl wrote goes, unless the manifest has it too.
 */
export async function syncAsFlux(scene, name: string, spec, annotations = {}) {
  const metadata = { name, annotations, labels: { 'kustomize.toolkit.fluxcd.io/name': 'releases' } };
  const apply = (body) => scene.patch('HelmRelease', name, body, { manager: MANAGER, contentType: APPLY_PATCH });
  const manifest = { apiVersion: 'windvane.dev/v1', kind: 'HelmRelease', metadata, spec };
  const entries = (await scene.get('HelmRelease', name))?.metadata.managedFields ?? [];
  const taken = entries.filter(({ manager }) => manager.startsWith('kubectl'));
  const keys = taken.flatMap(({ fieldsV1 }) => Object.keys(fieldsV1['f:metadata']?.['f:annotations'] ?? {}));
  const isShared = (key) =>
    entries.some((entry) => !taken.includes(entry) && entry.fieldsV1['f:metadata']?.['f:annotations']?.[key]);
  const lost = keys.filter((key) => key.startsWith('f:') && !isShared(key)).map((key) => [key.slice(2), null]);
  if (lost.length > 0) await scene.patch('HelmRelease', name, { metadata: { annotations: Object.fromEntries(lost) } });
  return apply(manifest);
}
