import { type Masked, secretFree, words } from '../api/masked.js';
import { isSet, type ReleaseOrSet, titleOf } from '../views/kinds.js';
import { type SetRevisionRow, setHistory } from '../views/sets/history.js';
import { type RevisionRow, releaseTimeline } from '../views/timeline.js';
import { setTimelineTable, timelineTable } from './draw/timeline.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { serialize } from './output.js';
import { getReleaseOrSet, inSession, type Session } from './session.js';
import { decryptorOf } from './sops.js';
import type { Line } from './terminal.js';

interface History {
  revisions: (RevisionRow | SetRevisionRow)[];
  table: Line[];
  notes: Masked[];
}

async function historyOf(session: Session, resource: ReleaseOrSet): Promise<History> {
  if (isSet(resource)) {
    const revisions = setHistory(resource);
    return { revisions, table: setTimelineTable(revisions), notes: [] };
  }
  const timeline = await releaseTimeline(session, resource, decryptorOf({}, session));
  return { ...timeline, table: timelineTable(timeline.revisions) };
}

export function history(
  name: string,
  flags: ClusterFlags & { output?: DataFormat },
  environment: Environment,
): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const { terminal } = session;
    const resource = await getReleaseOrSet(session, name);
    const { revisions, table, notes } = await historyOf(session, resource);
    if (flags.output) terminal.data(serialize({ revisions }, flags.output));
    else if (revisions.length === 0) terminal.note(words`${secretFree(titleOf(resource))} has no revision yet.`);
    else terminal.printAll(table);
    for (const note of notes) terminal.note(words`note: ${note}`);
  });
}
