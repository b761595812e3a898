{{- if and .Values.multiTenant .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "windvane.qualifiedName" . }}:edit
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  # Never helmreleases/status: it lists the stored renders that the operator trusts.
  # Never helmreleasesets/status: it says which stages are complete or approved.
  # Never notifiers/status: it holds the messages that the operator sends.
  - apiGroups: [windvane.dev]
    resources: [helmreleases, helmreleasesets, helmrepositories, notifiers]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "windvane.qualifiedName" . }}:view
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [windvane.dev]
    resources: [helmreleases, helmreleasesets, helmrepositories, notifiers]
    verbs: [get, list, watch]
{{- end }}
