"""All that works on one machine works on a replicated cluster, and through either broker."""

import json
import random
from typing import Any

from . import documents
from .api import Client
from .history import Content
from .process import wait_for
from .scenario import Scenario, create, numbered

DOCUMENT_LIMIT = 16 << 20
NOT_FOUND, ABORTED = 5, 10


def ranking(client: Client, **search: Any) -> list[tuple[str, float]]:
    response = client.call("Search", **search)
    assert not response.lagging and not response.unreachable, response
    return [(hit.id, hit.score) for hit in response.hits]


def stored(client: Client, document: str) -> Any:
    return client.call("GetDocument", id=document, view="DOCUMENT_VIEW_JSON").document


class FeaturesTest(Scenario):
    """Changes go through one broker, and are looked for at once through the other."""

    def setUp(self) -> None:
        super().setUp()
        self.cluster = self.describe(shards=2, brokers=2)
        self.cluster.start()
        self.one, self.other = (broker.client for broker in self.cluster.brokers)
        self.contents = numbered(300)
        create(self.one, "default", self.contents)

    def rebuild_everything(self) -> None:
        """Leaves nothing but Kafka to remember the cluster."""
        for server in self.cluster.servers:
            server.kill()
        for replica in self.cluster.replicas:
            replica.wipe()
        self.cluster.start()

    def test_collections_and_aliases(self) -> None:
        second = numbered(100, "second", 1000)
        create(self.other, "second", second)
        self.assert_refuses(
            "ALREADY_EXISTS", self.one, "CreateCollection", collection={"name": "second"}
        )
        for name, contents in (("default", self.contents), ("second", second)):
            self.one.call("UpdateAliases", changes=[{"alias": "live", "collection": name}])
            self.assert_holds(self.other, contents, "live")

        self.one.call("DeleteCollection", name="default")
        self.assert_refuses("NOT_FOUND", self.other, "Search", query="stone")
        # A write makes the collection anew, without the old one's documents.
        self.other.call("UpsertDocuments", documents=[{"json": '{"id": "fresh"}'}])
        self.rebuild_everything()
        listed = self.one.call("ListCollections").collections
        self.assertEqual(
            [(c.name, c.aliases) for c in listed], [("default", []), ("second", ["live"])]
        )
        self.assertEqual([each.id for each in self.one.dump("default")], ["fresh"])
        self.assert_holds(self.other, second, "live")

    def test_a_dropped_collection_is_tombstoned(self) -> None:
        def count_live_records(prefix: bytes) -> int:
            topics = (self.kafka.topics.latest(self.cluster.topic(shard)) for shard in range(2))
            return sum(prefix in k and v is not None for each in topics for k, v in each.items())

        create(self.one, "doomed", numbered(100, "doomed"))
        self.assertEqual(count_live_records(b"doomed-"), 100)
        self.other.call("DeleteCollection", name="doomed")
        wait_for("tombstones", lambda: count_live_records(b"doomed-") == 0)
        self.assertEqual(count_live_records(b"doc-"), len(self.contents))

    def test_profiles_and_synonyms(self) -> None:
        single = self.serve(self.contents).client
        steep = {"k1": 0.5, "fields": {"title": {"weight": 9}}}
        changes: list[tuple[dict[str, Any], dict[str, Any]]] = [
            ({"save_profiles": {"steep": steep}}, {"profile_name": "steep"}),
            ({"serving_profile": {"k1": 7}}, {}),
            ({"synonyms": {"groups": [{"words": ["w3", "w30"]}]}}, {}),
        ]
        for change, choice in changes:
            before = ranking(self.other, query="w3 w8")
            self.one.call("UpdateCollection", **change)
            single.call("UpdateCollection", **change)
            after = ranking(self.other, query="w3 w8", **choice)
            self.assertEqual(after, ranking(single, query="w3 w8", **choice))
            self.assertNotEqual(after, before)
        self.rebuild_everything()
        for _, choice in changes:
            expected = ranking(single, query="w3 w8", **choice)
            self.assertEqual(ranking(self.one, query="w3 w8", **choice), expected)

    def test_patches_conditions_and_request_ids(self) -> None:
        version = stored(self.other, "doc-0").version
        patch = {"json": json.dumps(documents.patch(1001))}
        patches = [{**patch, "id": "doc-0", "if_version": version}, {**patch, "id": "absent"}]
        first = self.one.call("UpdateDocuments", documents=patches, request_id="once").results
        self.assertEqual([result.error.code for result in first], [0, NOT_FOUND])
        self.assertGreater(first[0].version, version)
        patched = stored(self.other, "doc-0")
        self.assertEqual(patched.version, first[0].version)
        self.assertEqual(documents.parse("doc-0", patched.json), Content(1, odd=1001))

        for condition, code in ((version, ABORTED), (patched.version, 0)):
            delete = {"ids": ["doc-0"], "if_versions": {"doc-0": condition}}
            self.assertEqual(
                self.other.call("DeleteDocuments", **delete).results[0].error.code, code
            )
        del self.contents["doc-0"]

        self.rebuild_everything()
        again = self.other.call("UpdateDocuments", documents=patches, request_id="once").results
        self.assertEqual(list(again), list(first))
        another = {"documents": [{**patches[0], "if_version": 1}], "request_id": "once"}
        self.assert_refuses("INVALID_ARGUMENT", self.one, "UpdateDocuments", **another)
        self.assert_holds(self.one, self.contents)

    def test_delete_by_filter(self) -> None:
        kept = {
            document: content
            for document, content in self.contents.items()
            if json.loads(documents.render(document, content))["year"] >= 2015
        }
        deleted = self.one.call("DeleteByFilter", filter={"text": "year < 2015"}).deleted
        self.assertEqual(deleted, len(self.contents) - len(kept))
        self.assert_holds(self.other, kept)
        self.rebuild_everything()
        self.assert_holds(self.other, kept)

    def test_reindex(self) -> None:
        single = self.serve(self.contents).client
        version = stored(self.one, "doc-0").version
        before = ranking(self.other, query="w0 w1")
        for client in (self.one, single):
            client.call("ReindexCollection", schema={"text_fields": [{"name": "body"}]})
        expected = ranking(single, query="w0 w1")
        self.assertNotEqual(expected, before)
        self.assertEqual(ranking(self.other, query="w0 w1"), expected)
        self.assertGreater(stored(self.other, "doc-0").version, version)
        self.rebuild_everything()
        self.assertEqual(ranking(self.one, query="w0 w1"), expected)

    def test_pages_show_one_moment_through_both_brokers(self) -> None:
        expected = ranking(self.one, query="stone w1", page_size=1000)
        search = {"query": "stone w1", "page_size": 25, "paginate": True}
        page = self.one.call("Search", **search)
        hits = list(page.hits)
        self.one.call("DeleteByFilter", filter={"text": "year < 2015"})
        while page.next_page_token:
            self.one, self.other = self.other, self.one
            page = self.one.call("Search", **search, page_token=page.next_page_token)
            hits += page.hits
        self.assertEqual([(hit.id, hit.score) for hit in hits], expected)

    def test_commands(self) -> None:
        one, other = (("--server", broker.address) for broker in self.cluster.brokers)
        more = numbered(3000, "more", 1000)
        lines = self.directory / "more.jsonl"
        lines.write_text("".join(f"{documents.render(*each)}\n" for each in more.items()))
        self.command("index", *one, lines)
        self.contents |= more
        dumped = self.command("dump", *other).splitlines()
        self.assertCountEqual(dumped, [documents.render(*each) for each in self.contents.items()])
        for words in (["compact"], ["check"], ["check", "--rebuild"]):
            self.command(*words, *other)
        self.assert_holds(self.one, self.contents)

        status = json.loads(self.command("status", *one, "--json"))
        self.assertEqual(status["documents"], len(self.contents))
        for shard, replicas in zip(status["shards"], self.cluster.shards, strict=True):
            said = shard["replicas"]
            self.assertEqual([each["address"] for each in said], [r.address for r in replicas])
            self.assertEqual(sum(each.get("writer", False) for each in said), 1)
            for each in said:
                self.assertEqual(each["health"], "REPLICA_HEALTH_SERVING")
                self.assertEqual(each["documents"], shard["documents"])
                self.assertGreater(each["diskBytes"], 0)
                self.assertLess(each["lagSeconds"], 3)

    def test_copy_from_serve(self) -> None:
        contents = numbered(500, "moved", 1000)
        single = self.serve({})
        create(single.client, "moved", contents)
        single.client.call("UpdateAliases", changes=[{"alias": "live", "collection": "moved"}])
        ends = ("--server", single.address, "--to", self.cluster.brokers[0].address)
        self.command("copy", *ends, "--collection", "moved")
        self.assert_holds(self.other, contents, "live")

    def test_the_largest_document(self) -> None:
        # Random, so that compression cannot hide a limit on the size of Kafka's messages.
        frame = '{"id": "large", "title": "boulder", "blob": "%s"}'
        text = (
            frame
            % random.Random(1).randbytes(DOCUMENT_LIMIT).hex()[: DOCUMENT_LIMIT - len(frame) + 2]
        )
        self.assertEqual(len(text), DOCUMENT_LIMIT)
        batch = [{"json": text}, {"json": text.replace("large", "larger")}]
        results = self.one.call(
            "UpsertDocuments", documents=batch, wait_until_searchable=True
        ).results
        self.assertEqual([result.HasField("error") for result in results], [False, True])
        self.rebuild_everything()
        self.assertTrue(stored(self.other, "large").json == text)
        self.assertEqual([hit for hit, _ in ranking(self.other, query="boulder")], ["large"])
