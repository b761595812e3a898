# Generated from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: helmrepositories.windvane.dev
spec:
  group: windvane.dev
  scope: Namespaced
  names:
    kind: HelmRepository
    listKind: HelmRepositoryList
    plural: helmrepositories
    singular: helmrepository
    shortNames:
      - wvrepo
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: URL
          type: string
          jsonPath: ".spec.url"
        - name: Age
          type: date
          jsonPath: ".metadata.creationTimestamp"
      schema:
        openAPIV3Schema:
          type: object
          description: A name for a chart repository and its credentials.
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
                url:
                  type: string
                  minLength: 1
                  maxLength: 2048
                  description: An http(s):// or oci:// URL.
                  x-kubernetes-validations:
                    - rule: "self.matches('^(https?|oci)://')"
                      message: url must start with https://, http:// or oci://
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
                  description: "Credentials, which a release cannot override. Keys: username, password, token, bearerToken, .dockerconfigjson, ca.crt (or caFile), tls.crt and tls.key (or certFile and keyFile), identity, known_hosts."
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
                allowedNamespaces:
                  maxItems: 1024
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 63
                    description: "A namespace, or * for all."
                  description: "Other namespaces whose releases may use it. Default: none."
              required:
                - url
              description: A chart repository and its credentials.
