{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "windvane.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The operator's own cloud identity, where its namespace is not watched.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [{{ include "windvane.serviceAccount" . }}]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "windvane.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "windvane.name" . }}
{{ include "windvane.subjects" . }}

{{- $name := include "windvane.qualifiedName" . }}
{{- $impersonatesAlways := or .Values.multiTenant .Values.defaultServiceAccount }}
{{- /* Once for each watched namespace, or once with no namespace for the whole cluster. */}}
{{- range $namespace := .Values.watchNamespaces | uniq | default (list "") }}
{{- $role := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata:
  name: {{ $name }}:operator
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "windvane.labels" $ | nindent 4 }}
rules:
  # Releases may hold any kind, and the watches on their objects are shared.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces, serviceaccounts]
    verbs: [get]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  # A cloud takes such a token in exchange for a login.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
  # Held plans, the credentials of a shared HelmRepository, and a Notifier's address.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [windvane.dev]
    resources: [helmreleases, helmreleases/status, helmreleasesets, helmrepositories, notifiers]
    verbs: [get]
  - apiGroups: [windvane.dev]
    resources: [helmreleases, helmreleases/status, notifiers/status]
    verbs: [patch, update]
  - apiGroups: [windvane.dev]
    resources: [helmreleasesets, helmreleasesets/status]
    verbs: [patch]
  # The content of a set's revisions.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [create, delete]
  {{- if not $impersonatesAlways }}
  # A set's HelmReleases and snapshots. Where every release has an account, the set's own account writes them.
  - apiGroups: [windvane.dev]
    resources: [helmreleases]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, delete]
  {{- end }}
  {{- if $namespace }}
  # Without the right to read the CRD, a dry run of a create is what shows that it is being deleted.
  - apiGroups: [windvane.dev]
    resources: [helmreleases, helmreleasesets]
    verbs: [create]
  {{- else }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [windvane.dev]
    resources: [releasepolicies]
    verbs: [get]
  - apiGroups: [windvane.dev]
    resources: [releasepolicies/status]
    verbs: [patch]
  # A claim whose class binds on first use is not waited for.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
  {{- end }}
{{- $bindings := list (list "operator" $role (print $name ":operator")) }}
{{- if and $.Values.rbac.clusterRole (not $impersonatesAlways) }}
{{- /* A binding's role cannot be changed, so the role is part of its name. */}}
{{- $bindings = append $bindings (list (print "deploy:" $.Values.rbac.clusterRole) "ClusterRole" $.Values.rbac.clusterRole) }}
{{- end }}
{{- range $bindings }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata:
  name: {{ print $name ":" (index . 0) | quote }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "windvane.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ index . 2 | quote }}
{{ include "windvane.subjects" $ }}
{{- end }}
{{- end }}
{{- if and .Values.watchNamespaces .Values.rbac.readPolicies }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:policies
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
rules:
  - apiGroups: [windvane.dev]
    resources: [releasepolicies]
    verbs: [get, list, watch]
  - apiGroups: [windvane.dev]
    resources: [releasepolicies/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}:policies
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}:policies
{{ include "windvane.subjects" . }}
{{- end }}
{{- end }}
