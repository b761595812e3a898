apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  stamp: {{ .Values.stamp | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  # The API server's time to allocate an address grows with the number of Services.
  clusterIP: None
  selector:
    app: {{ .Release.Name }}
  ports:
    - port: 80
