import { secretFree, words } from '../api/masked.js';
import { keyOf } from '../kube/objects.js';
import { releaseTimeline } from '../views/timeline.js';
import { timelineTable } from './draw/timeline.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { serialize } from './output.js';
import { getRelease, inSession } from './session.js';
import { decryptorOf } from './sops.js';

export function history(
  name: string,
  flags: ClusterFlags & { output?: DataFormat },
  environment: Environment,
): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const { terminal } = session;
    const release = await getRelease(session, name);
    const { revisions, notes } = await releaseTimeline(session, release, decryptorOf({}, session));
    if (flags.output) terminal.data(serialize({ revisions }, flags.output));
    else if (revisions.length === 0) terminal.note(words`${secretFree(keyOf(release.metadata))} has no revision yet.`);
    else terminal.printAll(timelineTable(revisions));
    for (const note of notes) terminal.note(words`note: ${note}`);
  });
}
