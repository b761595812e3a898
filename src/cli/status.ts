import { messageOf } from '../api/failure.js';
import { secretFree, words } from '../api/masked.js';
import { HELM_RELEASES, type HelmRelease } from '../api/release.js';
import type { Query } from '../kube/client.js';
import { keyOf, withoutManagedFields } from '../kube/objects.js';
import { Bell } from '../kube/timing.js';
import { Watch } from '../kube/watch.js';
import { type Filter, passes, releaseRow } from '../views/list.js';
import { listReleases } from '../views/reader.js';
import { detailLines } from './draw/details.js';
import { countLine, releaseTable } from './draw/table.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { serialize, serializeRelease } from './output.js';
import { getRelease, inSession, placeOf, type Session } from './session.js';
import { BLANK, type Line, spansOf, styled, textOf } from './terminal.js';

interface StatusFlags extends ClusterFlags, Filter {
  selector?: string;
  watch?: boolean;
  output?: DataFormat;
}

/** Pods and ages change without a word in the HelmRelease. */
const REFRESH_MS = 2000;

async function detailsOf(session: Session, release: HelmRelease): Promise<Line[]> {
  // Loaded here, so that a list starts without the code that reads records and judges readiness.
  const { releaseDetails } = await import('../views/details.js');
  return detailLines(await releaseDetails(session, release));
}

function tableOf({ terminal, scope }: Session, releases: readonly HelmRelease[]): Line[] {
  return releaseTable(releases.map(releaseRow), { width: terminal.columns, withNamespace: !scope });
}

function countedTableOf(session: Session, releases: readonly HelmRelease[]): Line[] {
  return [...tableOf(session, releases), countLine(releases.map(releaseRow))];
}

/** What to watch. */
interface Choice {
  query: Query;
  filter?: Filter;
}

/**
 * Calls `show` with all releases that pass the filter and with those that changed, until the command is interrupted.
 * The change by which one stops passing is the last that is told of it.
 */
async function watchReleases(
  { client, scope, signal, terminal }: Session,
  { query, filter = {} }: Choice,
  show: (all: HelmRelease[], changed: HelmRelease[], gone: string[]) => void | Promise<void>,
): Promise<void> {
  const bell = new Bell();
  const events: [key: string, release: HelmRelease | undefined][] = [];
  const watch = new Watch(client, {
    resource: HELM_RELEASES,
    namespace: scope,
    query,
    keep: (object) => object as unknown as HelmRelease,
    onChange: (key, release, last) => {
      const matters = [release, last].some((each) => each && passes(each, filter));
      if (matters && release?.metadata.resourceVersion !== last?.metadata.resourceVersion) events.push([key, release]);
      bell.ring();
    },
  });
  try {
    await watch.started;
    for (let down = false; !signal.aborted; await bell.wait(REFRESH_MS, signal)) {
      if (watch.error && !down) terminal.note(words`warning: ${secretFree(messageOf(watch.error))}; trying again`);
      down = Boolean(watch.error);
      const batch = events.splice(0);
      const all = [...watch.items].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, release]) => release);
      const gone = batch.flatMap(([key, release]) => (release ? [] : [key]));
      await show(
        all.filter((release) => passes(release, filter)),
        batch.flatMap(([, release]) => release ?? []),
        gone,
      );
    }
  } catch (error) {
    // Ctrl-C is how a watch ends.
    if (!signal.aborted) throw error;
  } finally {
    watch.stop();
  }
}

function watchData(session: Session, choice: Choice, format: DataFormat): Promise<void> {
  return watchReleases(session, choice, (_all, changed) => {
    for (const release of changed)
      session.terminal.data(words`${format === 'yaml' ? words`---\n` : words``}${serializeRelease(release, format)}`);
  });
}

/** A terminal shows the present table. A pipe gets a line for each change. */
function watchTable(session: Session, choice: Choice): Promise<void> {
  const { terminal } = session;
  let headed = false;
  return watchReleases(session, choice, (all, changed, gone) => {
    if (terminal.live) return terminal.draw(countedTableOf(session, all));
    const [heading = BLANK, ...rows] = tableOf(session, [...all, ...changed]);
    terminal.printAll([
      ...(headed ? [] : [heading]),
      ...rows.slice(all.length),
      ...gone.map((key) => words`${secretFree(key)} was deleted`),
    ]);
    headed = true;
  });
}

function watchDetails(session: Session, query: Query, key: string): Promise<void> {
  const { terminal } = session;
  let shown = '';
  return watchReleases(session, { query }, async ([release]) => {
    const lines = release
      ? await detailsOf(session, release)
      : [[styled('dim', words`${secretFree(key)} was deleted`)]];
    const text = lines.map((line) => spansOf(line).map(textOf).join('')).join('\n');
    if (terminal.live) terminal.draw(lines);
    else if (text !== shown) terminal.printAll(shown ? [BLANK, ...lines] : lines);
    shown = text;
  });
}

async function showOne(session: Session, name: string, { watch, output }: StatusFlags): Promise<void> {
  const release = await getRelease(session, name);
  const query = { fieldSelector: `metadata.name=${release.metadata.name}` };
  if (watch)
    return output ? watchData(session, { query }, output) : watchDetails(session, query, keyOf(release.metadata));
  if (output) return session.terminal.data(serializeRelease(release, output));
  session.terminal.printAll(await detailsOf(session, release));
}

async function showAll(session: Session, { watch, output, selector, problems, chart }: StatusFlags): Promise<void> {
  const { terminal, scope } = session;
  const choice = { query: { labelSelector: selector }, filter: { problems, chart } };
  const listed = await listReleases(session, scope, selector);
  const releases = listed.filter((release) => passes(release, choice.filter));
  if (watch) return output ? watchData(session, choice, output) : watchTable(session, choice);
  if (output)
    terminal.data(
      serialize(secretFree({ apiVersion: 'v1', kind: 'List', items: releases.map(withoutManagedFields) }), output),
    );
  else if (releases.length > 0) terminal.printAll(countedTableOf(session, releases));
  else {
    const which = `${chart === undefined ? '' : ` of chart ${chart}`}${problems ? ' with problems' : ''}`;
    terminal.note(words`No HelmReleases${secretFree(which)} in ${secretFree(placeOf(scope))}.`);
  }
}

export function status(name: string | undefined, flags: StatusFlags, environment: Environment): Promise<void> {
  if (name !== undefined && flags.selector) throw new Error('give a name or --selector, not both');
  if (name !== undefined && (flags.problems || flags.chart !== undefined))
    throw new Error('--problems and --chart filter the list; give them without a name');
  return inSession(flags, environment, (session) =>
    name === undefined ? showAll(session, flags) : showOne(session, name, flags),
  );
}
