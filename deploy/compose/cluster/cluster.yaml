# The broker takes up changes to `shards` by itself. docs/growth.md describes this file.
kafka:
  replication_factor: 1
  client:
    bootstrap.servers: kafka:9092
shards:
  - [shard-0a:7701, shard-0b:7701]
  - [shard-1a:7701, shard-1b:7701]
