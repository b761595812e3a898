/** Why a revision was made, from it and the one before it. The operator stores the answer, and `history` asks again where none is stored. */
import { digestOf } from '../../api/json.js';
import { CAUSES, type Cause } from '../../api/status.js';
import { storedChangeOf } from '../../helm/records/change.js';
import type { History, RecordInfo } from '../../helm/records/history.js';
import { type ChartFile, hasShedFiles, type Release } from '../../helm/records/release.js';
import { changedPaths } from '../../values/changes.js';
import type { Path } from '../../values/paths.js';
import { recordedValues } from '../../values/recorded.js';

export interface Revision {
  info: Pick<RecordInfo, 'revision' | 'status' | 'marks'>;
  /** Undefined for a record that cannot be decoded. */
  release: Release | undefined;
}

export interface Succession {
  next: Revision;
  /** The digest of its post-render settings, if they are known. */
  postRender?: string | undefined;
  /** The revision just before it, if that is stored and the release was not uninstalled in between. */
  previous: Revision | undefined;
  /** All stored revisions before it. */
  earlier: History;
}

/** Every revision that Windvane makes has an action. One that it has only adopted has none. */
export function isExternal({ marks }: Pick<RecordInfo, 'marks'>): boolean {
  return marks.action === undefined;
}

function contentOf({ chart }: Release): string {
  const byName = (files: ChartFile[] | null | undefined): object =>
    Object.fromEntries((files ?? []).map(({ name, data }) => [name, data ?? '']));
  return digestOf([byName(chart.templates), byName(chart.files)]);
}

function hasOtherChart(next: Revision, previous: Revision): boolean {
  const [now, before] = [next.release, previous.release];
  const nameOf = ({ chart: { metadata } }: Release): string => `${metadata.name} ${metadata.version}`;
  if (now && before && nameOf(now) !== nameOf(before)) return true;
  if (next.info.marks.chart && previous.info.marks.chart) return next.info.marks.chart !== previous.info.marks.chart;
  if (!now || !before || hasShedFiles(now) || hasShedFiles(before)) return false;
  return contentOf(now) !== contentOf(before);
}

function changedValues(next: Revision, previous: Revision | undefined): Path[] {
  if (!next.release || !previous?.release) return [];
  // Only a record with both digests lists every integer.
  const byType = Boolean(next.info.marks.looseInputs && previous.info.marks.looseInputs);
  const [before, after] = [recordedValues(previous.release), recordedValues(next.release)];
  const paths = changedPaths(before, after);
  return paths.length === 0 && byType ? changedPaths(before, after, { byType }) : paths;
}

/** The helm CLI tells what it did only in a description, which a failure replaces. */
function actionOf({ info, release }: Revision): string {
  if (info.marks.action) return info.marks.action;
  const description = release?.info.description ?? '';
  if (description.startsWith('Rollback')) return 'rollback';
  return info.revision === 1 || /^(Install complete|Initial install|Release ")/.test(description)
    ? 'install'
    : 'upgrade';
}

export function causesOf({ next, postRender, previous, earlier }: Succession): { causes: Cause[]; paths: Path[] } {
  const { marks } = next.info;
  const paths = changedValues(next, previous);
  const found = (...causes: (Cause | false)[]): ReturnType<typeof causesOf> => ({
    causes: CAUSES.filter((cause) => causes.includes(cause)),
    paths,
  });
  const [action, external] = [actionOf(next), isExternal(next.info) && 'External'] as const;
  if (action === 'rollback') return found('Rollback', external);
  const install = action === 'install' && 'Install';
  if (!previous) return found(install, external);

  const before = previous.info;
  const hasFailed = before.status === 'failed' || before.status.startsWith('pending-');
  const failedInputs = before.marks.undoes ?? (hasFailed ? before.marks.inputs : undefined);
  if (!external && marks.inputs && marks.inputs === failedInputs) return found(install, 'Retry');

  const edits: (Cause | false)[] = [hasOtherChart(next, previous) && 'Chart', paths.length > 0 && 'Values'];
  if (external) return found(install, external, ...edits);
  // A rollback brings an old token back, so only one that no revision has had is a request.
  edits.push(Boolean(marks.redeploy) && !earlier.some((each) => each.marks.redeploy === marks.redeploy) && 'Redeploy');
  const lastPostRender = storedChangeOf(previous.release)?.postRender;
  if (postRender && lastPostRender) edits.push(postRender !== lastPostRender && 'PostRender');
  if (edits.some(Boolean) || !next.release || !previous.release) return found(install, ...edits);

  // The digest of the inputs covers nothing else.
  const hasOtherInputs = marks.inputs && before.marks.inputs && marks.inputs !== before.marks.inputs;
  if (hasOtherInputs && !(postRender && lastPostRender) && marks.redeploy === before.marks.redeploy)
    return found(install, 'PostRender');
  return found(install, hasFailed && !isExternal(before) ? 'Retry' : 'Redeploy');
}
