"""Installs Apache Kafka and runs small KRaft nodes, for tests and trials. See scripts/kafka."""

import argparse
import contextlib
import fcntl
import hashlib
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

POM = Path(__file__).with_name("kafka.pom.xml")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
CLUSTER_ID = "RmllbGRzdG9uZVRlc3RzMA"
START_SECONDS = 240
STARTED = "Kafka Server started"
PROTOCOLS = "CONTROLLER:PLAINTEXT," + ",".join(
    f"{name}:{name}" for name in ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
)

# A short life on few cores: the quick compiler only, and one collector thread.
JAVA = (
    "java",
    "-Xms64m",
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
    "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.common.config=warn",
)

# Fewer threads and partitions, and prompter cleaning. Limits on sizes stay at Kafka's defaults.
LIGHT = {
    "auto.create.topics.enable": "false",
    "background.threads": "2",
    "group.coordinator.threads": "1",
    "group.initial.rebalance.delay.ms": "0",
    "log.cleaner.backoff.ms": "500",
    "log.cleaner.dedupe.buffer.size": str(8 << 20),
    "log.index.size.max.bytes": str(1 << 20),
    "log.initial.task.delay.ms": "500",
    "metric.reporters": "",
    "num.io.threads": "2",
    "num.network.threads": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.num.partitions": "1",
}

# Below those that Linux gives to connections, so that none takes a server's while it restarts.
_UNTRIED_PORTS = random.sample(range(10000, 32000), 22000)


class KafkaError(Exception):
    """Kafka could not be installed, started or stopped."""


def install() -> Path:
    """Returns the directory of Kafka's jars, which Maven fills the first time."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fieldstone"
    jars = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            print(f"==> Installing Kafka into {jars}", file=sys.stderr)
            partial = jars.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            into = f"-DoutputDirectory={partial}"
            _run(["mvn", "--batch-mode", "--quiet", "--file", str(POM), COPY_JARS, into])
            partial.rename(jars)
    return jars


def free_ports(count: int) -> list[int]:
    """Returns loopback ports on which nothing listens now, and never the same one twice."""
    ports: list[int] = []
    while len(ports) < count:
        port = _UNTRIED_PORTS.pop()
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.append(port)
    return ports


@dataclass(frozen=True)
class Node:
    """One Kafka process, both broker and controller, with all its files in `directory`."""

    directory: Path
    host: str
    port: int
    # The HOST:PORT of every node's controller, in the order of their numbers.
    controllers: Sequence[str]
    number: int = 0
    # Broker properties that replace or add to those chosen here.
    settings: Mapping[str, str] = field(default_factory=dict)
    # Java sources of the classes that `settings` name.
    plugins: Sequence[Path] = ()

    @classmethod
    def on_loopback(
        cls, directory: Path, port: int | None = None, settings: Mapping[str, str] | None = None
    ) -> "Node":
        """Describes a cluster of one node."""
        spare, controller = free_ports(2)
        controllers = [f"127.0.0.1:{controller}"]
        return cls(directory, "127.0.0.1", port or spare, controllers, settings=settings or {})

    @property
    def address(self) -> str:
        """What clients take as `bootstrap.servers`."""
        return f"{self.host}:{self.port}"

    @property
    def log(self) -> Path:
        return self.directory / "kafka.log"

    @property
    def data(self) -> Path:
        return self.directory / "data"

    def properties(self) -> dict[str, str]:
        copies = min(3, len(self.controllers))
        voters = (f"{number}@{address}" for number, address in enumerate(self.controllers))
        return {
            **LIGHT,
            "node.id": str(self.number),
            "process.roles": "broker,controller",
            "log.dirs": str(self.data),
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{self.controllers[self.number]}",
            "listener.security.protocol.map": PROTOCOLS,
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(voters),
            "default.replication.factor": str(copies),
            "min.insync.replicas": str(copies // 2 + 1),
            "offsets.topic.replication.factor": str(copies),
            "transaction.state.log.replication.factor": str(copies),
            "transaction.state.log.min.isr": str(copies // 2 + 1),
            **self.settings,
        }

    def prepare(self) -> list[str]:
        """Writes the configuration, formats new storage, and returns the command to run."""
        classes = self.directory / "classes"
        java = [*JAVA, "-cp", f"{install()}/*:{classes}"]
        self.directory.mkdir(parents=True, exist_ok=True)
        if self.plugins:
            # Debian's JRE has the compiler's module, but no javac.
            compiler = [*java, "com.sun.tools.javac.Main", "-proc:none", "-d", str(classes)]
            _run([*compiler, *map(str, self.plugins)])
        config = self.directory / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in self.properties().items()))
        if not (self.data / "meta.properties").exists():
            _run([*java, "kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", str(config)])
        return [*java, "kafka.Kafka", str(config)]

    def start(self) -> subprocess.Popen[bytes]:
        """Runs a lone node, and returns once it serves. The caller ends the process."""
        command = self.prepare()
        with self.log.open("wb") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        try:
            deadline = time.monotonic() + START_SECONDS
            while STARTED not in self.log.read_text(errors="replace"):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise KafkaError(f"Kafka did not start on {self.address}: see {self.log}")
                time.sleep(0.1)
        except BaseException:
            process.kill()
            process.wait()
            raise
        return process


def _run(command: Sequence[str]) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        raise KafkaError(f"this failed: {' '.join(command)}\n{done.stdout}")


def _recorded(directory: Path) -> dict[str, int]:
    """The `pid` and `port` with which the command line last started a node in `directory`."""
    path = directory / "started.json"
    return dict(json.loads(path.read_text())) if path.exists() else {}


def _running(directory: Path) -> int | None:
    """The id of the process that serves `directory`. A recorded id may since be another's."""
    pid = _recorded(directory).get("pid")
    with contextlib.suppress(OSError):
        if bytes(directory / "server.properties") in Path(f"/proc/{pid}/cmdline").read_bytes():
            return pid
    return None


