"""Runs the servers that a deployment describes as processes of this machine."""

import os
import re
import signal
import ssl
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import grpc
import yaml  # type: ignore[import-untyped]
from cluster.kafka import free_ports

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
PROGRAM = Path(os.environ.get("FIELDSTONE", ROOT / "build/release/fieldstone")).resolve()
TIMEOUT_SECONDS = 180
SERVING = b"\x08\x01"  # As grpc.health.v1 encodes it.
HOST = r"(?:[0-9.]+|\[::\])"
DOCUMENTS = 300
PAGES = "".join(
    f'{{"id": "d{n}", "title": "w{n % 7}", "body": "{"w1 " * (n % 5)}w{n % 11}"}}\n'
    for n in range(DOCUMENTS)
)


def run(*command: str | Path, stdin: str = "") -> str:
    """Returns the output of a command that must succeed."""
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    if done.returncode != 0:
        raise AssertionError(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def wait_until(condition: Callable[[], bool], describe: Callable[[], str]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(describe())
        time.sleep(0.1)


def is_ready(address: str) -> bool:
    """Asks for the health of a server without TLS."""
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            answer = channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=3)
        except grpc.RpcError:
            return False
    return bool(answer == SERVING)


def passes_probe(address: str) -> bool:
    """Does what an HTTP readiness probe does."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(f"http://{address}/healthz", timeout=3).close()
    except OSError:
        return False
    return True


def fetch(url: str, authority: Path | None = None, key: Path | None = None) -> str:
    trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=authority))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)
    headers = {"Authorization": f"Bearer {key.read_text().strip()}"} if key else {}
    with direct.open(urllib.request.Request(url, headers=headers), timeout=30) as response:
        return str(response.read().decode())


def ranking(*target: str | Path) -> str:
    return run(
        PROGRAM, "search", *target, "--trec", "--k", "50", "--queries", "-", stdin="1\tw1 w3\n"
    )


@dataclass(frozen=True)
class Server:
    """One `fieldstone` process, in the deployment's own terms."""

    # The name by which the others reach it.
    host: str
    arguments: Sequence[str]
    # Directories of this machine, by the path at which it expects them.
    mounts: Mapping[str, Path]
    environment: Mapping[str, str] = field(default_factory=dict)


class MachineTest(unittest.TestCase):
    """Gives each HOST:PORT a free loopback port and each path a directory, and changes no more."""

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.addresses: dict[str, str] = {}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        # The flags with which clients call the brokers.
        self.credentials: list[str] = []
        # Whether servers listen on the deployment's own host, such as [::], and not on 127.0.0.1.
        self.keep_listen_hosts = False
        # A command that runs each server, which it takes as arguments.
        self.launcher: list[str] = []
        self._logs: dict[str, Path] = {}
        self._versions = 0
        self.addCleanup(self._kill_all)

    def _kill_all(self) -> None:
        for process in self.processes.values():
            process.kill()
            process.wait()

    def new_directory(self, name: str) -> Path:
        (self.directory / name).mkdir(exist_ok=True)
        return self.directory / name

    def _listeners(self, server: Server) -> dict[str, str]:
        """The deployment's address for each argument that says where to listen."""
        found = {}
        for argument in server.arguments:
            if match := re.fullmatch(
                rf"(?:--(?:listen|http|health|metrics)=)?{HOST}:(\d+)", argument
            ):
                found[argument] = f"{server.host}:{match[1]}"
        return found

    def reserve(self, servers: Sequence[Server]) -> None:
        new = {a for s in servers for a in self._listeners(s).values()} - self.addresses.keys()
        for address, port in zip(sorted(new), free_ports(len(new)), strict=True):
            self.addresses[address] = f"127.0.0.1:{port}"

    def publish(self, cluster_file: str, directory: Path) -> None:
        """Swaps a cluster file into `directory` as Kubernetes does. It may name no new server."""
        parsed = yaml.safe_load(cluster_file)
        named = [address for replicas in parsed["shards"] for address in replicas]
        if "kafka" in parsed:
            named.append(parsed["kafka"]["client"]["bootstrap.servers"])
        self.assertLessEqual(set(named), set(self.addresses), "nothing listens there")
        pattern = "|".join(map(re.escape, named))
        text = re.sub(
            pattern, lambda m: self.addresses[m[0]].replace("127.0.0.1", "localhost"), cluster_file
        )
        self._versions += 1
        version = directory / f"..{self._versions}"
        version.mkdir()
        (version / "cluster.yaml").write_text(text)
        (directory / "..new").symlink_to(version.name)
        (directory / "..new").replace(directory / "..data")
        if not (directory / "cluster.yaml").is_symlink():
            (directory / "cluster.yaml").symlink_to("..data/cluster.yaml")

    def _localize(self, server: Server, argument: str) -> str:
        flag, equals, value = argument.rpartition("=")
        if address := self._listeners(server).get(argument):
            host = value.rpartition(":")[0] if self.keep_listen_hosts else "127.0.0.1"
            value = self.addresses[address].replace("127.0.0.1", host)
        elif value.startswith("/"):
            mounts = [mount for mount in server.mounts if Path(value).is_relative_to(mount)]
            self.assertEqual(len(mounts), 1, f"{server.host} has nothing at {value}")
            value = str(server.mounts[mounts[0]] / Path(value).relative_to(mounts[0]))
        return flag + equals + value

    def start(self, servers: Sequence[Server]) -> None:
        """Starts those that do not run yet, and waits until they are ready."""
        started = {}
        probes = {}
        for server in servers:
            address = next(iter(self._listeners(server).values()))
            if address in self.processes:
                continue
            arguments = [self._localize(server, argument) for argument in server.arguments]
            command = [*self.launcher, str(PROGRAM), *arguments]
            for argument, listener in self._listeners(server).items():
                if argument.startswith("--health="):
                    probes[address] = self.addresses[listener]
            self._logs[address] = self.directory / f"{address}.log"
            with self._logs[address].open("wb") as log:
                environment = {"PATH": os.defpath, **server.environment}
                started[address] = subprocess.Popen(command, stderr=log, env=environment)
            self.processes[address] = started[address]
        for address in started:
            self._wait_until_ready(address, probes.get(address))

    def _wait_until_ready(self, address: str, probe: str | None) -> None:
        process, log = self.processes[address], self._logs[address]

        def ready() -> bool:
            return passes_probe(probe) if probe else "listening on" in log.read_text()

        wait_until(lambda: process.poll() is not None or ready(), log.read_text)
        self.assertIsNone(process.poll(), log.read_text())

    def stop(self, address: str) -> None:
        """Stops a server as a supervisor would, and then cuts any --drain-delay short."""
        self.processes[address].terminate()
        self.processes[address].send_signal(signal.SIGINT)
        status = self.processes[address].wait(60)
        del self.processes[address]
        self.assertEqual(status, 0, self._logs[address].read_text())

    def fill(self, broker: str) -> str:
        """Copies a directory's index into the cluster, and returns the ranking that both give."""
        index = self.directory / "index"
        run(PROGRAM, "index", "--data", index, stdin=PAGES)
        to = [flag.replace("--", "--to-", 1) for flag in self.credentials]
        run(PROGRAM, "copy", "--data", index, "--to", broker, *to)
        expected = ranking("--data", index)
        self.assertEqual(len(expected.splitlines()), 50)
        self.assertEqual(ranking(*self.at(broker)), expected)
        return expected

    def at(self, broker: str) -> list[str]:
        return ["--server", broker, *self.credentials]

    def use_credentials(self, authority: Path, key: Path) -> None:
        self.credentials = [f"--tls-ca={authority}", f"--api-key-file={key}"]

    def check_secured(self, servers: Sequence[Server], broker: str) -> None:
        """Checks that the running servers take no clear text, nor the broker a call with no key."""
        for server in servers:
            self.assertNotIn("--allow-unauthenticated-remote-access", server.arguments)
            address = next(iter(self._listeners(server).values()))
            self.assertFalse(is_ready(self.addresses[address]), address)
        with self.assertRaisesRegex(AssertionError, "needs an API key"):
            run(PROGRAM, "status", "--server", broker, self.credentials[0])

    def metrics_address(self, server: Server) -> str:
        given = re.findall(rf"--metrics[= ]{HOST}:(\d+)", " ".join(server.arguments))[-1]
        return self.addresses[f"{server.host}:{given}"]

    def check_metrics(self, servers: Sequence[Server], authorities: Path, key: Path) -> None:
        """Checks that each server gives its metrics for `key` alone, and that it opens no more."""
        for server in servers:
            url = f"https://{self.metrics_address(server)}/metrics"
            expiries = re.findall(r"_certificate_expiry\S+} (\S+)", fetch(url, authorities, key))
            self.assertEqual(len(expiries), 2 if server.arguments[0] == "broker" else 1)
            for expiry in expiries:
                self.assertIn(round((float(expiry) - time.time()) / 86400), (365, 3650))
            with self.assertRaisesRegex(urllib.error.HTTPError, "401"):
                fetch(url, authorities)
        (broker, *_) = (server for server in servers if server.arguments[0] == "broker")
        at = ["--server", self.addresses[f"{broker.host}:7700"], self.credentials[0]]
        with self.assertRaisesRegex(AssertionError, "key is unknown"):
            run(PROGRAM, "status", *at, "--api-key-file", key)

    def authorities_in(self, directory: Path) -> Path:
        """Puts those that make-certificates wrote into one file."""
        both = self.directory / "authorities.pem"
        both.write_text(
            (directory / "ca.pem").read_text() + (directory / "node-ca.pem").read_text()
        )
        return both
