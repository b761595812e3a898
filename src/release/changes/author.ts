/** Which field manager made the change behind a revision. Kubernetes keeps no user, and one time for each manager. */
import { dig, isObject } from '../../api/json.js';
import type { ManagedFieldsEntry } from '../../api/metadata.js';
import { ANNOTATIONS } from '../../api/release.js';
import type { Cause } from '../../api/status.js';
import type { Path } from '../../values/paths.js';
import { KEEPER } from '../state/lasting-requests.js';

export interface Edit {
  causes: readonly Cause[];
  paths: readonly Path[];
  /** Whether the spec, or what it refers to, differs from the previous revision's. Nobody asks for a newer chart in a range. */
  isOtherSpec: boolean;
  /** When the previous revision was made, in epoch ms. What was written before that cannot be this change. */
  since: number;
}

export interface Managers {
  /** The `managedFields` of the HelmRelease. */
  own: readonly ManagedFieldsEntry[];
  /** Those of the objects that hold its values or its chart. It is called only if the spec does not explain the change. */
  referenced(): Promise<ManagedFieldsEntry[]>;
}

function fieldAt({ fieldsV1 }: ManagedFieldsEntry, ...keys: string[]): unknown {
  return dig(fieldsV1, ...keys.map((key) => `f:${key}`));
}

/** A list is owned whole. */
function ownsValue(entry: ManagedFieldsEntry, path: Path): boolean {
  const firstIndex = path.findIndex((step) => typeof step === 'number');
  return isObject(
    fieldAt(entry, 'spec', 'values', ...path.slice(0, firstIndex < 0 ? undefined : firstIndex).map(String)),
  );
}

/** Of entries that are equally new, the first wins. */
function newestOf(entries: readonly ManagedFieldsEntry[]): string | undefined {
  return entries.toSorted((a, b) => (b.time ?? '').localeCompare(a.time ?? ''))[0]?.manager;
}

export async function authorOf(
  { causes, paths, isOtherSpec, since }: Edit,
  managers: Managers,
): Promise<string | undefined> {
  const isRecent = ({ time = '' }: ManagedFieldsEntry): boolean => Date.parse(time) >= since;
  const annotation = causes.includes('Rollback') ? 'rollbackTo' : causes.includes('Redeploy') && 'redeploy';
  if (!isOtherSpec && annotation !== 'rollbackTo') return undefined;
  if (annotation) {
    const asker = newestOf(
      managers.own.filter((each) => fieldAt(each, 'metadata', 'annotations', ANNOTATIONS[annotation])),
    );
    return asker === KEEPER ? 'kubectl' : asker;
  }

  const recent = managers.own.filter(isRecent);
  const owning = (...fields: string[]): ManagedFieldsEntry[] =>
    recent.filter((entry) => fields.some((field) => fieldAt(entry, 'spec', ...field.split('.'))));
  const ofValues = recent.filter((entry) => paths.some((path) => ownsValue(entry, path)));
  const ofPostRender = causes.includes('PostRender')
    ? owning('postRenderers', 'commonMetadata', 'postRenderHooks')
    : [];
  if (ofValues.length + ofPostRender.length > 0) return newestOf([...ofValues, ...ofPostRender]);
  if (causes.length === 1 && causes[0] === 'Install') return newestOf(owning('chart'));

  return newestOf([
    ...(await managers.referenced()).filter(isRecent),
    ...(causes.includes('Values') ? owning('set', 'valuesFrom', 'chart.valuesFiles') : []),
    ...(causes.includes('Chart') ? [...owning('chart.version'), ...owning('chart')] : []),
    // What is removed has no owner, but an apply that removes it renews the applier's time.
    ...owning('chart').filter(({ operation }) => operation === 'Apply'),
  ]);
}
