import { dirname } from 'node:path';
import { z } from 'zod';
import { dig, type Json } from '../../../api/json.js';
import type { ReleaseId } from '../../../helm/ownership.js';
import { keyOf } from '../../../kube/objects.js';
import { parseYamlDocuments } from '../../../yaml/yaml.js';
import { readInput } from '../../input.js';
import type { Tools } from '../../tools.js';
import { type ChartOrigin, chartAt, type Deployed } from '../chart-origin.js';
import type { WayIn } from '../draft.js';
import { basicLogin } from '../secrets/logins.js';
import { adoptionSteps, CHECK } from '../steps.js';
import {
  type Declaration,
  type DeclaredFlags,
  declaredReleases,
  filesAsData,
  inRepository,
  keyringAt,
  localChart,
  settingsFor,
} from './declaration.js';
import { clearTextOf, type Environment, environmentOf } from './helmfile-values.js';

const [text, flag, number] = [z.string().optional(), z.boolean().optional(), z.number().optional()];
const list = z.array(z.custom<Json>()).default([]);

/** What a release may set for itself, and `helmDefaults` for all. */
const options = z.object({
  timeout: number,
  historyMax: number,
  wait: flag,
  atomic: flag,
  createNamespace: flag,
  recreatePods: flag,
  skipCRDs: flag,
  skipSchemaValidation: flag,
  force: flag,
  takeOwnership: flag,
  insecureSkipTLSVerify: flag,
  plainHttp: flag,
  verify: flag,
  keyring: text,
  postRenderer: text,
});

const releaseSchema = options.extend({
  name: z.string(),
  namespace: text,
  chart: text,
  installed: flag,
  condition: text,
  needs: z.array(z.string()).default([]),
  valuesPathPrefix: text,
  values: list,
  secrets: list,
  hooks: list,
  jsonPatches: list,
  strategicMergePatches: list,
  transformers: list,
});

const repositorySchema = options.pick({ plainHttp: true, verify: true, keyring: true }).extend({
  name: z.string(),
  url: z.string().default(''),
  oci: flag,
  username: text,
  password: text,
  caFile: text,
  certFile: text,
  keyFile: text,
  passCredentials: flag,
});

/** One document of `helmfile build`, which stands for one helmfile. */
const stateSchema = z.object({
  filepath: z.string(),
  helmDefaults: options.extend({ args: z.array(z.string()).optional() }).default({}),
  repositories: z.array(repositorySchema).default([]),
  releases: z.array(releaseSchema).default([]),
  environments: z.custom<Json>().optional(),
  values: z.custom<Json>().optional(),
  renderedvalues: z.custom<Json>().optional(),
});

/** It was built from the file `source`, and its relative paths start at `directory`. */
type State = z.infer<typeof stateSchema> & { source: string; directory: string };
type HelmfileRelease = z.infer<typeof releaseSchema>;
type Repository = z.infer<typeof repositorySchema> & { directory: string };

const HOW_TO_MAKE = 'give the output of "helmfile build"';
const SOURCE_COMMENT = /^# +Source: (.+?)\r?$/m;

/** No message quotes the file, which holds secrets. */
function statesIn(content: string, origin: string): State[] {
  return content.split(/^(?=---\r?$)/m).flatMap((part) => {
    let documents: Json[];
    try {
      documents = parseYamlDocuments(part);
    } catch {
      throw new Error(`${origin} is not valid YAML; ${HOW_TO_MAKE}, without what it writes to standard error`);
    }
    return documents
      .filter((document) => document !== null)
      .map((document) => {
        const { data, error } = stateSchema.safeParse(document);
        const source = SOURCE_COMMENT.exec(part)?.[1] ?? data?.filepath ?? '';
        if (data) return { ...data, source, directory: dirname(source) };
        const problem = dig(document, 'filepath')
          ? `an unexpected ${error.issues[0]?.path.join('.')}`
          : 'a document without filepath';
        throw new Error(`${origin} has ${problem}; ${HOW_TO_MAKE}`);
      });
  });
}

/** A helmfile may use a repository that another has added. */
function repositoryOf({ chart = '' }: HelmfileRelease, state: State, all: readonly State[]): Repository | undefined {
  return [state, ...all]
    .flatMap(({ repositories, directory }) => repositories.map((each) => ({ ...each, directory })))
    .find(({ name }) => chart.startsWith(`${name}/`));
}

