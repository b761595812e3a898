# Generated from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notifiers.windvane.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: windvane.dev
  scope: Namespaced
  names:
    kind: Notifier
    listKind: NotifierList
    plural: notifiers
    singular: notifier
    shortNames:
      - wvnotify
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Type
          type: string
          jsonPath: ".spec.type"
        - name: Ready
          type: string
          jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
        - name: Message
          type: string
          jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
        - name: Age
          type: date
          jsonPath: ".metadata.creationTimestamp"
      schema:
        openAPIV3Schema:
          type: object
          description: Tells a chat or a webhook when releases fail, recover or wait for approval.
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
                type:
                  type: string
                  enum:
                    - Slack
                    - Teams
                    - Webhook
                    - Flux
                  description: "The receiver. Slack is also for Mattermost, and Flux is the event server of Flux's notification-controller."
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
                  description: "Where to send. Keys: url, and optionally hmacKey, token and ca.crt."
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
                  description: "The releases and sets to tell of. Default: all."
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
                  description: "Tell of releases and sets in these namespaces too. Honoured only in the operator's namespace. Default: none."
                events:
                  minItems: 1
                  maxItems: 7
                  type: array
                  items:
                    type: string
                    enum:
                      - Deployed
                      - Failed
                      - Stalled
                      - AwaitingApproval
                      - Unhealthy
                      - Drifted
                      - Recovered
                  description: "What to tell of. Default: all but Deployed and Drifted."
                  x-kubernetes-validations:
                    - rule: "!('Recovered' in self) || 'Failed' in self || 'Stalled' in self || 'Unhealthy' in self"
                      message: "Recovered is sent only after Failed, Stalled or Unhealthy; add one of those"
                suspend:
                  type: boolean
                  description: "Send nothing. What has changed meanwhile is told afterwards. Default: false."
              required:
                - type
                - secretRef
              description: Whom to tell of what.
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  minimum: -1
                  maximum: 9007199254740991
                  description: The generation that this status describes.
                  default: -1
                lastDeliveredAt:
                  type: string
                  description: When the receiver last took a message.
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Ready.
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
                        description: "The cause, such as the last delivery's error. Never the URL."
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
                    scope:
                      description: The selectors and events that the entries are for.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    entries:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                            description: "The start of a resource's UID, and a topic."
                          mark:
                            type: string
                            description: The state that needs no further message.
                          told:
                            type: boolean
                            description: Whether the receiver has heard of this trouble.
                          oldAt:
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                            description: "The resource's generation, if the trouble is older than the Notifier."
                          progress:
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                            description: "How far a set's rollout had come at this trouble."
                          missed:
                            type: string
                            description: The id of its event, which was given up.
                        required:
                          - key
                          - mark
                      description: What needs no further message.
                    outbox:
                      type: array
                      items:
                        type: object
                        properties:
                          id:
                            type: string
                            description: The same each time that the event is sent.
                          type:
                            type: string
                            enum:
                              - Deployed
                              - Failed
                              - Stalled
                              - AwaitingApproval
                              - Unhealthy
                              - Drifted
                              - Recovered
                            description: What happened.
                          time:
                            type: string
                            description: When it was noticed.
                          key:
                            type: string
                            description: The entry that it belongs to.
                          kind:
                            type: string
                            description: "The resource's kind."
                          namespace:
                            type: string
                            description: Its namespace.
                          name:
                            type: string
                            description: Its name.
                          uid:
                            type: string
                            description: Its UID.
                          reason:
                            type: string
                            description: The cause, in one word.
                          message:
                            type: string
                            description: The cause, down to the pod.
                          revision:
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                            description: The newest revision.
                          chart:
                            type: string
                            description: "That revision's chart."
                          version:
                            type: string
                            description: "The chart's version."
                          change:
                            type: string
                            description: What changed.
                          commands:
                            type: array
                            items:
                              type: string
                            description: What to type next.
                        required:
                          - id
                          - type
                          - time
                          - key
                          - kind
                          - namespace
                          - name
                          - uid
                          - reason
                          - message
                          - commands
                      description: The events that are still to be delivered.
                    failure:
                      type: object
                      properties:
                        receiver:
                          type: string
                          description: The versions of the spec and the Secret that it was tried with.
                        message:
                          type: string
                          description: Why it failed.
                        attempts:
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                          description: Failed attempts with the present outbox.
                        retryAt:
                          type: string
                          description: When the next attempt starts.
                      required:
                        - receiver
                        - message
                        - attempts
                      description: The last delivery, if it failed.
                  description: "The operator's own notes. Not for use by others."
              description: Whether messages arrive.
              default:
                observedGeneration: -1
