import { stringAt } from '../../../api/json.js';
import type { Spec, ValuesSource } from '../../../api/spec.js';
import type { KubeClient } from '../../../kube/client.js';
import { CONFIG_MAPS, pathOf, SECRETS, secretData } from '../../../kube/objects.js';
import type { FluxFields } from './fields.js';

interface Context {
  client: KubeClient;
  flux: FluxFields;
  note(text: string): void;
}

type FluxValuesSource = {
  kind: string;
  name: string;
  valuesKey?: string;
  targetPath?: string;
  optional?: boolean;
  literal?: boolean;
};

/** What `helm --set`, and so Flux, does not take as a plain string, and YAML reads in the same way. */
const TYPED = /^(true|True|TRUE|false|False|FALSE|null|0|-?[1-9]\d{0,17}|"[^"\\]*"|'[^']*')$/;
const SET_SYNTAX = /^[{"']|[,\\]/;

export async function readKey(
  client: KubeClient,
  namespace: string,
  { kind, name }: { kind: string; name: string },
  key: string,
): Promise<string | undefined> {
  const resource = kind === 'Secret' ? SECRETS : CONFIG_MAPS;
  const object = await client.get(pathOf(resource, namespace, name));
  return object && (resource === SECRETS ? secretData(object)[key]?.toString() : stringAt(object, 'data', key));
}

/** Flux reads a value for `targetPath` as `--set` does, so the value that is there now decides the format. */
async function valuesSource(given: FluxValuesSource, context: Context): Promise<ValuesSource> {
  const { kind, name, valuesKey, targetPath, optional, literal } = given;
  const source = { kind, name, valuesKey, targetPath, optional };
  if (!targetPath || literal) return source;
  const text = await readKey(context.client, context.flux.namespace, given, valuesKey ?? 'values.yaml');
  if (text !== undefined && TYPED.test(text)) return { ...source, format: 'YAML' };
  const subject = `the value for ${targetPath} in ${kind} ${name}`;
  if (text === undefined) context.note(`${subject} does not exist yet; if it is no string, add format: YAML`);
  else if (SET_SYNTAX.test(text))
    throw new Error(`${subject} uses the syntax of --set; move it into a file of values, with no targetPath`);
  return source;
}

async function kubeConfig(context: Context): Promise<Spec['kubeConfig']> {
  const { flux } = context;
  const secretRef = flux.take<{ name: string; key?: string }>('kubeConfig.secretRef');
  if (!secretRef || secretRef.key) return secretRef && { secretRef };
  const has = async (key: string): Promise<boolean> =>
    Boolean(await readKey(context.client, flux.namespace, { ...secretRef, kind: 'Secret' }, key));
  const key = !(await has('value')) && (await has('value.yaml')) ? 'value.yaml' : undefined;
  return { secretRef: { ...secretRef, key } };
}

/** The settings of a Flux HelmRelease whose meaning depends on what its Secrets and ConfigMaps hold. */
export async function fluxReferences(context: Context): Promise<Pick<Spec, 'valuesFrom' | 'kubeConfig'>> {
  const sources = context.flux.take<FluxValuesSource[]>('valuesFrom');
  return {
    kubeConfig: await kubeConfig(context),
    valuesFrom: sources && (await Promise.all(sources.map((source) => valuesSource(source, context)))),
  };
}
