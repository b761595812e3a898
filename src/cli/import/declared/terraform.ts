import { z } from 'zod';
import { dig, type Json, objectsAt, tryJson } from '../../../api/json.js';
import { keyOf } from '../../../kube/objects.js';
import { parseValuesFile } from '../../../values/merge.js';
import { type Path, parsePath } from '../../../values/paths.js';
import { readInput } from '../../input.js';
import { shellWord } from '../../output.js';
import type { Tools } from '../../tools.js';
import { type ChartOrigin, chartAt, type Deployed } from '../chart-origin.js';
import type { WayIn } from '../draft.js';
import { leavesOf } from '../secrets/find.js';
import { basicLogin } from '../secrets/logins.js';
import { adoptionSteps, CHECK } from '../steps.js';
import { ClearText } from './clear-text.js';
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

const [text, flag, number] = [z.string().nullish(), z.boolean().nullish(), z.number().nullish()];
const entries = z.array(z.object({ name: z.string(), value: z.union([text, z.array(text)]).optional() })).nullish();

/** A `helm_release` of the provider's versions 2 and 3. */
const resourceSchema = z.object({
  address: z.string(),
  depends_on: z.array(z.string()).optional(),
  sensitive_values: z.json().optional(),
  values: z.object({
    name: z.string(),
    namespace: text,
    chart: text,
    repository: text,
    repository_username: text,
    repository_password: text,
    repository_ca_file: text,
    repository_cert_file: text,
    repository_key_file: text,
    pass_credentials: flag,
    verify: flag,
    keyring: text,
    values: z.array(text).nullish(),
    set: entries,
    set_list: entries,
    set_sensitive: entries,
    postrender: z.json().optional(),
    timeout: number,
    max_history: number,
    wait: flag,
    atomic: flag,
    create_namespace: flag,
    disable_webhooks: flag,
    skip_crds: flag,
    recreate_pods: flag,
    force_update: flag,
    take_ownership: flag,
  }),
});

type Resource = z.infer<typeof resourceSchema>;

const HOW_TO_MAKE = 'give the output of "terraform show -json"';

function resourcesIn(module: Json | undefined): Json[] {
  return [...objectsAt(module, 'resources'), ...objectsAt(module, 'child_modules').flatMap(resourcesIn)];
}

/** No message quotes the file, which holds secrets. */
function helmReleasesIn(content: string, origin: string): Resource[] {
  const shown = tryJson(content);
  if (shown === undefined) throw new Error(`${origin} is not JSON; ${HOW_TO_MAKE}`);
  if (!dig(shown, 'format_version')) throw new Error(`${origin} has no format_version; ${HOW_TO_MAKE}`);
  const state = dig(shown, 'prior_state') ?? shown;
  return resourcesIn(dig(state, 'values', 'root_module'))
    .filter(
      (each) => dig(each, 'type') === 'helm_release' && dig(each, 'mode') === 'managed' && !dig(each, 'deposed_key'),
    )
    .map((each) => {
      const { data, error } = resourceSchema.safeParse(each);
      if (data) return data;
      throw new Error(
        `${origin} has an unexpected ${error.issues[0]?.path.join('.')} in ${dig(each, 'address')}; ${HOW_TO_MAKE}`,
      );
    });
}

/** What cannot be parsed is not shown, and so counts as secret. */
function orNone<T>(parse: () => T): T[] {
  try {
    return [parse()];
  } catch {
    return [];
  }
}

function clearTextOf({ values: given, sensitive_values: marks }: Resource): ClearText {
  const isSensitive = (...path: Path): boolean =>
    path.some((_, last) => dig(marks, ...path.slice(0, last + 1)) === true);
  const clear = new ClearText();
  for (const [index, document] of (given.values ?? []).entries()) {
    const [values = {}] = orNone(() => parseValuesFile(document ?? '', 'values'));
    if (isSensitive('values', index)) clear.hide(leavesOf(values).map(({ path }) => path));
    else clear.show(values);
  }
  for (const list of ['set', 'set_list', 'set_sensitive'] as const)
    for (const [index, { name, value }] of (given[list] ?? []).entries()) {
      const parts = [value].flat();
      const isSecret = list === 'set_sensitive' || parts.some((_, item) => isSensitive(list, index, 'value', item));
      if (isSecret) clear.hide(orNone(() => parsePath(name)));
      else for (const part of parts) clear.showText(String(part).replace(/\\(.)/gs, '$1'));
    }
  return clear;
}