def _start(directory: Path, port: int | None, settings: Mapping[str, str]) -> None:
    if _running(directory) is not None:
        raise KafkaError(f"Kafka already runs in {directory}")
    node = Node.on_loopback(directory, port or _recorded(directory).get("port"), settings)
    (directory / "started.json").write_text(
        json.dumps({"pid": node.start().pid, "port": node.port})
    )
    print(node.address)


def _stop(directory: Path, how: signal.Signals) -> None:
    if not _recorded(directory):
        raise KafkaError(f"no Kafka was started in {directory}")
    if (pid := _running(directory)) is not None:
        os.kill(pid, how)
        os.kill(pid, signal.SIGCONT)
    deadline = time.monotonic() + START_SECONDS
    while _running(directory) is not None:
        if time.monotonic() > deadline:
            raise KafkaError(f"Kafka, process {pid}, does not stop: try --kill")
        time.sleep(0.05)


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def main() -> None:
    parser = argparse.ArgumentParser("scripts/kafka", description="Runs one Kafka on loopback.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("install", help="fetch Kafka, and print the directory of its jars")
    start = verbs.add_parser("start", help="start Kafka, and print its address once it serves")
    start.add_argument("directory", type=Path, help="holds its data and its log; made if missing")
    start.add_argument("--port", type=int, help="default: the directory's last port, or a free one")
    start.add_argument(
        "--set", type=_setting, action="append", default=[], help="a broker property, KEY=VALUE"
    )
    stop = verbs.add_parser("stop", help="stop Kafka, and keep its data")
    stop.add_argument("directory", type=Path)
    stop.add_argument("--kill", action="store_true", help="end it at once, as a crash would")
    arguments = parser.parse_args()
    try:
        if arguments.verb == "install":
            print(install())
        elif arguments.verb == "start":
            _start(arguments.directory.resolve(), arguments.port, dict(arguments.set))
        else:
            _stop(
                arguments.directory.resolve(), signal.SIGKILL if arguments.kill else signal.SIGTERM
            )
    except (KafkaError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
