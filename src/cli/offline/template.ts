import pLimit from 'p-limit';
import { Failure } from '../../api/failure.js';
import type { Json } from '../../api/json.js';
import { API_VERSION, type HelmRelease } from '../../api/release.js';
import { oneLine } from '../../api/text.js';
import { Redactor } from '../../values/redactor.js';
import { maskedObject } from '../../views/diff/object-diff.js';
import { Origins } from '../../views/diff/origins.js';
import { toYaml } from '../../yaml/writer.js';
import type { Environment } from '../environment.js';
import type { DataFormat } from '../flags.js';
import { placeOf } from '../manifests/manifest.js';
import { serializeObjects } from '../output.js';
import { type Estate, readEstate, type Written } from './estate.js';
import { type Finding, finding, findingText, isError, type Severity } from './findings.js';
import { causeOf, gapsOf, OfflineRelease, type Opened } from './render.js';
import { type OfflineFlags, type OfflineTools, RELEASES_AT_ONCE, withOfflineTools } from './tools.js';

interface TemplateFlags extends OfflineFlags {
  showSecrets?: boolean;
  output: DataFormat;
}

interface Printed {
  /** `about` names the release and the template. */
  objects: { about: string; object: Json }[];
  findings: Finding[];
}

async function printed(
  tools: OfflineTools,
  { find }: Estate,
  written: Written<HelmRelease>,
  flags: TemplateFlags,
): Promise<Printed> {
  const redactor = new Redactor();
  const release = new OfflineRelease(tools, find, written.resource, redactor);
  const result: Printed = { objects: [], findings: [] };
  const say = async (severity: Severity, path: (string | number)[], text: string): Promise<void> =>
    void result.findings.push(
      finding(severity, await placeOf(written.manifest, path), written.name, redactor.redact(text)),
    );
  const render = async (opened: Opened): Promise<Opened> => {
    const [objects, origins] = [await opened.render(), new Origins(redactor)];
    if (!flags.showSecrets && !(await opened.addTo(origins)))
      await say('note', ['spec'], 'The chart does not render without its secret values, so its values are hidden');
    result.objects = objects.map(({ source, object }) => ({
      about: oneLine(`${written.name}, from ${source}`),
      object: flags.showSecrets ? object : maskedObject(object, origins),
    }));
    return opened;
  };
  const opened = await release.use(render).catch(async (error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    await say('error', ['spec', 'chart'], causeOf(error));
    return undefined;
  });
  for (const { path, text } of gapsOf(release, opened?.open)) await say('note', path, text);
  return result;
}

/** Standard output gets only objects, and only if every release has rendered: a part could be taken for the whole. */
export async function template(
  name: string | undefined,
  flags: TemplateFlags,
  environment: Environment,
): Promise<void> {
  const { terminal } = environment;
  const estate = await readEstate(flags, environment);
  const releases = estate.releases.filter(({ resource }) => name === undefined || resource.metadata.name === name);
  const refusals = [...estate.errors, ...releases.flatMap(({ errors }) => errors)];
  if (releases.length === 0 && refusals.length === 0)
    throw new Error(`the files hold no HelmRelease ${name ? `${name} ` : ''}of ${API_VERSION}`);
  const results = await withOfflineTools(environment, flags, (tools) =>
    pLimit(RELEASES_AT_ONCE).map(refusals.length > 0 ? [] : releases, (each) => printed(tools, estate, each, flags)),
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
