"""Replicas adapt to the limits of their Kafka, and make it drop deleted documents."""

import json
import random
from typing import Any

from .deployment import Deployment
from .process import wait_for
from .scenario import Scenario, create, numbered

HOUR_MS = 3_600_000
# Of max.message.bytes, what a document cannot use.
OVERHEAD_BYTES = 8192
# What version 0.1.0 created its topics with.
PREVIOUS_SETTINGS = {
    "cleanup.policy": "compact",
    "delete.retention.ms": str(168 * HOUR_MS),
    "max.message.bytes": str(17 << 20),
    "min.insync.replicas": "1",
    "unclean.leader.election.enable": "false",
}
COMPACTION_SETTINGS = {"segment.ms": str(6 * HOUR_MS), "max.compaction.lag.ms": str(24 * HOUR_MS)}


def make_document(document_id: str, size: int) -> dict[str, str]:
    """A document of exactly `size` bytes, which LZ4 cannot compress."""
    length = size - len(json.dumps({"id": document_id, "payload": ""}))
    payload = random.Random(document_id).randbytes(length).hex()[:length]
    return {"json": json.dumps({"id": document_id, "payload": payload})}


class TopicSettingsTest(Scenario):
    def start_cluster(self, existing: dict[str, str] | None = None, **settings: Any) -> Deployment:
        """Starts one replica, whose topic already has the `existing` settings if they are given."""
        cluster = self.describe(replicas=1, **settings)
        if existing:
            self.kafka.topics.create(cluster.topic(0), existing)
        cluster.start()
        create(cluster.brokers[0].client, "default", numbered(1))
        return cluster

    def assert_document_limit(self, cluster: Deployment, limit: int) -> None:
        """Checks that a batch loses only its one document of over `limit` bytes."""
        client = cluster.brokers[0].client
        sizes = {"before": 100, "too-large": limit + 1, "largest": limit, "after": 100}
        documents = [make_document(*each) for each in sizes.items()]
        results = client.call_with_retries("UpsertDocuments", documents=documents).results
        self.assertEqual([each.HasField("error") for each in results], [False, True, False, False])
        self.assertIn(f"has {limit + 1} bytes, and the limit is {limit}", results[1].error.message)
        self.assertIn("max.message.bytes", results[1].error.message)
        stored = {each.id: len(each.json) for each in client.dump("default")}
        self.assertEqual(
            [stored.get(document_id) for document_id in sizes], [100, None, limit, 100]
        )

    def test_new_topics_bound_the_compaction_lag(self) -> None:
        cluster = self.start_cluster()
        overrides = self.kafka.topics.get_overrides(cluster.topic(0))
        self.assertEqual(overrides, PREVIOUS_SETTINGS | COMPACTION_SETTINGS)

    def test_existing_topics_gain_the_bounds_and_keep_their_own_settings(self) -> None:
        for own in ({}, {"segment.ms": str(48 * HOUR_MS), "segment.bytes": str(64 << 20)}):
            with self.subTest(own=own):
                cluster = self.start_cluster(PREVIOUS_SETTINGS | own)
                overrides = self.kafka.topics.get_overrides(cluster.topic(0))
                self.assertEqual(overrides, PREVIOUS_SETTINGS | COMPACTION_SETTINGS | own)

    def test_deleted_text_leaves_an_existing_topic(self) -> None:
        cluster = self.start_cluster(PREVIOUS_SETTINGS, topic={"max.compaction.lag.ms": "2000"})
        client = cluster.brokers[0].client
        client.call_with_retries(
            "UpsertDocuments", documents=[{"json": '{"id": "x", "body": "private"}'}]
        )

        def has_text() -> bool:
            records = self.kafka.topics.records(cluster.topic(0)).values()
            return any(b"private" in (value or b"") for _, value in records)

        self.assertTrue(has_text())
        client.call_with_retries("DeleteDocuments", ids=["x"])
        wait_for("the text to leave Kafka", lambda: not has_text())

    def test_a_managed_service_gets_the_settings_that_it_allows(self) -> None:
        cluster = self.start_cluster(prefix="managed")
        expected = {
            **PREVIOUS_SETTINGS,
            **COMPACTION_SETTINGS,
            "max.message.bytes": str(8 << 20),
            "max.compaction.lag.ms": str(168 * HOUR_MS),
        }
        del expected["unclean.leader.election.enable"]
        self.assertEqual(self.kafka.topics.get_overrides(cluster.topic(0)), expected)
        self.assert_document_limit(cluster, (8 << 20) - OVERHEAD_BYTES)

    def test_a_topic_that_may_not_be_altered_is_used_with_a_warning(self) -> None:
        existing = {"cleanup.policy": "compact"}
        cluster = self.start_cluster(existing, prefix="locked")
        self.assertEqual(self.kafka.topics.get_overrides(cluster.topic(0)), existing)
        self.assertIn("until you set its max.compaction.lag.ms=", cluster.replicas[0].output())

    def test_batches_and_updates_respect_a_small_limit(self) -> None:
        cluster = self.start_cluster(PREVIOUS_SETTINGS | {"max.message.bytes": "100000"})
        client = cluster.brokers[0].client
        self.assert_document_limit(cluster, 100_000 - OVERHEAD_BYTES)

        documents = [make_document(f"bulk-{number}", 20_000) for number in range(100)]
        results = client.call("UpsertDocuments", documents=documents).results
        self.assertEqual([each.HasField("error") for each in results], [False] * 100)

        patches = [{"json": json.dumps({"id": each, "more": 1})} for each in ("largest", "after")]
        refused, applied = client.call("UpdateDocuments", documents=patches).results
        self.assertIn("max.message.bytes", refused.error.message)
        self.assertFalse(applied.HasField("error"))

    def test_a_limit_that_is_lowered_later_is_read_again(self) -> None:
        cluster = self.start_cluster()
        lowered = PREVIOUS_SETTINGS | {"max.message.bytes": "100000"}
        self.kafka.topics.replace_overrides(cluster.topic(0), lowered)
        oversized = [make_document("oversized", 200_000)]
        (result,) = (
            cluster.brokers[0]
            .client.call_with_retries("UpsertDocuments", documents=oversized)
            .results
        )
        self.assertIn(f"the limit is {100_000 - OVERHEAD_BYTES}", result.error.message)
