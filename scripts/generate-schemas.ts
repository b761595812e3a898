import { isObject, type JsonObject } from '../src/api/json.js';
import { API_VERSION } from '../src/api/release.js';
import { resourceSchemas } from '../src/api/resource-schema.js';

const INT_OR_STRING = 'x-kubernetes-int-or-string';

/** A CRD's OpenAPI schema as JSON Schema, which refuses unknown fields and has no CEL rules. */
function asJsonSchema(schema: JsonObject): JsonObject {
  const { properties, items, additionalProperties, nullable: _, ...rest } = schema;
  const plain = Object.fromEntries(Object.entries(rest).filter(([key]) => !key.startsWith('x-')));
  const required = (schema.required ?? []) as string[];
  const fields = Object.entries(isObject(properties) ? properties : {}).map(([name, field]) => {
    const converted = asJsonSchema(field as JsonObject);
    // A key with nothing after it is a null, which the API server drops.
    const mayBeEmpty = !required.includes(name) && (converted.type === 'object' || converted.type === 'array');
    return [name, mayBeEmpty ? { ...converted, type: [converted.type, 'null'] } : converted];
  });
  return {
    ...plain,
    ...(schema[INT_OR_STRING] && { type: ['integer', 'string'] }),
    ...(properties && { properties: Object.fromEntries(fields), additionalProperties: false }),
    ...(isObject(additionalProperties) && { additionalProperties: asJsonSchema(additionalProperties) }),
    ...(isObject(items) && { items: asJsonSchema(items) }),
  };
}

/** For editors and kubeconform, by kind. */
export function editorSchemas(): [string, JsonObject][] {
  return [...resourceSchemas()].map(([kind, schema]) => {
    const type = { apiVersion: { type: 'string', enum: [API_VERSION] }, kind: { type: 'string', enum: [kind] } };
    const required = ['apiVersion', 'kind', 'metadata', 'spec'];
    const whole = { ...schema, required, properties: { ...(schema.properties as JsonObject), ...type } };
    return [kind, { $schema: 'http://json-schema.org/draft-07/schema#', title: kind, ...asJsonSchema(whole) }];
  });
}
