import { joined, words } from '../../api/masked.js';
import { HELM_RELEASES } from '../../api/release.js';
import { hasCode } from '../../kube/errors.js';
import { pathOf } from '../../kube/objects.js';
import type { Environment } from '../environment.js';
import type { ClusterFlags, DataFormat } from '../flags.js';
import { serialize } from '../output.js';
import { getRelease, inSession, type Session } from '../session.js';
import { ownKeysOf, sopsOf } from '../sops.js';
import { BLANK, type Terminal } from '../terminal.js';
import { type ToolFlags, withTools } from '../tools.js';
import { isNameless } from './encrypted.js';
import { finderIn, readManifests } from './files.js';
import { asMarkdown, asText } from './formats.js';
import { Preview, type Report } from './preview.js';
import { type Subject, subjectsIn } from './subjects.js';

interface DiffFlags extends ClusterFlags, ToolFlags {
  filename?: string[];
  output?: DataFormat | 'markdown';
}

/** A dry run of the resource itself finds misspelt and immutable fields. Without the right to one, they go unnoticed. */
async function checkAdmission({ client }: Session, { wanted, live }: Subject): Promise<void> {
  if (wanted === live) return;
  const body = { ...wanted, metadata: { ...wanted.metadata, resourceVersion: live?.metadata.resourceVersion } };
  const path = pathOf(HELM_RELEASES, wanted.metadata.namespace, live?.metadata.name);
  try {
    await client.request(live ? 'PUT' : 'POST', path, { body, query: { dryRun: 'All', fieldValidation: 'Strict' } });
  } catch (error) {
    if (!hasCode(error, 403, 404, 409)) throw error;
  }
}

function show(terminal: Terminal, reports: Report[], output: DiffFlags['output']): void {
  const failed = reports.filter(({ action }) => action === 'error');
  if (output === 'json' || output === 'yaml') terminal.data(serialize({ releases: reports }, output));
  else {
    const blocks = output ? reports.map(asMarkdown) : reports.filter((each) => !failed.includes(each)).map(asText);
    terminal.printAll(blocks.flatMap((lines, index) => (index > 0 ? [BLANK, ...lines] : lines)));
  }
  for (const report of failed)
    terminal.note(words`error: ${report.namespace}/${report.name}: ${joined([report.summary, ...report.notes], '. ')}`);
}

export async function diff(name: string | undefined, flags: DiffFlags, environment: Environment): Promise<void> {
  if (name === undefined && !flags.filename) throw new Error('give a release name, or a file with -f');
  const { env, signal, terminal } = environment;
  const decryption = { sops: sopsOf(flags, env), keys: () => ownKeysOf(env), signal };
  const manifests = await readManifests(flags.filename ?? [], decryption);
  const usable = manifests.flatMap(({ object, encrypted }) => (encrypted ? [] : [object]));
  const leftOut = manifests
    .filter(({ object }) => isNameless(object))
    .map(
      ({ origin, encrypted }) =>
        `An object in ${origin} has its kind or name encrypted, and ${encrypted}, so it is left out`,
    );
  const reports = await inSession(flags, environment, (session) =>
    withTools(session, flags, usable, async (tools) => {
      const live = flags.filename ? undefined : await getRelease(session, name ?? '');
      const subjects = live
        ? [{ wanted: live, live }]
        : await subjectsIn(tools, manifests, { name, namespace: flags.namespace });
      const files = { find: finderIn(manifests, session.namespace), notes: [...new Set(leftOut)] };
      const preview = (subject: Subject): Promise<Report> =>
        new Preview(tools, files, subject.wanted, subject.live).report(() => checkAdmission(session, subject));
      return Promise.all(subjects.map(preview));
    }),
  );
  const actions = new Set(reports.map(({ action }) => action));
  process.exitCode = actions.has('error') ? 2 : Number(actions.has('install') || actions.has('upgrade'));
  show(terminal, reports, flags.output);
}
