"""Runs a cluster from a cluster file, on loopback."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.fieldstone_program import Program, target_of
from harness.process import HOST, Argument, BenchError, Server, free_ports, run, serving
from harness.tools import BENCH

Addresses = Sequence[Sequence[str]]


@contextlib.contextmanager
def running_kafka(directory: Path) -> Iterator[str]:
    """Gives its address."""
    script = BENCH.parent / "scripts/kafka"
    address = run(script, "start", directory).split()[-1]
    try:
        yield address
    finally:
        run(script, "stop", "--kill", directory)


class Cluster(contextlib.ExitStack):
    """Stops its servers on exit. Without `kafka`, a shard has one copy."""

    def __init__(self, program: Program, directory: Path, kafka: str | None) -> None:
        super().__init__()
        self._program = program
        self._directory = directory
        self._kafka = kafka
        self._files = 0
        directory.mkdir()

    def start_shards(self, shards: int, copies: int) -> list[list[Server]]:
        """Returns the servers of each shard."""
        ports = free_ports(shards * copies)
        by_shard = [ports[shard * copies :][:copies] for shard in range(shards)]
        file = self._write_file([[f"{HOST}:{port}" for port in row] for row in by_shard])

        def start(shard: int, port: int) -> Server:
            command: list[Argument] = [
                *(self._program.binary, "shard", "--data", self._directory / str(port)),
                *("--memory", "128M", "--listen", f"{HOST}:{port}"),
                *(("--cluster", file, "--shard-number", shard) if self._kafka else ()),
            ]
            return self.enter_context(serving(command, port, self._program.log))

        servers = [[start(shard, port) for port in row] for shard, row in enumerate(by_shard)]
        for row in servers:
            for server in row:
                server.wait_for()
        return servers

    def start_broker(self, addresses: Addresses) -> Server:
        """Returns once it finds every replica serving."""
        launch = self._program.launch("broker", "--cluster", self._write_file(addresses))
        broker = self.enter_context(launch)
        broker.wait_for(lambda: self._check_serving(broker))
        return broker

    def _check_serving(self, broker: Server) -> None:
        for shard in json.loads(self._program.run("status", *target_of(broker), "--json"))[
            "shards"
        ]:
            for replica in shard["replicas"]:
                if replica["health"] != "REPLICA_HEALTH_SERVING":
                    raise BenchError(f"{replica['address']} is {replica['health']}")

    def _write_file(self, addresses: Addresses) -> Path:
        settings: dict[str, object] = {"shards": addresses}
        if self._kafka:
            client = {"bootstrap.servers": self._kafka}
            settings["kafka"] = {
                "prefix": self._directory.name,
                "replication_factor": 1,
                "client": client,
            }
        self._files += 1
        file = self._directory / f"cluster-{self._files}.yaml"
        file.write_text(json.dumps(settings))
        return file


def addresses_of(servers: Sequence[Sequence[Server]]) -> list[list[str]]:
    return [[server.address for server in row] for row in servers]
