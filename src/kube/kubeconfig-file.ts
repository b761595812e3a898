import { z } from 'zod';
import { dig, isObject, type JsonObject, objectsAt, sameJson } from '../api/json.js';
import { parseFirstYamlDocument, YamlError } from '../yaml/yaml.js';

export class KubeconfigError extends Error {}

export interface ConfigFile {
  content: JsonObject;
  /** Where its relative paths start. */
  directory: string;
}

/** As in Go, a field that is null or missing is empty. */
function orEmpty<T extends z.ZodType>(schema: T, empty: z.output<T>): z.ZodType<NonNullable<z.output<T>>> {
  return z.preprocess((value) => value ?? empty, schema) as z.ZodType<NonNullable<z.output<T>>>;
}

const text = orEmpty(z.string(), '');
const texts = orEmpty(z.array(text), []);
const flag = orEmpty(z.boolean(), false);

const EXEC = z.object({
  apiVersion: text,
  command: text,
  args: texts,
  env: orEmpty(z.array(z.object({ name: text, value: text })), []),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: flag,
});

const SCHEMAS = {
  context: z.object({ cluster: text, user: text, namespace: text }),
  cluster: z.object({
    server: text,
    'proxy-url': text,
    'tls-server-name': text,
    'insecure-skip-tls-verify': flag,
    'certificate-authority': text,
    'certificate-authority-data': text,
    extensions: z.unknown().optional(),
  }),
  user: z.object({
    token: text,
    tokenFile: text,
    username: text,
    password: text,
    'client-certificate': text,
    'client-certificate-data': text,
    'client-key': text,
    'client-key-data': text,
    as: text,
    'as-uid': text,
    'as-groups': texts,
    'as-user-extra': orEmpty(z.record(z.string(), texts), {}),
    exec: EXEC.nullish(),
    'auth-provider': z.object({ name: text, config: orEmpty(z.record(z.string(), text), {}) }).nullish(),
  }),
};

type EntryType = keyof typeof SCHEMAS;

export type Exec = z.output<typeof EXEC>;

export interface Entry<Type extends EntryType> {
  body: z.output<(typeof SCHEMAS)[Type]>;
  /** With the keys that kubectl ignores. */
  written: unknown;
  directory: string;
}

/** A context, and the cluster and user that it names. */
export type Selection = { [Type in EntryType]: Entry<Type> };

const EXPECTED: Record<string, string> = {
  string: 'a string; put it in quotes',
  boolean: 'true or false, without quotes',
  array: 'a list',
};

/** Messages never quote the text, which holds credentials. */
export function parseKubeconfig(text: string, origin: string): JsonObject {
  try {
    const content = parseFirstYamlDocument(text) ?? {};
    if (isObject(content)) return content;
    throw new KubeconfigError(`${origin} is not a mapping with clusters, users and contexts; is it still in base64?`);
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw new KubeconfigError(`${origin} is not valid YAML (line ${error.line})`, { cause: error });
  }
}

/** A field of the wrong type is refused, as by kubectl: to ignore it could mean another namespace or wider rights. */
function checked<Type extends EntryType>(type: Type, written: unknown, directory: string): Entry<Type> {
  const { data, error } = SCHEMAS[type].safeParse(written ?? {});
  const issue = error?.issues[0];
  if (!issue) return { body: data as Entry<Type>['body'], written, directory };
  const expected = EXPECTED['expected' in issue ? String(issue.expected) : ''] ?? 'a mapping';
  throw new KubeconfigError(`"${issue.path.join('.') || type}" in the kubeconfig must be ${expected}`);
}

/** As in kubectl, the first file that has the name wins. */
function findEntry<Type extends EntryType>(files: ConfigFile[], type: Type, name: string): Entry<Type> | undefined {
  for (const { content, directory } of files) {
    const [first, ...others] = objectsAt(content, `${type}s`).filter((entry) => String(entry.name ?? '') === name);
    if (!first) continue;
    if (others.some((other) => !sameJson(other, first)))
      throw new KubeconfigError(`the kubeconfig has two different ${type}s named "${name}"; remove or rename one`);
    return checked(type, first[type], directory);
  }
  return undefined;
}

export function selectContext(files: ConfigFile[], wanted?: string): Selection {
  const name = wanted || String(files.map((file) => dig(file.content, 'current-context')).find(Boolean) ?? '');
  const context = findEntry(files, 'context', name);
  if (!context) throw new KubeconfigError(`the kubeconfig has no ${name ? `context "${name}"` : 'current context'}`);
  const cluster = findEntry(files, 'cluster', context.body.cluster);
  if (!cluster?.body.server)
    throw new KubeconfigError(`context "${name}" of the kubeconfig names no cluster with a server URL`);
  return { context, cluster, user: findEntry(files, 'user', context.body.user) ?? checked('user', {}, '') };
}
