apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  PGHOST: {{ required "database.host is required" .Values.database.host | quote }}
  PGPASSWORD: {{ required "database.password is required" .Values.database.password | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations:
        checksum/database: {{ toJson .Values.database | sha256sum }}
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
          readinessProbe:
            tcpSocket: {port: 80}
          envFrom:
            - secretRef: {name: {{ .Release.Name }}}
