import { secretFree, words } from '../api/masked.js';
import { oneLine } from '../api/text.js';
import { type OutdatedRow, outdatedRows } from '../views/outdated.js';
import { listReleases } from '../views/reader.js';
import { columns } from './draw/columns.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { serialize } from './output.js';
import { inSession, placeOf } from './session.js';
import { type Line, type Span, styled } from './terminal.js';
import { withRenderTools } from './tools.js';

const STATES: Record<OutdatedRow['state'], Span> = {
  current: styled('green', 'up to date'),
  behind: styled('yellow', 'newer in range'),
  beyondRange: styled('yellow', 'newer outside the range'),
  undeployed: styled('dim', 'not deployed'),
  unversioned: styled('dim', 'not from a repository'),
  unknown: styled('red', 'not known'),
};

function outdatedTable(releases: readonly OutdatedRow[], withNamespace: boolean): Line[] {
  const titles = ['NAMESPACE', 'NAME', 'CHART', 'CURRENT', 'IN RANGE', 'LATEST', 'STATE'] as const;
  const rows = releases.map(({ namespace, name, chart, current, inRange, latest, state }) => [
    ...[namespace, name, chart, current, inRange, latest].map((cell) => oneLine(cell ?? words`-`)),
    STATES[state],
  ]);
  return columns(
    [titles.map((title) => styled('bold', title)), ...rows].map((row) => row.slice(withNamespace ? 0 : 1)),
  );
}

export function outdated(
  flags: ClusterFlags & { selector?: string; output?: DataFormat },
  environment: Environment,
): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const { terminal, scope } = session;
    const listed = await listReleases(session, scope, flags.selector);
    // Nothing is rendered or verified, so neither program is run.
    const programs = { helm: 'helm', kustomize: 'kustomize' };
    const releases = await withRenderTools(session, programs, ({ source }) => outdatedRows(session, listed, source));
    if (flags.output) terminal.data(serialize({ releases }, flags.output));
    else if (releases.length === 0) terminal.note(words`No HelmReleases in ${secretFree(placeOf(scope))}.`);
    else terminal.printAll(outdatedTable(releases, !scope));
    for (const { namespace, name, error } of releases)
      if (error) terminal.note(words`error: ${namespace}/${name}: ${error}`);
    if (releases.some(({ error }) => error)) process.exitCode = 1;
  });
}
