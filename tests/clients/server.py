"""A server with TLS and keys, and a relay that makes calls to it fail."""

import os
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import grpc
from cluster.kafka import free_ports
from cluster.process import TIMEOUT_SECONDS, Process, start
from fieldstone import Client

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("FIELDSTONE_PROGRAM", ROOT / "build/release/fieldstone"))


class Server:
    """Its `keys` are "admin", "write", "read" and "slow", which may read five times a second."""

    def __init__(self, directory: Path) -> None:
        subprocess.run([ROOT / "deploy/make-certificates", directory / "tls"], check=True)
        self.directory = directory
        self.ca = directory / "tls/ca.pem"
        self.address = f"127.0.0.1:{free_ports(1)[0]}"
        self.keys = {scope: self._new_key(scope, scope) for scope in ("admin", "write", "read")}
        self.keys["slow"] = self._new_key("slow", "read", "--rate", "5")
        command: list[str | Path] = [
            *(PROGRAM, "serve", "--data", directory / "data", "--shards", "2", "--http", "off"),
            *(
                "--tls-cert",
                directory / "tls/server.pem",
                "--tls-key",
                directory / "tls/server.key",
            ),
            *("--listen", self.address, "--keys", directory / "keys"),
        ]
        self.process = Process("serve", command, directory / "log", "listening on")

    def _new_key(self, name: str, scope: str, *flags: str) -> str:
        create = ["key", "create", name, "--keys", str(self.directory / "keys"), "--scope", scope]
        return subprocess.check_output([PROGRAM, *create, *flags], text=True).strip()

    def client(self, key: str = "admin", timeout: float = TIMEOUT_SECONDS) -> Client:
        return Client(self.address, tls_ca=self.ca, api_key=self.keys[key], timeout=timeout)


class Relay(grpc.GenericRpcHandler):
    """Passes unary calls on to a server. While there are `faults`, each replaces one answer."""

    def __init__(self, server: Server) -> None:
        self.faults: list[tuple[grpc.StatusCode, str]] = []
        self.lost: list[bytes] = []
        trust = grpc.ssl_channel_credentials(server.ca.read_bytes())
        self._channel = grpc.secure_channel(server.address, trust)
        self._listener = grpc.server(ThreadPoolExecutor(4), [self])
        self.address = f"127.0.0.1:{self._listener.add_insecure_port('127.0.0.1:0')}"
        self._listener.start()

    def service(self, details: grpc.HandlerCallDetails) -> Any:
        def relay(request: bytes, context: grpc.ServicerContext) -> bytes:
            key = tuple(pair for pair in details.invocation_metadata if pair[0] == "authorization")
            forward: Any = self._channel.unary_unary(details.method)
            try:
                answer: bytes = forward(request, TIMEOUT_SECONDS, key)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details() or "")
            if self.faults:
                self.lost.append(answer)
                context.abort(*self.faults.pop(0))
            return answer

        return grpc.unary_unary_rpc_method_handler(relay)

    def close(self) -> None:
        self._listener.stop(None).wait()
        self._channel.close()


class ServerTest(unittest.TestCase):
    """The tests of a class share a server. Each has a `collection` of its own."""

    server: ClassVar[Server]

    @classmethod
    def setUpClass(cls) -> None:
        cls.server = Server(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.addClassCleanup(cls.server.process.close)
        start(cls.server.process)

    def setUp(self) -> None:
        self.client = self.enterContext(self.server.client())
        self.collection = self.client.collection(self._testMethodName)

    def relayed(self, *faults: tuple[grpc.StatusCode, str]) -> tuple[Relay, Client]:
        relay = Relay(self.server)
        self.addCleanup(relay.close)
        relay.faults += faults
        client = Client(relay.address, api_key=self.server.keys["admin"], timeout=TIMEOUT_SECONDS)
        return relay, self.enterContext(client)
