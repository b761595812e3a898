import { dig, isObject, type JsonObject, objectsAt, stringAt } from '../src/api/json.js';

const INTRODUCTION = `# Field reference

<!-- Generated from src/api by \`npm run generate\`. -->

Every field of Windvane's resources. \`kubectl explain wvr.spec\` gives the same descriptions. A required field is
required only when its parent is present. Defaults are applied by the operator and are not written into your objects.
`;

/** Text that Markdown shows as it is, in one table cell. */
function cell(text: string): string {
  return text.replace(/\s+/g, ' ').replace(/[\\|*<_[]/g, '\\$&');
}

function typeOf(schema: JsonObject): string {
  const { type, items, additionalProperties, enum: choices } = schema;
  if (Array.isArray(choices)) return choices.map((choice) => `\`${choice}\``).join(', ');
  if (schema['x-kubernetes-int-or-string']) return 'integer or string';
  if (isObject(items)) return `list of ${typeOf(items)}`;
  if (isObject(additionalProperties) && additionalProperties.type) return `map of ${typeOf(additionalProperties)}`;
  return typeof type === 'string' ? type : 'any';
}

/** Each schema at or below this one, with its path. */
function* walk(schema: JsonObject, path: string, required = false): Generator<[string, JsonObject, boolean]> {
  yield [path, schema, required];
  // It has HelmRelease's fields, which are listed once.
  if (path.endsWith('spec.template.spec')) return;
  const [parent, prefix] = isObject(schema.items) ? [schema.items, `${path}[]`] : [schema, path];
  for (const [name, child] of Object.entries(isObject(parent.properties) ? parent.properties : {})) {
    if (isObject(child))
      yield* walk(child, `${prefix}.${name}`, Array.isArray(parent.required) && parent.required.includes(name));
  }
}

function table(schema: JsonObject, root: string): string {
  const rows = [...walk(schema, root)].slice(1).map(([path, field, required]) => {
    const type = typeOf(field) + (required ? ', required' : '');
    return `| \`${path.slice(root.length + 1)}\` | ${type} | ${cell(stringAt(field, 'description') ?? '')} |`;
  });
  return ['| Field | Type | Meaning |', '| --- | --- | --- |', ...rows].join('\n');
}

function admissionRules(schema: JsonObject): string[] {
  return [...walk(schema, '')].flatMap(([path, field]) =>
    [...objectsAt(field, 'x-kubernetes-validations'), ...objectsAt(field, 'items', 'x-kubernetes-validations')].map(
      (rule) => `| \`${path.slice(1) || '.'}\` | ${cell(stringAt(rule, 'message') ?? '')} |`,
    ),
  );
}

function section(crd: JsonObject): string {
  const [version] = objectsAt(crd, 'spec', 'versions');
  const schema = dig(version, 'schema', 'openAPIV3Schema') as JsonObject;
  const kind = stringAt(crd, 'spec', 'names', 'kind');
  const apiVersion = `${stringAt(crd, 'spec', 'group')}/${stringAt(version, 'name')}`;
  const parts = ['spec', 'status'].flatMap((root) => {
    const part = dig(schema, 'properties', root);
    return isObject(part) ? [`### ${kind} \`${root}\``, table(part, root)] : [];
  });
  const rules = admissionRules(schema);
  return [
    `## ${kind}`,
    `${stringAt(schema, 'description')} \`${apiVersion}\`, short name \`${dig(crd, 'spec', 'names', 'shortNames')}\`.`,
    ...parts,
    ...(rules.length > 0
      ? [`### What admission refuses of a ${kind}`, ['| At | Message |', '| --- | --- |', ...rules].join('\n')]
      : []),
  ].join('\n\n');
}

/** The field reference, in Markdown. */
export function reference(crds: JsonObject[]): string {
  return `${INTRODUCTION}\n${crds.map(section).join('\n\n')}\n`;
}
