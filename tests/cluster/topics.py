"""Looks at Kafka's topics, and changes them behind Fieldstone's back."""

from collections.abc import Mapping
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, ConfigSource, NewTopic

from .process import TIMEOUT_SECONDS, wait_for

# Topic settings under which Kafka compacts within seconds.
EAGER_COMPACTION = {
    "segment.ms": "2000",
    "min.cleanable.dirty.ratio": "0.01",
    "min.compaction.lag.ms": "0",
}


class Topics:
    """The topics of the Kafka at `servers`, each of which has one partition."""

    def __init__(self, servers: str) -> None:
        self._settings = {"bootstrap.servers": servers, "log_level": 0}

    def partitions(self) -> dict[str, Any]:
        """By topic, its `leader`, `replicas` and `isrs`. Empty if Kafka does not answer."""
        try:
            topics = AdminClient(self._settings).list_topics(timeout=3).topics
        except KafkaException:
            return {}
        return {name: each.partitions[0] for name, each in topics.items() if each.partitions}

    def in_sync(self) -> bool:
        """Whether every topic has a leader and all its copies."""
        found = self.partitions().values()
        return bool(found) and all(p.leader >= 0 and len(p.isrs) == len(p.replicas) for p in found)

    def records(self, topic: str) -> dict[int, tuple[bytes, bytes | None]]:
        """By offset, the key and value of each committed record that Kafka still has."""
        reading = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = Consumer({**self._settings, **reading, "fetch.wait.max.ms": 10})
        records: dict[int, tuple[bytes, bytes | None]] = {}
        try:
            consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
            while (record := consumer.poll(TIMEOUT_SECONDS)) is not None and not record.error():
                records[record.offset()] = (record.key(), record.value())
            assert record is not None, f"{topic} could not be read to its end"
            assert record.error().code() == KafkaError._PARTITION_EOF, record.error()
        finally:
            consumer.close()
        return records

    def latest(self, topic: str) -> dict[bytes, bytes | None]:
        """By key, its last value. That of a tombstone is None."""
        return dict(self.records(topic).values())

    def create(self, topic: str, settings: Mapping[str, str], partitions: int = 1) -> None:
        admin = AdminClient(self._settings)
        admin.create_topics([NewTopic(topic, partitions, 1, config=dict(settings))])[topic].result()
        wait_for(f"{topic} to be listed", lambda: topic in self.partitions())

    def get_overrides(self, topic: str) -> dict[str, str]:
        """The settings that are set on the topic itself."""
        admin, resource = AdminClient(self._settings), ConfigResource("topic", topic)
        entries = admin.describe_configs([resource])[resource].result().values()
        source = ConfigSource.DYNAMIC_TOPIC_CONFIG.value
        return {entry.name: entry.value for entry in entries if entry.source == source}

    def replace_overrides(self, topic: str, settings: dict[str, str]) -> None:
        admin, resource = AdminClient(self._settings), ConfigResource("topic", topic, settings)
        admin.alter_configs([resource])[resource].result()
        wait_for(f"{topic} to be altered", lambda: self.get_overrides(topic) == settings)

    def delete(self, topic: str) -> None:
        admin = AdminClient(self._settings)
        admin.delete_topics([topic], operation_timeout=30)[topic].result()
