# Generated from charts/windvane by `npm run generate`.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: windvane
  namespace: "windvane-system"
  labels:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: windvane
      app.kubernetes.io/instance: "windvane"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "windvane"
  namespace: "windvane-system"
  labels:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: windvane-system:windvane:operator
  labels:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
    app.kubernetes.io/version: "0.1.0"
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
  # A set's HelmReleases and snapshots. Where every release has an account, the set's own account writes them.
  - apiGroups: [windvane.dev]
    resources: [helmreleases]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, delete]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "windvane-system:windvane:operator"
  labels:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "windvane-system:windvane:operator"
subjects:
  - kind: ServiceAccount
    name: "windvane"
    namespace: "windvane-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "windvane-system:windvane:deploy:cluster-admin"
  labels:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "cluster-admin"
subjects:
  - kind: ServiceAccount
    name: "windvane"
    namespace: "windvane-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: windvane
  namespace: "windvane-system"
  labels:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
    app.kubernetes.io/version: "0.1.0"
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
    resourceNames: ["windvane"]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: windvane
  namespace: "windvane-system"
  labels:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: windvane
subjects:
  - kind: ServiceAccount
    name: "windvane"
    namespace: "windvane-system"
---
apiVersion: v1
kind: Service
metadata:
  name: windvane
  namespace: "windvane-system"
  labels:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
    app.kubernetes.io/version: "0.1.0"
spec:
  clusterIP: None
  # A replica that is not ready has the most to tell.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: windvane
  namespace: "windvane-system"
  labels:
    app.kubernetes.io/name: windvane
    app.kubernetes.io/instance: "windvane"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: windvane
      app.kubernetes.io/instance: "windvane"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: windvane
        app.kubernetes.io/name: windvane
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: "windvane"
      # A Service named windvane-NAME would otherwise set WINDVANE_* variables, which are the operator's flags.
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: windvane
                    app.kubernetes.io/instance: "windvane"
      containers:
        - name: windvane
          image: "localhost/windvane:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --leader-elect
            - --multi-tenant=false
            - --operator-namespace=windvane-system
            - --cache-size=1Gi
            - --concurrency=4
            - --log-level=info
            - --release-metrics=all
            - --source-timeout=30s
          env:
            - name: WINDVANE_LISTEN
              value: ":8080"
            - name: WINDVANE_CACHE_DIR
              value: /var/cache/windvane
            - name: TMPDIR
              value: /tmp
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            - name: cache
              mountPath: /var/cache/windvane
      volumes:
        - name: tmp
          emptyDir: {}
        - name: cache
          emptyDir: {}
