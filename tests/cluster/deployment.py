"""A replicated Fieldstone cluster of real processes, on loopback or on hosts of their own."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .api import CallError, Client, enum_name
from .kafka import free_ports
from .network import Network
from .process import Process, start, wait_for

PORT = 7700


class Server(Process):
    """`fieldstone VERB ...` on loopback or, given a network, on a new host of its name."""

    def __init__(
        self,
        binary: Path,
        directory: Path,
        name: str,
        *words: str | Path,
        on: Network | None = None,
    ) -> None:
        self.address = f"{name}:{PORT}" if on else f"127.0.0.1:{free_ports(1)[0]}"
        self.data = directory / name
        command = [binary, *words, "--listen", self.address]
        if words[0] != "broker":
            command += ["--data", self.data]
        if on:
            command = [*on.add_host(name), *command, "--allow-unauthenticated-remote-access"]
        super().__init__(name, command, directory / f"{name}.log", "listening on")
        self.client = Client(self.address)

    def wipe(self) -> None:
        shutil.rmtree(self.data)

    def close(self) -> None:
        super().close()
        self.client.close()


class Deployment:
    """Brokers and replicas, with their directories, logs and cluster file in `directory`.

    `kafka` is that part of the cluster file.
    """

    def __init__(
        self,
        binary: Path,
        directory: Path,
        kafka: Mapping[str, Any],
        brokers: int = 2,
        network: Network | None = None,
    ) -> None:
        directory.mkdir(exist_ok=True)
        self.binary = binary
        self.directory = directory
        self.kafka = kafka
        self.file = directory / "cluster.json"
        self._network = network
        self.shards: list[list[Server]] = []
        self.brokers = [self._server(f"broker{number}", "broker") for number in range(brokers)]

    @property
    def replicas(self) -> list[Server]:
        return [replica for shard in self.shards for replica in shard]

    @property
    def servers(self) -> list[Server]:
        return [*self.replicas, *self.brokers]

    def topic(self, shard: int) -> str:
        return f"{self.kafka['prefix']}-shard-{shard}"

    def add_shards(self, count: int, replicas: int = 2) -> list[Server]:
        """Appends them to the cluster file, and returns their replicas, which are yet to start."""
        known = len(self.replicas)
        for number in range(len(self.shards), len(self.shards) + count):
            words = ("shard", "--shard-number", str(number))
            names = (f"shard{number}{letter}" for letter in "abc"[:replicas])
            self.shards.append([self._server(name, *words) for name in names])
        self.write_file()
        return self.replicas[known:]

    def write_file(self) -> None:
        shards = [[replica.address for replica in shard] for shard in self.shards]
        draft = self.file.with_suffix(".new")
        draft.write_text(json.dumps({"kafka": self.kafka, "shards": shards}, indent=2))
        draft.rename(self.file)

    def start(self) -> None:
        start(*self.servers)
        self.wait_until_healthy()

    def close(self) -> None:
        for server in self.servers:
            server.close()

    def status(self, broker: Server | None = None) -> dict[str, Any]:
        """By address, what a broker says of each replica. Empty if it does not answer."""
        try:
            shards = (broker or self.brokers[0]).client.call("GetStatus", 15).shards
        except CallError:
            return {}
        return {replica.address: replica for shard in shards for replica in shard.replicas}

    def health(self, replica: Server, broker: Server | None = None) -> str:
        """Such as "SERVING". Empty if the broker does not say."""
        status = self.status(broker).get(replica.address)
        return "" if status is None else _health(status)

    def writers(self, shard: int, broker: Server | None = None) -> list[Server]:
        """The replicas of the shard that take themselves for its writer."""
        status = self.status(broker)
        return [r for r in self.shards[shard] if r.address in status and status[r.address].writer]

    def wait_until_healthy(self) -> None:
        """Returns once every broker finds every replica up to date. Spare shards are not listed."""
        unhealthy: list[str] = []

        def healthy() -> bool:
            for server in self.servers:
                server.assert_alive()
            unhealthy.clear()
            for broker in self.brokers:
                status = self.status(broker)
                if not status:
                    unhealthy.append(f"{broker.name} lists no replica")
                for address, said in status.items():
                    if _health(said) != "SERVING" or said.error:
                        unhealthy.append(
                            f"to {broker.name}, {address} is {_health(said)} {said.error}"
                        )
            return not unhealthy

        try:
            wait_for("the cluster to be healthy", healthy)
        except AssertionError as failure:
            raise AssertionError("; ".join([str(failure), *unhealthy])) from None

    def _server(self, name: str, *words: str) -> Server:
        cluster = ("--cluster", self.file)
        return Server(self.binary, self.directory, name, *words, *cluster, on=self._network)


def _health(status: Any) -> str:
    return enum_name(status, "health").removeprefix("REPLICA_HEALTH_")
