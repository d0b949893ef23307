"""A shard whose disk hangs is reported, and holds up no other shard's calls."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cluster.api import CallError
from cluster.process import load_hanging_disk, wait_for

from .servers import BINARY, Server, ServersTest

# Enough ids that each of two shards owns some.
BATCH = [{"json": json.dumps({"id": str(number), "body": "stone"})} for number in range(20)]
DISK_TIMEOUT = ("--disk-timeout", "2s")


def upsert(server: Server, collection: str, timeout: float = 60, **fields: Any) -> str:
    """Returns "OK", or the error."""
    try:
        server.client.call(
            "UpsertDocuments", timeout, collection=collection, documents=BATCH, **fields
        )
    except CallError as error:
        return str(error)
    return "OK"


def get_queue_length(server: Server, queue: str) -> float:
    return server.metric(f'fieldstone_queue_length{{queue="{queue}"}}')


class HangingDiskTest(ServersTest):
    def setUp(self) -> None:
        super().setUp()
        self.control_file = self.directory / "hang"

    def start_on_hanging_disk(self, name: str, *words: str) -> Server:
        with load_hanging_disk(BINARY, self.control_file):
            return self.start(name, *words)

    def start_two_shards(self, *flags: str, broker_flags: tuple[str, ...] = ()) -> Server:
        """Returns the broker. The collection `narrow` is on shard 0, and `wide` on both."""
        healthy = self.start("healthy", "shard")
        faulty = self.start_on_hanging_disk("faulty", "shard", *flags)
        shards = ("--shard", healthy.address, "--shard", faulty.address)
        return self.fill_collections(self.start("broker", "broker", *shards, *broker_flags))

    def fill_collections(self, server: Server) -> Server:
        server.client.call("CreateCollection", collection={"name": "narrow", "shard_count": 1})
        for collection in "narrow", "wide":
            self.assertEqual(upsert(server, collection, wait_until_searchable=True), "OK")
        return server

    def assert_healthy_shard_serves(self, server: Server) -> None:
        self.assertEqual(upsert(server, "narrow", wait_until_searchable=True), "OK")
        document = server.client.call("GetDocument", collection="narrow", id="3").document
        self.assertEqual(document.id, "3")
        self.assertEqual(len(server.client.call("GetStatus").shards), 2)

    def check_stall_and_recovery(self, server: Server, subdirectory: str) -> None:
        self.control_file.write_text(f"sync {self.directory / subdirectory}")
        with ThreadPoolExecutor(8) as pool:
            errors = list(pool.map(lambda _: upsert(server, "wide"), range(8)))
        for error in errors:
            self.assertRegex(error, "^UNAVAILABLE: shard 1 .*DISK_STALLED")

        status = server.run("status")
        self.assertEqual(status.returncode, 1)
        self.assertRegex(status.stdout, r"shard 0 .* up .*\nshard 1 .* read-only ")
        self.assertRegex(status.stderr, "shard 1 .*DISK_STALLED")
        self.assert_healthy_shard_serves(server)
        for number in range(len(BATCH)):
            server.client.call("GetDocument", collection="wide", id=str(number))
        hits = server.client.call("Search", collection="wide", query="stone", page_size=50).hits
        self.assertEqual(len(hits), len(BATCH))

        self.control_file.unlink()
        wait_for("writes to resume", lambda: upsert(server, "wide") == "OK")
        self.assertEqual(server.run("status").returncode, 0)

    def test_a_shard_server_refuses_writes_while_its_syncs_hang(self) -> None:
        self.check_stall_and_recovery(self.start_two_shards(*DISK_TIMEOUT), "faulty/")

    def test_serve_refuses_writes_while_one_shards_syncs_hang(self) -> None:
        server = self.start_on_hanging_disk("serve", "serve", "--shards", "2", *DISK_TIMEOUT)
        self.check_stall_and_recovery(self.fill_collections(server), "serve/shard-1/")

    def test_serve_changes_its_catalog_while_one_shards_syncs_hang(self) -> None:
        server = self.start_on_hanging_disk("serve", "serve", "--shards", "2", *DISK_TIMEOUT)
        self.fill_collections(server)
        self.control_file.write_text(f"sync {self.directory}/serve/shard-1/")
        server.client.call("CreateCollection", collection={"name": "new", "shard_count": 1})
        self.assertEqual(upsert(server, "new"), "OK")
        self.assert_healthy_shard_serves(server)
        self.control_file.unlink()
        wait_for("writes to resume", lambda: upsert(server, "wide") == "OK")

    def test_serve_indexes_on_a_healthy_shard_when_a_bulk_load_hangs(self) -> None:
        flags = ("--shards", "2", "--memory", "64M", *DISK_TIMEOUT)
        server = self.fill_collections(self.start_on_hanging_disk("serve", "serve", *flags))
        source = json.dumps({"body": "stone", "unindexed": "x" * 100_000})

        def load(collection: str, batch: int) -> None:
            """Gives each shard enough for a segment of its own and a flush."""
            documents = [{"id": f"{batch}-{number}", "json": source} for number in range(60)]
            server.client.call(
                "UpsertDocuments",
                collection=collection,
                documents=documents,
                wait_until_searchable=True,
            )

        self.control_file.write_text(f"sync {self.directory}/serve/shard-1/")
        self.addCleanup(self.control_file.unlink)
        with ThreadPoolExecutor(4) as pool:
            loads = [pool.submit(load, "wide", batch) for batch in range(4)]
        for hung in loads:
            self.assertIn("DISK_STALLED", str(hung.exception()))
        for batch in range(6):
            load("narrow", batch)
        server.client.call("CompactCollection", name="narrow")
        status = server.client.call("GetStatus", collection="narrow")
        self.assertEqual(status.documents, len(BATCH) + 6 * 60)

    def test_a_shard_server_refuses_writes_while_its_appends_hang(self) -> None:
        broker = self.start_two_shards(*DISK_TIMEOUT)
        self.control_file.write_text(f"write {self.directory}/faulty/")
        self.assertRegex(upsert(broker, "wide", 1), "^DEADLINE_EXCEEDED")
        self.assertRegex(upsert(broker, "wide"), "^UNAVAILABLE: shard 1 .*DISK_STALLED")
        self.assert_healthy_shard_serves(broker)
        self.control_file.unlink()
        wait_for("writes to resume", lambda: upsert(broker, "wide") == "OK")

    def test_writes_release_their_threads_at_their_deadlines(self) -> None:
        broker = self.start_two_shards("--disk-timeout", "off")
        self.control_file.write_text(f"sync {self.directory}/faulty/")
        with ThreadPoolExecutor(50) as pool:
            errors = set(pool.map(lambda _: upsert(broker, "wide", 0.5)[:17], range(200)))
        self.assertIn("DEADLINE_EXCEEDED", errors)
        self.assertNotIn("OK", errors)
        wait_for("the calls to end", lambda: get_queue_length(broker, "calls") == 0, 30)
        wait_for("the threads to end", lambda: broker.metric("process_threads") < 100, 30)
        self.assert_healthy_shard_serves(broker)

    def test_writes_without_deadlines_leave_room_for_other_calls(self) -> None:
        broker = self.start_two_shards("--disk-timeout", "1h", broker_flags=("--max-calls", "8"))
        self.control_file.write_text(f"sync {self.directory}/faulty/")
        with ThreadPoolExecutor(20) as pool:
            writes = [pool.submit(upsert, broker, "wide") for _ in range(20)]
            wait_for("the refusals", lambda: sum(write.done() for write in writes) >= 14, 30)
            self.assert_healthy_shard_serves(broker)
            self.control_file.unlink()
        for write in writes:
            self.assertRegex(write.result(), "^OK$|^RESOURCE_EXHAUSTED: .*OVERLOADED")
