# Generated from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: releasepolicies.windvane.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: windvane.dev
  scope: Cluster
  names:
    kind: ReleasePolicy
    listKind: ReleasePolicyList
    plural: releasepolicies
    singular: releasepolicy
    shortNames:
      - wvpolicy
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
        - name: Approval
          type: string
          jsonPath: ".spec.approval"
        - name: Reason
          type: string
          jsonPath: ".spec.reason"
        - name: Age
          type: date
          jsonPath: ".metadata.creationTimestamp"
      schema:
        openAPIV3Schema:
          type: object
          description: Windows, approval and protection for many releases at once.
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
                namespaceSelector:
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
                  description: "Selects by the labels of a HelmRelease's namespace, or of its targetNamespace. Default: all."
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
                  description: "Selects by the labels of a HelmRelease, which its author controls. Default: all."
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
                  description: "When upgrades may start. No approval overrides these. Default: always."
                approval:
                  type: string
                  enum:
                    - Never
                    - Always
                    - Destructive
                  description: "The least that a release gets. Default: Destructive with protect, and otherwise Never."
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
                  description: "Objects whose deletion loses data, besides those of a release's own protect."
                reason:
                  type: string
                  minLength: 1
                  maxLength: 512
                  description: Why, for the status of the releases that it holds.
              description: Rules for every HelmRelease that both selectors match. The stricter of policy and release wins.
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                  description: The generation that an operator has taken up.
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Ready, Reconciling, Stalled, SourceReady, Healthy, UpdatePending, Drifted or Tested.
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
                  description: Ready, and Stalled for a spec that is not valid.
              description: Whether the policy is in force as it is written.
