{{- if .Values.approvers.enabled }}
{{- $name := print (include "windvane.qualifiedName" .) ":approvers" | replace ":" "." }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [windvane.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [helmreleases, helmreleasesets]
  variables:
    - name: approval
      expression: object.metadata.?annotations[?'windvane.dev/approve'].orValue('')
    - name: earlier
      expression: "oldObject == null ? '' : oldObject.metadata.?annotations[?'windvane.dev/approve'].orValue('')"
    - name: mayApprove
      expression: authorizer.requestResource.check('approve').allowed()
    - name: changesMore
      expression: >-
        object.spec != oldObject.spec
        || object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({})
        || object.metadata.?finalizers.orValue([]) != oldObject.metadata.?finalizers.orValue([])
        || object.metadata.?ownerReferences.orValue([]) != oldObject.metadata.?ownerReferences.orValue([])
        || [object, oldObject].exists(side, side.metadata.?annotations.orValue({}).exists(key,
          key != 'windvane.dev/approve'
          && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
  validations:
    - expression: variables.approval in ['', variables.earlier] || variables.mayApprove
      reason: Forbidden
      message: setting windvane.dev/approve needs the verb approve on this resource, as the ClusterRole windvane-approver gives
    # Setting an annotation takes the right to patch, which must not let an approver deploy what they like.
    - expression: >-
        oldObject == null || authorizer.requestResource.check('update').allowed()
        || !variables.mayApprove || !variables.changesMore
      reason: Forbidden
      message: an approver without the verb update may change only the annotation windvane.dev/approve
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  {{- with .Values.watchNamespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
  {{- end }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: windvane-approver
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
rules:
  - apiGroups: [windvane.dev]
    resources: [helmreleases, helmreleasesets]
    verbs: [get, list, watch, patch, approve]
{{- end }}
{{- end }}
