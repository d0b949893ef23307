"""Rolls shards back, damages their write-ahead logs, and repairs them."""

import json
import re
import shutil
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cluster import documents
from cluster.api import CallError
from cluster.deployment import Server
from cluster.process import start, wait_for
from cluster.scenario import create, numbered

from .scenario import BackupScenario, dump_contents, run_repeatedly

LOG_BLOCK_BYTES = 32768
LOG_HEADER_BYTES = 7


def replace_directory(directory: Path, source: Path) -> None:
    shutil.rmtree(directory)
    shutil.copytree(source, directory)


def find_newest_log(shard: Path) -> Path:
    return max((shard / "rocksdb").glob("*.log"))


def find_record_offsets(log: bytes) -> list[int]:
    """Returns the offsets of the physical records in a RocksDB write-ahead log."""
    offsets, offset = [], 0
    while offset + LOG_HEADER_BYTES <= len(log):
        if (remaining := -offset % LOG_BLOCK_BYTES) and remaining < LOG_HEADER_BYTES:
            offset += remaining
            continue
        offsets.append(offset)
        offset += LOG_HEADER_BYTES + struct.unpack_from("<H", log, offset + 4)[0]
    return offsets


def halve_log(log: bytearray) -> None:
    del log[len(log) // 2 :]


def flip_length_bit(log: bytearray) -> None:
    log[find_record_offsets(bytes(log))[-1] + 5] ^= 0x40


def zero_middle(log: bytearray) -> None:
    log[len(log) // 2 : len(log) // 2 + 100] = bytes(100)


class LostWritesScenario(BackupScenario):
    def setUp(self) -> None:
        self.data = self.directory / "data"
        self.contents = numbered(60)

    def index(self, prefix: str, count: int = 30, *flags: str) -> None:
        file = self.directory / "input.jsonl"
        lines = (documents.render(*item) for item in numbered(count, prefix).items())
        file.write_text("\n".join(lines))
        self.command("index", "--data", self.data, file, *flags)

    def count_documents(self, data: Path) -> int:
        return int(json.loads(self.command("status", "--data", data, "--json"))["documents"])

    def copy_directory(self, directory: Path) -> Path:
        return Path(shutil.copytree(directory, self.directory / f"copy-of-{directory.name}"))

    def assert_lost(self, target: tuple[str | Path, ...], expected: list[int]) -> None:
        errors = self.command("status", *target, status=1)
        lost = re.findall(r"shard (\d+) .*LOST_WRITES.*fieldstone repair --data", errors)
        self.assertEqual(sorted(set(map(int, lost))), expected, errors)


class DirectoryTest(LostWritesScenario):
    def test_a_restored_shard_is_down_and_keeps_its_documents_after_a_reindex(self) -> None:
        self.index("doc", 60, "--shards", "3")
        expected = self.dump(self.data)
        self.command("backup", self.backups, "--data", self.data)
        self.command("reindex", "--data", self.data)
        restored = self.restore()
        replace_directory(self.data / "shard-2", restored / "shard-2")

        self.assert_lost(("--data", self.data), [2])
        for arguments in (("search", "stone"), ("check",), ("dump",), ("backup", self.backups)):
            self.assertIn("LOST_WRITES", self.command(*arguments, "--data", self.data, status=1))
        replace_directory(restored / "shard-2", self.data / "shard-2")
        self.assertEqual(self.dump(restored), expected)

        report = self.command("repair", "--data", self.data)
        self.assertRegex(report, r"^\S+shard-2: it has lost acknowledged writes.*\nKept 60 doc")
        self.assertEqual(self.dump(self.data), expected)
        self.assertIn("is sound: 60", self.command("check", "--data", self.data))
        self.assertIn("No shard has lost", self.command("repair", "--data", self.data))

    def test_a_missed_reindex_is_found_without_marks(self) -> None:
        self.index("doc", 30, "--shards", "2")
        older = self.copy_directory(self.data / "shard-1")
        self.command("reindex", "--data", self.data)
        replace_directory(self.data / "shard-1", older)
        for marks in self.data.glob("*/PEER_MARKS"):
            marks.unlink()
        self.assert_lost(("--data", self.data), [1])

    def test_documents_that_a_reshard_has_orphaned_can_be_exported(self) -> None:
        self.index("doc", 60, "--shards", "2")
        expected = self.dump(self.data)
        older = self.copy_directory(self.data / "shard-1")
        self.command("reshard", "--data", self.data, "--shards", "3")
        replace_directory(self.data / "shard-1", older)
        self.assertIn("orphaned collection 'default'", self.command("repair", "--data", self.data))
        self.assertLess(self.count_documents(self.data), 60)

        # The old shard 1 had only a part of what the new one lacks.
        kept = self.dump(self.data)
        output = self.directory / "orphans"
        self.command("repair", "--data", self.data, "--export-orphans", output, "--discard-orphans")
        (file,) = output.iterdir()
        exported = {json.loads(line)["id"] for line in file.read_text().splitlines()}
        self.assertTrue(exported - kept.keys())
        self.command("index", "--data", self.data, file)
        self.assertEqual(self.dump(self.data), {i: expected[i] for i in kept.keys() | exported})
        self.assertNotIn("orphaned", self.command("repair", "--data", self.data))

    def test_two_older_copies_are_down_until_the_latest_are_back(self) -> None:
        self.index("doc", 30, "--shards", "3")
        older = self.copy_directory(self.data)
        self.command("delete", "--data", self.data, *numbered(20))
        latest = Path(shutil.copytree(self.data, self.directory / "latest"))
        for name in ("shard-0", "shard-1"):
            replace_directory(self.data / name, older / name)
        self.assert_lost(("--data", self.data), [0, 1])
        for name in ("shard-0", "shard-1"):
            replace_directory(self.data / name, latest / name)
        self.assertEqual(self.count_documents(self.data), 10)
        self.assertEqual(self.count_documents(older), 30)

    def test_a_single_shard_is_found_behind_after_each_rollback(self) -> None:
        self.index("doc")
        older = self.copy_directory(self.data / "shard-0")
        for repaired in (self.data, self.data / "shard-0"):
            self.index("later")
            replace_directory(self.data / "shard-0", older)
            self.assert_lost(("--data", self.data), [0])
            self.command("repair", "--data", repaired)
            self.assertEqual(self.count_documents(self.data), 30)

    def test_the_only_shard_after_resharding_is_found_behind(self) -> None:
        self.index("doc", 30, "--shards", "2")
        self.command("reshard", "--data", self.data, "--shards", "1")
        older = self.copy_directory(self.data / "shard-0")
        self.index("later")
        replace_directory(self.data / "shard-0", older)
        self.assert_lost(("--data", self.data), [0])
        self.assertIn("Kept 30 documents", self.command("repair", "--data", self.data))
        self.command("reshard", "--data", self.data, "--shards", "2")
        self.assertEqual(self.count_documents(self.data), 30)

    def test_reading_changes_no_mark(self) -> None:
        self.index("doc", 30, "--shards", "2")
        files = [*self.data.glob("*/PEER_MARKS"), *self.data.glob("*/HIGH_WATER_MARK")]
        self.assertEqual(len(files), 4)
        before = [file.stat().st_mtime_ns for file in files]
        self.dump(self.data)
        self.assertEqual([file.stat().st_mtime_ns for file in files], before)

    def test_repair_needs_an_existing_directory(self) -> None:
        self.assertIn("give --data", self.command("repair", status=2))
        self.assertIn("no index", self.command("repair", "--data", self.data, status=1))
        self.assertFalse(self.data.exists())


class DamagedLogTest(LostWritesScenario):
    def crash_after_writes(self, before_last_write: Callable[[], object] = lambda: None) -> Path:
        """Returns the shard's directory, with six batches of ten documents in its log."""
        server = self.launch("serve", data=self.data)
        for batch in range(6):
            if batch == 5:
                before_last_write()
            documents.load(server.client, "default", numbered(10, f"batch{batch}"))
        server.kill()
        (self.data / "PEER_MARKS").unlink(missing_ok=True)
        return self.data / "shard-0"

    def test_damage_to_acknowledged_writes_takes_the_shard_down_until_repair(self) -> None:
        shard = self.crash_after_writes()
        crashed = self.copy_directory(self.data)
        for damage in (halve_log, flip_length_bit, zero_middle, bytearray.clear):
            with self.subTest(damage.__name__):
                replace_directory(self.data, crashed)
                file = find_newest_log(shard)
                log = bytearray(file.read_bytes())
                damage(log)
                file.write_bytes(log)
                self.assert_lost(("--data", self.data), [0])
                self.assertEqual(file.read_bytes(), log)

                self.assertIn("write-ahead log", self.command("repair", "--data", self.data))
                kept_count = self.count_documents(self.data)
                self.assertIn(kept_count, range(0, 60, 10))
                self.index("later")
                report = self.command("check", "--data", self.data)
                self.assertIn(f"is sound: {kept_count + 30} ", report)

    def test_a_torn_unacknowledged_record_is_dropped(self) -> None:
        mark, marks = self.data / "shard-0/HIGH_WATER_MARK", []
        shard = self.crash_after_writes(lambda: marks.append(mark.read_bytes()))
        mark.write_bytes(marks[0])
        file = find_newest_log(shard)
        file.write_bytes(file.read_bytes()[:-500] + bytes(500))
        self.assertEqual(self.count_documents(self.data), 50)
        self.index("later")
        self.assertEqual(self.count_documents(self.data), 80)

    def test_a_log_with_only_a_torn_record_hides_no_later_write(self) -> None:
        self.index("doc")
        find_newest_log(self.data / "shard-0").write_bytes(b"torn" * 100)
        self.crash_after_writes()
        self.assertEqual(self.count_documents(self.data), 90)

    def test_without_a_mark_damage_is_refused_until_repair(self) -> None:
        shard = self.crash_after_writes()
        (shard / "HIGH_WATER_MARK").unlink()
        file = find_newest_log(shard)
        file.write_bytes(file.read_bytes()[:-500] + bytes(500))
        self.assertIn("fieldstone repair", self.command("status", "--data", self.data, status=1))
        self.assertIn("Kept 50 documents", self.command("repair", "--data", shard))
        self.assertIn("is sound: 50", self.command("check", "--data", self.data))


class ClusterTest(LostWritesScenario):
    def setUp(self) -> None:
        super().setUp()
        self.shards = [self.launch("shard") for _ in range(3)]
        flags = (word for shard in self.shards for word in ("--shard", shard.address))
        self.broker = self.launch("broker", *flags)
        self.target = ("--server", self.broker.address)
        create(self.broker.client, "default", self.contents)

    def wait_for_shards(self) -> None:
        def all_answer() -> bool:
            shards = self.broker.client.call("GetStatus").shards
            return not any("did not answer" in shard.error for shard in shards)

        wait_for("the shards to answer", all_answer)

    def copy_stopped(self, shard: Server) -> Path:
        shard.stop()
        copy = self.copy_directory(shard.data)
        start(shard)
        self.wait_for_shards()
        return copy

    def restart_from(self, shard: Server, directory: Path) -> None:
        shard.kill()
        replace_directory(shard.data, directory)
        start(shard)

    def write_until_marked(self, holder: Server) -> None:
        """Writes to every shard, and returns once `holder` has stored newer marks."""
        marks = holder.data / "PEER_MARKS"
        for batch in range(3):
            before = marks.read_bytes() if marks.exists() else b""
            documents.load(self.broker.client, "default", numbered(30, f"later{batch}"))
            wait_for("a mark", lambda old=before: marks.exists() and marks.read_bytes() != old)  # type: ignore[misc]

    def test_a_running_broker_never_searches_a_rolled_back_shard(self) -> None:
        older = self.copy_stopped(self.shards[1])
        self.write_until_marked(self.shards[0])
        self.broker.client.call_with_retries("Search", query="stone")
        self.restart_from(self.shards[1], older)
        with self.assertRaisesRegex(CallError, "FAILED_PRECONDITION: shard 1 .*LOST_WRITES"):
            self.broker.client.call_with_retries("Search", query="stone")
        partial = self.broker.client.call("Search", query="stone", allow_partial=True)
        self.assertEqual(list(partial.unreachable), [f"shard 1 ({self.shards[1].address})"])
        self.assertIn("LOST_WRITES", self.command("delete", *self.target, *self.contents, status=1))

        # A clean stop delivers the evidence to the shard, for `repair` to report.
        self.broker.stop()
        self.assertIn("locked", self.command("repair", "--data", self.shards[1].data, status=1))
        self.shards[1].stop()
        report = self.command("repair", "--data", self.shards[1].data)
        self.assertIn("behind its high-water mark", report)
        start(self.shards[1], self.broker)
        self.wait_for_shards()
        self.command("status", *self.target)
        self.assertLessEqual(self.contents.items(), dump_contents(self.broker.client).items())

    def test_writes_past_the_mark_do_not_hide_a_rollback(self) -> None:
        older = self.copy_stopped(self.shards[2])
        self.write_until_marked(self.shards[0])
        for server in (self.broker, *self.shards[:2]):
            server.kill()
        self.restart_from(self.shards[2], older)
        start(self.broker)
        acknowledged_count = 0
        for number in range(60):
            try:
                self.broker.client.call(
                    "UpsertDocuments", documents=[{"json": f'{{"id":{number}}}'}]
                )
                acknowledged_count += 1
            except CallError as error:
                self.assertEqual(error.code, "UNAVAILABLE")
        self.assertGreater(acknowledged_count, 5)
        start(*self.shards[:2])
        self.wait_for_shards()
        self.assert_lost(self.target, [2])

    def test_the_catalog_cannot_fork_while_shard_zero_has_no_peer(self) -> None:
        older = self.copy_stopped(self.shards[0])
        self.broker.client.call("CreateCollection", collection={"name": "later"})
        for server in (self.broker, *self.shards[1:]):
            server.stop()
        self.restart_from(self.shards[0], older)
        start(self.broker)
        with self.assertRaisesRegex(CallError, "UNAVAILABLE: shard 1 .* once a second shard is up"):
            self.broker.client.call("CreateCollection", collection={"name": "fork"})
        start(*self.shards[1:])
        self.wait_for_shards()
        self.assert_lost(self.target, [0])

        self.shards[0].stop()
        self.command("repair", "--data", self.shards[0].data)
        start(self.shards[0])
        self.wait_for_shards()
        self.command("status", *self.target)
        # The broker has now compared this process of shard 0 with its peers.
        for shard in self.shards[1:]:
            shard.kill()
        self.broker.client.call("CreateCollection", collection={"name": "new"})
        collections = self.broker.client.call("ListCollections").collections
        self.assertEqual([each.name for each in collections], ["default", "later", "new"])

    def test_a_shard_that_has_moved_is_checked_at_its_new_address(self) -> None:
        self.broker.stop()
        cluster_file = self.directory / "cluster.json"

        def list_shards(*shards: Server) -> None:
            staged = cluster_file.with_suffix(".new")
            staged.write_text(json.dumps({"shards": [[shard.address] for shard in shards]}))
            staged.rename(cluster_file)

        def move_last_shard(directory: Path) -> Server:
            moved = self.launch("shard", data=directory)
            list_shards(*self.shards[:2], moved)
            wait_for(
                "the broker to use the new address",
                lambda: moved.address in self.broker.client.call("GetStatus").shards[2].name,
            )
            self.wait_for_shards()
            return moved

        list_shards(*self.shards)
        self.broker = self.launch("broker", "--cluster", cluster_file)
        self.target = ("--server", self.broker.address)
        older = self.copy_stopped(self.shards[2])
        self.write_until_marked(self.shards[0])
        expected = dump_contents(self.broker.client)
        self.shards[2].stop()
        move_last_shard(older)
        self.assert_lost(self.target, [2])
        move_last_shard(self.shards[2].data)
        self.command("status", *self.target)
        self.assertEqual(dump_contents(self.broker.client), expected)

    def test_repair_before_the_restart_satisfies_a_running_broker(self) -> None:
        self.back_up(self.broker)
        self.broker.client.call("ReindexCollection")
        self.shards[0].stop()
        replace_directory(self.shards[0].data, self.restore() / "shard-0")
        self.command("repair", "--data", self.shards[0].data)
        start(self.shards[0])
        self.wait_for_shards()
        self.assertEqual(dump_contents(self.broker.client), self.contents)

    def test_a_shard_restored_from_a_backup_during_a_reindex_is_the_only_one_down(self) -> None:
        with run_repeatedly(lambda _: self.broker.client.call("ReindexCollection")):
            while not self.broker.client.call("GetCollection").collection.reindexing:
                pass
            self.back_up(self.broker)
        self.write_until_marked(self.shards[0])
        self.command("restore", self.backups, "--data", self.data)
        self.restart_from(self.shards[2], self.data / "shard-2")
        self.wait_for_shards()
        self.assert_lost(self.target, [2])

    def test_a_whole_restore_under_a_running_broker_is_no_loss(self) -> None:
        self.back_up(self.broker)
        self.write_until_marked(self.shards[2])
        restored = self.restore()
        for number, shard in enumerate(self.shards):
            self.restart_from(shard, restored / f"shard-{number}")
            self.wait_for_shards()
            if number < 2:
                self.assert_lost(self.target, list(range(number + 1)))
        self.assertEqual(dump_contents(self.broker.client), self.contents)

    def test_a_hung_peer_does_not_stop_the_marks_of_the_others(self) -> None:
        self.broker.client.call("GetStatus")
        self.shards[1].pause()
        marks = self.shards[2].data / "PEER_MARKS"
        for _ in range(3):
            before = marks.read_bytes() if marks.exists() else b""
            request = {"collection": "default", "documents": [{"id": "doc-0", "json": "{}"}]}
            self.broker.client.call("UpsertDocuments", **request)
            wait_for("a mark", lambda old=before: marks.exists() and marks.read_bytes() != old)  # type: ignore[misc]

    def test_a_shard_that_was_down_for_a_deletion_erases_the_collection(self) -> None:
        self.shards[2].kill()
        self.broker.client.call("DeleteCollection", name="default")
        self.broker.client.call("CreateCollection", collection={"name": "other"})
        start(self.shards[2])
        self.wait_for_shards()
        self.command("status", *self.target)

        def is_erased() -> bool:
            with suppress(FileNotFoundError):
                tables = self.shards[2].data.glob("rocksdb/*.sst")
                return not any(b"doc-" in table.read_bytes() for table in tables)
            return False

        wait_for("the documents to be erased", is_erased)
        self.shards[2].stop()
        self.assertNotIn("orphaned", self.command("repair", "--data", self.shards[2].data))
