/** `status` without a name: the releases, and below them the sets. */
import { messageOf } from '../../api/failure.js';
import { secretFree, words } from '../../api/masked.js';
import { HELM_RELEASES, type HelmRelease } from '../../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet, SET_LABEL } from '../../api/set.js';
import { hasCode } from '../../kube/errors.js';
import { withoutManagedFields } from '../../kube/objects.js';
import { type ReleaseOrSet, titleOf } from '../../views/kinds.js';
import { type Filter, passes, releaseRow, setRow } from '../../views/list.js';
import { listReleases, listSets } from '../../views/reader.js';
import { countLine, releaseTable, setTable } from '../draw/table.js';
import type { DataFormat } from '../flags.js';
import { serialize } from '../output.js';
import { placeOf, type Session } from '../session.js';
import { BLANK, type Line } from '../terminal.js';
import { watchData } from './data.js';
import { type Choice, Live, type News } from './live.js';

interface ListFlags extends Filter {
  selector?: string;
  watch?: boolean;
  output?: DataFormat;
}

function releaseLines({ terminal, scope }: Session, releases: readonly HelmRelease[]): Line[] {
  return releaseTable(releases.map(releaseRow), { width: terminal.columns, withNamespace: !scope });
}

function setLines({ terminal, scope }: Session, sets: readonly HelmReleaseSet[]): Line[] {
  return setTable(sets.map(setRow), { width: terminal.columns, withNamespace: !scope });
}

function tablesOf(session: Session, releases: readonly HelmRelease[], sets: readonly HelmReleaseSet[]): Line[] {
  const ofReleases = [...releaseLines(session, releases), countLine(releases.map(releaseRow))];
  if (sets.length === 0) return ofReleases;
  return [...(releases.length > 0 ? [...ofReleases, BLANK] : []), ...setLines(session, sets)];
}

/** Undefined if they cannot be listed. A user without the CRD or the right hears of it only where a release has a set. */
async function setsBeside(
  session: Session,
  releases: readonly HelmRelease[],
  selector: string | undefined,
): Promise<HelmReleaseSet[] | undefined> {
  try {
    return await listSets(session, session.scope, selector);
  } catch (error) {
    session.signal.throwIfAborted();
    const isTold = !hasCode(error, 403, 404) || releases.some(({ metadata }) => metadata.labels?.[SET_LABEL]);
    if (isTold) session.terminal.note(words`note: sets are not shown: ${secretFree(messageOf(error))}`);
    return undefined;
  }
}

/** Gives the function that makes a line of each change. Its first lines come under the table's heading. */
function changeLines<R extends ReleaseOrSet>(tableOf: (resources: R[]) => Line[]): (news: News<R>) => Line[] {
  let headed = false;
  return ({ all, changed, gone }) => {
    const [heading = BLANK, ...rows] = tableOf([...all, ...changed]);
    const lines = [
      ...(headed ? [] : [heading]),
      ...rows.slice(all.length),
      ...gone.map((resource) => words`${secretFree(titleOf(resource))} was deleted`),
    ];
    headed = true;
    return lines;
  };
}

/** A terminal shows the present tables. A pipe gets a line for each change. */
function watchTables(session: Session, choice: Choice, withSets: boolean): Promise<void> {
  const { terminal } = session;
  const live = new Live(session);
  const releaseNews = live.news<HelmRelease>(choice);
  const setNews = withSets ? live.news<HelmReleaseSet>({ ...choice, type: HELM_RELEASE_SETS }) : undefined;
  const releaseChanges = changeLines<HelmRelease>((releases) => releaseLines(session, releases));
  const setChanges = changeLines<HelmReleaseSet>((sets) => setLines(session, sets));
  return live.run(() => {
    const [releases, sets] = [releaseNews(), setNews?.()];
    if (terminal.live) return terminal.draw(tablesOf(session, releases.all, sets?.all ?? []));
    terminal.printAll(releaseChanges(releases));
    if (sets && sets.changed.length + sets.gone.length > 0) terminal.printAll(setChanges(sets));
  });
}

export async function showAll(session: Session, flags: ListFlags): Promise<void> {
  const { terminal, scope } = session;
  const { watch, output, selector, problems, chart } = flags;
  const choice = { type: HELM_RELEASES, query: { labelSelector: selector }, filter: { problems, chart } };
  const listed = await listReleases(session, scope, selector);
  const releases = listed.filter((release) => passes(release, choice.filter));
  if (output) {
    if (watch) return watchData(session, choice, output);
    const items = releases.map(withoutManagedFields);
    return terminal.data(serialize(secretFree({ apiVersion: 'v1', kind: 'List', items }), output));
  }
  const listedSets = await setsBeside(session, listed, selector);
  if (watch) return watchTables(session, choice, listedSets !== undefined);
  const sets = (listedSets ?? []).filter((set) => passes(set, choice.filter));
  if (releases.length + sets.length > 0) return terminal.printAll(tablesOf(session, releases, sets));
  const which = `${chart === undefined ? '' : ` of chart ${chart}`}${problems ? ' with problems' : ''}`;
  terminal.note(words`No HelmReleases${secretFree(which)} in ${secretFree(placeOf(scope))}.`);
}
