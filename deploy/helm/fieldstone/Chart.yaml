apiVersion: v2
name: fieldstone
description: Fast, exact BM25F search, sharded and replicated through your Kafka
version: 0.1.0
appVersion: 0.1.0
# For the pause before a pod stops.
kubeVersion: ">=1.30.0-0"
