import { admit } from '../../api/admission.js';
import type { JsonObject } from '../../api/json.js';
import { joined, words } from '../../api/masked.js';
import { HELM_RELEASES } from '../../api/release.js';
import { hasCode } from '../../kube/errors.js';
import { pathOf } from '../../kube/objects.js';
import { formatPath } from '../../values/paths.js';
import type { Environment } from '../environment.js';
import type { ClusterFlags, DataFormat } from '../flags.js';
import { isNameless } from '../manifests/encrypted.js';
import { hasFiles, readManifests } from '../manifests/files.js';
import { finderIn } from '../manifests/find.js';
import { type BaseFlags, diffAgainstBase } from '../offline/diff-base.js';
import { serialize } from '../output.js';
import { getRelease, inSession, type Session } from '../session.js';
import { BLANK, type Terminal } from '../terminal.js';
import { withTools } from '../tools.js';
import { asMarkdown, asText } from './formats.js';
import { Preview } from './preview.js';
import type { Report } from './report.js';
import { type Subject, subjectsIn } from './subjects.js';

interface DiffFlags extends ClusterFlags, BaseFlags {
  output?: DataFormat | 'markdown';
  maxLength?: number;
}

/** A dry run of the resource itself finds misspelt and immutable fields. Without the right to one, the CRD's rules are applied here. */
async function checkAdmission({ client }: Session, { wanted, live }: Subject): Promise<void> {
  if (wanted === live) return;
  const body = { ...wanted, metadata: { ...wanted.metadata, resourceVersion: live?.metadata.resourceVersion } };
  const path = pathOf(HELM_RELEASES, wanted.metadata.namespace, live?.metadata.name);
  try {
    await client.request(live ? 'PUT' : 'POST', path, { body, query: { dryRun: 'All', fieldValidation: 'Strict' } });
  } catch (error) {
    if (!hasCode(error, 403, 404, 409)) throw error;
    const { refusals } = await admit(wanted as JsonObject, live as JsonObject | undefined);
    if (refusals.length > 0)
      throw new Error(refusals.map(({ path, message }) => `${formatPath(path) || 'it'} ${message}`).join('; '));
  }
}

function show(terminal: Terminal, reports: Report[], { output, maxLength }: DiffFlags): void {
  const failed = reports.filter(({ action }) => action === 'error');
  if (output === 'json' || output === 'yaml') terminal.data(serialize({ releases: reports }, output));
  else if (reports.length === 0) terminal.print(words`No release changes.`);
  else if (output) terminal.printAll(asMarkdown(reports, maxLength));
  else terminal.printAll(reports.flatMap((each) => (failed.includes(each) ? [] : [BLANK, ...asText(each)])).slice(1));
  for (const report of failed)
    terminal.note(words`error: ${report.namespace}/${report.name}: ${joined([report.summary, ...report.notes], '. ')}`);
}

async function diffAgainstCluster(
  name: string | undefined,
  flags: DiffFlags,
  environment: Environment,
): Promise<Report[]> {
  if (name === undefined && !hasFiles(flags)) throw new Error('give a release name, or a file with -f');
  if (flags.kubeVersion || flags.apiVersions || flags.baseChartRoot)
    throw new Error('--kube-version, --api-versions and --base-chart-root go with --base');
  const manifests = await readManifests(flags, environment);
  const usable = manifests.flatMap(({ object, encrypted }) => (encrypted ? [] : [object]));
  const leftOut = manifests
    .filter(({ object }) => isNameless(object))
    .map(
      ({ origin, encrypted }) =>
        `An object in ${origin} has its kind or name encrypted, and ${encrypted}, so it is left out`,
    );
  return inSession(flags, environment, (session) =>
    withTools(session, flags, usable, async (tools) => {
      const live = hasFiles(flags) ? undefined : await getRelease(session, name ?? '');
      const subjects = live
        ? [{ wanted: live, live }]
        : await subjectsIn(tools, manifests, { name, namespace: flags.namespace });
      const files = { find: finderIn(manifests, session.namespace), notes: [...new Set(leftOut)] };
      const preview = (subject: Subject): Promise<Report> =>
        new Preview(tools, files, subject.wanted, subject.live).report(() => checkAdmission(session, subject));
      return Promise.all(subjects.map(preview));
    }),
  );
}

export async function diff(name: string | undefined, flags: DiffFlags, environment: Environment): Promise<void> {
  if (flags.maxLength && flags.output !== 'markdown') throw new Error('--max-length goes with -o markdown');
  const reports = await (flags.base ? diffAgainstBase : diffAgainstCluster)(name, flags, environment);
  const actions = new Set(reports.map(({ action }) => action));
  actions.delete('none');
  process.exitCode = actions.has('error') ? 2 : Number(actions.size > 0);
  show(environment.terminal, reports, flags);
}
