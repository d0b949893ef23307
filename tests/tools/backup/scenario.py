"""Fixtures shared by the backup tests, with and without replicas."""

import json
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cluster import documents
from cluster.api import Client
from cluster.deployment import Server
from cluster.history import Content
from cluster.process import start, wait_for
from cluster.scenario import BINARY, Scenario, numbered


@contextmanager
def run_repeatedly(action: Callable[[int], object]) -> Iterator[None]:
    """Calls `action` with 0, 1, 2, ... on another thread. Its exception fails the test."""
    stop = threading.Event()

    def repeat() -> None:
        iteration = 0
        while not stop.is_set():
            action(iteration)
            iteration += 1

    with ThreadPoolExecutor() as pool:
        done = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        done.result()


class BackupScenario(Scenario):
    @property
    def backups(self) -> Path:
        return self.directory / "backups"

    def launch(self, subcommand: str, *arguments: str | Path, data: Path | None = None) -> Server:
        data = data or Path(tempfile.mkdtemp(dir=self.directory)) / subcommand
        server = Server(BINARY, data.parent, data.name, subcommand, *arguments)
        self.addCleanup(server.close)
        start(server)
        return server

    def back_up(self, server: Server, *arguments: str) -> Any:
        """Returns the new generation's manifest."""
        return json.loads(
            self.command("backup", self.backups, "--server", server.address, "--json", *arguments)
        )

    def restore(self, *arguments: str) -> Path:
        """Restores into a new directory, and checks its index's consistency."""
        data = Path(tempfile.mkdtemp(dir=self.directory)) / "restored"
        self.command("restore", self.backups, "--data", data, *arguments)
        self.assertIn("is sound", self.command("check", "--data", data))
        return data

    def dump(self, data: Path) -> dict[str, Content]:
        lines = self.command("dump", "--data", data).splitlines()
        return {(name := json.loads(line)["id"]): documents.parse(name, line) for line in lines}

    def assert_loses_no_write(
        self, server: Server, concurrent_action: Callable[[int], object], backups: int
    ) -> None:
        """Backs up a default collection that is being written to, and restores each backup."""
        acknowledged: list[dict[str, Content]] = [dump_contents(server.client)]

        def write(iteration: int) -> None:
            batch = numbered(5, f"turn{iteration}", 10 * iteration + 1)
            documents.load(server.client, "default", batch)
            acknowledged.append(batch)

        acknowledged_counts = {}
        with run_repeatedly(write), run_repeatedly(concurrent_action):
            for _ in range(backups):
                seen = len(acknowledged)
                wait_for("another write", lambda seen=seen: len(acknowledged) > seen)  # type: ignore[misc]
                before = len(acknowledged)
                acknowledged_counts[self.back_up(server)["number"]] = before
        for number, batches in acknowledged_counts.items():
            restored = self.dump(self.restore("--generation", str(number)))
            for batch in acknowledged[:batches]:
                self.assertLessEqual(batch.items(), restored.items(), f"generation {number}")


def dump_contents(client: Client, collection: str = "default") -> dict[str, Content]:
    return {each.id: documents.parse(each.id, each.json) for each in client.dump(collection)}


def get_table_sizes(manifest: Any) -> dict[str, int]:
    """Returns the sizes of a backup's tables, by checksum."""
    files = (file for shard in manifest["shards"] for file in shard["files"])
    return {file["checksum"]: int(file["sizeBytes"]) for file in files if file["tableId"]}


def get_total_bytes(manifest: Any) -> int:
    return sum(int(file["sizeBytes"]) for shard in manifest["shards"] for file in shard["files"])
