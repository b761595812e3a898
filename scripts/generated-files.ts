import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { customResourceDefinitions } from '../src/api/crds.js';
import { type JsonObject, stringAt } from '../src/api/json.js';
import { toYaml } from '../src/yaml/yaml.js';
import { helm4 } from '../test/support/programs.js';
import { dashboard } from './generate-dashboard.js';
import { reference } from './generate-reference.js';
import { editorSchemas } from './generate-schemas.js';
import { valuesSchema } from './generate-values-schema.js';

const CHART = 'charts/windvane';
/** Laid out as kubeconform looks for them. */
const SCHEMAS = 'schemas/windvane.dev';
const NAMESPACE = 'windvane-system';

/** These hold nothing but generated files. */
export const GENERATED_DIRECTORIES = ['crds', 'deploy', SCHEMAS, `${CHART}/files/crds`];

/** Deleting a CRD deletes every HelmRelease, so neither Helm, Argo CD nor Flux may do so along with the operator. */
const KEEP = {
  'helm.sh/resource-policy': 'keep',
  'argocd.argoproj.io/sync-options': 'Delete=false,Prune=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

const notice = (origin: string): string => `# Generated from ${origin} by \`npm run generate\`.\n`;
const json = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;

/** The chart with its default values, but for the CRDs. */
async function renderOperator(): Promise<string> {
  const chart = fileURLToPath(new URL(`../${CHART}`, import.meta.url));
  // The schema on disk may be the outdated one that is about to be replaced.
  const flags = ['--namespace', NAMESPACE, '--set', 'crds.install=false', '--skip-schema-validation'];
  const { stdout } = await promisify(execFile)(await helm4(), ['template', 'windvane', chart, ...flags], { env: {} });
  return stdout.replace(/^(# Source: .*)?\n/gm, '');
}

/** Every generated file's content, by its path in the project. */
export async function generatedFiles(): Promise<Map<string, string>> {
  const crds = customResourceDefinitions();
  const files = new Map<string, string>();
  const kept = crds.map((crd) => {
    const file = `${stringAt(crd, 'spec', 'names', 'plural')}.yaml`;
    const text = toYaml({ ...crd, metadata: { ...(crd.metadata as JsonObject), annotations: KEEP } });
    files.set(`crds/${file}`, notice('src/api') + toYaml(crd));
    files.set(`${CHART}/files/crds/${file}`, notice('src/api') + text);
    return text;
  });
  for (const [kind, schema] of editorSchemas()) files.set(`${SCHEMAS}/${kind.toLowerCase()}_v1.json`, json(schema));
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  const deploy = {
    'namespace.yaml': toYaml({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels } }),
    'crds.yaml': kept.join('---\n'),
    'operator.yaml': await renderOperator(),
  };
  const kustomization = toYaml({
    apiVersion: 'kustomize.config.k8s.io/v1beta1',
    kind: 'Kustomization',
    resources: Object.keys(deploy),
  });
  for (const [file, text] of Object.entries({ ...deploy, 'kustomization.yaml': kustomization }))
    files.set(`deploy/${file}`, notice(CHART) + text);
  return files
    .set(`${CHART}/values.schema.json`, json(valuesSchema()))
    .set(`${CHART}/files/dashboard.json`, json(dashboard()))
    .set('docs/reference/fields.md', reference(crds));
}
