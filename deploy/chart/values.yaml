# The namespaces whose clusters Holdfast runs. Each must exist. Empty means all.
namespaces: []

worker:
  # Built from deploy/images/worker.Dockerfile.
  image: localhost/holdfast:dev
  # More than one needs temporal.external.
  replicas: 1
  logLevel: info # debug, info, warn or error
  resources:
    requests: {cpu: 50m, memory: 64Mi}

postgres:
  # Built from deploy/images/postgres.Dockerfile. A name without a tag: the worker appends the major version, as in ":17".
  repository: localhost/holdfast-postgres

mongodb:
  # Built from deploy/images/mongodb.Dockerfile. The worker appends the version, as in ":8.0".
  repository: localhost/holdfast-mongodb

pooler:
  # Built from deploy/images/pgbouncer.Dockerfile.
  image: localhost/holdfast-pgbouncer:1

temporal:
  # A Temporal cluster or Temporal Cloud, in place of the embedded server. The Secrets are in the release's namespace.
  external:
    address: "" # HOST:PORT
    # A Temporal namespace that no other Holdfast uses.
    namespace: default
    # A Secret with tls.crt and tls.key, for mTLS.
    clientCertSecret: ""
    # A Secret with api-key.
    apiKeySecret: ""
    # A Secret with ca.crt, if no public authority signed the server's certificate.
    caSecret: ""
    # The name on the server's certificate, if it is not the address's host.
    serverName: ""
    # No TLS and no credentials, for where a service mesh provides both.
    plaintext: false
    # Lets a Temporal client start operations. Whoever may use the Temporal namespace can then change every cluster.
    allowDirectStarts: false

  # The rest is for the embedded server, which listens only on loopback inside the worker's pod.
  image: temporalio/temporal:1.7.0
  # How long the history of a finished workflow is kept.
  retention: 720h
  # The volume for its SQLite database. Kubernetes does not let these change after the first install.
  storage:
    size: 2Gi
    className: "" # the cluster's default
  resources:
    requests: {cpu: 100m, memory: 256Mi}

# For the workers' pods.
imagePullPolicy: IfNotPresent
imagePullSecrets: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""

# Closes the workers' pods to all traffic but that of these peers to port 8081, which serves the metrics.
networkPolicy:
  enabled: false
  from: [] # as in a NetworkPolicy's ingress rule

monitoring:
  # A PodMonitor and a PrometheusRule. Both need the Prometheus Operator's CRDs.
  podMonitor: false
  rules: false
  # A ConfigMap with the Grafana dashboard.
  dashboard: false
  # For those three objects, so that Prometheus and Grafana select them.
  labels: {}
