import { joined, words } from '../../api/masked.js';
import { HELM_RELEASES } from '../../api/release.js';
import type { Environment } from '../environment.js';
import type { ClusterFlags, DataFormat } from '../flags.js';
import { isNameless } from '../manifests/encrypted.js';
import { hasFiles, readManifests } from '../manifests/files.js';
import { finderIn } from '../manifests/find.js';
import { type BaseFlags, diffAgainstBase } from '../offline/diff-base.js';
import { serialize } from '../output.js';
import { inSession } from '../session.js';
import { BLANK, type Terminal } from '../terminal.js';
import { withTools } from '../tools.js';
import { checkAdmission } from './admission.js';
import { asMarkdown, asText, subjectOf } from './formats.js';
import { Preview } from './preview.js';
import type { Report } from './report.js';
import { SetPreview } from './sets/preview.js';
import { type Subject, subjectInCluster, subjectsIn } from './subjects.js';

interface DiffFlags extends ClusterFlags, BaseFlags {
  output?: DataFormat | 'markdown';
  maxLength?: number;
}

function show(terminal: Terminal, reports: Report[], { output, maxLength }: DiffFlags): void {
  const failed = reports.filter(({ action }) => action === 'error');
  if (output === 'json' || output === 'yaml') terminal.data(serialize({ releases: reports }, output));
  else if (reports.length === 0) terminal.print(words`No release changes.`);
  else if (output) terminal.printAll(asMarkdown(reports, maxLength));
  else terminal.printAll(reports.flatMap((each) => (failed.includes(each) ? [] : [BLANK, ...asText(each)])).slice(1));
  for (const report of failed)
    terminal.note(words`error: ${subjectOf(report)}: ${joined([report.summary, ...report.notes], '. ')}`);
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
      const { releases, sets, only } = hasFiles(flags)
        ? await subjectsIn(tools, manifests, { name, namespace: flags.namespace })
        : await subjectInCluster(tools, name ?? '');
      const previews = await Promise.all(sets.map((set) => SetPreview.expand(tools, set, manifests)));
      const find = finderIn([...previews.flatMap((each) => each.manifests()), ...manifests], session.namespace);
      const files = { find, notes: [...new Set(leftOut)] };
      const preview = (subject: Subject): Promise<Report> =>
        new Preview(tools, files, subject.wanted, subject.live).report(() =>
          checkAdmission(session, HELM_RELEASES, subject),
        );
      const reports = await Promise.all([
        ...releases.map(preview),
        ...previews.map((each) => each.reports(files, only)),
      ]);
      if (reports.flat().length === 0) throw only.notInFiles();
      return reports.flat();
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
