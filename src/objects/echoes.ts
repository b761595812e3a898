import { dig, type Json, type JsonObject, sameJson } from '../api/json.js';
import type { Owners } from './managed-fields.js';

/** A field of a built-in kind that the server derives once from the field beside it, and then never again. */
interface Echo {
  field: string;
  source: string;
  derive(source: Json | undefined): Json | undefined;
}

const ECHOES: Echo[] = [
  { field: 'serviceAccount', source: 'serviceAccountName', derive: (name) => name },
  { field: 'serviceAccountName', source: 'serviceAccount', derive: (name) => name },
  {
    field: 'policyTypes',
    source: 'egress',
    derive: (rules) => (dig(rules, 0) === undefined ? ['Ingress'] : ['Ingress', 'Egress']),
  },
];

/** The fields of a map that echo a source which the merge has changed. They must go, to be derived again. */
export function staleEchoes(live: JsonObject, merged: JsonObject, owners: Owners): string[] {
  const isStale = ({ field, source, derive }: Echo): boolean =>
    merged[field] !== undefined &&
    !sameJson(live[source], merged[source]) &&
    !sameJson(merged[field], derive(merged[source])) &&
    // A tool that writes whole objects owns the server's defaults too.
    (owners.field(field).areNobody || sameJson(live[field], derive(live[source])));
  return ECHOES.filter(isStale).map(({ field }) => field);
}
