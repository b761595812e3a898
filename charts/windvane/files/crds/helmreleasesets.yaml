# Generated from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: helmreleasesets.windvane.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: windvane.dev
  scope: Namespaced
  names:
    kind: HelmReleaseSet
    listKind: HelmReleaseSetList
    plural: helmreleasesets
    singular: helmreleaseset
    shortNames:
      - wvset
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Chart
          type: string
          jsonPath: ".status.chart"
        - name: Version
          type: string
          jsonPath: ".status.version"
        - name: Revision
          type: integer
          jsonPath: ".status.revision"
        - name: Phase
          type: string
          jsonPath: ".status.phase"
        - name: Message
          type: string
          jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
        - name: Age
          type: date
          jsonPath: ".metadata.creationTimestamp"
      schema:
        openAPIV3Schema:
          type: object
          description: One chart on many clusters or namespaces, rolled out in stages.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                targets:
                  maxItems: 5000
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 253
                        description: "One listed target. The set's name and this one may have 62 characters together."
                      labels:
                        type: object
                        additionalProperties:
                          type: string
                        description: For stages, overrides and expressions. They are added to those of what is discovered.
                      targetNamespace:
                        type: string
                        minLength: 1
                        maxLength: 63
                        pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                        description: "Where its release lives. Default: the template's."
                      kubeConfig:
                        type: object
                        properties:
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                                maxLength: 253
                                pattern: "^[^/%]*[^/%.][^/%]*$"
                                description: "A Secret in the resource's namespace."
                              key:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: "Default: value."
                            required:
                              - name
                            description: The kubeconfig. It may name no program and no file.
                          provider:
                            type: object
                            properties:
                              name:
                                type: string
                                enum:
                                  - AWS
                                  - GCP
                                  - Azure
                                description: The cloud.
                              cluster:
                                type: string
                                minLength: 1
                                maxLength: 512
                                description: "The cloud's own name for the cluster: an ARN, projects/…/clusters/NAME, or a resource id."
                              server:
                                type: string
                                minLength: 1
                                maxLength: 2048
                                description: "The https:// URL of its API server. Default: what the cloud says of cluster."
                              caData:
                                type: string
                                minLength: 1
                                maxLength: 65536
                                description: "Its certificate authority, as PEM or the base64 of that. Default: what the cloud says of cluster, or without cluster the system's."
                            required:
                              - name
                            description: "In place of secretRef: reach an EKS, GKE or AKS cluster with the cloud identity of the release's ServiceAccount, or else the operator's."
                            x-kubernetes-validations:
                              - rule: "has(self.cluster) || (self.name != 'AWS' && has(self.server))"
                                message: "give cluster; for GCP and Azure, server alone will do too"
                        description: Deploy to another cluster.
                        x-kubernetes-validations:
                          - rule: "has(self.secretRef) != has(self.provider)"
                            message: give either secretRef or provider
                      clusters:
                        type: object
                        properties:
                          kind:
                            type: string
                            enum:
                              - Secret
                              - Cluster
                            description: "Kubeconfig Secrets, or Cluster API's Clusters with their Secrets NAME-kubeconfig. Default: Secret."
                          selector:
                            type: object
                            properties:
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                                description: Labels that must all be there.
                              matchExpressions:
                                maxItems: 64
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      minLength: 1
                                      maxLength: 317
                                      description: The label.
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                      description: How it relates to values.
                                    values:
                                      maxItems: 256
                                      type: array
                                      items:
                                        type: string
                                        maxLength: 63
                                      description: For In and NotIn.
                                  required:
                                    - key
                                    - operator
                                  x-kubernetes-validations:
                                    - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                      message: In and NotIn need values, and Exists and DoesNotExist take none
                                description: Requirements that must all hold.
                            description: "Default: all."
                          key:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: "The kubeconfig's key in each Secret. Default: value."
                        description: "One target for each matching cluster in the set's namespace."
                      namespaces:
                        type: object
                        properties:
                          selector:
                            type: object
                            properties:
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                                description: Labels that must all be there.
                              matchExpressions:
                                maxItems: 64
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      minLength: 1
                                      maxLength: 317
                                      description: The label.
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                      description: How it relates to values.
                                    values:
                                      maxItems: 256
                                      type: array
                                      items:
                                        type: string
                                        maxLength: 63
                                      description: For In and NotIn.
                                  required:
                                    - key
                                    - operator
                                  x-kubernetes-validations:
                                    - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                      message: In and NotIn need values, and Exists and DoesNotExist take none
                                description: Requirements that must all hold.
                            description: "Default: all."
                        description: One target for each matching Namespace.
                    x-kubernetes-validations:
                      - rule: "(has(self.name) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.namespaces) ? 1 : 0) == 1"
                        message: give exactly one of name, clusters and namespaces
                      - rule: "!has(self.kubeConfig) || has(self.name)"
                        message: kubeConfig goes with name
                      - rule: "!has(self.targetNamespace) || !has(self.namespaces)"
                        message: targetNamespace goes with name or clusters
                  description: Where the chart goes.
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels:
                          type: object
                          additionalProperties:
                            type: string
                          description: Labels.
                        annotations:
                          type: object
                          additionalProperties:
                            type: string
                          description: Annotations.
                      description: Set on each HelmRelease.
                    spec:
                      type: object
                      properties:
                        chart:
                          type: object
                          properties:
                            repository:
                              type: string
                              minLength: 1
                              maxLength: 2048
                              description: "An http(s):// or oci:// URL, or a HelmRepository's name."
                            repositoryNamespace:
                              type: string
                              minLength: 1
                              maxLength: 63
                              pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                              description: "Where that HelmRepository is. Default: the resource's namespace."
                            name:
                              type: string
                              minLength: 1
                              maxLength: 2048
                              description: "The chart in the repository. Alone: REPOSITORY/CHART, oci://HOST/PATH/CHART or the URL of an archive."
                            version:
                              type: string
                              minLength: 1
                              maxLength: 256
                              description: "An exact version or a range, in Helm's grammar. Default: the newest stable one; a new major version then waits for approval."
                            digest:
                              type: string
                              minLength: 1
                              maxLength: 71
                              pattern: "^(sha256:)?[0-9a-f]{64}$"
                              description: "Refuse any other chart. The sha256 of the archive or OCI manifest, or the content's, as in status.release.chartDigest."
                            path:
                              type: string
                              minLength: 1
                              maxLength: 2048
                              description: "A directory or .tgz under the operator's --chart-root; with git, one in the repository."
                            git:
                              type: object
                              properties:
                                url:
                                  type: string
                                  minLength: 1
                                  maxLength: 2048
                                  description: An https:// or SSH URL.
                                ref:
                                  type: string
                                  minLength: 1
                                  maxLength: 256
                                  description: "Branch, tag or commit. Default: the default branch."
                              required:
                                - url
                              description: A git repository that holds the chart.
                            configMapRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  pattern: "^[^/%]*[^/%.][^/%]*$"
                                  description: "A ConfigMap in the resource's namespace."
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  description: "Default: chart.tgz."
                              required:
                                - name
                              description: An archive kept in the cluster.
                            secretRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  pattern: "^[^/%]*[^/%.][^/%]*$"
                                  description: "A Secret in the resource's namespace."
                              required:
                                - name
                              description: "Credentials for the source. Keys: username, password, token, bearerToken, .dockerconfigjson, ca.crt (or caFile), tls.crt and tls.key (or certFile and keyFile), identity, known_hosts."
                            provider:
                              type: string
                              enum:
                                - AWS
                                - GCP
                                - Azure
                              description: "Log in to ECR, Artifact Registry or ACR with the cloud identity of the release's ServiceAccount, or else the operator's."
                            plainHTTP:
                              type: boolean
                              description: "Reach an OCI registry without TLS. Default: false."
                            passCredentials:
                              type: boolean
                              description: "Send the credentials also to other hosts that the repository's index names. Default: false."
                            verify:
                              type: object
                              properties:
                                provider:
                                  type: string
                                  enum:
                                    - PGP
                                    - Cosign
                                  description: "PGP checks the .prov file; Cosign checks a signature in the registry."
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                      pattern: "^[^/%]*[^/%.][^/%]*$"
                                      description: "A Secret in the resource's namespace."
                                  required:
                                    - name
                                  description: "The public keys. For identities, it may hold a trusted_root.json, which replaces that of Sigstore's public service."
                                identities:
                                  maxItems: 32
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      issuer:
                                        type: string
                                        minLength: 1
                                        maxLength: 2048
                                        description: The OIDC issuer, exactly, such as https://token.actions.githubusercontent.com.
                                      subject:
                                        type: string
                                        minLength: 1
                                        maxLength: 2048
                                        description: The email address or URL in the certificate, exactly.
                                      subjectRegex:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                        description: "In place of subject: a pattern in Go's syntax that must match all of it."
                                    required:
                                      - issuer
                                    x-kubernetes-validations:
                                      - rule: "has(self.subject) != has(self.subjectRegex)"
                                        message: give either subject or subjectRegex
                                  description: Who may have signed without a key, through Sigstore.
                              required:
                                - provider
                              description: Render the chart only if one of these keys or identities signed it.
                              x-kubernetes-validations:
                                - rule: "has(self.secretRef) || (has(self.identities) && size(self.identities) > 0)"
                                  message: give secretRef or identities, or both
                                - rule: "!has(self.identities) || self.provider == 'Cosign'"
                                  message: "identities needs provider: Cosign"
                            renderedVersion:
                              type: string
                              minLength: 1
                              maxLength: 256
                              pattern: "^[\\w.+-]+$"
                              description: "What templates see as .Chart.Version, as long as the chart's own version differs from it only after the +. It keeps a suffix that Flux added."
                            valuesFiles:
                              maxItems: 256
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 2048
                                description: "A path from the chart's directory."
                              description: "Files in the chart, or beside it in git or the chart root, merged over the chart's defaults in order."
                          description: "Where the chart is. Its content is followed: a change upgrades the release in place."
                          x-kubernetes-validations:
                            - rule: "[has(self.name), has(self.git) || has(self.path), has(self.configMapRef)].filter(given, given).size() == 1"
                              message: "give exactly one source: name (with repository), path, git or configMapRef"
                            - rule: "!has(self.repository) || has(self.name)"
                              message: repository needs name, the chart in it
                            - rule: "!has(self.name) || has(self.repository) || self.name.contains('/')"
                              message: add repository, or write name as REPOSITORY/CHART or as a URL
                            - rule: "!has(self.version) || has(self.name)"
                              message: "version goes with name; for git, use git.ref"
                        releaseName:
                          type: string
                          minLength: 1
                          maxLength: 53
                          pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
                          description: "The Helm release's name. Immutable. Default: the resource's name."
                        targetNamespace:
                          type: string
                          minLength: 1
                          maxLength: 63
                          pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                          description: "Where the release and its records live. Immutable. Default: the resource's namespace."
                        createNamespace:
                          type: boolean
                          description: "Create the target namespace if it is missing. It is never deleted. Default: false."
                        namespaceMetadata:
                          type: object
                          properties:
                            labels:
                              type: object
                              additionalProperties:
                                type: string
                              description: Labels.
                            annotations:
                              type: object
                              additionalProperties:
                                type: string
                              description: Annotations.
                          description: Set on the target namespace, if createNamespace made it for this release.
                        valuesFrom:
                          maxItems: 256
                          type: array
                          items:
                            type: object
                            properties:
                              apiVersion:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: "With fieldPath: the API version of the object. Default: v1."
                              kind:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: "ConfigMap or Secret; with fieldPath, any kind."
                              name:
                                type: string
                                minLength: 1
                                maxLength: 253
                                pattern: "^[^/%]*[^/%.][^/%]*$"
                                description: Name of the object.
                              namespace:
                                type: string
                                minLength: 1
                                maxLength: 63
                                pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                                description: "Default: the resource's namespace."
                              valuesKey:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: "The key to read. Default: values.yaml."
                              fieldPath:
                                type: string
                                minLength: 1
                                maxLength: 2048
                                description: A field of the object to read instead of a key, such as spec.clusterIP.
                              targetPath:
                                type: string
                                minLength: 1
                                maxLength: 2048
                                description: "Place the value at this path (a.b[0].c, \\. for a dot) instead of merging it at the top."
                              format:
                                type: string
                                enum:
                                  - String
                                  - YAML
                                description: "With targetPath: take the text as it is, or parse it. Default: String."
                              optional:
                                type: boolean
                                description: "Go on without it if the object or key is missing. Default: false."
                            required:
                              - kind
                              - name
                            x-kubernetes-validations:
                              - rule: "has(self.fieldPath) || self.kind in ['ConfigMap', 'Secret']"
                                message: kind must be ConfigMap or Secret, unless fieldPath is given
                              - rule: "!has(self.fieldPath) || !has(self.valuesKey)"
                                message: give valuesKey or fieldPath, not both
                          description: Values from other objects, merged in order. A change upgrades the release.
                        values:
                          description: Values, merged over valuesFrom.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        set:
                          maxItems: 1024
                          type: array
                          items:
                            type: object
                            properties:
                              path:
                                type: string
                                minLength: 1
                                maxLength: 2048
                                description: "A path such as a.b[0].c, with \\. for a dot."
                              value:
                                description: "Any value. null, or none, removes the chart's default."
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              expr:
                                type: string
                                minLength: 1
                                maxLength: 4096
                                description: "In place of value: CEL over values, as the spec has merged them so far, such as \"cdn.\" + values.domain."
                            required:
                              - path
                            x-kubernetes-validations:
                              - rule: "!has(self.expr) || size(dyn(self)) <= 2"
                                message: give value or expr, not both
                          description: Single values, set last.
                        decryption:
                          type: object
                          properties:
                            secretRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  pattern: "^[^/%]*[^/%.][^/%]*$"
                                  description: "A Secret in the resource's namespace."
                              required:
                                - name
                              description: The age keys, in entries whose names end in .agekey.
                          required:
                            - secretRef
                          description: Decrypts the files of valuesFrom and chart.valuesFiles that SOPS has encrypted.
                        reuseValues:
                          type: boolean
                          description: "Start from the values of the last deployed revision that Windvane wrote or adopted. Default: false."
                        reusePaths:
                          maxItems: 1024
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 2048
                            description: "A path such as a.b[0].c, with \\. for a dot."
                          description: Secret values that come from the last deployed revision, unless valuesFrom, values or set give them. With no such revision, the release waits.
                        skipSchemaValidation:
                          type: boolean
                          description: "Do not check the values against the chart's values.schema.json. Default: false."
                        postRenderers:
                          maxItems: 32
                          type: array
                          items:
                            type: object
                            properties:
                              kustomize:
                                type: object
                                properties:
                                  patches:
                                    maxItems: 256
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        patch:
                                          type: string
                                          minLength: 1
                                          maxLength: 262144
                                          description: A strategic merge patch or a JSON 6902 patch, as YAML or JSON.
                                        target:
                                          type: object
                                          properties:
                                            group:
                                              type: string
                                              maxLength: 253
                                              description: "API group; \"\" is the core group."
                                            kind:
                                              type: string
                                              minLength: 1
                                              maxLength: 253
                                              description: Kind.
                                            name:
                                              type: string
                                              minLength: 1
                                              maxLength: 253
                                              description: Name.
                                            namespace:
                                              type: string
                                              minLength: 1
                                              maxLength: 253
                                              description: Namespace.
                                            labelSelector:
                                              type: string
                                              minLength: 1
                                              maxLength: 2048
                                              description: Label selector, as kubectl takes it.
                                            version:
                                              type: string
                                              minLength: 1
                                              maxLength: 253
                                              description: API version.
                                            annotationSelector:
                                              type: string
                                              minLength: 1
                                              maxLength: 2048
                                              description: Annotation selector.
                                          description: The objects to patch, as kustomize selects them.
                                      required:
                                        - patch
                                    description: Patches, applied in order.
                                  images:
                                    maxItems: 256
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          maxLength: 2048
                                          description: The image to replace, without its tag.
                                        newName:
                                          type: string
                                          minLength: 1
                                          maxLength: 2048
                                          description: Its new name.
                                        newTag:
                                          type: string
                                          minLength: 1
                                          maxLength: 2048
                                          description: Its new tag.
                                        digest:
                                          type: string
                                          minLength: 1
                                          maxLength: 2048
                                          description: Its new digest.
                                      required:
                                        - name
                                    description: Image replacements.
                                description: Changes made by kustomize.
                            required:
                              - kustomize
                          description: Changes to the rendered objects and hooks, in order.
                        commonMetadata:
                          type: object
                          properties:
                            labels:
                              type: object
                              additionalProperties:
                                type: string
                              description: Labels.
                            annotations:
                              type: object
                              additionalProperties:
                                type: string
                              description: Annotations.
                          description: Set on every rendered object, but not on pod templates or selectors.
                        postRenderHooks:
                          type: boolean
                          description: "Apply postRenderers and commonMetadata to hooks too, which Helm 3 does not. Default: true."
                        dependsOn:
                          maxItems: 256
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                                maxLength: 253
                                pattern: "^[^/%]*[^/%.][^/%]*$"
                                description: Name of the object.
                              namespace:
                                type: string
                                minLength: 1
                                maxLength: 63
                                pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                                description: "Default: the resource's namespace."
                              apiVersion:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: "Default: windvane.dev/v1 for a HelmRelease, otherwise v1."
                              kind:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: "Default: HelmRelease."
                              readyExpr:
                                type: string
                                minLength: 1
                                maxLength: 4096
                                description: "CEL over self that says when the object is ready. Default: the usual rules for its kind."
                            required:
                              - name
                            x-kubernetes-validations:
                              - rule: "!has(self.apiVersion) || has(self.kind)"
                                message: apiVersion needs kind
                          description: What must be ready before the release is fetched, installed or upgraded.
                        interval:
                          type: string
                          maxLength: 32
                          description: "How often the source is checked. Default: 10m."
                          x-kubernetes-validations:
                            - rule: "self.matches('^(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|ms|s|m|h))+$') && duration(self) >= duration('1s')"
                              message: "write a duration of at least 1s, such as 30s, 5m or 1h30m; the largest unit is h"
                        timeout:
                          type: string
                          maxLength: 32
                          description: "The limit for each hook and for readiness. Default: 5m."
                          x-kubernetes-validations:
                            - rule: "self.matches('^(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|ms|s|m|h))+$') && duration(self) >= duration('1s')"
                              message: "write a duration of at least 1s, such as 30s, 5m or 1h30m; the largest unit is h"
                        suspend:
                          type: boolean
                          description: "Change nothing unasked. Deleting a suspended resource orphans the release. Default: false."
                        wait:
                          type: boolean
                          description: "Wait until the objects are ready. Default: true."
                        soak:
                          type: string
                          maxLength: 32
                          description: "How long the objects must stay ready, with no container restarting, before the revision is deployed. 0s turns it off. Default: 3s where a new container has no readiness probe, and otherwise none."
                          x-kubernetes-validations:
                            - rule: "self.matches('^(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|ms|s|m|h))+$') && duration(self) >= duration('0s')"
                              message: "write a duration of at least 0s, such as 30s, 5m or 1h30m; the largest unit is h"
                        hooks:
                          type: boolean
                          description: "Run the chart's hooks. Default: true."
                        healthChecks:
                          maxItems: 256
                          type: array
                          items:
                            type: object
                            properties:
                              target:
                                type: object
                                properties:
                                  group:
                                    type: string
                                    maxLength: 253
                                    description: "API group; \"\" is the core group."
                                  kind:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    description: Kind.
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    description: Name.
                                  namespace:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    description: Namespace.
                                  labelSelector:
                                    type: string
                                    minLength: 1
                                    maxLength: 2048
                                    description: Label selector, as kubectl takes it.
                                description: Selects the objects that match every field given.
                              ready:
                                type: string
                                minLength: 1
                                maxLength: 4096
                                description: "CEL over self: true when the object is ready. \"true\" exempts it."
                              failed:
                                type: string
                                minLength: 1
                                maxLength: 4096
                                description: "CEL over self: true when waiting longer is useless."
                            required:
                              - target
                              - ready
                          description: Replace the readiness rules for some objects. The first match wins.
                        test:
                          type: object
                          properties:
                            enable:
                              type: boolean
                              description: "Run the chart's tests after each rollout. Default: false."
                            ignoreFailures:
                              type: boolean
                              description: "Deploy even if a test fails. Default: false."
                          description: "The chart's tests."
                        crds:
                          type: string
                          enum:
                            - Apply
                            - Create
                            - Skip
                          description: "For the chart's crds/: create and update, only create, or neither. They are never deleted. Default: Apply."
                        force:
                          type: boolean
                          description: "Recreate just the objects whose immutable fields changed. Default: false."
                        recreatePods:
                          type: boolean
                          description: "Restart the workloads with each upgrade. Default: false."
                        onFailure:
                          type: string
                          enum:
                            - Retry
                            - Rollback
                          description: "Retry in place, or roll back to the last deployed revision between attempts. Default: Retry."
                        retry:
                          type: object
                          properties:
                            initialDelay:
                              type: string
                              maxLength: 32
                              description: "The first pause. It doubles, with jitter. Default: 5s."
                              x-kubernetes-validations:
                                - rule: "self.matches('^(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|ms|s|m|h))+$') && duration(self) >= duration('100ms')"
                                  message: "write a duration of at least 100ms, such as 30s, 5m or 1h30m; the largest unit is h"
                            maxDelay:
                              type: string
                              maxLength: 32
                              description: "The longest pause. Default: 5m."
                              x-kubernetes-validations:
                                - rule: "self.matches('^(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|ms|s|m|h))+$') && duration(self) >= duration('100ms')"
                                  message: "write a duration of at least 100ms, such as 30s, 5m or 1h30m; the largest unit is h"
                            limit:
                              type: integer
                              minimum: 0
                              maximum: 2147483647
                              description: "Attempts after the first. Default: none, or 3 under Rollback."
                          description: How a failure is retried. New inputs or the reconcile annotation reset the count.
                        approval:
                          type: string
                          enum:
                            - Never
                            - Always
                            - Destructive
                          description: "Which plans wait for the approve annotation. Destructive holds one that would lose stored data, such as a claim, a field of a CRD that is in use, or the generated password to a volume. Default: Destructive."
                        protect:
                          maxItems: 256
                          type: array
                          items:
                            type: object
                            properties:
                              group:
                                type: string
                                maxLength: 253
                                description: "API group; \"\" is the core group."
                              kind:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: Kind.
                              name:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: Name.
                              namespace:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: Namespace.
                              labelSelector:
                                type: string
                                minLength: 1
                                maxLength: 2048
                                description: Label selector, as kubectl takes it.
                            description: Selects the objects that match every field given.
                          description: Objects whose deletion loses data, besides claims, volumes, Namespaces, CRDs, what owns a claim and the Secrets that open one.
                        windows:
                          maxItems: 64
                          type: array
                          items:
                            type: object
                            properties:
                              kind:
                                type: string
                                enum:
                                  - Allow
                                  - Deny
                                description: "Deny wins over Allow. Default: Allow."
                              schedule:
                                type: string
                                minLength: 1
                                maxLength: 256
                                description: "A cron line: when the window opens."
                              duration:
                                type: string
                                maxLength: 32
                                description: How long it stays open.
                                x-kubernetes-validations:
                                  - rule: "self.matches('^(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|ms|s|m|h))+$') && duration(self) >= duration('1s')"
                                    message: "write a duration of at least 1s, such as 30s, 5m or 1h30m; the largest unit is h"
                              timeZone:
                                type: string
                                minLength: 1
                                maxLength: 64
                                description: "An IANA time zone, for schedule and for dates without an offset. Default: UTC."
                              from:
                                type: string
                                minLength: 1
                                maxLength: 64
                                description: The window starts at this date or time, such as 2027-12-20 or 2027-12-20T18:00.
                              until:
                                type: string
                                minLength: 1
                                maxLength: 64
                                description: "The window ends at this time; a bare date includes that day."
                            x-kubernetes-validations:
                              - rule: has(self.schedule) == has(self.duration)
                                message: schedule and duration go together
                              - rule: "has(self.schedule) || has(self.from) || has(self.until)"
                                message: give schedule and duration, or from and until
                          description: "When upgrades may start. Installs and rollbacks are not held. Default: always."
                        drift:
                          type: object
                          properties:
                            mode:
                              enum:
                                - "Off"
                                - Warn
                                - Correct
                                - false
                              description: "What to do when a live object differs from the release. YAML reads a bare Off as false. Default: Warn."
                              x-kubernetes-preserve-unknown-fields: true
                            ignore:
                              maxItems: 256
                              type: array
                              items:
                                type: object
                                properties:
                                  target:
                                    type: object
                                    properties:
                                      group:
                                        type: string
                                        maxLength: 253
                                        description: "API group; \"\" is the core group."
                                      kind:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        description: Kind.
                                      name:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        description: Name.
                                      namespace:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        description: Namespace.
                                      labelSelector:
                                        type: string
                                        minLength: 1
                                        maxLength: 2048
                                        description: Label selector, as kubectl takes it.
                                    description: Selects the objects that match every field given.
                                  paths:
                                    maxItems: 256
                                    type: array
                                    items:
                                      type: string
                                      maxLength: 1024
                                      pattern: "^(\\/.*)?$"
                                    description: "JSON pointers, such as /spec/replicas. Default: the whole object."
                              description: Differences that are not drift.
                          description: Changes made to the objects by others.
                        maxHistory:
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                          description: "How many release records to keep; 0 keeps all. Default: 10."
                        deletionPolicy:
                          type: string
                          enum:
                            - Uninstall
                            - Purge
                            - Orphan
                          description: "On deletion of this resource: uninstall but leave protected objects, uninstall exactly as helm does, or leave the release. Default: Uninstall."
                        serviceAccountName:
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: "^[^/%]*[^/%.][^/%]*$"
                          description: Every read, lookup and write for this release runs as this account.
                        kubeConfig:
                          type: object
                          properties:
                            secretRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  pattern: "^[^/%]*[^/%.][^/%]*$"
                                  description: "A Secret in the resource's namespace."
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  description: "Default: value."
                              required:
                                - name
                              description: The kubeconfig. It may name no program and no file.
                            provider:
                              type: object
                              properties:
                                name:
                                  type: string
                                  enum:
                                    - AWS
                                    - GCP
                                    - Azure
                                  description: The cloud.
                                cluster:
                                  type: string
                                  minLength: 1
                                  maxLength: 512
                                  description: "The cloud's own name for the cluster: an ARN, projects/…/clusters/NAME, or a resource id."
                                server:
                                  type: string
                                  minLength: 1
                                  maxLength: 2048
                                  description: "The https:// URL of its API server. Default: what the cloud says of cluster."
                                caData:
                                  type: string
                                  minLength: 1
                                  maxLength: 65536
                                  description: "Its certificate authority, as PEM or the base64 of that. Default: what the cloud says of cluster, or without cluster the system's."
                              required:
                                - name
                              description: "In place of secretRef: reach an EKS, GKE or AKS cluster with the cloud identity of the release's ServiceAccount, or else the operator's."
                              x-kubernetes-validations:
                                - rule: "has(self.cluster) || (self.name != 'AWS' && has(self.server))"
                                  message: "give cluster; for GCP and Azure, server alone will do too"
                          description: Deploy to another cluster.
                          x-kubernetes-validations:
                            - rule: "has(self.secretRef) != has(self.provider)"
                              message: give either secretRef or provider
                      required:
                        - chart
                      description: "The spec of each HelmRelease. releaseName defaults to the set's name."
                      x-kubernetes-validations:
                        - rule: "!has(self.soak) || !has(self.wait) || self.wait || duration(self.soak) == duration('0s')"
                          message: "soak is a part of the wait for readiness; remove wait: false, or remove soak"
                        - rule: "!has(self.namespaceMetadata) || (has(self.createNamespace) && self.createNamespace)"
                          message: "namespaceMetadata needs createNamespace: true"
                        - rule: "!has(self.suspend) || !self.suspend"
                          message: "use the set's own suspend, or that of one HelmRelease"
                  required:
                    - spec
                  description: The HelmRelease that each target gets, under the name SET-TARGET.
                overrides:
                  maxItems: 256
                  type: array
                  items:
                    type: object
                    properties:
                      selector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                            description: Labels that must all be there.
                          matchExpressions:
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                  description: The label.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How it relates to values.
                                values:
                                  maxItems: 256
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 63
                                  description: For In and NotIn.
                              required:
                                - key
                                - operator
                              x-kubernetes-validations:
                                - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                  message: In and NotIn need values, and Exists and DoesNotExist take none
                            description: Requirements that must all hold.
                        description: "The targets that get it. Default: all."
                      values:
                        description: "Merged over the template's values."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      set:
                        maxItems: 1024
                        type: array
                        items:
                          type: object
                          properties:
                            path:
                              type: string
                              minLength: 1
                              maxLength: 2048
                              description: "A path such as a.b[0].c, with \\. for a dot."
                            value:
                              description: "Any value. null, or none, removes the chart's default."
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                            expr:
                              type: string
                              minLength: 1
                              maxLength: 4096
                              description: "In place of value: CEL over values, as the spec has merged them so far, such as \"cdn.\" + values.domain."
                          required:
                            - path
                          x-kubernetes-validations:
                            - rule: "!has(self.expr) || size(dyn(self)) <= 2"
                              message: give value or expr, not both
                        description: "Set after the template's."
                  description: Values for some targets, merged in order.
                setFromTarget:
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      path:
                        type: string
                        minLength: 1
                        maxLength: 2048
                        description: "A path such as a.b[0].c, with \\. for a dot."
                      expr:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: CEL over target, which has name, labels and annotations.
                    required:
                      - path
                      - expr
                  description: "Values that are worked out for each target. They are set before the template's set, whose expressions can read them."
                stages:
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 63
                        pattern: "^[A-Za-z0-9]([-\\w.]*[A-Za-z0-9])?$"
                        description: Its name.
                      selector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                            description: Labels that must all be there.
                          matchExpressions:
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                  description: The label.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How it relates to values.
                                values:
                                  maxItems: 256
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 63
                                  description: For In and NotIn.
                              required:
                                - key
                                - operator
                              x-kubernetes-validations:
                                - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                  message: In and NotIn need values, and Exists and DoesNotExist take none
                            description: Requirements that must all hold.
                        description: A target is in the first stage that selects it, or else in the last, which needs none.
                      maxParallel:
                        description: "How many targets change at once: a number, or a percentage, rounded down but at least 1. Default: all."
                        pattern: "^([1-9][0-9]{0,8}|(100|[1-9][0-9]?)%)$"
                        minimum: 1
                        x-kubernetes-int-or-string: true
                      maxFailed:
                        description: "How many failed, suspended or rolled back targets may be left behind. Default: 0."
                        pattern: "^(0%?|[1-9][0-9]{0,8}|(100|[1-9][0-9]?)%)$"
                        minimum: 0
                        x-kubernetes-int-or-string: true
                      maxUnreachable:
                        description: "How many targets whose cluster does not answer may be left behind. Default: 0."
                        pattern: "^(0%?|[1-9][0-9]{0,8}|(100|[1-9][0-9]?)%)$"
                        minimum: 0
                        x-kubernetes-int-or-string: true
                      soak:
                        type: string
                        maxLength: 32
                        description: "How long the stage must stay Ready and Healthy before the next starts. Default: none."
                        x-kubernetes-validations:
                          - rule: "self.matches('^(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|ms|s|m|h))+$') && duration(self) >= duration('0s')"
                            message: "write a duration of at least 0s, such as 30s, 5m or 1h30m; the largest unit is h"
                      approval:
                        type: boolean
                        description: "Wait for windvane.dev/approve, with the id in status.approval.id. Default: false."
                    required:
                      - name
                  description: "The order in which targets get a change. Default: one stage."
                onFailure:
                  type: string
                  enum:
                    - Halt
                    - Rollback
                  description: "When more targets fail than maxFailed allows: stop, or also return them all to the last complete revision. Default: Halt."
                removal:
                  type: string
                  enum:
                    - Approve
                    - Orphan
                    - Uninstall
                  description: "For the HelmRelease of a target that no longer matches: delete it once that is approved, let go of it, or delete it. Default: Approve."
                deletionPolicy:
                  type: string
                  enum:
                    - Orphan
                    - Uninstall
                  description: "On deletion of the set: leave its HelmReleases, or delete them, last stage first. Default: Orphan."
                suspend:
                  type: boolean
                  description: "Write no HelmRelease. Deleting a suspended set leaves them all. Default: false."
              required:
                - targets
                - template
              description: The fleet that is wanted.
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - WAITING
                    - DEPLOYING
                    - DEPLOYED
                    - FAILED
                    - UNINSTALLING
                  description: The state in one word.
                observedGeneration:
                  type: integer
                  minimum: -1
                  maximum: 9007199254740991
                  description: The generation that this status describes.
                  default: -1
                revision:
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                  description: "The newest revision: one chart, with the template and the content of its valuesFrom."
                chart:
                  type: string
                  description: "That revision's chart."
                version:
                  type: string
                  description: "The chart's version."
                lastCompleteRevision:
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                  description: The last revision that went through every stage.
                stages:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: Its name.
                      total:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                        description: Its targets.
                      updated:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                        description: Those that have been given the newest revision.
                      ready:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                        description: Those of them that are Ready and Healthy.
                      failed:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                        description: Its targets that have failed or are unhealthy.
                      unreachable:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                        description: Its targets whose cluster does not answer.
                      state:
                        type: string
                        enum:
                          - Pending
                          - AwaitingApproval
                          - Progressing
                          - Waiting
                          - Soaking
                          - Complete
                          - Halted
                          - RolledBack
                          - Empty
                        description: How far the newest revision has come in it.
                      soakEndsAt:
                        type: string
                        description: When its soak ends, unless health breaks.
                    required:
                      - name
                      - total
                      - updated
                      - ready
                      - failed
                      - state
                  description: The stages, in order. Absent while a fault stops the set itself.
                approval:
                  type: object
                  properties:
                    id:
                      type: string
                      description: The value for the windvane.dev/approve annotation.
                    summary:
                      type: string
                      description: What approving does.
                    destructive:
                      type: boolean
                      description: Whether it uninstalls releases.
                  required:
                    - id
                    - summary
                  description: What waits for an approval.
                problems:
                  type: array
                  items:
                    type: object
                    properties:
                      target:
                        type: string
                        description: "The target's name."
                      kind:
                        type: string
                        description: HelmRelease.
                      namespace:
                        type: string
                        description: Its namespace.
                      name:
                        type: string
                        description: Its name.
                      reason:
                        type: string
                        description: The cause, in one word.
                      message:
                        type: string
                        description: The cause, for people.
                    required:
                      - target
                      - kind
                      - namespace
                      - name
                      - reason
                      - message
                  description: "The targets that fail, wait or are left alone, the gravest first; at most 20."
                moreProblems:
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                  description: How many more there are.
                observedToken:
                  type: string
                  description: The value of windvane.dev/observe, once the inputs have been read anew for it.
                lastHandled:
                  type: object
                  properties:
                    reconcile:
                      type: string
                      description: Of windvane.dev/reconcile.
                    requestedAt:
                      type: string
                      description: Of reconcile.fluxcd.io/requestedAt.
                    approve:
                      type: string
                      description: Of windvane.dev/approve.
                  description: The annotation values that have been acted on.
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Ready, Reconciling, Stalled, SourceReady or UpdatePending.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        description: The cause, in one word.
                      message:
                        type: string
                        description: The cause, for people.
                      observedGeneration:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                        description: The generation that it describes.
                      lastTransitionTime:
                        type: string
                        description: When status last changed.
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  description: Standard conditions.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                ledger:
                  type: object
                  properties:
                    lineage:
                      type: string
                      description: What its HelmReleases know the set by. It outlasts a restore from backup.
                    account:
                      type: string
                      description: The ServiceAccount that the set acts as.
                    revisions:
                      type: array
                      items:
                        type: object
                        properties:
                          number:
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                            description: Its number.
                          id:
                            type: string
                            description: The digest of its content.
                          chart:
                            type: string
                            description: "The chart's name."
                          version:
                            type: string
                            description: "The chart's version."
                          parts:
                            type: object
                            properties:
                              chart:
                                type: string
                                description: Of the chart.
                              values:
                                type: string
                                description: Of the values.
                              template:
                                type: string
                                description: Of the rest.
                            required:
                              - chart
                              - values
                              - template
                            description: Digests, which tell what has changed.
                          causes:
                            type: array
                            items:
                              type: string
                              enum:
                                - Install
                                - Chart
                                - Values
                                - Template
                                - Retry
                              description: One cause.
                            description: Why it was made.
                          startedAt:
                            type: string
                            description: When it was made.
                          outcome:
                            type: string
                            enum:
                              - Complete
                              - Superseded
                              - RolledBack
                            description: How its rollout ended.
                          endedAt:
                            type: string
                            description: When that was.
                        required:
                          - number
                          - id
                          - chart
                          - version
                          - parts
                          - causes
                          - startedAt
                      description: The last revisions and those in use, oldest first.
                    complete:
                      type: integer
                      minimum: 0
                      maximum: 2147483647
                      description: The last revision that went through every stage.
                    stages:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: "The stage's name."
                          completed:
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                            description: The last revision that it has completed.
                          hasHadTargets:
                            type: boolean
                            description: Whether it needs an approval to be skipped for having none.
                          approved:
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                            description: The last revision that was approved for it.
                          wellSince:
                            type: string
                            description: Since when its targets have been Ready and Healthy with the newest revision.
                          checkedAt:
                            type: string
                            description: When targets were first asked for a fresh look on its behalf.
                        required:
                          - name
                      description: How far each stage has come.
                    source:
                      type: object
                      properties:
                        digest:
                          type: string
                          description: Of all of it.
                        place:
                          type: string
                          description: Of the fields that pick a chart.
                      required:
                        - digest
                        - place
                      description: "Digests of the template's chart field that gave the newest revision."
                    approvedChart:
                      type: string
                      description: The digest of a chart that needed an approval, and has it.
                    rolledBackFor:
                      type: string
                      description: The failure for which the newest revision was rolled back.
                    strays:
                      type: object
                      properties:
                        digest:
                          type: string
                          description: Of their UIDs.
                        since:
                          type: string
                          description: Since when they have been just these.
                      required:
                        - digest
                        - since
                      description: The HelmReleases whose targets no longer match.
                  description: "The operator's own notes. Not for use by others."
              description: How far the rollout has come.
              default:
                observedGeneration: -1
          x-kubernetes-validations:
            - rule: "self.metadata.name.size() <= 53"
              message: "the name must be at most 53 characters, since it starts the name of each HelmRelease and is the release's"
