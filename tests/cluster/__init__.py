"""Tests of a replicated cluster, made of real processes and a real Kafka."""
