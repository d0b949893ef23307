"""External versions and deletion counts in a replicated cluster."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .api import Client
from .documents import SCHEMA
from .process import start, wait_for
from .scenario import Scenario
from .topics import EAGER_COMPACTION

ABORTED = 10
IDS = [f"live-{number}" for number in range(4)]
DELETED_IDS = [f"deleted-{number}" for number in range(4)]


def upsert(client: Client, ids: list[str], version: int, **fields: Any) -> list[int]:
    """Returns the error code of each document."""
    documents = [{"id": id, "json": "{}", "external_version": version} for id in ids]
    results = client.call_with_retries("UpsertDocuments", documents=documents, **fields).results
    return [result.error.code for result in results]


class ExternalVersionsTest(Scenario):
    def assert_versions_are_stored(self, client: Client) -> None:
        self.assertEqual(upsert(client, IDS + DELETED_IDS, 7), [ABORTED] * 8)
        pages = client.call_with_retries("DumpDocuments", include_deletions=True)
        live = {each.id: each.external_version for page in pages for each in page.documents}
        markers = {each.id: each.external_version for page in pages for each in page.delete_markers}
        self.assertEqual(live, dict.fromkeys(IDS, 7))
        self.assertEqual(markers, dict.fromkeys(DELETED_IDS, 9))
        self.assertTrue(any(page.has_deletions for page in pages))

    def test_versions_survive_failover_compaction_rebuild_and_reindexing(self) -> None:
        cluster = self.describe(shards=2, topic={**EAGER_COMPACTION, "segment.ms": "500"})
        cluster.start()
        client, topics = cluster.brokers[0].client, self.kafka.topics
        self.assertEqual(upsert(client, [*IDS, DELETED_IDS[0], "erased"], 5), [0] * 6)
        self.assertEqual(upsert(client, IDS, 7, request_id="once"), [0] * 4)
        versions = dict.fromkeys(DELETED_IDS, 9)
        client.call_with_retries("DeleteDocuments", ids=DELETED_IDS, external_versions=versions)
        client.call_with_retries(
            "DeleteDocuments", ids=["erased"], version_type="VERSION_TYPE_FORCE"
        )

        writer = cluster.writers(0)[0]
        writer.kill()
        self.assert_versions_are_stored(client)
        self.assertEqual(upsert(client, IDS, 7, request_id="once"), [0] * 4)

        def list_version_keys(shard: int) -> list[bytes]:
            records = topics.records(cluster.topic(shard)).values()
            return [key for key, _ in records if key.startswith(b"v")]

        def is_compacted() -> bool:
            return all(len(keys) == len(set(keys)) for keys in map(list_version_keys, range(2)))

        wait_for("compaction", is_compacted)
        for replica in cluster.replicas:
            replica.close()
            replica.wipe()
        start(*cluster.replicas)
        cluster.wait_until_healthy()
        self.assert_versions_are_stored(client)

        client.call_with_retries("ReindexCollection", shard_count=1)
        self.assert_versions_are_stored(client)
        wait_for(
            "tombstones for the dropped collection's versions",
            lambda: (
                not any(
                    k.startswith(b"v") and v for k, v in topics.latest(cluster.topic(1)).items()
                )
            ),
        )
        self.assert_versions_are_stored(client)


class DeleteByFilterTest(Scenario):
    def test_catalog_changes_do_not_lower_the_count(self) -> None:
        # A shard deletes 20,000 documents in each transaction.
        document_count = 41_000
        cluster = self.describe(replicas=1)
        cluster.start()
        client = cluster.brokers[0].client
        client.call_with_retries(
            "CreateCollection", collection={"name": "default", "schema": SCHEMA}
        )
        documents = [{"json": json.dumps({"id": n, "year": n})} for n in range(document_count + 1)]
        client.call_with_retries("UpsertDocuments", documents=documents, wait_until_searchable=True)

        with ThreadPoolExecutor() as pool:
            deletion = pool.submit(client.call, "DeleteByFilter", filter={"text": "year > 0"})
            for number in range(40):
                if not deletion.done():
                    client.call_with_retries(
                        "CreateCollection", collection={"name": f"other-{number}"}
                    )
            self.assertEqual(deletion.result().deleted, document_count)
        self.assertEqual([document.id for document in client.dump("default")], ["0"])