async function originOf(
  { chart: reference = '', plainHttp }: HelmfileRelease,
  repository: Repository | undefined,
  deployed: Deployed,
): Promise<ChartOrigin | undefined> {
  const plainHTTP = plainHttp || repository?.plainHttp || undefined;
  if (!repository) {
    const chart = chartAt(reference, deployed.version);
    return chart && { chart: { ...chart, plainHTTP } };
  }
  const { name, url, oci, directory } = repository;
  const address = oci ? `oci://${url.replace(/^oci:\/\//, '')}` : url;
  const files = { 'ca.crt': repository.caFile, 'tls.crt': repository.certFile, 'tls.key': repository.keyFile };
  return {
    chart: {
      ...inRepository(address, reference.slice(name.length + 1), deployed),
      plainHTTP,
      passCredentials: repository.passCredentials,
    },
    login: { ...basicLogin(repository.username, repository.password), ...(await filesAsData(directory, files)) },
  };
}

/** `[CONTEXT/][NAMESPACE/]NAME`, where a context may have slashes of its own. */
function neededBy({ needs }: HelmfileRelease, defaultNamespace: string): ReleaseId[] {
  return needs.map((need) => {
    const [name = '', namespace] = need.split('/').reverse();
    return { name, namespace: namespace || defaultNamespace };
  });
}

function declarationsIn(
  states: readonly State[],
  environment: Environment,
  flags: DeclaredFlags,
  defaultNamespace: string,
): Declaration[] {
  const idOf = ({ name, namespace }: HelmfileRelease): ReleaseId => ({
    name,
    namespace: namespace || defaultNamespace,
  });
  const unwanted = new Set(
    states.flatMap(({ releases }) =>
      releases
        .filter(({ installed }) => installed === false)
        .map(idOf)
        .map(keyOf),
    ),
  );
  const declare = (own: HelmfileRelease, state: State): Declaration => {
    const release = { ...state.helmDefaults, ...own };
    const repository = repositoryOf(release, state, states);
    const helmOptions = {
      ...release,
      timeoutSeconds: release.timeout,
      maxHistory: release.historyMax,
      // The output has `wait: false` among the defaults also where nobody wrote it.
      wait: own.wait,
      createNamespace: release.createNamespace ?? true,
      skipCrds: release.skipCRDs,
    };
    const dependencies = neededBy(release, defaultNamespace).filter((id) => !unwanted.has(keyOf(id)));
    const patches = [release.jsonPatches, release.strategicMergePatches, release.transformers].flat();
    const hasProgram = Boolean(release.postRenderer || release.args?.join().includes('--post-renderer'));
    const isSet = (name: keyof typeof release): boolean => [release[name]].flat().some(Boolean);
    return {
      id: idOf(release),
      isOptional: release.condition !== undefined,
      settings: settingsFor(helmOptions, dependencies, idOf(release)),
      hasPostRenderer: hasProgram || patches.length > 0,
      leftovers: (['hooks', 'args', 'force', 'takeOwnership', 'insecureSkipTLSVerify'] as const).filter(isSet),
      origin: async (deployed) => {
        const chart = repository ? undefined : localChart(state.directory, release.chart ?? '', flags);
        return chart ? { chart } : originOf(release, repository, deployed);
      },
      keyring: async () =>
        release.verify || repository?.verify ? keyringAt(state.directory, release.keyring ?? repository?.keyring) : {},
      async secrets(values) {
        const clear = await clearTextOf({ ...release, patches }, state.directory, environment);
        // What a program writes is in no file.
        const isInPatch = (text: string): boolean => (hasProgram ? clear.holdsSecret(text) : clear.isSecret(text));
        return { paths: clear.secretPathsIn(values), isInPatch };
      },
    };
  };
  return states.flatMap((state) =>
    state.releases.filter(({ installed }) => installed !== false).map((each) => declare(each, state)),
  );
}

/** The releases in the output of `helmfile build`. */
export async function fromHelmfile(
  tools: Tools,
  path: string,
  name: string | undefined,
  flags: DeclaredFlags,
): Promise<WayIn> {
  const { text: content, origin } = await readInput(path, tools.session.signal);
  const states = statesIn(content, origin);
  const declarations = declarationsIn(states, await environmentOf(states), flags, tools.session.namespace);
  return {
    releases: declaredReleases(tools, declarations, name, flags),
    steps: (subjects) => [
      CHECK,
      ['Delete the releases from your helmfile, which leaves them running. "installed: false" would uninstall them.'],
      ...adoptionSteps(subjects),
    ],
  };
}
