import { customResourceDefinitions } from './crds.js';
import { dig, type JsonObject, stringAt } from './json.js';

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const SUBDOMAIN = `${LABEL}(\\.${LABEL})*`;
const WORD = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
export const LABEL_KEY = new RegExp(`^(${SUBDOMAIN}/)?${WORD}$`);
export const LABEL_VALUE = new RegExp(`^(${WORD})?$`);
const KEY = { type: 'string', pattern: LABEL_KEY.source };
/** What `kubectl get` prints and an apply passes over. */
const SERVERS_OWN = `generateName uid resourceVersion generation creationTimestamp deletionTimestamp selfLink
  deletionGracePeriodSeconds managedFields ownerReferences finalizers`.split(/\s+/);
const ANYTHING = { nullable: true, 'x-kubernetes-preserve-unknown-fields': true };

/** The API server checks this for every kind, so no CRD says it. */
const METADATA = {
  type: 'object',
  required: ['name'],
  properties: {
    name: { type: 'string', maxLength: 253, pattern: `^${SUBDOMAIN}$` },
    namespace: { type: 'string', maxLength: 63, pattern: `^(${LABEL})?$` },
    labels: {
      type: 'object',
      propertyNames: KEY,
      additionalProperties: { type: 'string', pattern: LABEL_VALUE.source },
    },
    annotations: { type: 'object', additionalProperties: { type: 'string' } },
    ...Object.fromEntries(SERVERS_OWN.map((name) => [name, ANYTHING])),
  },
};

let schemas: Map<string, JsonObject> | undefined;

/** For each of Windvane's kinds, all that a manifest must meet: its CRD's OpenAPI schema, with that of metadata. */
export function resourceSchemas(): ReadonlyMap<string, JsonObject> {
  schemas ??= new Map(
    customResourceDefinitions().map((crd) => {
      const schema = dig(crd, 'spec', 'versions', 0, 'schema', 'openAPIV3Schema') as JsonObject;
      const properties = { ...(schema.properties as JsonObject), metadata: METADATA, status: ANYTHING };
      return [stringAt(crd, 'spec', 'names', 'kind') ?? '', { ...schema, properties }];
    }),
  );
  return schemas;
}
