"""Starts servers with certificates and keys, and calls them."""

import contextlib
import http.client
import json
import os
import re
import ssl
import subprocess
import tempfile
import unittest
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from cluster.api import CHANNEL_OPTIONS, ROOT, CallError, Method, methods
from cluster.process import TIMEOUT_SECONDS, Process, start

PROGRAM = Path(os.environ.get("FIELDSTONE_PROGRAM", ROOT / "build/release/fieldstone"))
Argument = str | Path


def fieldstone(
    *arguments: Argument, stdin: str = "", env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PROGRAM, *arguments],
        input=stdin,
        env=env or {},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )


def make_certificates(directory: Path) -> Path:
    subprocess.run([ROOT / "deploy/make-certificates", directory], check=True)
    return directory


def node_flags(certificates: Path) -> list[Argument]:
    return [
        *("--node-cert", certificates / "node.pem", "--node-key", certificates / "node.key"),
        *("--node-ca", certificates / "node-ca.pem"),
    ]


def tls_flags(certificates: Path) -> list[Argument]:
    return ["--tls-cert", certificates / "server.pem", "--tls-key", certificates / "server.key"]


def trust(authority: Path, node: Path | None = None) -> grpc.ChannelCredentials:
    """Trusts `authority`, and shows the node's certificate in the directory `node`."""
    own = [(node / name).read_bytes() for name in ("node.key", "node.pem")] if node else []
    return grpc.ssl_channel_credentials(authority.read_bytes(), *own)


def bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


class Caller:
    """Has one gRPC connection of its own."""

    def __init__(self, address: str, credentials: grpc.ChannelCredentials | None) -> None:
        options = [*CHANNEL_OPTIONS, ("grpc.use_local_subchannel_pool", 1)]
        if credentials:
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)

    def stream(self, path: str, key: str, requests: Iterable[bytes]) -> Any:
        """Starts a call of any kind, all being streams on the wire."""
        call = self.channel.stream_stream(path)
        return call(iter(requests), TIMEOUT_SECONDS, list(bearer(key).items()))

    def code(self, path: str, key: str = "", request: bytes = b"") -> str:
        """The name of the status with which a call ends."""
        call = self.stream(path, key, [request])
        with contextlib.suppress(grpc.RpcError):
            list(call)
        return str(call.code().name)

    def call(self, name: str, key: str, /, **fields: Any) -> Any:
        """Returns the last response of a public method. Raises CallError."""
        method: Method = methods()[name]
        request = method.request(**fields).SerializeToString()
        try:
            return method.response.FromString(list(self.stream(method.path, key, [request]))[-1])
        except grpc.RpcError as error:
            raise CallError(error.code().name, error.details()) from None


@dataclass(frozen=True)
class Server:
    process: Process

    def _logged(self, pattern: str) -> str:
        return str(re.findall(pattern, self.process.output())[0])

    @property
    def address(self) -> str:
        return self._logged(r"listening on ([\d.:]+)")

    def fetch(
        self,
        authority: Path,
        path: str,
        headers: dict[str, str] | None = None,
        body: object = None,
    ) -> tuple[int, str]:
        """Makes an HTTPS request on a new connection: a POST if it has a body."""
        context = ssl.create_default_context(cafile=authority)
        address = self._logged(r"JSON API at https://([\d.:]+)")
        connection = http.client.HTTPSConnection(address, context=context, timeout=TIMEOUT_SECONDS)
        verb, text = ("GET", None) if body is None else ("POST", json.dumps(body))
        try:
            connection.request(verb, path, text, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()


class SecuredTest(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.certificates = make_certificates(self.directory / "certificates")
        self.ca = self.certificates / "ca.pem"
        self.keys = self.directory / "keys"
        self._secrets: list[str] = []
        self._servers = 0
        self.admin = self.new_key("admin", "--scope", "admin")

    def succeed(self, *arguments: Argument, stdin: str = "", key: str = "") -> str:
        done = fieldstone(*arguments, stdin=stdin, env={"FIELDSTONE_API_KEY": key} if key else {})
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def refuse(self, status: int, message: str, *arguments: Argument, key: str = "") -> None:
        done = fieldstone(*arguments, env={"FIELDSTONE_API_KEY": key} if key else {})
        self.assertIn(message, done.stderr)
        self.assertEqual(done.returncode, status, done.stderr)
        self.check_no_secret(done.stdout + done.stderr)

    def new_key(self, name: str, *flags: str) -> str:
        """Also puts the key in the file NAME.key."""
        key = self.succeed("key", "create", name, "--keys", self.keys, *flags)
        (self.directory / f"{name}.key").write_text(key)
        self._secrets.append(key.strip())
        return key.strip()

    def check_no_secret(self, text: str) -> None:
        private = [file.read_text().splitlines()[1] for file in self.certificates.glob("*.key")]
        for secret in self._secrets + private:
            self.assertNotIn(secret, text)

    def start(self, *arguments: Argument) -> Server:
        """Starts a server. It must later stop cleanly, having logged no secret."""
        self._servers += 1
        command = [PROGRAM, *arguments, "--listen", "127.0.0.1:0"]
        log = self.directory / f"{self._servers}.log"
        process = Process(str(arguments[0]), command, log, "listening on")
        self.addCleanup(process.close)
        start(process)
        self.addCleanup(lambda: self.check_no_secret(process.output()))
        self.addCleanup(lambda: self.assertEqual(process.stop(), 0, process.output()))
        return Server(process)

    def serve(self) -> Server:
        flags = [*tls_flags(self.certificates), "--keys", self.keys]
        return self.start("serve", "--data", self.directory / "data", "--shards", "1", *flags)

    def connect(self, server: Server, credentials: grpc.ChannelCredentials | None) -> Caller:
        caller = Caller(server.address, credentials)
        self.addCleanup(caller.channel.close)
        return caller

    def at(self, server: Server) -> list[Argument]:
        return ["--server", server.address, "--tls-ca", self.ca]
