apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: platformpolicies.skiperator.kartverket.no
spec:
  group: skiperator.kartverket.no
  names:
    kind: PlatformPolicy
    plural: platformpolicies
    singular: platformpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Limits and defaults for the Applications, SKIPJobs and Routings of some
          namespaces.
        properties:
          spec:
            description: >-
              Which namespaces the policy holds in, and what it limits there. A limit that is
              unset limits nothing. In every pattern, `{namespace}` stands for the name of the
              resource's namespace.
            properties:
              action:
                default: Refuse
                description: "`Refuse` turns down a spec that asks for more than is allowed, unless it runs that way already. `Warn` only reports it."
                enum:
                - Refuse
                - Warn
                type: string
              defaults:
                description: Values for what a spec leaves out.
                properties:
                  requests:
                    description: >-
                      For each container that has neither a request nor a limit of that resource. An
                      Application that runs takes them with its next image.
                    properties:
                      cpu:
                        description: CPU to reserve.
                        maxLength: 32
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      ephemeral-storage:
                        description: Local disk to reserve.
                        maxLength: 32
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      memory:
                        description: Memory to reserve.
                        maxLength: 32
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    type: object
                type: object
              externalHosts:
                description: The `host` of external rules.
                properties:
                  allowed:
                    description: >-
                      Hostnames. A leading `*.` stands for one label or more, and any other `*` for
                      characters within a label. All are allowed when unset, and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*-]|\{namespace\})+(\.([a-zA-Z0-9*-]|\{namespace\})+)*$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*-]|\{namespace\})+(\.([a-zA-Z0-9*-]|\{namespace\})+)*$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              externalMetrics:
                description: The names of the metrics of type `External` in `replicas.metrics`.
                properties:
                  allowed:
                    description: >-
                      Whole texts, where `*` stands for any characters. All are allowed when unset,
                      and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^[^?]+$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^[^?]+$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              externalRanges:
                description: >-
                  The `ip` and `ranges` of external rules, and the `ip` of a Cloud SQL proxy.
                  When this is unset and `externalHosts.allowed` is set, no address is allowed.
                properties:
                  allowed:
                    description: Ranges in CIDR notation. All are allowed when unset, and none when empty.
                    items:
                      maxLength: 49
                      pattern: ^[0-9a-fA-F.:]+/[0-9]+$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 49
                      pattern: ^[0-9a-fA-F.:]+/[0-9]+$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              groups:
                description: The groups in any `securityContext`.
                properties:
                  allowed:
                    description: >-
                      The numbers that a spec may give. One that gives none runs as the platform's
                      user and group.
                    items:
                      properties:
                        max:
                          description: The last number.
                          format: int64
                          minimum: 1
                          type: integer
                        min:
                          description: The first number.
                          format: int64
                          minimum: 1
                          type: integer
                      required:
                      - max
                      - min
                      type: object
                      x-kubernetes-validations:
                      - message: min cannot be above max
                        rule: self.min <= self.max
                    maxItems: 200
                    type: array
                required:
                - allowed
                type: object
              hostnames:
                description: An Application's `ingresses`, and a Routing's `hostname`.
                properties:
                  allowed:
                    description: >-
                      Hostnames. A leading `*.` stands for one label or more, and any other `*` for
                      characters within a label. All are allowed when unset, and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*-]|\{namespace\})+(\.([a-zA-Z0-9*-]|\{namespace\})+)*$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*-]|\{namespace\})+(\.([a-zA-Z0-9*-]|\{namespace\})+)*$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              meshOverrides:
                description: >-
                  Istio's own labels and annotations, by which a spec can switch its sidecar off
                  or get round it.
                properties:
                  allowed:
                    description: >-
                      The only keys under `istio.io` and its subdomains that may be used, as `KEY` or
                      `KEY=VALUE`, where `*` stands for any characters.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                required:
                - allowed
                type: object
              namespaceSelector:
                description: The namespaces, by their labels. All when unset or empty.
                properties:
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label's key.
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          description: How the label is tested. `NotIn` also holds for a namespace without it.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values for `In` and `NotIn`.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 200
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values, and the other operators take none
                        rule: >-
                          (self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() >
                          0)
                    maxItems: 20
                    type: array
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    description: Labels that a namespace must all have.
                    maxProperties: 20
                    type: object
                type: object
              nodeSelector:
                description: The node labels in `nodeSelector`.
                properties:
                  allowed:
                    description: >-
                      Each is `KEY` or `KEY=VALUE`, where `*` stands for any characters. All are
                      allowed when unset, and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              oidcHosts:
                description: "The host that Istio fetches an issuer's keys from: that of `jwksUri`, or else that of `issuer`."
                properties:
                  allowed:
                    description: >-
                      Hostnames. A leading `*.` stands for one label or more, and any other `*` for
                      characters within a label. All are allowed when unset, and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*-]|\{namespace\})+(\.([a-zA-Z0-9*-]|\{namespace\})+)*$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*-]|\{namespace\})+(\.([a-zA-Z0-9*-]|\{namespace\})+)*$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              oidcIssuers:
                description: The `issuer` of each entry of `oidc`.
                properties:
                  allowed:
                    description: >-
                      Whole texts, where `*` stands for any characters. All are allowed when unset,
                      and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^[^?]+$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^[^?]+$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              podAnnotations:
                description: The annotations that a spec gives its pods.
                properties:
                  allowed:
                    description: >-
                      Each is `KEY` or `KEY=VALUE`, where `*` stands for any characters. All are
                      allowed when unset, and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              podLabels:
                description: The labels that a spec gives its pods.
                properties:
                  allowed:
                    description: >-
                      Each is `KEY` or `KEY=VALUE`, where `*` stands for any characters. All are
                      allowed when unset, and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              priorities:
                description: The values of `priority`.
                properties:
                  allowed:
                    description: A spec that names no priority has `medium`.
                    items:
                      enum:
                      - medium
                      - low
                      - high
                      type: string
                    maxItems: 3
                    type: array
                required:
                - allowed
                type: object
              registries:
                description: Where images may come from.
                properties:
                  allowed:
                    description: >-
                      Each is `HOST[/PATH]`, the start of an image's full name. The host can have a
                      `*`.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 200
                    type: array
                required:
                - allowed
                type: object
              replicas:
                description: The number of an Application's pods.
                properties:
                  max:
                    description: The most pods, whether their number is fixed or autoscaled.
                    format: int32
                    minimum: 1
                    type: integer
                required:
                - max
                type: object
              serviceAccountAnnotations:
                description: >-
                  The annotations that a spec gives its ServiceAccount, the one that follows from
                  `gcp` included.
                properties:
                  allowed:
                    description: >-
                      Each is `KEY` or `KEY=VALUE`, where `*` stands for any characters. All are
                      allowed when unset, and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              surge:
                description: The pods that `strategy.rollingUpdate.maxSurge` adds during a rollout.
                properties:
                  max:
                    description: >-
                      The most pods. A percentage counts as that share of the most replicas, rounded
                      up.
                    format: int32
                    minimum: 0
                    type: integer
                required:
                - max
                type: object
              tolerations:
                description: The taints in `tolerations`, whatever their effect.
                properties:
                  allowed:
                    description: >-
                      Each is `KEY` or `KEY=VALUE`, where `*` stands for any characters. All are
                      allowed when unset, and none when empty.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                  denied:
                    description: Exceptions, in the same form.
                    items:
                      maxLength: 253
                      pattern: ^([a-zA-Z0-9*._/-]|\{namespace\})+(=[^?]*)?$
                      type: string
                    maxItems: 200
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "set allowed or denied; `allowed: []` allows nothing"
                  rule: has(self.allowed) || has(self.denied)
              users:
                description: The users in any `securityContext`.
                properties:
                  allowed:
                    description: >-
                      The numbers that a spec may give. One that gives none runs as the platform's
                      user and group.
                    items:
                      properties:
                        max:
                          description: The last number.
                          format: int64
                          minimum: 1
                          type: integer
                        min:
                          description: The first number.
                          format: int64
                          minimum: 1
                          type: integer
                      required:
                      - max
                      - min
                      type: object
                      x-kubernetes-validations:
                      - message: min cannot be above max
                        rule: self.min <= self.max
                    maxItems: 200
                    type: array
                required:
                - allowed
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
