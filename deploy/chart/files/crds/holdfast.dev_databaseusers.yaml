---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: databaseusers.holdfast.dev
spec:
  group: holdfast.dev
  names:
    categories:
    - holdfast
    kind: DatabaseUser
    listKind: DatabaseUserList
    plural: databaseusers
    shortNames:
    - dbu
    singular: databaseuser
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
        description: DatabaseUser is a login with access to databases, and the Secret
          that publishes it. Deleting it drops the login, and keeps its tables.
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
            description: The login that you want.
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
                description: Take over the role if it exists. Its password and memberships
                  are replaced.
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
              connectionLimit:
                description: 'How many sessions it may have at once. Default: no limit.'
                format: int32
                minimum: 0
                type: integer
              grants:
                description: What it may use. The first is the database in its Secret.
                items:
                  description: Grant is access to one database.
                  properties:
                    access:
                      description: read, write or owner.
                      maxLength: 16
                      type: string
                      x-kubernetes-validations:
                      - message: must be read, write or owner
                        rule: self.lowerAscii() in ['read', 'write', 'owner']
                    database:
                      description: A Database in the same namespace, on the same server.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - access
                  - database
                  type: object
                maxItems: 200
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - database
                x-kubernetes-list-type: map
              memberOf:
                description: Other roles to be a member of, such as pg_monitor or
                  rds_iam. Any that is not listed is revoked.
                items:
                  type: string
                maxItems: 100
                type: array
              name:
                description: 'The role''s name on the server. Default: the resource''s.
                  It cannot change.'
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'cannot change: create another resource'
                  rule: self == oldSelf
              options:
                description: 'Role options: CREATEDB, CREATEROLE, REPLICATION and
                  BYPASSRLS.'
                items:
                  description: RoleOption is an attribute of a PostgreSQL role.
                  maxLength: 16
                  type: string
                  x-kubernetes-validations:
                  - message: must be CREATEDB, CREATEROLE, REPLICATION or BYPASSRLS
                    rule: self.upperAscii() in ['CREATEDB', 'CREATEROLE', 'REPLICATION',
                      'BYPASSRLS']
                maxItems: 10
                type: array
              passwordSecret:
                description: 'Take the password from a Secret of yours, and follow
                  it. Default: one is generated.'
                properties:
                  key:
                    description: 'Its key. Default: password. A final line break is
                      not part of the password.'
                    type: string
                  name:
                    description: The Secret, in the same namespace.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              rotation:
                description: When a generated password is replaced.
                properties:
                  gracePeriodSeconds:
                    description: 'How long the old login works on. The next rotation
                      waits for that. Default: 86400.'
                    format: int32
                    minimum: 1
                    type: integer
                  schedule:
                    description: 'A cron line, such as "0 3 1 * *". Default: only
                      on request.'
                    maxLength: 500
                    type: string
                  timeZone:
                    description: 'Its time zone, such as Europe/Berlin. Default: UTC.'
                    type: string
                type: object
              secret:
                description: More for that Secret.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Its annotations.
                    maxProperties: 100
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Its labels.
                    maxProperties: 100
                    type: object
                  templates:
                    additionalProperties:
                      type: string
                    description: More keys, each with a Go template such as "{{.User}}:{{.Password
                      | urlescape}}@{{.Host}}".
                    maxProperties: 100
                    type: object
                type: object
              secretName:
                description: 'The Secret to publish the login in. Default: NAME-login,
                  after the resource.'
                maxLength: 253
                type: string
            required:
            - grants
            type: object
            x-kubernetes-validations:
            - message: set either cluster or adminSecret
              rule: has(self.cluster) != has(self.adminSecret)
            - message: 'cluster, adminSecret and name cannot change: create another
                DatabaseUser'
              rule: has(self.cluster) == has(oldSelf.cluster) && has(self.name) ==
                has(oldSelf.name)
          status:
            default:
              observedGeneration: -1
            description: Whether it works.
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
              dueAt:
                description: When the grace period ends, or else when the next rotation
                  is due.
                format: date-time
                type: string
              grants:
                description: The access that it has.
                items:
                  description: Granted is a grant that has been looked up.
                  properties:
                    access:
                      description: read, write or owner.
                      maxLength: 16
                      type: string
                      x-kubernetes-validations:
                      - message: must be read, write or owner
                        rule: self.lowerAscii() in ['read', 'write', 'owner']
                    database:
                      description: A Database in the same namespace, on the same server.
                      maxLength: 63
                      minLength: 1
                      type: string
                    kept:
                      description: Set while the Database is missing. The user then
                        keeps what it has there, and is given nothing.
                      type: boolean
                    name:
                      description: The database's name on the server.
                      type: string
                    roles:
                      description: Its group roles.
                      properties:
                        owner:
                          description: Also creates, alters and drops.
                          type: string
                        read:
                          description: Reads every table and sequence, and calls every
                            function.
                          type: string
                        write:
                          description: Also changes rows.
                          type: string
                      required:
                      - owner
                      - read
                      - write
                      type: object
                  required:
                  - access
                  - database
                  - name
                  - roles
                  type: object
                maxItems: 200
                type: array
              login:
                description: The user name in the Secret. It alternates with each
                  rotation.
                type: string
              observedGeneration:
                description: The generation that the conditions are about.
                format: int64
                type: integer
              rotation:
                description: The last rotation.
                properties:
                  at:
                    description: When the present password was made.
                    format: date-time
                    type: string
                  graceEndsAt:
                    description: When the login before it stops working.
                    format: date-time
                    type: string
                  revoke:
                    description: The value of annotation holdfast.dev/revoke that
                      has been served.
                    type: string
                  rotate:
                    description: The value of annotation holdfast.dev/rotate that
                      has been served.
                    type: string
                type: object
              secretName:
                description: The Secret that has it.
                type: string
              secretVersion:
                description: The resource version of the Secret as it was published.
                type: string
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
