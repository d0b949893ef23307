"""The base of tests that each run a small cluster over one shared Kafka, all on loopback."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from . import documents, kafka
from .api import ROOT, CallError, Client
from .deployment import Deployment, Server
from .documents import create as create
from .history import Content
from .process import TIMEOUT_SECONDS, Process, start
from .topics import Topics

BINARY = Path(os.environ.get("FIELDSTONE", ROOT / "build/release/fieldstone")).resolve()
POLICY = Path(__file__).with_name("ManagedPolicy.java")
USER = "ada"
PASSWORD = "word-that-no-log-may-show"


@dataclass(frozen=True)
class SharedKafka:
    process: Process
    address: str
    topics: Topics
    # librdkafka's properties for its other listener, which asks for a certificate and a password.
    secure_client: dict[str, str]


def make_certificate(directory: Path, name: str) -> tuple[Path, Path]:
    """Returns the files of a new self-signed certificate for loopback, and of its key."""
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-out", str(certificate), "-keyout", str(key)]
    subprocess.run([*request.split(), *subject, *files], check=True, capture_output=True)
    return certificate, key


@functools.cache
def shared_kafka() -> SharedKafka:
    directory = Path(tempfile.mkdtemp(prefix="fieldstone-kafka-"))
    atexit.register(shutil.rmtree, directory)
    server, server_key = make_certificate(directory, "server")
    client, client_key = make_certificate(directory, "client")
    keystore = directory / "keystore.pem"
    keystore.write_text(server_key.read_text() + server.read_text())
    node = kafka.Node.on_loopback(directory)
    secure = f"127.0.0.1:{kafka.free_ports(1)[0]}"
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    login = f'{module} required user_{USER}="{PASSWORD}";'
    settings = {
        "listeners": f"{node.properties()['listeners']},SASL_SSL://{secure}",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
        "listener.name.sasl_ssl.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(keystore),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(client),
        "create.topic.policy.class.name": POLICY.stem,
        "alter.config.policy.class.name": POLICY.stem,
    }
    node = replace(node, settings=settings, plugins=[POLICY])
    process = Process("Kafka", node.prepare(), node.log, kafka.STARTED)
    atexit.register(process.close)
    start(process)
    secure_client = {
        "bootstrap.servers": secure,
        "security.protocol": "sasl_ssl",
        "sasl.mechanism": "PLAIN",
        "sasl.username": USER,
        "sasl.password": PASSWORD,
        "ssl.ca.location": str(server),
        "ssl.certificate.location": str(client),
        "ssl.key.location": str(client_key),
    }
    return SharedKafka(process, node.address, Topics(node.address), secure_client)


def numbered(count: int, prefix: str = "doc", first_stamp: int = 1) -> dict[str, Content]:
    return {f"{prefix}-{number}": Content(first_stamp + number) for number in range(count)}


class Scenario(unittest.TestCase):
    """A test's directory is removed unless the test fails."""

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult:
        result = result or self.defaultTestResult()
        self.directory = Path(tempfile.mkdtemp(prefix="fieldstone-scenario-"))
        failure_count = len(result.failures) + len(result.errors)
        super().run(result)
        if len(result.failures) + len(result.errors) == failure_count:
            shutil.rmtree(self.directory)
        else:
            print(f"The logs and data of {self.id()} stay in {self.directory}")
        return result

    def setUp(self) -> None:
        self.kafka = shared_kafka()

    def describe(
        self, shards: int = 1, replicas: int = 2, brokers: int = 1, **settings: Any
    ) -> Deployment:
        """Returns a cluster that is yet to start. `settings` go under `kafka` in its file."""
        directory = Path(tempfile.mkdtemp(dir=self.directory, prefix="cluster-"))
        defaults = {
            "prefix": directory.name,
            "client": {"bootstrap.servers": self.kafka.address},
            "replication_factor": 1,
        }
        cluster = Deployment(BINARY, directory, {**defaults, **settings}, brokers)
        self.addCleanup(cluster.close)
        cluster.add_shards(shards, replicas)
        return cluster

    def serve(self, contents: dict[str, Content]) -> Server:
        """Starts a fresh single shard, with these documents in its default collection."""
        single = Server(BINARY, Path(tempfile.mkdtemp(dir=self.directory)), "single", "serve")
        self.addCleanup(single.close)
        start(single)
        create(single.client, "default", contents)
        return single

    def command(self, *words: str | Path, status: int = 0) -> str:
        """Runs `fieldstone`, and returns its output or, if it is to fail, its errors."""
        done = subprocess.run(
            [BINARY, *words], capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def assert_holds(
        self, client: Client, contents: dict[str, Content], collection: str = "default"
    ) -> None:
        """It answers exactly as a fresh single shard with these documents does."""
        expected = documents.answers(self.serve(contents).client, "default")
        for question, answer in documents.answers(client, collection).items():
            self.assertEqual(answer, expected[question], question)

    def assert_refuses(self, code: str, client: Client, method: str, /, **fields: Any) -> str:
        """Returns the error's message."""
        with self.assertRaises(CallError) as refusal:
            client.call(method, **fields)
        self.assertEqual(refusal.exception.code, code, refusal.exception.message)
        return refusal.exception.message
