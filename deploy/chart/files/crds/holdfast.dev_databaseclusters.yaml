---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: databaseclusters.holdfast.dev
spec:
  group: holdfast.dev
  names:
    categories:
    - holdfast
    kind: DatabaseCluster
    listKind: DatabaseClusterList
    plural: databaseclusters
    shortNames:
    - dbc
    singular: databasecluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.engine
      name: Engine
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .spec.instances
      name: Instances
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.primary
      name: Primary
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stalled")].reason
      name: Stalled
      type: string
    - jsonPath: .status.operation.type
      name: Operation
      type: string
    - jsonPath: .status.operation.step
      name: Step
      type: string
    - jsonPath: .status.operation.waitingFor
      name: Waiting for
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DatabaseCluster is a database server with its standbys, Services,
          Secrets and backup repositories.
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
            description: The cluster that you want. Holdfast never edits it.
            properties:
              backups:
                description: Where backups and the write-ahead log are kept. Without
                  a repository there are no backups.
                properties:
                  incrementalSchedule:
                    description: When to take an incremental backup to each repository.
                      Only PostgreSQL has those.
                    maxLength: 500
                    type: string
                  repositories:
                    description: Each repository receives all write-ahead log, and
                      a first backup once it is added.
                    items:
                      description: Repository is one place that holds backups.
                      properties:
                        encryption:
                          description: Encrypt its files. This cannot change once
                            the repository is in use.
                          properties:
                            secretName:
                              description: 'A Secret with the key passphrase. Keep
                                a copy elsewhere: without it the backups cannot be
                                read.'
                              type: string
                          required:
                          - secretName
                          type: object
                        name:
                          description: Up to 20 lower-case letters and digits.
                          pattern: ^[a-z][a-z0-9]{0,19}$
                          type: string
                        retention:
                          description: 'This repository''s own retention. Default:
                            spec.backups.retention.'
                          x-kubernetes-preserve-unknown-fields: true
                        s3:
                          description: Keep backups in an S3 bucket, under holdfast/NAMESPACE/NAME/EPOCH.
                          properties:
                            bucket:
                              description: The bucket, which must exist.
                              type: string
                            endpoint:
                              description: The service's address, such as https://s3.eu-west-1.amazonaws.com.
                                It must use TLS.
                              type: string
                            region:
                              description: 'The region. Default: us-east-1.'
                              type: string
                            secretName:
                              description: A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
                                and, for a private CA, ca.crt.
                              type: string
                          required:
                          - bucket
                          - endpoint
                          - secretName
                          type: object
                        volume:
                          description: Keep backups on a volume, served by a repository
                            host pod.
                          properties:
                            autoGrow:
                              description: 'For spec.storage: grow the volumes by
                                half whenever one fills up. The class must allow expansion.'
                              properties:
                                limit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most that they grow to.
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                thresholdPercent:
                                  description: 'How full one has to be. Default: 80.'
                                  format: int32
                                  maximum: 95
                                  minimum: 10
                                  type: integer
                              required:
                              - limit
                              type: object
                            class:
                              description: 'The storage class. Default: the Kubernetes
                                cluster''s default class. If it changes, the instances
                                move to new volumes. A repository''s cannot change.'
                              type: string
                            size:
                              anyOf:
                              - type: integer
                              - type: string
                              description: The size, such as 10Gi. If it is lowered,
                                or raised in a class that cannot expand, the instances
                                move to new volumes. A repository's can only expand.
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                          required:
                          - size
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set either volume or s3
                        rule: has(self.volume) != has(self.s3)
                    maxItems: 4
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  retention:
                    description: 'A number of full backups to keep, such as 7, or
                      how far back any moment can be restored, such as 14d. Default:
                      all are kept.'
                    x-kubernetes-preserve-unknown-fields: true
                  schedule:
                    description: 'When to take a full backup to each repository: a
                      cron line as in a CronJob, such as "0 2 * * *".'
                    maxLength: 500
                    type: string
                  timeZone:
                    description: 'The schedules'' time zone, such as Europe/Berlin.
                      Default: UTC.'
                    type: string
                  verify:
                    description: Drills, which restore a backup into a scratch instance
                      and check it.
                    properties:
                      query:
                        description: 'For PostgreSQL: a query on the restored application
                          database. It must return a row whose first value is not
                          false or null.'
                        maxLength: 16384
                        type: string
                      schedule:
                        description: When to restore the newest backup of each repository.
                        maxLength: 500
                        type: string
                    type: object
                type: object
              deletion:
                description: What deleting this resource does.
                properties:
                  backupDeadlineSeconds:
                    description: 'How long after the delete a running backup is cancelled
                      under Wait. Default: 3600.'
                    format: int32
                    minimum: 1
                    type: integer
                  finalBackup:
                    description: Take a last backup first, to the first bucket or
                      else the first repository. Purge keeps it.
                    type: boolean
                  policy:
                    description: Retain (the default) keeps volumes, backups and Secrets
                      for the next cluster of this name. Purge destroys them.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be Retain or Purge
                      rule: self.lowerAscii() in ['retain', 'purge']
                  protected:
                    description: Refuse to delete this resource.
                    type: boolean
                  runningBackups:
                    description: Wait (the default) lets running backups finish. Cancel
                      stops them.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be Wait or Cancel
                      rule: self.lowerAscii() in ['wait', 'cancel']
                type: object
              engine:
                description: 'The database system: postgres or mongodb. It cannot
                  change.'
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be postgres or mongodb
                  rule: self.lowerAscii() in ['postgres', 'postgresql', 'mongodb',
                    'mongo']
              exportServices:
                description: Makes a ServiceExport (multicluster.x-k8s.io) for each
                  Service that clients use.
                type: boolean
              hibernated:
                description: Stops every pod, and keeps the data. `holdfast hibernate`
                  and `holdfast wake` take precedence until this field changes.
                type: boolean
              image:
                description: 'The container image. Default: the installation''s image
                  for this version when the cluster was provisioned.'
                type: string
              instances:
                description: 'How many instances run: one primary, and the rest as
                  standbys. MongoDB takes 1, or 3 to 7.'
                format: int32
                maximum: 9
                minimum: 1
                type: integer
              maintenance:
                description: 'When a change that restarts anything may start, and
                  pending updates are taken up. Default: changes start at once, and
                  updates on request.'
                properties:
                  duration:
                    description: 'How long it stays open, such as 90m or 4h. Default:
                      1h.'
                    x-kubernetes-preserve-unknown-fields: true
                  schedule:
                    description: When it opens, as a cron line such as "0 2 * * SAT".
                    maxLength: 200
                    type: string
                  timeZone:
                    description: 'The schedule''s time zone, such as Europe/Berlin.
                      Default: UTC.'
                    maxLength: 64
                    type: string
                required:
                - schedule
                type: object
              networkPolicy:
                description: Makes a NetworkPolicy for the cluster's pods. Without
                  it, any pod can connect to them.
                properties:
                  clients:
                    description: 'Who may connect to the database''s port, as in a
                      NetworkPolicy''s ingress.from. Default: the pods of this namespace.'
                    items:
                      description: |-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                        fields are allowed
                      properties:
                        ipBlock:
                          description: |-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: |-
                                cidr is a string representing the IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                              type: string
                            except:
                              description: |-
                                except is a slice of CIDRs that should not be included within an IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                Except values will be rejected if they are outside the cidr range
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                            standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the namespaces selected by namespaceSelector.
                            Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label
                            selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                            Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    maxItems: 100
                    type: array
                type: object
              parameters:
                additionalProperties:
                  description: 'Scalar is text that YAML may also spell as a number
                    or a boolean, as in `version: 17` or `jit: off`.'
                  x-kubernetes-preserve-unknown-fields: true
                description: Server parameters; for MongoDB, those of setParameter.
                  A change is reloaded where PostgreSQL can do that, and otherwise
                  restarts the instances one at a time.
                maxProperties: 500
                type: object
              podTemplate:
                description: |-
                  A pod template merged into each instance's as a strategic merge patch: scheduling, sidecars, pull secrets.
                  The database's container is named "database". The pooler, the repository host and backup Jobs take its nodeSelector, nodeAffinity,
                  tolerations, priorityClassName and imagePullSecrets.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pooler:
                description: Runs PgBouncer behind Service NAME-pooler.
                properties:
                  image:
                    description: 'An image with pgbouncer 1.24 or later on its PATH.
                      Default: the installation''s when the cluster was provisioned.'
                    type: string
                  instances:
                    description: 'How many run. Default: 2.'
                    format: int32
                    maximum: 9
                    minimum: 1
                    type: integer
                  mode:
                    description: transaction (the default), statement or session.
                      In session mode a switchover ends the open sessions.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be transaction, statement or session
                      rule: self.lowerAscii() in ['transaction', 'statement', 'session']
                  parameters:
                    additionalProperties:
                      description: 'Scalar is text that YAML may also spell as a number
                        or a boolean, as in `version: 17` or `jit: off`.'
                      x-kubernetes-preserve-unknown-fields: true
                    description: PgBouncer's settings, such as default_pool_size.
                      A change of all but a few is reloaded.
                    maxProperties: 100
                    type: object
                  resources:
                    description: Its container's requests and limits.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  service:
                    description: Service NAME-pooler.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Its annotations, such as those that make a load
                          balancer internal.
                        maxProperties: 100
                        type: object
                      sourceRanges:
                        description: 'For a LoadBalancer: the networks that may connect,
                          such as 192.0.2.0/24. Default: all.'
                        items:
                          type: string
                        maxItems: 1000
                        type: array
                      type:
                        description: ClusterIP (the default), NodePort or LoadBalancer.
                        type: string
                    type: object
                type: object
              postgres:
                description: Options that only PostgreSQL has.
                properties:
                  hba:
                    description: |-
                      pg_hba.conf rules. They come after Holdfast's own, and before the default that admits every user with TLS and a
                      password. They must admit the application's user from the worker's pod, which logs in to prove the cluster Ready.
                    items:
                      type: string
                    maxItems: 500
                    type: array
                  initdb:
                    description: How the cluster is first created. It cannot change
                      afterwards.
                    properties:
                      database:
                        description: 'The application''s database. Default: app.'
                        type: string
                      encoding:
                        description: 'The character set. Default: UTF8.'
                        type: string
                      icuLocale:
                        description: Collate with this ICU locale, such as de-DE.
                        type: string
                      locale:
                        description: 'A locale that the image has. Default: C.UTF-8,
                          or C with another encoding.'
                        type: string
                      owner:
                        description: 'The user who owns it, published in Secret NAME-app.
                          Default: app.'
                        type: string
                    type: object
                  patroni:
                    description: Patroni's timings.
                    properties:
                      loopWait:
                        description: 'Seconds between Patroni''s checks. Default:
                          1.'
                        format: int32
                        minimum: 1
                        type: integer
                      retryTimeout:
                        description: 'Seconds for which Patroni retries the API server
                          and PostgreSQL. Default: 9.'
                        format: int32
                        minimum: 3
                        type: integer
                      ttl:
                        description: 'Seconds until a silent primary loses its lock.
                          Default: 20.'
                        format: int32
                        minimum: 20
                        type: integer
                    type: object
                  preload:
                    description: Libraries for shared_preload_libraries, such as pg_stat_statements.
                    items:
                      type: string
                    maxItems: 50
                    type: array
                  strictSynchronous:
                    description: Block writes while no standby can confirm them. By
                      default the primary then commits alone.
                    type: boolean
                  superuserLogin:
                    description: Let the postgres superuser log in over the network,
                      with the password in Secret NAME-superuser.
                    type: boolean
                type: object
              progressDeadlineSeconds:
                description: 'How long a step may wait without progress before its
                  operation fails and is undone. Default: 600.'
                format: int32
                minimum: 5
                type: integer
              resources:
                description: The database container's requests and limits. Memory
                  settings are derived from the memory limit.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              source:
                description: Start from another cluster's backups. It is read only
                  while the cluster has no data of its own.
                properties:
                  backup:
                    description: Restore the state at the end of this Backup, or of
                      the backup with this label.
                    type: string
                  cluster:
                    description: The cluster that took them. It may have been deleted.
                      Without s3, it is or was in this namespace.
                    type: string
                  encryption:
                    description: 'With s3: the key with which the backups were encrypted.'
                    properties:
                      secretName:
                        description: 'A Secret with the key passphrase. Keep a copy
                          elsewhere: without it the backups cannot be read.'
                        type: string
                    required:
                    - secretName
                    type: object
                  namespace:
                    description: 'With s3: the namespace that the cluster was in.
                      Default: this one.'
                    type: string
                  repository:
                    description: 'The repository to read. Default: the Backup''s,
                      or else the first.'
                    type: string
                  s3:
                    description: The bucket to read, where nothing else is left of
                      that cluster.
                    properties:
                      bucket:
                        description: The bucket, which must exist.
                        type: string
                      endpoint:
                        description: The service's address, such as https://s3.eu-west-1.amazonaws.com.
                          It must use TLS.
                        type: string
                      region:
                        description: 'The region. Default: us-east-1.'
                        type: string
                      secretName:
                        description: A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
                          and, for a private CA, ca.crt.
                        type: string
                    required:
                    - bucket
                    - endpoint
                    - secretName
                    type: object
                  time:
                    description: 'Restore what was committed by this time, such as
                      2026-12-30T09:15:00Z. It needs a zone, and PostgreSQL. Default:
                      everything committed so far, or MongoDB''s newest backup.'
                    type: string
                required:
                - cluster
                type: object
              startAfreshAfter:
                description: |-
                  Start empty although an earlier cluster of this name left backups. The value is the last epoch of those backups,
                  which the refusal names, so a line left in Git does not permit the same for later data.
                type: string
              storage:
                description: Each instance's data volume.
                properties:
                  autoGrow:
                    description: 'For spec.storage: grow the volumes by half whenever
                      one fills up. The class must allow expansion.'
                    properties:
                      limit:
                        anyOf:
                        - type: integer
                        - type: string
                        description: The most that they grow to.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      thresholdPercent:
                        description: 'How full one has to be. Default: 80.'
                        format: int32
                        maximum: 95
                        minimum: 10
                        type: integer
                    required:
                    - limit
                    type: object
                  class:
                    description: 'The storage class. Default: the Kubernetes cluster''s
                      default class. If it changes, the instances move to new volumes.
                      A repository''s cannot change.'
                    type: string
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The size, such as 10Gi. If it is lowered, or raised
                      in a class that cannot expand, the instances move to new volumes.
                      A repository's can only expand.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                required:
                - size
                type: object
              tls:
                description: 'The certificate that clients see. Default: one from
                  the cluster''s own authority.'
                properties:
                  gracePeriodSeconds:
                    description: 'How long an authority is still trusted after another
                      has taken its place, and never for less than 20 s. Default:
                      604800, a week.'
                    format: int32
                    minimum: 1
                    type: integer
                  hosts:
                    description: More DNS names or addresses for the cluster's own
                      certificate, such as a load balancer's.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  secretName:
                    description: A Secret of yours with tls.crt, tls.key and ca.crt,
                      as cert-manager writes it. It is followed when it changes.
                    type: string
                type: object
              version:
                description: 'The major version, such as "17" or "8.0". It can be
                  raised: PostgreSQL''s after a rehearsal and an approval, MongoDB''s
                  one release at a time.'
                x-kubernetes-preserve-unknown-fields: true
            required:
            - engine
            - instances
            - storage
            - version
            type: object
          status:
            default:
              observedGeneration: -1
            description: How the cluster is, and what Holdfast has done and is doing.
            properties:
              backups:
                description: The Backups that a teardown must settle. The first runs
                  and the others wait.
                items:
                  type: string
                type: array
              conditions:
                description: Ready, Reconciling, Stalled, Available, Replicating,
                  Pooling, Archiving, BackedUp, Restorable, UpdatePending and Paused.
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
              deferred:
                description: What the spec waits for before it takes the turn.
                properties:
                  for:
                    description: Wake, Rehearsal, Approval or Window.
                    type: string
                  message:
                    description: What it waits for, and how to go on.
                    type: string
                  until:
                    description: When the window opens.
                    format: date-time
                    type: string
                  workflowID:
                    description: The workflow that waits.
                    type: string
                required:
                - for
                - message
                type: object
              deletion:
                description: The options that came with the delete in progress.
                properties:
                  abandonBackups:
                    description: |-
                      AbandonBackups goes on without the repositories: running backups are cancelled, no final one is taken, the last WAL is not archived,
                      and a purge leaves what is in buckets.
                    type: boolean
                  finalBackup:
                    description: FinalBackup takes a last backup, whatever the spec
                      says.
                    type: boolean
                  noFinalBackup:
                    description: NoFinalBackup takes none.
                    type: boolean
                  policy:
                    description: Retain or Purge.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be Retain or Purge
                      rule: self.lowerAscii() in ['retain', 'purge']
                  runningBackups:
                    description: Wait or Cancel.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be Wait or Cancel
                      rule: self.lowerAscii() in ['wait', 'cancel']
                type: object
              drills:
                description: The last drill of each repository.
                items:
                  description: RepositoryDrill is the last drill of one repository
                    that was not cancelled.
                  properties:
                    backup:
                      description: The Backup that was restored.
                      type: string
                    finishedAt:
                      description: When it ended.
                      format: date-time
                      type: string
                    message:
                      description: What was found, or why it did not succeed.
                      type: string
                    number:
                      description: The value of the annotation that asked for it.
                      format: int64
                      type: integer
                    repository:
                      description: The repository.
                      type: string
                    restoreMilliseconds:
                      description: How long a drill took to restore the backup and
                        replay the log, without its checks.
                      format: int64
                      type: integer
                    result:
                      description: Succeeded, Failed or Cancelled.
                      type: string
                    takenAt:
                      description: When that backup ended.
                      format: date-time
                      type: string
                  required:
                  - backup
                  - repository
                  type: object
                type: array
              epoch:
                description: The line of data that the cluster serves. It is set once
                  the cluster has been provisioned.
                type: string
              hibernated:
                description: Set while the pods are stopped for a hibernation.
                type: boolean
              history:
                description: The last outcomes, newest first.
                items:
                  description: Outcome is a run that has ended.
                  properties:
                    action:
                      description: The number of an action, such as a switchover.
                      format: int64
                      type: integer
                    attempt:
                      description: The value of the holdfast.dev/attempt annotation.
                      format: int64
                      type: integer
                    cause:
                      description: What Holdfast saw, if it asked itself.
                      type: string
                    finishedAt:
                      description: When it ended.
                      format: date-time
                      type: string
                    generation:
                      description: The resource's generation.
                      format: int64
                      type: integer
                    message:
                      description: The cause and the remedy. After a success it may
                        be a note.
                      type: string
                    requestedBy:
                      description: Who asked, as their client reported it.
                      type: string
                    result:
                      description: Succeeded, Refused, Undone, Failed, Cancelled or
                        Superseded.
                      type: string
                    runID:
                      description: The workflow's run.
                      type: string
                    startedAt:
                      description: When it took the turn.
                      format: date-time
                      type: string
                    type:
                      description: The kind of operation.
                      type: string
                    workflowID:
                      description: The Temporal workflow.
                      type: string
                  required:
                  - finishedAt
                  - result
                  - runID
                  - startedAt
                  - type
                  - workflowID
                  type: object
                type: array
              image:
                description: The image that runs.
                type: string
              lastBackups:
                description: The last backup to each repository.
                items:
                  description: RepositoryBackup is how backups to one repository have
                    gone.
                  properties:
                    failure:
                      description: Why the last backup failed, if it did.
                      type: string
                    repository:
                      description: The repository.
                      type: string
                    succeededAt:
                      description: When the last good backup ended.
                      format: date-time
                      type: string
                  required:
                  - repository
                  type: object
                type: array
              namespaceDeleted:
                description: Set if the delete in progress is that of the whole namespace.
                type: boolean
              observedGeneration:
                description: The last generation that an operation took up.
                format: int64
                type: integer
              operation:
                description: The operation that holds the turn.
                properties:
                  action:
                    description: The number of an action, such as a switchover.
                    format: int64
                    type: integer
                  activity:
                    description: The ID of the workflow's activity that last began.
                      An earlier one that was given up for dead then changes nothing.
                    format: int64
                    type: integer
                  attempt:
                    description: The value of the holdfast.dev/attempt annotation.
                    format: int64
                    type: integer
                  cause:
                    description: What Holdfast saw, if it asked itself.
                    type: string
                  generation:
                    description: The resource's generation.
                    format: int64
                    type: integer
                  irreversible:
                    description: Set once the operation is past the point at which
                      it can be undone.
                    type: boolean
                  note:
                    description: What its outcome is to say if it succeeds, such as
                      how far a restore got.
                    type: string
                  requestedBy:
                    description: Who asked, as their client reported it.
                    type: string
                  runID:
                    description: The workflow's run.
                    type: string
                  startedAt:
                    description: When it took the turn.
                    format: date-time
                    type: string
                  step:
                    description: The step in progress.
                    type: string
                  type:
                    description: The kind of operation.
                    type: string
                  waitingFor:
                    description: What the step is waiting for.
                    type: string
                  workflowID:
                    description: The Temporal workflow.
                    type: string
                required:
                - runID
                - startedAt
                - type
                - workflowID
                type: object
              primary:
                description: The instance that accepts writes.
                type: string
              servingSince:
                description: When the cluster began to serve that epoch.
                format: date-time
                type: string
              settled:
                description: The newest requests that have an outcome.
                properties:
                  action:
                    description: The number of an action, such as a switchover.
                    format: int64
                    type: integer
                  attempt:
                    description: The value of the holdfast.dev/attempt annotation.
                    format: int64
                    type: integer
                  generation:
                    description: The resource's generation.
                    format: int64
                    type: integer
                type: object
              shelved:
                description: The epochs whose volumes a restore, a major upgrade or
                  a rollback has set aside, newest first.
                items:
                  description: ShelvedEpoch is a line of data whose volumes are kept
                    for a rollback.
                  properties:
                    at:
                      description: When it stopped serving.
                      format: date-time
                      type: string
                    epoch:
                      description: The epoch.
                      type: string
                  required:
                  - at
                  - epoch
                  type: object
                type: array
              storageSize:
                description: The size of each instance's volume, which may have grown
                  beyond the spec's.
                type: string
              version:
                description: The major version that runs.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 40 lower-case letters, digits and
            '-', starting with a letter and not ending with '-'
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
