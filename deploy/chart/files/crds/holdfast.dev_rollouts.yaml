---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rollouts.holdfast.dev
spec:
  group: holdfast.dev
  names:
    categories:
    - holdfast
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    singular: rollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.updated
      name: Updated
      type: integer
    - jsonPath: .status.selected
      name: Selected
      type: integer
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'Rollout updates many DatabaseClusters: a canary, then waves.
          Creating it starts it, and it halts at the first failure.'
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Which clusters to update, and how. It cannot change.
            properties:
              allNamespaces:
                description: Selects in every namespace that Holdfast serves, and
                  not in the Rollout's own. That must then be Holdfast's.
                type: boolean
              canary:
                description: 'The cluster that goes first, as NAME or NAMESPACE/NAME.
                  Default: the first whose window opens.'
                maxLength: 104
                type: string
              image:
                description: 'The image for clusters of one engine and major version,
                  or "default" for the installation''s. Default: take up pending updates.'
                maxLength: 512
                pattern: ^\S*$
                type: string
              now:
                description: Does not wait for maintenance windows.
                type: boolean
              selector:
                description: 'A label selector, as kubectl takes it. The clusters
                  that match at the start are the rollout''s. Default: all.'
                maxLength: 4096
                type: string
              waveSize:
                description: 'How many clusters are updated at once after the canary.
                  Default: 5.'
                format: int32
                maximum: 50
                minimum: 1
                type: integer
            type: object
            x-kubernetes-validations:
            - message: 'cannot change: cancel this Rollout, and create another'
              rule: self == oldSelf
          status:
            default:
              observedGeneration: -1
            description: How far it is.
            properties:
              attempt:
                description: The value of the holdfast.dev/attempt annotation when
                  it last halted. A higher one resumes it.
                format: int64
                type: integer
              clusters:
                description: The clusters of the wave that runs or has halted it.
                  After a success, the first 50 that were skipped.
                items:
                  description: RolloutCluster is where one cluster is in a rollout.
                  properties:
                    action:
                      description: The number of its Update action, once that has
                        been asked for.
                      format: int64
                      type: integer
                    from:
                      description: The image that it ran before.
                      type: string
                    message:
                      description: The cause of a failure or a skip.
                      type: string
                    name:
                      description: The cluster's name.
                      type: string
                    namespace:
                      description: The cluster's namespace.
                      type: string
                    state:
                      description: Queued, Updating, Updated, UpToDate, Failed or
                        Skipped.
                      type: string
                    uid:
                      description: The cluster's UID.
                      type: string
                    wave:
                      description: The number of its wave.
                      format: int32
                      type: integer
                  required:
                  - name
                  - namespace
                  - state
                  - uid
                  type: object
                type: array
              conditions:
                description: Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              engine:
                description: The engine and major version that the image is for.
                type: string
              message:
                description: What it does or waits for, or how it ended.
                type: string
              observedGeneration:
                description: The generation that the status is about.
                format: int64
                type: integer
              phase:
                description: Running, Waiting, Paused, Halted, Succeeded, Cancelled
                  or Refused.
                type: string
              selected:
                description: How many clusters matched at the start.
                format: int32
                type: integer
              skipped:
                description: How many could not be updated, or had left the rollout.
                  It is set once the rollout has succeeded.
                format: int32
                type: integer
              upToDate:
                description: How many needed no update. It is complete once the rollout
                  has succeeded.
                format: int32
                type: integer
              updated:
                description: How many it has updated.
                format: int32
                type: integer
              waitsUntil:
                description: When the window opens that it waits for.
                format: date-time
                type: string
              waves:
                description: How many waves have begun, the canary included.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
