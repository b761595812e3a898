import { joined, words } from '../../api/masked.js';
import { API_VERSION, HELM_RELEASES, HELM_REPOSITORIES, type HelmRelease } from '../../api/release.js';
import { hasCode } from '../../kube/errors.js';
import { type KubeObject, LAST_APPLIED, pathOf } from '../../kube/objects.js';
import { findRelease } from '../../views/reader.js';
import type { Environment } from '../environment.js';
import type { ClusterFlags, DataFormat } from '../flags.js';
import { serialize } from '../output.js';
import { getRelease, inSession, type Session } from '../session.js';
import { BLANK, type Terminal } from '../terminal.js';
import { type ToolFlags, type Tools, withTools } from '../tools.js';
import { readObjects } from './files.js';
import { asMarkdown, asText } from './formats.js';
import { Preview, type Report } from './preview.js';

interface DiffFlags extends ClusterFlags, ToolFlags {
  filename?: string[];
  output?: DataFormat | 'markdown';
}

interface Subject {
  wanted: HelmRelease;
  live: HelmRelease | undefined;
}

async function subjectsIn(
  session: Session,
  objects: readonly KubeObject[],
  name: string | undefined,
  flags: DiffFlags,
): Promise<Subject[]> {
  const subjects: Subject[] = [];
  for (const object of objects) {
    if (object.apiVersion !== API_VERSION || object.kind === HELM_REPOSITORIES.kind) continue;
    if (object.kind !== HELM_RELEASES.kind)
      throw new Error(`the files hold a ${JSON.stringify(object.kind)}, which is no kind of ${API_VERSION}`);
    const { metadata } = object;
    if (!metadata.name) throw new Error('a HelmRelease in the files has no metadata.name');
    if (name !== undefined && metadata.name !== name) continue;
    const namespace = metadata.namespace ?? session.namespace;
    if (flags.namespace && namespace !== flags.namespace)
      throw new Error(`${metadata.name} is in namespace ${namespace}, but -n says ${flags.namespace}; leave -n out`);
    const live = await findRelease(session, namespace, metadata.name);
    // Applying a file leaves the annotations that commands have set, and replaces what an earlier apply noted.
    const { [LAST_APPLIED]: _, ...annotations } = { ...live?.metadata.annotations, ...metadata.annotations };
    const wanted = { ...object, metadata: { name: metadata.name, namespace, labels: metadata.labels, annotations } };
    subjects.push({ wanted: wanted as unknown as HelmRelease, live });
  }
  if (subjects.length === 0)
    throw new Error(`the files hold no HelmRelease ${name ? `${name} ` : ''}of ${API_VERSION}`);
  return subjects;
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
  const objects = await readObjects(flags.filename ?? [], environment.signal);
  const reports = await inSession(flags, environment, async (session) => {
    const live = flags.filename ? undefined : await getRelease(session, name ?? '');
    const subjects = live ? [{ wanted: live, live }] : await subjectsIn(session, objects, name, flags);
    const preview = (tools: Tools, subject: Subject): Promise<Report> =>
      new Preview(tools, subject.wanted, subject.live).report(() => checkAdmission(session, subject));
    return withTools(session, flags, objects, (tools) => Promise.all(subjects.map((each) => preview(tools, each))));
  });
  const actions = new Set(reports.map(({ action }) => action));
  process.exitCode = actions.has('error') ? 2 : Number(actions.has('install') || actions.has('upgrade'));
  show(environment.terminal, reports, flags.output);
}
