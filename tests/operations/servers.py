"""Servers on loopback, with their metrics and logs."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from cluster import deployment
from cluster.api import ROOT
from cluster.kafka import free_ports
from cluster.metrics import metric
from cluster.process import start

BINARY = Path(os.environ.get("FIELDSTONE", ROOT / "build/release/fieldstone")).resolve()


class Server(deployment.Server):
    def __init__(self, directory: Path, name: str, *words: str | Path) -> None:
        self.metrics = f"127.0.0.1:{free_ports(1)[0]}"
        flags = ("--metrics", self.metrics, "--log-format", "json")
        super().__init__(BINARY, directory, name, *words, *flags)

    def metric(self, series: str) -> float:
        return metric(self.metrics, series)

    def logged(self, message: str) -> list[Any]:
        """Fails unless every whole line of the log is JSON."""
        lines = [json.loads(line) for line in self.output().split("\n")[:-1]]
        return [line for line in lines if line["message"] == message]

    def run(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        command = [BINARY, *words, "--server", self.address]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def fill(self, count: int = 20) -> None:
        documents = [{"id": str(number), "body": f"stone n{number}"} for number in range(count)]
        batch = [{"json": json.dumps(document)} for document in documents]
        self.client.call("UpsertDocuments", documents=batch, wait_until_searchable=True)


class ServersTest(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, name: str, *words: str | Path) -> Server:
        server = Server(self.directory, name, *words)
        self.addCleanup(server.close)
        start(server)
        return server

    def start_cluster(self, *flags: str) -> tuple[Server, list[Server]]:
        """Returns a broker and its two shards, which hold some documents."""
        shards = [self.start(f"shard{number}", "shard", *flags) for number in range(2)]
        listed = [word for shard in shards for word in ("--shard", shard.address)]
        broker = self.start("broker", "broker", *listed, *flags)
        broker.fill()
        return broker, shards
