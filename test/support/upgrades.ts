import { JSON_PATCH } from '../../src/kube/client.js';
import { type Scene, SLOW_RETRY } from './scene.js';

/** Deploys these templates as the release `web`. A failure is not retried, so that it shows. */
export async function install(scene: Scene, templates, spec = {}, files = {}) {
  await scene.chart('web', templates, { files });
  await scene.release('web', { retry: SLOW_RETRY, ...spec });
  await scene.ready('web', 1);
}

/** Sets the value `next`, and waits until that is deployed. */
export async function upgrade(scene: Scene, revision = 2) {
  await scene.edit('web', { values: { next: true } });
  return scene.ready('web', revision);
}

/** Points the release at a new chart, and waits until that is deployed. */
export async function upgradeTo(scene: Scene, revision: number, templates, files = {}) {
  await scene.chart(`web-${revision}`, templates, { files, chartName: 'web' });
  await scene.edit('web', { chart: { path: `web-${revision}` } });
  return scene.ready('web', revision);
}

/** Makes it look as if another tool than the helm CLI had written the object. */
export function renameManager(scene: Scene, kind: string, name: string, manager: string) {
  const rename = async () => {
    const { managedFields } = (await scene.get(kind, name)).metadata;
    const value = managedFields.map((entry) => (entry.manager === 'helm' ? { ...entry, manager } : entry));
    return [{ op: 'replace', path: '/metadata/managedFields', value }];
  };
  return rename().then((body) => scene.patch(kind, name, body, { contentType: JSON_PATCH }));
}

export const podSpecOf = async (scene: Scene, name = 'web') => (await scene.get('Deployment', name)).spec.template.spec;
