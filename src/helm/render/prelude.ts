/** Template actions that run before a chart's own, for what helm has no flag that keeps values off a command line. */
import { isObject, type Json, type JsonObject } from '../../api/json.js';

/** Helm runs the deepest template first, and all templates share `.Release` and the maps in `.Values`. */
export const PRELUDE_TEMPLATE = `templates/${'z/'.repeat(30)}prelude.yaml`;

/**
 * `integers` puts back the integers that a plan names. A plan mirrors the values, with an integer's digits in its place.
 * A list cannot be changed, so it is made anew. Each subchart has its own copy of the globals.
 */
const DEFINITIONS = `
{{- define "windvane.integers" -}}
  {{- $value := get .parent .key -}}
  {{- if kindIs "string" .plan -}}
    {{- if kindIs "float64" $value }}{{ $_ := set .parent .key (int64 .plan) }}{{ end -}}
  {{- else if kindIs "map" $value -}}
    {{- range $key, $plan := .plan -}}
      {{- template "windvane.integers" (dict "parent" $value "key" $key "plan" $plan) -}}
    {{- end -}}
  {{- else if kindIs "slice" $value -}}
    {{- $items := list -}}
    {{- range $index, $item := $value -}}
      {{- $box := dict "item" $item -}}
      {{- with get $.plan (toString $index) -}}
        {{- template "windvane.integers" (dict "parent" $box "key" "item" "plan" .) -}}
      {{- end -}}
      {{- $items = append $items $box.item -}}
    {{- end -}}
    {{- $_ := set .parent .key $items -}}
  {{- end -}}
{{- end -}}
{{- define "windvane.globals" -}}
  {{- $plans := .plans -}}
  {{- with .plan.global }}{{ $plans = append $plans . }}{{ end -}}
  {{- range $plans -}}
    {{- template "windvane.integers" (dict "parent" $.chart.Values "key" "global" "plan" .) -}}
  {{- end -}}
  {{- range $name, $subchart := .chart.Subcharts -}}
    {{- template "windvane.globals" (dict "chart" $subchart "plan" (get $.plan $name | default dict) "plans" $plans) -}}
  {{- end -}}
{{- end -}}`;

function planOf(value: Json | undefined): Json | undefined {
  if (typeof value === 'bigint') return String(value);
  if (!Array.isArray(value) && !isObject(value)) return undefined;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, planOf(item)])
    .filter(([, plan]) => plan !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function restoringIntegers(plan: Json): string {
  const encoded = Buffer.from(JSON.stringify(plan)).toString('base64');
  return `${DEFINITIONS}
{{- $plan := b64dec "${encoded}" | mustFromJson -}}
{{- range $key, $below := $plan -}}
  {{- template "windvane.integers" (dict "parent" $.Values "key" $key "plan" $below) -}}
{{- end -}}
{{- template "windvane.globals" (dict "chart" $ "plan" $plan "plans" list) -}}`;
}

/** Makes templates see each `bigint` of the values as an integer, and `revision` if one is given. Empty if neither. */
export function preludeFor(values: JsonObject, revision: number | undefined): string {
  const plan = planOf(values);
  const numbering = revision === undefined ? '' : `{{- $_ := set .Release "Revision" ${revision} -}}`;
  return numbering + (plan ? restoringIntegers(plan) : '');
}
