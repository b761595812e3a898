import pLimit from 'p-limit';
import { Failure } from '../../api/failure.js';
import type { Json } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import { oneLine } from '../../api/text.js';
import { Redactor } from '../../values/redactor.js';
import { maskedObject } from '../../views/diff/object-diff.js';
import { Origins } from '../../views/diff/origins.js';
import { toYaml } from '../../yaml/writer.js';
import type { Environment } from '../environment.js';
import type { DataFormat } from '../flags.js';
import { Selection } from '../manifests/selection.js';
import { serializeObjects } from '../output.js';
import { type Estate, readEstate } from './estate.js';
import { type Finding, findingText, isError, type Remark, type Severity } from './findings.js';
import { causeOf, gapsOf, OfflineRelease, type Opened } from './render.js';
import { oncePerRender } from './sets/child.js';
import type { WrittenSet } from './sets/expansion.js';
import { toldOnce } from './sets/told-once.js';
import { type OfflineFlags, type OfflineTools, RELEASES_AT_ONCE, withOfflineTools } from './tools.js';
import type { Written } from './written.js';

interface TemplateFlags extends OfflineFlags {
  showSecrets?: boolean;
  output: DataFormat;
}

interface Rendered {
  objects: { source: string; object: Json }[];
  remarks: Remark[];
}

interface Printed {
  /** `about` names the release and the template. */
  objects: { about: string; object: Json }[];
  findings: Finding[];
}

async function rendered(
  tools: OfflineTools,
  { find }: Estate,
  written: Written<HelmRelease>,
  flags: TemplateFlags,
): Promise<Rendered> {
  const redactor = new Redactor();
  const release = new OfflineRelease(tools, find, written.resource, redactor, written.guess);
  const result: Rendered = { objects: [], remarks: [] };
  const say = (severity: Severity, path: Remark['path'], text: string): void =>
    void result.remarks.push({ severity, path, message: redactor.redact(text) });
  const render = async (opened: Opened): Promise<Opened> => {
    const [objects, origins] = [await opened.render(), new Origins(redactor)];
    if (!flags.showSecrets && !(await opened.addTo(origins)))
      say('note', ['spec'], 'The chart does not render without its secret values, so its values are hidden');
    result.objects = objects.map(({ source, object }) => ({
      source,
      object: flags.showSecrets ? object : maskedObject(object, origins),
    }));
    return opened;
  };
  const opened = await release.use(render).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    if (release.mayBeOfGuess(error))
      say('warning', ['spec', 'chart'], `it does not render without a real target: ${causeOf(error)}`);
    else say('error', ['spec', 'chart'], causeOf(error));
    return undefined;
  });
  for (const { path, text } of gapsOf(release, opened?.open)) say('note', path, text);
  return result;
}

function titled(title: string, { objects }: Rendered): Printed['objects'] {
  return objects.map(({ source, object }) => ({ about: oneLine(`${title}, from ${source}`), object }));
}

/** All that the estate has, or that `only` names. */
function printAll(tools: OfflineTools, estate: Estate, only: Selection, flags: TemplateFlags): Promise<Printed[]> {
  const limit = pLimit(RELEASES_AT_ONCE);
  const render = (written: Written<HelmRelease>): Promise<Rendered> => limit(rendered, tools, estate, written, flags);
  const printRelease = async (written: Written<HelmRelease>): Promise<Printed> => {
    const result = await render(written);
    return { objects: titled(written.name, result), findings: await written.placed(result.remarks) };
  };
  const printSet = async (set: WrittenSet): Promise<Printed> => {
    const standIns = set.standIns.filter(({ example }) => !example?.isForOverride);
    const children = [...set.children, ...standIns].filter(({ resource }) => only.hasChild(resource));
    const renderOnce = oncePerRender(render);
    const results = await Promise.all(children.map(async (child) => ({ child, ...(await renderOnce(child)) })));
    return {
      objects: results.flatMap((result) => titled(result.child.name, result)),
      findings: [...(only.isOneRelease ? [] : set.notes), ...(await toldOnce(set, results))],
    };
  };
  return Promise.all([...estate.releases.map(printRelease), ...estate.sets.map(printSet)]);
}

/** Standard output gets only objects, and only if every release has rendered: a part could be taken for the whole. */
export async function template(
  name: string | undefined,
  flags: TemplateFlags,
  environment: Environment,
): Promise<void> {
  const { terminal } = environment;
  const estate = await readEstate(flags, environment);
  const only = new Selection(
    name,
    estate.releases.map(({ resource }) => resource),
  );
  const releases = estate.releases.filter(({ resource }) => only.hasRelease(resource));
  const sets = estate.sets.filter(
    ({ written, children }) =>
      only.mayHaveChildOf(written.resource) &&
      (!only.isOneRelease || written.errors.length > 0 || children.some(({ resource }) => only.hasChild(resource))),
  );
  const refusals = [
    ...estate.errors,
    ...[...releases, ...sets.map(({ written }) => written)].flatMap(({ errors }) => errors),
  ];
  if (releases.length + sets.length + refusals.length === 0) throw only.notInFiles();
  const results = await withOfflineTools(environment, flags, async (tools) =>
    refusals.length > 0 ? [] : printAll(tools, { ...estate, releases, sets }, only, flags),
  );
  const findings = [...refusals, ...results.flatMap((each) => each.findings)];
  const objects = results.flatMap((each) => each.objects);
  if (findings.some(isError)) process.exitCode = 1;
  else if (flags.output === 'json')
    terminal.data(
      serializeObjects(
        objects.map(({ object }) => object),
        'json',
      ),
    );
  else terminal.data(objects.map(({ about, object }) => `---\n# ${about}\n${toYaml(object)}`).join(''));
  for (const each of findings) terminal.note(findingText(each));
}
