"""Replicas detect a topic that was truncated and has grown again, but accept compaction."""

import shutil

from . import documents, kafka
from .deployment import Deployment
from .process import Process, start, wait_for
from .scenario import Scenario, SharedKafka, create, numbered
from .topics import EAGER_COMPACTION, Topics

FAST_COMPACTION = {**EAGER_COMPACTION, "segment.ms": "500"}


def get_catalog_topic(cluster: Deployment) -> str:
    return f"{cluster.kafka['prefix']}-catalog"


def get_position(cluster: Deployment) -> int:
    """Returns the highest offset that a reachable replica has applied."""
    return int(max((replica.position for replica in cluster.status().values()), default=0))


def wait_for_probes(cluster: Deployment) -> None:
    """Returns once every replica has read past the last write, which takes them a moment."""
    end_offset = get_position(cluster) + 10
    wait_for("probes", lambda: all(r.position > end_offset for r in cluster.status().values()))


def wait_until_probes_are_compacted(topics: Topics, topic: str, end_offset: int) -> None:
    def is_compacted() -> bool:
        records = topics.records(topic)
        probes = [offset for offset, (key, _) in records.items() if key.startswith(b"p")]
        return min(probes) >= end_offset

    wait_for(f"compaction of {topic}", is_compacted)


class CompactionTest(Scenario):
    def test_compaction_is_not_reported_as_truncation(self) -> None:
        cluster = self.describe(replicas=3, topic=FAST_COMPACTION)
        cluster.start()
        client = cluster.brokers[0].client
        create(client, "default", numbered(20))
        (writer,) = cluster.writers(0)
        stopped, paused = (replica for replica in cluster.replicas if replica is not writer)
        stopped.stop()
        paused.pause()
        end_offset = get_position(cluster) + 10
        # These supersede every record that the two replicas have read from either topic.
        contents = numbered(20, first_stamp=100)
        documents.load(client, "default", contents)
        first_offsets = set(self.kafka.topics.records(get_catalog_topic(cluster)))

        def is_catalog_compacted() -> bool:
            client.call_with_retries("UpdateCollection")
            return first_offsets.isdisjoint(
                offset
                for offset, (key, _) in self.kafka.topics.records(
                    get_catalog_topic(cluster)
                ).items()
                if key.startswith(b"c")
            )

        wait_for("compaction of the catalogue", is_catalog_compacted)
        wait_until_probes_are_compacted(self.kafka.topics, cluster.topic(0), end_offset)
        start(stopped)
        paused.resume()
        cluster.wait_until_healthy()
        writer.kill()
        self.assert_holds(client, contents)


class TruncationTest(Scenario):
    """Rolls partitions back to a copy of their files, which needs a Kafka that can be restarted."""

    def setUp(self) -> None:
        self.node = kafka.Node.on_loopback(self.directory / "kafka")
        process = Process("Kafka", self.node.prepare(), self.node.log, kafka.STARTED)
        self.addCleanup(process.close)
        start(process)
        self.kafka = SharedKafka(process, self.node.address, Topics(self.node.address), {})

    def save_partitions(self, topics: list[str]) -> None:
        self.kafka.process.pause()
        for topic in topics:
            shutil.copytree(self.node.data / f"{topic}-0", self.directory / topic)
        self.kafka.process.resume()

    def roll_back_partitions(self, topics: list[str]) -> None:
        self.kafka.process.kill()
        for topic in topics:
            shutil.rmtree(self.node.data / f"{topic}-0")
            shutil.copytree(self.directory / topic, self.node.data / f"{topic}-0")
        start(self.kafka.process)

    def test_running_and_restarted_replicas_report_a_regrown_topic(self) -> None:
        plain = self.describe(replicas=3)
        compacted = self.describe(replicas=3, topic=FAST_COMPACTION)
        catalog = self.describe(replicas=3)
        truncated_topics = {
            plain: plain.topic(0),
            compacted: compacted.topic(0),
            catalog: get_catalog_topic(catalog),
        }
        intact = self.describe(replicas=1, topic=FAST_COMPACTION)
        for cluster in (*truncated_topics, intact):
            cluster.start()
            create(cluster.brokers[0].client, "default", numbered(10))
        self.save_partitions(list(truncated_topics.values()))

        positions = {}
        for cluster in truncated_topics:
            client = cluster.brokers[0].client
            documents.load(client, "default", numbered(10, "lost"))
            if cluster is catalog:
                client.call_with_retries("CreateCollection", collection={"name": "lost"})
            wait_for_probes(cluster)
            positions[cluster] = get_position(cluster) + 50
            running, restarted, wiped = cluster.replicas
            running.pause()
            restarted.stop()
            wiped.kill()
            wiped.wipe()
        self.roll_back_partitions(list(truncated_topics.values()))

        # An empty replica cannot know of the loss, and appends to what is left.
        for cluster in truncated_topics:
            start(cluster.replicas[2])
        documents.load(plain.brokers[0].client, "default", numbered(positions[plain], "new"))
        self.append_probes(compacted, positions[compacted])
        wait_until_probes_are_compacted(self.kafka.topics, compacted.topic(0), positions[compacted])
        self.regrow_catalog(catalog)

        for cluster, topic in truncated_topics.items():
            with self.subTest(topic):
                self.assert_truncation_is_reported(cluster, topic)
        # The broker offered the replicas the regrown catalog, which lacks this collection.
        catalog.brokers[0].client.call_with_retries("GetCollection", name="lost")
        intact.wait_until_healthy()

    def append_probes(self, cluster: Deployment, end_offset: int) -> None:
        topic = cluster.topic(0)
        for _ in range(end_offset - max(self.kafka.topics.records(topic))):
            cluster.brokers[0].client.call_with_retries("GetDocument", id="doc-0")

    def regrow_catalog(self, cluster: Deployment) -> None:
        # A broker remembers the newest revision, and would refuse to go back.
        broker = cluster.brokers[0]
        broker.kill()
        start(broker)
        for _ in range(3):
            broker.client.call_with_retries("UpdateCollection")

    def assert_truncation_is_reported(self, cluster: Deployment, topic: str) -> None:
        running, restarted, wiped = cluster.replicas
        broker = cluster.brokers[0]
        running.resume()
        start(restarted)

        def is_reported() -> bool:
            status = cluster.status()
            return all(
                replica.address in status
                and f"{topic} has lost records that" in status[replica.address].error
                for replica in (running, restarted)
            )

        wait_for(f"the status to name {topic}", is_reported)
        for server in (wiped, broker):
            server.kill()
        start(broker)
        wait_for("the broker to reach the replicas", is_reported)
        for replica in (running, restarted):
            self.assertEqual(cluster.status()[replica.address].documents, 20)
        self.assertIn(topic, self.command("status", "--server", broker.address, status=1))
        self.assert_refuses("UNAVAILABLE", broker.client, "DeleteDocuments", ids=["doc-0"])
