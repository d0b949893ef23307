# A cluster to try on one machine: a broker, two shards of two replicas, and one Kafka.
# Run ./prepare first, for the certificates and keys.
name: fieldstone

x-fieldstone: &fieldstone
  image: fieldstone:0.1.0
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 1m

x-replica: &replica
  <<: *fieldstone
  entrypoint:
    - fieldstone
    - shard
    - --data=/data
    - --cluster=/etc/fieldstone/cluster.yaml
    - --listen=0.0.0.0:7701
    - --node-cert=/run/secrets/node.pem
    - --node-key=/run/secrets/node.key
    - --node-ca=/run/secrets/node-ca.pem
    - --metrics=0.0.0.0:7781
    - --metrics-keys=/run/secrets/metrics-keys
    - --memory=256M
  networks: [private]
  depends_on: [kafka]

# The directory, since a mounted file would not show an editor's replacement of it.
x-cluster-file: &cluster-file ./cluster:/etc/fieldstone:ro
x-shard-secrets: &shard-secrets ./secrets/shard:/run/secrets:ro

services:
  broker:
    <<: *fieldstone
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command:
      - broker
      - --cluster=/etc/fieldstone/cluster.yaml
      - --listen=0.0.0.0:7700
      - --http=0.0.0.0:7780
      - --tls-cert=/run/secrets/server.pem
      - --tls-key=/run/secrets/server.key
      - --keys=/run/secrets/keys
      - --node-cert=/run/secrets/node.pem
      - --node-key=/run/secrets/node.key
      - --node-ca=/run/secrets/node-ca.pem
      - --metrics=0.0.0.0:7781
      - --metrics-keys=/run/secrets/metrics-keys
    volumes: [*cluster-file, "./secrets/broker:/run/secrets:ro"]
    networks: [private, default]
    ports: ["127.0.0.1:7700:7700", "127.0.0.1:7780:7780", "127.0.0.1:7781:7781"]
    healthcheck:
      test:
        - CMD
        - fieldstone
        - status
        - --server=127.0.0.1:7700
        - --tls-ca=/run/secrets/ca.pem
        - --api-key-file=/run/secrets/health.key
      interval: 10s
      start_period: 2m

  shard-0a:
    <<: *replica
    command: [--shard-number=0]
    volumes: [*cluster-file, *shard-secrets, "shard-0a:/data"]
  shard-0b:
    <<: *replica
    command: [--shard-number=0]
    volumes: [*cluster-file, *shard-secrets, "shard-0b:/data"]
  shard-1a:
    <<: *replica
    command: [--shard-number=1]
    volumes: [*cluster-file, *shard-secrets, "shard-1a:/data"]
  shard-1b:
    <<: *replica
    command: [--shard-number=1]
    volumes: [*cluster-file, *shard-secrets, "shard-1b:/data"]

  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    networks: [private]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 0
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: PLAINTEXT://kafka:9092,CONTROLLER://kafka:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 0@kafka:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

networks:
  private: {internal: true}

volumes:
  kafka:
  shard-0a:
  shard-0b:
  shard-1a:
  shard-1b:
