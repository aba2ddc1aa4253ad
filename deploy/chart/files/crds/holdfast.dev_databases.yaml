---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: databases.holdfast.dev
spec:
  group: holdfast.dev
  names:
    categories:
    - holdfast
    kind: Database
    listKind: DatabaseList
    plural: databases
    singular: database
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Database is one database in a server, with the roles that read,
          write and own it.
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
            description: The database that you want.
            properties:
              adminSecret:
                description: 'For a PostgreSQL that Holdfast does not run: a Secret
                  with an admin''s uri and, to verify the server, ca.crt. It cannot
                  change.'
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'cannot change: create another resource'
                  rule: self == oldSelf
              adopt:
                description: Take over the database and its roles if they exist. Roles
                  without a grant can then no longer connect to it.
                type: boolean
              cluster:
                description: The DatabaseCluster, in the same namespace. It cannot
                  change.
                maxLength: 40
                pattern: ^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: 'cannot change: create another resource'
                  rule: self == oldSelf
              dropOnDelete:
                description: Destroy the data when this resource is deleted.
                type: boolean
              extensions:
                description: Extensions to create, with those that they need. One
                  that leaves the list is not dropped.
                items:
                  type: string
                maxItems: 100
                type: array
              name:
                description: 'Its name on the server. Default: the resource''s. It
                  cannot change.'
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'cannot change: create another resource'
                  rule: self == oldSelf
              owner:
                description: 'The role that owns it, which users with owner access
                  act as. Default: NAME_owner, or the present owner of one that is
                  adopted.'
                maxLength: 63
                type: string
              schemas:
                description: Schemas to create. One that leaves the list is not dropped.
                items:
                  type: string
                maxItems: 1000
                type: array
            type: object
            x-kubernetes-validations:
            - message: set either cluster or adminSecret
              rule: has(self.cluster) != has(self.adminSecret)
            - message: 'cluster, adminSecret and name cannot change: create another
                Database'
              rule: has(self.cluster) == has(oldSelf.cluster) && has(self.name) ==
                has(oldSelf.name)
          status:
            default:
              observedGeneration: -1
            description: Whether it exists.
            properties:
              attempt:
                description: The value of the holdfast.dev/attempt annotation that
                  they are about.
                type: string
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
              digest:
                description: A hash of what the server had after that, by which a
                  change by hand is noticed.
                type: string
              epoch:
                description: The cluster's epoch in which they were made.
                type: string
              observedGeneration:
                description: The generation that the conditions are about.
                format: int64
                type: integer
              roles:
                description: The group role of each access level.
                properties:
                  owner:
                    description: Also creates, alters and drops.
                    type: string
                  read:
                    description: Reads every table and sequence, and calls every function.
                    type: string
                  write:
                    description: Also changes rows.
                    type: string
                required:
                - owner
                - read
                - write
                type: object
              seen:
                description: A hash of all that it depends on, as last acted on.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters
          rule: size(self.metadata.name) <= 63
    selectableFields:
    - jsonPath: .spec.cluster
    - jsonPath: .spec.adminSecret
    served: true
    storage: true
    subresources:
      status: {}
