/** `status NAME` and `status set/NAME`. */
import { messageOf } from '../../api/failure.js';
import { secretFree, words } from '../../api/masked.js';
import { HELM_RELEASES, type HelmRelease } from '../../api/release.js';
import type { HelmReleaseSet } from '../../api/set.js';
import { isSet, type ReleaseOrSet, titleOf, typeOf } from '../../views/kinds.js';
import { setDetails } from '../../views/sets/details.js';
import { asChild, type Children, childrenQuery, readChildren } from '../../views/sets/targets.js';
import { detailLines } from '../draw/details.js';
import { setLines } from '../draw/set.js';
import type { DataFormat } from '../flags.js';
import { serializeResource } from '../output.js';
import { getReleaseOrSet, type Session } from '../session.js';
import { BLANK, type Line, spansOf, styled, textOf } from '../terminal.js';
import { watchData } from './data.js';
import { type Choice, Live } from './live.js';

/** Thousands of targets may change in a second, and each picture goes through them all. */
const SET_PAUSE_MS = { terminal: 250, pipe: 1000 };

async function releaseLines(session: Session, release: HelmRelease): Promise<Line[]> {
  // Loaded here, so that a list starts without the code that reads records and judges readiness.
  const { releaseDetails } = await import('../../views/details.js');
  return detailLines(await releaseDetails(session, release));
}

function choiceOf(resource: ReleaseOrSet): Choice {
  return { type: typeOf(resource), query: { fieldSelector: `metadata.name=${resource.metadata.name}` } };
}

/** A terminal shows the present picture. A pipe gets each one that differs from the last. */
function watchDetails<R extends ReleaseOrSet>(
  { terminal }: Session,
  live: Live,
  first: R,
  { linesOf, pauseMs }: { linesOf(resource: R): Line[] | Promise<Line[]>; pauseMs?: number },
): Promise<void> {
  const news = live.news<R>(choiceOf(first));
  let shown = '';
  return live.run(async () => {
    const { isKnown, all } = news();
    const resource = isKnown ? all[0] : first;
    const lines = resource
      ? await linesOf(resource)
      : [[styled('dim', words`${secretFree(titleOf(first))} was deleted`)]];
    const text = lines.map((line) => spansOf(line).map(textOf).join('')).join('\n');
    if (terminal.live) terminal.draw(lines);
    else if (text !== shown) terminal.printAll(shown ? [BLANK, ...lines] : lines);
    shown = text;
  }, pauseMs);
}

function watchSet(session: Session, first: HelmReleaseSet): Promise<void> {
  const { terminal } = session;
  const live = new Live(session);
  const watch = live.watch({ resource: HELM_RELEASES, query: childrenQuery(first), keep: asChild });
  const children = (): Children =>
    watch.synced
      ? { found: [...watch.items.values()].filter((child) => child !== undefined) }
      : { error: messageOf(watch.error) };
  return watchDetails(session, live, first, {
    // A countdown would give a pipe a new picture every time.
    linesOf: (set) => setLines(setDetails(set, children()), terminal.live ? Date.now() : undefined),
    pauseMs: SET_PAUSE_MS[terminal.live ? 'terminal' : 'pipe'],
  });
}

export async function showOne(
  session: Session,
  name: string,
  { watch, output }: { watch?: boolean; output?: DataFormat },
): Promise<void> {
  const { terminal } = session;
  const resource = await getReleaseOrSet(session, name);
  if (output)
    return watch ? watchData(session, choiceOf(resource), output) : terminal.data(serializeResource(resource, output));
  if (isSet(resource)) {
    if (watch) return watchSet(session, resource);
    return terminal.printAll(setLines(setDetails(resource, await readChildren(session, resource)), Date.now()));
  }
  const linesOf = (release: HelmRelease): Promise<Line[]> => releaseLines(session, release);
  if (watch) return watchDetails(session, new Live(session), resource, { linesOf });
  terminal.printAll(await linesOf(resource));
}
