import pLimit from 'p-limit';
import { messageOf } from '../../api/failure.js';
import { type JsonObject, toJson } from '../../api/json.js';
import { integersIn } from '../../values/integers.js';
import { parsePath } from '../../values/paths.js';
import type { Environment } from '../environment.js';
import type { ClusterFlags, DataFormat } from '../flags.js';
import { serializeObjects } from '../output.js';
import { inSession } from '../session.js';
import type { Terminal } from '../terminal.js';
import { type ToolFlags, type Tools, withTools } from '../tools.js';
import { fromHelmfile } from './declared/helmfile.js';
import { fromTerraform } from './declared/terraform.js';
import { type Draft, Findings, NotToMove, type WayIn } from './draft.js';
import { type FluxImportFlags, fromFlux } from './flux/from-flux.js';
import { fromHelm, type HelmImportFlags } from './from-helm.js';
import { prove } from './proof/prove.js';
import { adoptingObjects } from './resource.js';
import { describeWithheld, namedPathsIn, printsSecrets } from './secrets/withhold.js';
import { missingDependencies, repositoriesOf, sourceSecretsOf } from './shared.js';
import { numbered } from './steps.js';

interface ImportFlags extends ClusterFlags, ToolFlags, HelmImportFlags, FluxImportFlags {
  all?: boolean;
  allowChanges?: boolean;
  fromFlux?: boolean;
  fromTerraform?: string;
  fromHelmfile?: string;
  output: DataFormat;
}

/** `values` are there once the release has been converted. */
type Result = { subject: string; values?: JsonObject } & (
  | { draft: Draft; objects: JsonObject[]; findings: Findings }
  | { reason: string; isError: boolean; warnings?: string[] }
);

const RELEASES_AT_ONCE = 4;

function checkFlags(name: string | undefined, flags: ImportFlags): void {
  const hasTool = flags.fromFlux || flags.fromTerraform !== undefined || flags.fromHelmfile !== undefined;
  if (name !== undefined && flags.all) throw new Error('give a name or --all, not both');
  if (name === undefined && !flags.all && !hasTool)
    throw new Error('give a release name, --all, --from-flux, --from-terraform or --from-helmfile');
  if (name === undefined && flags.chart) throw new Error('--chart goes with a name; use --repository CHART=URL');
  if (flags.resume && !flags.fromFlux) throw new Error('--resume goes with --from-flux');
  if (flags.fluxDefaultAccount !== undefined && !flags.fromFlux)
    throw new Error('--flux-default-account goes with --from-flux');
  for (const path of flags.secretPath ?? []) parsePath(path);
}

function wayIn(tools: Tools, name: string | undefined, flags: ImportFlags): Promise<WayIn> {
  if (flags.fromTerraform !== undefined) return fromTerraform(tools, flags.fromTerraform, name, flags);
  if (flags.fromHelmfile !== undefined) return fromHelmfile(tools, flags.fromHelmfile, name, flags);
  return flags.fromFlux ? fromFlux(tools, name, flags) : fromHelm(tools, name, flags);
}

async function importOne(
  tools: Tools,
  { subject, convert }: WayIn['releases'][number],
  flags: ImportFlags,
  isNamed: boolean,
): Promise<Result> {
  const findings = new Findings();
  try {
    const candidate = await convert(findings);
    const { values } = candidate.draft;
    // What was not carried over may be why it differs.
    const warnings = [...findings.warnings];
    const draft = await prove(tools, candidate, flags, findings);
    if (findings.changes.length > 0 && !flags.allowChanges)
      return {
        subject,
        values,
        reason: `${findings.changes.join('; ')}. --allow-changes prints it all the same`,
        isError: true,
        warnings,
      };
    findings.notes.push(...describeWithheld(draft.withheld, candidate.stored?.isDeployed ?? false));
    return { subject, values, draft, objects: adoptingObjects(draft, flags.valuesSecret ?? false), findings };
  } catch (error) {
    tools.session.signal.throwIfAborted();
    return { subject, reason: messageOf(error), isError: isNamed || !(error instanceof NotToMove) };
  }
}

function report(terminal: Terminal, result: Result): void {
  const { subject } = result;
  if ('reason' in result) {
    terminal.note(`${result.isError ? 'error' : 'note'}: ${subject} is left out: ${result.reason}`);
    for (const text of result.warnings ?? []) terminal.note(`note: ${subject}: ${text}`);
    return;
  }
  const { changes, warnings, notes } = result.findings;
  for (const text of [...changes, ...warnings]) terminal.note(`warning: ${subject}: ${text}`);
  for (const text of notes) terminal.note(`note: ${subject}: ${text}`);
}

async function printImport(tools: Tools, name: string | undefined, flags: ImportFlags): Promise<void> {
  const { session } = tools;
  const { terminal } = session;
  const way = await wayIn(tools, name, flags);
  const results = await pLimit(RELEASES_AT_ONCE).map(way.releases, (each) =>
    importOne(tools, each, flags, name !== undefined),
  );
  const printed = results.filter((result) => 'draft' in result);
  const [drafts, subjects] = [printed.map(({ draft }) => draft), printed.map(({ subject }) => subject)];
  // A misspelt path would print the very value that it was to hide.
  const named = results.flatMap(({ values = {} }) => namedPathsIn(values, flags));
  const unknown = flags.secretPath?.find((path) => !named.includes(path));
  if (unknown && drafts.length > 0)
    throw new Error(`--secret-path ${unknown} names no value; write it like a.b[0].c, with \\. for a dot in a key`);
  for (const { draft, findings } of printed)
    for (const key of await missingDependencies(session, draft, subjects))
      findings.warnings.push(`it will wait until ${key} is imported too`);

  const objects = [
    ...(printsSecrets(flags) ? sourceSecretsOf(drafts) : []),
    ...(await repositoriesOf(session, drafts)),
    ...printed.flatMap((each) => each.objects),
  ];
  if (results.some((result) => 'isError' in result && result.isError)) process.exitCode = 1;
  // JSON.stringify can't write an integer above 2^53.
  if (flags.output === 'json' && integersIn(objects).length > 0)
    terminal.data(`${toJson({ apiVersion: 'v1', kind: 'List', items: objects })}\n`);
  else if (objects.length > 0) terminal.data(serializeObjects(objects, flags.output));
  for (const result of results) report(terminal, result);
  for (const line of numbered(subjects.length > 0 ? way.steps(subjects) : [])) terminal.note(line);
}

/** It changes nothing. Standard output gets only manifests, and all that is said about them goes to standard error. */
export async function importReleases(
  name: string | undefined,
  flags: ImportFlags,
  environment: Environment,
): Promise<void> {
  checkFlags(name, flags);
  await inSession(flags, environment, (session) =>
    withTools(session, flags, [], (tools) => printImport(tools, name, flags)),
  );
}
