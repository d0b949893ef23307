image:
  # Build it with deploy/Dockerfile, and push it where the cluster can pull it.
  repository: fieldstone
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

kafka:
  # Required, unless shards.replicas is 1. A release cannot gain or lose Kafka later.
  bootstrapServers: ""
  # Begins the names of the topics. Empty means NAMESPACE-RELEASE, so that no two releases share any.
  prefix: ""
  # These three are `replication_factor`, `client` and `topic` of the cluster file. They go into a
  # ConfigMap, so write a secret as ${KEY}.
  replicationFactor: 3
  client: {}
  topic: {}
  # A Secret whose keys become the replicas' environment variables, for ${KEY}.
  envSecret: ""
  # A Secret whose keys become the replicas' files in /etc/fieldstone-kafka, for certificates.
  filesSecret: ""

shards:
  # Raise it before `fieldstone reshard`, and lower it only after.
  count: 3
  replicas: 2
  # The budget for caches, buffers and indexing. Leave the pod about as much again.
  memory: 1G
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {memory: 2Gi}
  storage:
    size: 20Gi
    # Empty means the cluster's default.
    className: ""
  # "required" never puts two replicas of a shard on one node; "preferred" does so if it must.
  antiAffinity: required
  nodeSelector: {}
  tolerations: []
  extraArgs: []

brokers:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  antiAffinity: preferred
  nodeSelector: {}
  tolerations: []
  extraArgs: []

# Secrets of your own, such as cert-manager's. Running pods take up changes to them. For each that is
# empty, `helm install` makes one, which upgrades, rollbacks and `helm uninstall` leave as it is;
# `helm template` makes a new one every time.
security:
  # tls.crt and tls.key, which clients see. It needs the names of the Services RELEASE and
  # RELEASE-brokers.
  tlsSecret: ""
  # tls.crt, tls.key and ca.crt, for mutual TLS between nodes. The certificate needs the name
  # *.RELEASE-shards.NAMESPACE.svc.cluster.local, both client and server use, and an authority that
  # signs nothing else.
  nodeSecret: ""
  # `keys`, a file from `fieldstone key create`.
  keysSecret: ""
  # Another such `keys`, whose keys read the metrics and nothing else.
  metricsKeysSecret: ""

# A second guard, besides TLS and keys. It needs a network plugin that enforces it.
networkPolicy:
  enabled: true
  # NetworkPolicy peers that may call the brokers, besides the namespace's pods that have the label
  # fieldstone-client: RELEASE.
  clients: []
  # Those that may read the metrics, besides its pods that have the label fieldstone-scraper: RELEASE.
  scrapers: []

clusterDomain: cluster.local
