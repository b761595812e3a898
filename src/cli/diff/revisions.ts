import { words } from '../../api/masked.js';
import { oneLine } from '../../api/text.js';
import { type RevisionDiff, revisionDiff } from '../../views/diff/revisions.js';
import { withStored } from '../../views/stored/read.js';
import type { Environment } from '../environment.js';
import type { ClusterFlags, DataFormat } from '../flags.js';
import { serialize } from '../output.js';
import { getRelease, inSession } from '../session.js';
import { BLANK, type Line, styled } from '../terminal.js';
import { type ToolFlags, withRenderTools } from '../tools.js';
import { hunkLines, patchLines } from './formats.js';

interface RevisionFlags extends ClusterFlags, ToolFlags {
  revisions: [number, number];
  output?: DataFormat;
}

function asText({ namespace, name, from, to, summary, notes, values, changes }: RevisionDiff): Line[] {
  const sides = { before: words`revision-${from.revision}`, after: words`revision-${to.revision}` };
  const [old, next] = [words`${from.chart} ${from.version}`, words`${to.chart} ${to.version}`];
  const chart = old === next ? old : words`${old} to ${next}`;
  const headline = words`# HelmRelease ${namespace}/${name}: revision ${from.revision} to ${to.revision} (${chart}): ${summary}`;
  const ofValues = [
    BLANK,
    [styled('yellow', '# values')],
    [styled('bold', words`--- ${sides.before}/values`)],
    [styled('bold', words`+++ ${sides.after}/values`)],
    ...hunkLines(values),
  ];
  return [
    [styled('bold', oneLine(headline))],
    ...notes.map((note) => words`# ${note}`),
    ...(values ? ofValues : []),
    ...changes.flatMap((change) => patchLines(change, sides)),
  ];
}

export function diffRevisions(name: string | undefined, flags: RevisionFlags, environment: Environment): Promise<void> {
  if (name === undefined) throw new Error('give the name of the release whose revisions to compare');
  if (String(flags.output) === 'markdown') throw new Error('--revisions prints text, or with -o json or yaml');
  return inSession(flags, environment, (session) =>
    withRenderTools(session, flags, async (tools) => {
      const { terminal, signal } = session;
      const found = await withStored(session, await getRelease(session, name), tools.newDecryptor(), (stored) =>
        revisionDiff(stored, flags.revisions, { ...tools, signal }),
      );
      const { from, to, changedValues, changes } = found;
      const isSameChart = from.chart === to.chart && from.version === to.version;
      process.exitCode = Number(!isSameChart || changedValues.length + changes.length > 0);
      if (flags.output) terminal.data(serialize(found, flags.output));
      else terminal.printAll(asText(found));
    }),
  );
}
