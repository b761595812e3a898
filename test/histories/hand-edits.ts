import { hasCode } from '../../src/kube/errors.js';
import { type Chart, isHook } from './chart.js';
import { keyOf, type Manifest, putAt, removeAt, valueAt } from './fields.js';
import type { Judge } from './judge.js';
import { REPLICAS } from './outside-fields.js';
import { isInvalid, type Site } from './site.js';
import type { FieldEdit, HandEdit } from './subjects/subject.js';

/** Undefined if the object is gone or the server finds the result invalid. */
async function update(site: Site, target: Manifest, manager: string, change: (live: Manifest) => Manifest) {
  const { client } = site.view.server;
  const path = await site.pathOf(target);
  for (;;) {
    const live = await client.get<Manifest>(path);
    if (!live) return undefined;
    try {
      return site.generalize(
        await client.request<Manifest>('PUT', path, { body: change(live), query: { fieldManager: manager } }),
      );
    } catch (error) {
      if (hasCode(error, 404) || isInvalid(error)) return undefined;
      if (!hasCode(error, 409)) throw error;
    }
  }
}

async function editField(
  site: Site,
  judge: Judge,
  target: Manifest,
  { path, value, displaces, byController }: FieldEdit,
) {
  let before: unknown;
  const result = await update(site, target, byController ? 'injector' : 'kubectl-edit', (live) => {
    before = JSON.stringify(valueAt(live, path));
    for (const gone of displaces ?? []) removeAt(live, gone);
    if (value === undefined) removeAt(live, path);
    else putAt(live, path, value);
    return live;
  });
  if (!result) return false;
  const object = keyOf(target);
  const written = valueAt(result, path);
  judge.outside.overwritten(object, result);
  if (value !== undefined && JSON.stringify(written) !== before)
    judge.outside.add({ object, path, value: written, displaces, isByHand: !byController });
  return true;
}

/** As `kubectl replace` does, from a file without Helm's label and annotations. */
async function replace(site: Site, judge: Judge, target: Manifest) {
  const result = await update(site, target, 'kubectl-replace', ({ metadata: { resourceVersion } }) =>
    site.localize({ ...target, metadata: { ...target.metadata, resourceVersion } }),
  );
  if (result) judge.outside.overwritten(keyOf(target), result);
  return result !== undefined;
}

/** As the autoscaler's controller does, of which the sandbox has none; without an autoscaler, as `kubectl scale`. */
async function scale(site: Site, judge: Judge, target: Manifest, replicas: number) {
  const { name } = site.localize(target).metadata;
  const kind = 'autoscaling/v2/HorizontalPodAutoscaler';
  const hasAutoscaler = Boolean(await site.view.get(kind, name));
  if (!(await site.view.get('Deployment', name))) return false;
  const isActing = hasAutoscaler && replicas > 0;
  if (hasAutoscaler) {
    const [status, reason] = isActing ? ['True', 'ValidMetricFound'] : ['False', 'ScalingDisabled'];
    const conditions = [{ type: 'ScalingActive', status, reason }];
    const body = { status: { desiredReplicas: replicas, conditions } };
    await site.view.patch(kind, name, body, { subresource: 'status', manager: 'kube-controller-manager' });
  }
  const manager = isActing ? 'kube-controller-manager' : 'kubectl';
  await site.view.patch('Deployment', name, { spec: { replicas } }, { subresource: 'scale', manager });
  judge.outside.add({ object: keyOf(target), path: REPLICAS, value: replicas, isScaled: isActing });
  return true;
}

async function remove(site: Site, judge: Judge, target: Manifest) {
  const { client } = site.view.server;
  const path = await site.pathOf(target);
  if (!(await client.get(path))) return false;
  await client.request('DELETE', path, { body: { propagationPolicy: 'Background' } });
  judge.outside.overwritten(keyOf(target), undefined);
  if (target.kind === 'HorizontalPodAutoscaler') judge.outside.autoscalerDeleted();
  return true;
}

/** Makes the edit and tells the judge. False if there is no such object, or the server refuses the edit. */
export async function editByHand(site: Site, judge: Judge, chart: Chart, { role, action }: HandEdit) {
  const source = chart.find(role);
  if (!source || isHook(source)) return false;
  const target = source.manifest;
  const act = () => {
    if (action === 'delete') return remove(site, judge, target);
    if (action === 'replace') return replace(site, judge, target);
    return 'scaleTo' in action ? scale(site, judge, target, action.scaleTo) : editField(site, judge, target, action);
  };
  const isDone = await act();
  if (isDone) judge.editedByHand(keyOf(target), { deleted: action === 'delete' });
  return isDone;
}
