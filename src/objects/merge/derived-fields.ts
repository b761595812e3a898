import { dig, type Json, type JsonObject, sameJson } from '../../api/json.js';
import { AUTOSCALERS, groupKind, isKind, type KubeObject } from '../../kube/objects.js';
import type { Owners } from '../managed-fields.js';

/** A field of a built-in kind that the server derives once from the field beside it, and then never again. */
interface DerivedField {
  field: string;
  source: string;
  derive(source: Json | undefined): Json | undefined;
  /** A value that stays whatever the source. */
  keeps?: string;
}

const DERIVED_FIELDS: DerivedField[] = [
  { field: 'serviceAccount', source: 'serviceAccountName', derive: (name) => name },
  { field: 'serviceAccountName', source: 'serviceAccount', derive: (name) => name },
  {
    field: 'imagePullPolicy',
    source: 'image',
    derive: (image) => (/:latest(@|$)|(^|\/)[^/:@]+$/.test(String(image)) ? 'Always' : 'IfNotPresent'),
    // It runs the same image as a fresh install would, and some clusters count on the check of credentials.
    keeps: 'Always',
  },
  {
    field: 'policyTypes',
    source: 'egress',
    derive: (rules) => (dig(rules, 0) === undefined ? ['Ingress'] : ['Ingress', 'Egress']),
  },
];

/** The fields of a map that echo a source which the merge has changed. They must go, to be derived again. */
export function staleDerivedFields(live: JsonObject, merged: JsonObject, owners: Owners): string[] {
  const isStale = ({ field, source, derive, keeps }: DerivedField): boolean =>
    merged[field] !== undefined &&
    merged[field] !== keeps &&
    !sameJson(live[source], merged[source]) &&
    !sameJson(merged[field], derive(merged[source])) &&
    // A tool that writes whole objects owns the server's defaults too.
    (owners.field(field).areNobody || sameJson(live[field], derive(live[source])));
  return DERIVED_FIELDS.filter(isStale).map(({ field }) => field);
}

/** An autoscaler's target has another name in each of its two API versions, and dropping it drops both. */
export function inEitherVersion(object: KubeObject): KubeObject {
  const target = dig(object, 'spec', 'targetCPUUtilizationPercentage') ?? dig(object, 'spec', 'metrics');
  if (!isKind(object, groupKind(AUTOSCALERS)) || target === undefined) return object;
  return {
    ...object,
    spec: { metrics: target, targetCPUUtilizationPercentage: target, ...(object.spec as JsonObject) },
  };
}
