{{- define "windvane.name" -}}
{{- ternary .Release.Name (printf "%s-windvane" .Release.Name) (contains "windvane" .Release.Name) -}}
{{- end }}

{{/* For RBAC objects outside the release's namespace, where two installations may meet. */}}
{{- define "windvane.qualifiedName" -}}
{{- printf "%s:%s" .Release.Namespace (include "windvane.name" .) -}}
{{- end }}

{{/* The Prometheus job of this installation's replicas. */}}
{{- define "windvane.job" -}}
{{- printf "%s/%s" .Release.Namespace (include "windvane.name" .) -}}
{{- end }}

{{- define "windvane.selectorLabels" -}}
app.kubernetes.io/name: windvane
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "windvane.labels" -}}
{{ include "windvane.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
{{- end }}

{{- define "windvane.metadata" -}}
name: {{ include "windvane.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "windvane.labels" . | nindent 2 }}
{{- end }}

{{- define "windvane.serviceAccount" -}}
{{- if and (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) }}
{{- fail "serviceAccount.create is false, so set serviceAccount.name to the account that the operator is to run as" }}
{{- end }}
{{- .Values.serviceAccount.name | default (include "windvane.name" .) | quote -}}
{{- end }}

{{- define "windvane.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "windvane.serviceAccount" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- define "windvane.image" -}}
{{- with .Values.image }}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* The operator's arguments, as a YAML list. */}}
{{- define "windvane.args" -}}
{{- $args := list "run" "--leader-elect" }}
{{- $args = append $args (printf "--multi-tenant=%t" .Values.multiTenant) }}
{{- $args = append $args (print "--operator-namespace=" .Release.Namespace) }}
{{- range $flag, $value := dict
  "allowed-cluster" .Values.allowedClusters
  "allowed-notifier" .Values.allowedNotifiers
  "allowed-source" .Values.allowedSources
  "watch-namespace" .Values.watchNamespaces
}}
{{- range $value }}{{ $args = append $args (printf "--%s=%s" $flag .) }}{{ end }}
{{- end }}
{{- range $flag, $value := dict
  "cache-size" .Values.cacheSize
  "chart-root" .Values.chartRoot
  "cluster-id" .Values.clusterId
  "concurrency" .Values.concurrency
  "default-service-account" .Values.defaultServiceAccount
  "log-level" .Values.logLevel
  "release-metrics" .Values.releaseMetrics
  "render-memory" .Values.renderMemory
  "selector" .Values.selector
  "source-timeout" .Values.sourceTimeout
}}
{{- with $value }}{{ $args = append $args (printf "--%s=%v" $flag .) }}{{ end }}
{{- end }}
{{- range .Values.extraArgs }}
{{- if contains "multi-tenant" . }}
{{- fail "extraArgs may not set --multi-tenant; set multiTenant, which also decides who may create HelmReleases" }}
{{- end }}
{{- end }}
{{- concat $args .Values.extraArgs | toYaml }}
{{- end }}
