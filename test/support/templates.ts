/** Small templates for the tests' charts. Each takes extra YAML lines, already indented, where that is useful. */

export const configMap = (name, data = 'value: {{ .Values.value | default "one" | quote }}', metadata = '') => `
apiVersion: v1
kind: ConfigMap
metadata:
  name: ${name}
  ${metadata}
data:
  ${data}
`;

/** With `probe: ''` its container has no readiness probe, so each rollout that starts it soaks. */
export const deployment = (
  name,
  {
    image = '{{ .Values.image | default "sim/ready" }}',
    spec = '',
    container = '',
    pod = '',
    probe = 'readinessProbe: {tcpSocket: {port: 8080}}',
  } = {},
) => `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  ${spec}
  selector:
    matchLabels: {app: ${name}}
  template:
    metadata:
      labels: {app: ${name}}
    spec:
      ${pod}
      containers:
        - name: main
          image: ${image}
          ${probe}
          ${container}
`;

export const claim = (name, { metadata = '', spec = '' } = {}) => `
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ${name}
  ${metadata}
spec:
  ${spec}
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
`;

export const job = (name, { image = 'sim/ready', metadata = '', spec = '', container = '', pod = '' } = {}) => `
apiVersion: batch/v1
kind: Job
metadata:
  name: ${name}
  ${metadata}
spec:
  ${spec}
  backoffLimit: 0
  template:
    spec:
      ${pod}
      restartPolicy: Never
      containers:
        - name: main
          image: ${image}
          ${container}
`;

/** A `metadata` line that makes an object a hook. */
export const hook = (events, { weight = 0, policy = '' } = {}) =>
  `annotations: {helm.sh/hook: "${events}", helm.sh/hook-weight: "${weight}"${policy && `, helm.sh/hook-delete-policy: "${policy}"`}}`;

export const KEEP = 'annotations: {helm.sh/resource-policy: keep}';

/** A namespaced CRD of kind Widget. Give each test its own group, since CRDs are shared by the whole cluster. */
export const widgetCrd = (
  group,
  { metadata = '', schema = 'x-kubernetes-preserve-unknown-fields: true', versions = ['v1'] } = {},
) => `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.${group}
  ${metadata}
spec:
  group: ${group}
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
${versions
  .map(
    (version, index) => `    - name: ${version}
      served: true
      storage: ${index === 0}
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, ${schema}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}`,
  )
  .join('\n')}
`;

export const widget = (group, name, spec = '{}', metadata = '') => `
apiVersion: ${group}/v1
kind: Widget
metadata:
  name: ${name}
  ${metadata}
spec: ${spec}
`;

/** Renders the template only while the condition holds. */
export const when = (condition, template) => `{{- if ${condition} }}\n${template}\n{{- end }}`;

/** The first text until the value `next` is set, and then the second. */
export const either = (first, second) => `{{ if .Values.next }}${second}{{ else }}${first}{{ end }}`;

export const service = (name, spec) =>
  `\napiVersion: v1\nkind: Service\nmetadata:\n  name: ${name}\nspec:\n  ${spec}\n`;

export const autoscaler = (name) => `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: ${name}}
spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ${name}}}
`;

/** A Widget CRD whose `spec` has just these fields, all strings. */
export const widgetCrdWith = (group, ...fields) =>
  widgetCrd(group, { schema: `properties: {${fields.map((field) => `${field}: {type: string}`).join(', ')}}` });
