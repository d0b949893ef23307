"""Backs up and restores directories, `serve` and clusters without replicas."""

import json
import os
import resource
import shutil
import subprocess
import unittest
from pathlib import Path

from cluster import documents
from cluster.deployment import Server
from cluster.scenario import BINARY, create, numbered

from .scenario import BackupScenario, dump_contents, get_table_sizes, get_total_bytes

FIXTURE = Path(__file__).parent / "data/format-1"


def flip_a_byte(path: Path) -> None:
    data = bytearray(path.read_bytes())
    data[10] ^= 1
    path.write_bytes(data)


def read_files(directory: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


class CommandsTest(BackupScenario):
    def setUp(self) -> None:
        self.contents = numbered(300)

    def start_source(self, shards: int = 2) -> Server:
        server = self.launch("serve", "--shards", str(shards))
        create(server.client, "default", self.contents)
        return server

    def run_out_of_space(self, *arguments: str | Path, max_bytes: int) -> None:
        """Runs a command with a file size limit of `max_bytes`, and expects it to fail."""
        done = subprocess.run(
            [BINARY, *arguments],
            capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes)),
        )
        self.assertIn(b"File too large", done.stderr)
        self.assertEqual(done.returncode, 1)

    def test_contains_every_acknowledged_write_during_resharding(self) -> None:
        server = self.start_source()

        def reshard(iteration: int) -> None:
            self.command("reshard", "--server", server.address, "--shards", "312"[iteration % 3])

        self.assert_loses_no_write(server, reshard, backups=6)

    def test_a_cluster_under_reindexing_and_without_a_shard(self) -> None:
        shards = [self.launch("shard") for _ in range(2)]
        broker = self.launch("broker", *(w for s in shards for w in ("--shard", s.address)))
        create(broker.client, "default", self.contents)
        self.assert_loses_no_write(broker, lambda _: broker.client.call("ReindexCollection"), 3)

        # The restored shards replace the old ones, which a cluster file now lists.
        expected = documents.answers(broker.client, "default")
        self.back_up(broker)
        restored = self.restore()
        for number, shard in enumerate(shards):
            shard.kill()
            shard.wipe()
            (restored / f"shard-{number}").rename(shard.data)
            shard.launch()
            shard.wait_until_ready()
        file = self.directory / "cluster.json"
        file.write_text(json.dumps({"shards": [[shard.address] for shard in shards]}))
        broker = self.launch("broker", "--cluster", file)
        self.assertEqual(documents.answers(broker.client, "default"), expected)
        self.assertEqual(self.back_up(broker)["number"], 5)
        shards[1].kill()
        self.assertIn("shard 1", self.assert_refuses("UNAVAILABLE", broker.client, "BeginBackup"))

    def test_restores_settings_and_scores_everywhere(self) -> None:
        server = self.start_source()
        at = ("--server", server.address)
        create(server.client, "second", numbered(20, "second"))
        self.command("alias", "set", *at, "live", "second")
        self.command("profile", "save", *at, "mine", "--set", "title.weight=8")
        self.command("collection", "update", "default", *at, "--profile", "mine")
        server.client.call("DeleteDocuments", ids=["doc-7"], wait_until_searchable=True)
        self.back_up(server)

        other = self.launch("serve", "--shards", "3")
        scratch = self.directory / "scratch"
        self.command("restore", self.backups, "--server", other.address, "--scratch", scratch)
        self.assertEqual(list(scratch.iterdir()), [])
        same = self.launch("serve", data=self.restore())
        single = self.launch("serve", data=self.restore("--shards", "1"))
        for copy, shards in ((other, 3), (same, 2), (single, 1)):
            self.assertEqual(len(copy.client.call("GetStatus").shards), shards)
            self.assertIn("mine", self.command("profile", "list", "--server", copy.address))
            for name in ("default", "live"):
                expected = documents.answers(server.client, name)
                self.assertEqual(documents.answers(copy.client, name), expected)

    def test_sends_only_new_tables_and_prunes_the_old(self) -> None:
        server = self.start_source()
        first = self.back_up(server)
        self.assertEqual(int(first["sentBytes"]), get_total_bytes(first))
        more = numbered(5, "more")
        documents.load(server.client, "default", more)
        second = self.back_up(server)
        shared = sum(
            n
            for checksum, n in get_table_sizes(second).items()
            if checksum in get_table_sizes(first)
        )
        self.assertGreater(shared, get_total_bytes(second) / 2)
        self.assertEqual(int(second["sentBytes"]), get_total_bytes(second) - shared)
        self.assertEqual(self.dump(self.restore("--generation", "1")), self.contents)

        self.command("compact", "--server", server.address)
        third = self.back_up(server, "--keep", "1")
        self.assertEqual(
            json.loads(self.command("backup", self.backups, "--list", "--json")), third
        )
        listed = {file["checksum"] for shard in third["shards"] for file in shard["files"]}
        self.assertEqual({path.name for path in (self.backups / "files").iterdir()}, listed)
        self.assertEqual(self.dump(self.restore()), self.contents | more)

    def test_pruning_never_removes_the_last_intact_backup(self) -> None:
        self.back_up(self.start_source())
        self.assertEqual(self.backups.stat().st_mode & 0o777, 0o700)
        wiped = self.launch("serve")
        create(wiped.client, "default", numbered(1))
        take = ("backup", self.backups, "--server", wiped.address, "--keep", "1")
        for _ in range(2):
            self.assertIn("Kept 1 generation of another deployment", self.command(*take))
        names = {path.name for path in self.backups.glob("generation-*")}
        self.assertEqual(names, {"generation-1", "generation-3"})
        oldest = self.backups / "generation-1"
        manifest = oldest.read_bytes()
        oldest.write_bytes(manifest + b" ")
        self.assertIn("cannot prune", self.command(*take, status=1))
        oldest.write_bytes(manifest)

        prune = ("backup", self.backups, "--prune", "--keep", "1")
        (self.backups / "files" / next(iter(get_table_sizes(self.back_up(wiped))))).unlink()
        self.assertIn("cannot be restored", self.command(*prune, status=1))
        self.assertEqual(self.dump(self.restore("--generation", "1")), self.contents)
        self.back_up(wiped)
        self.assertIn("Removed 4 generations", self.command(*prune))

    @unittest.skipUnless(os.geteuid() == 0, "only root can change a file's owner")
    def test_root_restores_for_the_owner_of_the_directory(self) -> None:
        data = self.directory / "data"
        data.mkdir()
        os.chown(data, 4321, 8765)
        self.command("restore", FIXTURE, "--data", data)
        owners = {(path.stat().st_uid, path.stat().st_gid) for path in data.rglob("*")}
        self.assertEqual(owners, {(4321, 8765)})

    def test_distinguishes_tables_of_equal_name_and_size(self) -> None:
        manifests = []
        for stamp in ("a", "b"):
            data, file = self.directory / stamp, self.directory / f"{stamp}.jsonl"
            file.write_text(json.dumps({"id": "x", "title": stamp}))
            self.command("index", "--data", data, file)
            manifests.append(self.command("backup", self.backups, "--data", data, "--json"))
        files = [json.loads(manifest)["shards"][0]["files"] for manifest in manifests]
        one, other = ({(f["name"], f["sizeBytes"]) for f in each if f["tableId"]} for each in files)
        self.assertTrue(one & other)
        self.assertIn('"b"', self.command("get", "--data", self.restore(), "x"))

    def test_detects_and_replaces_corrupt_files(self) -> None:
        server = self.start_source()
        largest, _ = max(get_table_sizes(self.back_up(server)).items(), key=lambda table: table[1])
        stored = self.backups / "files" / largest
        data = self.directory / "data"
        for damage in (flip_a_byte, lambda path: path.write_bytes(b""), Path.unlink):
            damage(stored)
            self.assertIn(largest, self.command("backup", self.backups, "--verify", status=1))
            self.assertIn(largest, self.command("restore", self.backups, "--data", data, status=1))
            self.assertEqual(list(data.iterdir()), [])
            self.back_up(server)
            self.assertIn("1 is whole", self.command("backup", self.backups, "--verify"))

        flip_a_byte(self.backups / "generation-4")
        before = read_files(self.backups)
        for arguments in (("restore", "--data", str(data)), ("backup", "--prune", "--keep", "1")):
            self.assertIn(
                "generation-4 is damaged", self.command(*arguments, self.backups, status=1)
            )
        self.assertEqual(read_files(self.backups), before)
        self.assertEqual(self.dump(self.restore("--generation", "3")), self.contents)

    def test_does_not_store_a_table_that_the_source_has_damaged(self) -> None:
        server = self.start_source(shards=1)
        server.stop()
        server.launch()
        server.wait_until_ready()
        table = max(server.data.rglob("*.sst"), key=lambda path: path.stat().st_size)
        with table.open("r+b") as file:
            file.write(b"damage")
        failure = self.command("backup", self.backups, "--server", server.address, status=1)
        self.assertIn(f"shard 0: its table {table.name} fails", failure)
        self.assertIn("no backup", self.command("backup", self.backups, "--list", status=1))

    def test_an_interrupted_run_keeps_existing_data(self) -> None:
        server = self.start_source()
        self.back_up(server)
        data = self.restore()
        documents.load(server.client, "default", numbered(300, "more", 1000))
        self.run_out_of_space("backup", self.backups, "--server", server.address, max_bytes=9000)
        self.assertEqual(self.dump(self.restore()), self.contents)

        self.assertEqual(self.back_up(server)["number"], 2)
        before = read_files(data)
        overwrite = ("restore", self.backups, "--data", data, "--overwrite")
        self.run_out_of_space(*overwrite, max_bytes=9000)
        self.assertEqual(read_files(data), before)

        # The state that a killed restore leaves.
        killed = self.directory / "killed"
        shutil.copytree(data, killed / "unfinished-restore")
        self.assertIn("did not finish", self.command("status", "--data", killed, status=1))
        self.command("restore", self.backups, "--data", killed)
        self.assertEqual(self.dump(killed), dump_contents(server.client))

    def test_overwrites_only_when_asked(self) -> None:
        server = self.start_source()
        self.back_up(server)
        documents.load(server.client, "default", numbered(3, "doc", 9000) | numbered(3, "later"))
        changed = dump_contents(server.client)
        to_server = ("restore", self.backups, "--server", server.address)
        self.assertIn("--overwrite", self.command(*to_server, status=1))
        to_directory = ("restore", self.backups, "--data", server.data)
        self.assertIn("locked", self.command(*to_directory, "--overwrite", status=1))
        both = (*to_directory, "--server", "127.0.0.1:7700")
        self.assertIn("not both", self.command(*both, status=2))
        self.assertEqual(dump_contents(server.client), changed)
        self.command(*to_server, "--overwrite")
        self.assertEqual(dump_contents(server.client), self.contents)

        documents.load(server.client, "default", numbered(3, "later"))
        self.command("reshard", "--server", server.address, "--shards", "3")
        server.stop()
        (server.data / "notes").write_text("mine")
        self.assertIn("--overwrite", self.command(*to_directory, status=1))
        inside = shutil.copytree(self.backups, server.data / "shard-1" / "backups")
        self.assertIn("would be lost", self.command(*to_directory, "--overwrite", status=1))
        self.assertIn("is whole", self.command("backup", inside, "--verify"))
        shutil.rmtree(inside)
        self.command(*to_directory, "--overwrite")
        self.assertEqual(self.dump(server.data), self.contents)
        names = {path.name for path in server.data.iterdir()}
        self.assertEqual(names, {"LAYOUT", "shard-0", "shard-1", "notes"})

        for arguments in (
            ("restore", self.backups, "--overwrite", "--data"),
            ("backup", "--data", server.data),
        ):
            self.assertIn("holds other files", self.command(*arguments, self.directory, status=1))

    def test_restores_format_one(self) -> None:
        """Never regenerate the fixture: every later release must restore it as it is."""
        shutil.copytree(FIXTURE, self.backups)
        self.assertIn("2 is whole", self.command("backup", self.backups, "--verify"))
        for generation, birds in (("1", ["heron", "egret"]), ("2", ["heron", "crane"])):
            data = self.restore("--generation", generation)
            found = self.command(
                "search", "--data", data, "--collection", "birds", "--json", "heron"
            )
            self.assertEqual([hit["id"] for hit in json.loads(found)["hits"]], birds)
        self.assertIn("mine", self.command("profile", "list", "--data", data))

        (self.backups / "FORMAT").write_text("fieldstone backup format 2\n")
        self.assertIn("upgrade", self.command("backup", self.backups, "--list", status=1))
