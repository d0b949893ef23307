"""A replica that cannot trust its data or its log rebuilds or refuses, and loses nothing."""

from . import documents
from .deployment import Deployment, Server
from .kafka import free_ports
from .metrics import metric
from .process import start, wait_for
from .scenario import BINARY, PASSWORD, Scenario, create, make_certificate, numbered
from .topics import EAGER_COMPACTION

WRITE = {"documents": [{"json": '{"id": "unwanted"}'}]}


class RecoveryTest(Scenario):
    def test_an_empty_replica_is_not_searched_until_it_has_rebuilt(self) -> None:
        cluster = self.describe()
        cluster.start()
        client, contents = cluster.brokers[0].client, numbered(300)
        create(client, "default", contents)
        for replica in cluster.replicas:
            replica.kill()
        wiped = cluster.replicas[0]
        wiped.wipe()
        self.kafka.process.pause()
        try:
            start(wiped)
            wait_for("the replica to be seen", lambda: cluster.health(wiped) == "REBUILDING")
            self.assert_refuses("UNAVAILABLE", client, "Search", query="stone")
        finally:
            self.kafka.process.resume()
        wait_for("the replica to rebuild", lambda: cluster.health(wiped) == "SERVING")
        self.assert_holds(client, contents)

    def test_replicas_that_missed_deletes_rebuild(self) -> None:
        topic = {**EAGER_COMPACTION, "segment.ms": "500", "delete.retention.ms": "10000"}
        cluster = self.describe(replicas=3, topic=topic)
        cluster.start()
        client, contents, deleted_documents = (
            cluster.brokers[0].client,
            numbered(200),
            numbered(100, "doomed"),
        )
        create(client, "default", contents | deleted_documents)
        (writer,) = cluster.writers(0)
        stopped, paused = (each for each in cluster.replicas if each is not writer)
        self.assertEqual(stopped.stop(), 0)
        paused.pause()
        # This answers the fetch that the paused one had under way, so it gets none of the deletes.
        documents.load(client, "default", numbered(1))
        client.call("DeleteDocuments", ids=list(deleted_documents))

        def are_tombstones_dropped() -> bool:
            # Kafka compacts a segment only once a write has begun the next.
            client.call(
                "UpsertDocuments",
                documents=[{"json": documents.render("doc-0", contents["doc-0"])}],
            )
            return not any(b"doomed-" in key for key in self.kafka.topics.latest(cluster.topic(0)))

        wait_for("Kafka to drop the tombstones", are_tombstones_dropped)
        start(stopped)
        paused.resume()
        cluster.wait_until_healthy()
        counts = [each.documents for each in cluster.status().values()]
        self.assertEqual(counts, [len(contents)] * 3)
        writer.kill()
        self.assert_holds(client, contents)

    def test_a_topic_made_anew_is_not_followed(self) -> None:
        cluster = self.describe(replicas=3)
        cluster.start()
        client, contents = cluster.brokers[0].client, numbered(300)
        create(client, "default", contents)
        running, restarted, wiped = cluster.replicas
        restarted.kill()
        wiped.kill()
        wiped.wipe()
        self.kafka.topics.delete(cluster.topic(0))
        start(wiped)
        wait_for("the topic to be made", lambda: cluster.topic(0) in self.kafka.topics.partitions())
        start(restarted)
        for replica in (running, restarted):
            self.wait_for_error(cluster, replica, cluster.topic(0))
            self.assertEqual(cluster.status()[replica.address].documents, len(contents))
        # The empty one must not pass for the shard.
        for _ in range(20):
            found = client.call("Search", query="stone", count_hits=True)
            self.assertEqual(found.total_hits, len(contents))

        # The way out that docs/cluster.md gives.
        cluster.close()
        shard = Server(BINARY, cluster.directory, restarted.name, "shard", "--leave-cluster")
        broker = Server(BINARY, cluster.directory, "plain", "broker", "--shard", shard.address)
        for server in (shard, broker):
            self.addCleanup(server.close)
            start(server)
        later = numbered(10, "later", 1000)
        documents.load(broker.client, "default", later)
        self.assert_holds(broker.client, contents | later)

    def test_a_directory_serves_only_its_own_shard(self) -> None:
        cluster = self.describe(shards=2, replicas=1)
        cluster.start()
        client, contents = cluster.brokers[0].client, numbered(300)
        create(client, "default", contents)
        first, second = cluster.replicas
        single = self.serve(contents)
        for server in (first, second, single):
            self.assertEqual(server.stop(), 0)

        shard = ("shard", "--listen", second.address, "--data")
        as_second = ("--cluster", str(cluster.file), "--shard-number", "1")
        self.assertIn(cluster.topic(0), self.command(*shard, first.data, *as_second, status=1))
        self.assertIn("--cluster", self.command(*shard, first.data, status=1))
        unreplicated = single.data / "shard-0"
        self.assertIn(str(unreplicated), self.command(*shard, unreplicated, *as_second, status=1))

        start(first, second, single)
        cluster.wait_until_healthy()
        self.assert_holds(client, contents)
        self.assert_holds(single.client, contents)

    def test_unsafe_topics_are_refused(self) -> None:
        safe = {"cleanup.policy": "compact", "max.message.bytes": str(100 << 20)}
        cases = [
            ("cleanup.policy", {"cleanup.policy": "delete"}, 1),
            ("cleanup.policy", {"cleanup.policy": "compact,delete"}, 1),
            ("unclean.leader.election.enable", {"unclean.leader.election.enable": "true"}, 1),
            ("partition", {}, 2),
        ]
        for cause, settings, partitions in cases:
            with self.subTest(settings=settings, partitions=partitions):
                cluster = self.describe(replicas=1)
                self.kafka.topics.create(cluster.topic(0), safe | settings, partitions)
                self.assert_unusable(cluster, cause)
                self.assertEqual(self.kafka.topics.records(cluster.topic(0)), {})

    def test_tls_and_sasl_settings_pass_through(self) -> None:
        secure = self.kafka.secure_client
        cluster = self.describe(client=secure)
        cluster.start()
        client, contents = cluster.brokers[0].client, numbered(300)
        create(client, "default", contents)
        cluster.writers(0)[0].kill()
        self.assert_holds(client, contents)

        stranger, _ = make_certificate(self.directory, "stranger")
        cases = {
            "authentication": {"sasl.password": f"not-{PASSWORD}"},
            "certificate": {"ssl.ca.location": str(stranger)},
        }
        for cause, settings in cases.items():
            with self.subTest(cause):
                self.assert_unusable(self.describe(replicas=1, client=secure | settings), cause)
        for log in self.directory.glob("*/*.log"):
            self.assertNotIn(PASSWORD, log.read_text(), log)

    def test_an_overloaded_replica_is_passed_over(self) -> None:
        cluster = self.describe()
        busy, metrics = cluster.replicas[0], f"127.0.0.1:{free_ports(1)[0]}"
        busy.command = [*busy.command, "--max-wait", "1ms", "--metrics", metrics]
        cluster.replicas[1].command = [*cluster.replicas[1].command, "--max-wait", "60s"]
        cluster.start()
        broker = cluster.brokers[0]
        create(broker.client, "default", numbered(8000))
        queries = self.directory / "queries.tsv"
        queries.write_text("".join(f"{number}\tstone\n" for number in range(300)))
        run_burst = ("--queries", queries, "--k", "10000", "--connections", "60")

        # No rush may fail a search. Whether one fills the queue depends on the machine's speed.
        def has_refused() -> bool:
            self.command("bench", "--server", broker.address, *run_burst)
            return metric(metrics, 'fieldstone_queue_refusals_total{queue="rankings"}') > 0

        wait_for("the busy replica to refuse a search", has_refused)
        self.assertEqual(metric(metrics, "fieldstone_log_readable"), 1)

    def wait_for_error(self, cluster: Deployment, replica: Server, cause: str) -> None:
        def reports_error() -> bool:
            status = cluster.status().get(replica.address)
            return status is not None and cause.lower() in status.error.lower()

        wait_for(f"the status of {replica.name} to name {cause}", reports_error)

    def assert_unusable(self, cluster: Deployment, cause: str) -> None:
        """Its one replica names the cause in its status, and takes no write."""
        start(*cluster.servers)
        self.wait_for_error(cluster, cluster.replicas[0], cause)
        self.assert_refuses("UNAVAILABLE", cluster.brokers[0].client, "UpsertDocuments", **WRITE)
        cluster.close()