/** Undefined for a repository that `helm repo add` has named. */
async function originOf(
  { values: given }: Resource,
  deployed: Deployed,
  flags: DeclaredFlags,
): Promise<ChartOrigin | undefined> {
  const [repository, reference] = [given.repository ?? '', given.chart ?? ''];
  const local = repository.includes('://')
    ? undefined
    : localChart('.', repository ? `${repository}/${reference}` : reference, flags);
  if (local) return { chart: local };
  const chart = repository.includes('://')
    ? inRepository(repository, reference, deployed)
    : chartAt(reference, deployed.version);
  if (!chart) return undefined;
  const files = {
    'ca.crt': given.repository_ca_file,
    'tls.crt': given.repository_cert_file,
    'tls.key': given.repository_key_file,
  };
  return {
    chart: { ...chart, passCredentials: given.pass_credentials || undefined },
    login: { ...basicLogin(given.repository_username, given.repository_password), ...(await filesAsData('.', files)) },
  };
}

const idOf = ({ values }: Resource): Declaration['id'] => ({
  name: values.name,
  namespace: values.namespace || 'default',
});

/** The state names a dependency without its instance keys, and so means all of its instances. */
function dependenciesOf(resource: Resource, all: readonly Resource[]): Resource[] {
  const blockOf = (address: string): string => address.replace(/\[(?:\d+|"(?:\\.|[^"\\])*")\]/g, '');
  const named = new Set(resource.depends_on?.map(blockOf));
  return all.filter(({ address }) => named.has(blockOf(address)) && blockOf(address) !== blockOf(resource.address));
}

function declarationOf(resource: Resource, all: readonly Resource[], flags: DeclaredFlags): Declaration {
  const given = resource.values;
  const options = {
    timeoutSeconds: given.timeout,
    maxHistory: given.max_history,
    wait: given.wait,
    atomic: given.atomic,
    createNamespace: given.create_namespace,
    noHooks: given.disable_webhooks,
    skipCrds: given.skip_crds,
    recreatePods: given.recreate_pods,
  };
  return {
    id: idOf(resource),
    settings: settingsFor(options, dependenciesOf(resource, all).map(idOf), idOf(resource)),
    hasPostRenderer: [given.postrender].flat().some((each) => dig(each, 'binary_path')),
    leftovers: (['force_update', 'take_ownership'] as const).filter((name) => given[name]),
    origin: (deployed) => originOf(resource, deployed, flags),
    keyring: async () => (given.verify ? keyringAt('.', given.keyring) : {}),
    secrets: async (values) => ({ paths: clearTextOf(resource).secretPathsIn(values) }),
  };
}

/** The `helm_release` resources in the output of `terraform show -json`, for a state or a plan. */
export async function fromTerraform(
  tools: Tools,
  path: string,
  name: string | undefined,
  flags: DeclaredFlags,
): Promise<WayIn> {
  const { text: content, origin } = await readInput(path, tools.session.signal);
  const resources = helmReleasesIn(content, origin);
  const declarations = resources.map((resource) => declarationOf(resource, resources, flags));
  return {
    releases: declaredReleases(tools, declarations, name, flags),
    steps(subjects) {
      const moved = resources.filter((resource) => subjects.includes(keyOf(idOf(resource))));
      return [
        CHECK,
        [
          'Make Terraform forget the releases, and then delete their blocks. Deleting a block first would uninstall it:',
          `terraform state rm ${moved.map(({ address }) => shellWord(address)).join(' ')}`,
        ],
        ...adoptionSteps(subjects),
      ];
    },
  };
}
