import { toJson } from '../api/json.js';
import { type Masked, secretFree, words } from '../api/masked.js';
import { oneLine, shortened } from '../api/text.js';
import { withStored } from '../views/stored/read.js';
import { type ExplainedValue, revisionValues } from '../views/values.js';
import { columns } from './draw/columns.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { serializeMasked } from './output.js';
import { getRelease, inSession } from './session.js';
import { decryptorOf } from './sops.js';
import { type Line, styled } from './terminal.js';

interface ValuesFlags extends ClusterFlags {
  revision?: number;
  explain?: boolean;
  sops?: string;
  output?: DataFormat;
}

const MAX_VALUE_LENGTH = 60;

function explainedTable(rows: readonly ExplainedValue[]): Line[] {
  const cells = rows.map(({ path, value, origin, source }) => [
    oneLine(path),
    shortened(secretFree(value === '***' ? value : toJson(value)) as Masked, MAX_VALUE_LENGTH),
    styled(origin === 'chart' ? 'dim' : undefined, oneLine(source ? words`${origin} (${source})` : origin)),
  ]);
  return columns([(['PATH', 'VALUE', 'ORIGIN'] as const).map((title) => styled('bold', title)), ...cells]);
}

export function values(name: string, flags: ValuesFlags, environment: Environment): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const { terminal } = session;
    const release = await getRelease(session, name, 'values');
    const view = await withStored(session, release, decryptorOf(flags, session), (stored) =>
      revisionValues(stored, flags),
    );
    const { revision, explained } = view;
    if (!explained) terminal.data(serializeMasked(view.values, flags.output ?? 'yaml'));
    else if (flags.output) terminal.data(serializeMasked({ revision, values: explained }, flags.output));
    else terminal.printAll(explainedTable(explained));
    for (const note of view.notes) terminal.note(words`note: ${note}`);
  });
}
