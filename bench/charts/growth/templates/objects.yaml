{{- if .Values.errorKilobytes }}
{{- fail (repeat (mul .Values.errorKilobytes 100 | int) "a \"b\" c:d ") }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  stamp: {{ .Values.stamp }}
  {{- range until (int .Values.keys) }}
  key{{ . }}: kept
  {{- end }}
  {{- $secrets := values .Values.secrets | sortAlpha }}
  settings: |
    {{- range until (int .Values.lines) }}
    setting{{ . }} = {{ index $secrets (mod . (len $secrets)) }} {{ $.Values.stamp }}
    {{- end }}
{{- range until (int .Values.objects) }}
---
apiVersion: v1
kind: {{ if mod . 2 }}Secret{{ else }}ConfigMap{{ end }}
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  labels:
    stamp: {{ $.Values.stamp }}
data:
  password: {{ toString . | sha1sum | b64enc }}
{{- end }}
{{- range until (int .Values.anchoredDocuments) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-anchored-{{ . }}
data:
  first: &text {{ repeat 70000 "a" }}
  {{- range until 100 }}
  copy{{ . }}: *text
  {{- end }}
{{- end }}
{{- if .Values.variables }}
---
apiVersion: v1
kind: PodTemplate
metadata:
  name: {{ .Release.Name }}
template:
  spec:
    containers:
      - name: app
        image: sim/app
        env:
          {{- range until (int .Values.variables) }}
          - {name: SETTING_{{ . }}{{ if mod . 2 }}_{{ $.Values.stamp }}{{ end }}, value: {{ $.Values.stamp }}}
          {{- end }}
{{- end }}
