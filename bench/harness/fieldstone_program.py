"""Runs the `fieldstone` command and its servers."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.files import preloaded
from harness.overlap import Hits
from harness.process import HOST, Argument, Server, free_ports, progress, run, seconds_of, serving
from harness.queries import Workload
from harness.tools import BENCH
from harness.trial import SHARDS, Trial

ENGINE = "fieldstone"
CLUSTER = "fieldstone-cluster"

# The flags that point a client command at a directory or a server.
Target = Sequence[Argument]


def get_in_memory_target(trial: Trial) -> Target:
    """A budget that the index fits in, as the peers' fit in the system's page cache."""
    return ("--memory", f"{1 + trial.corpus.scale // 3}G")


def target_of(server: Server) -> Target:
    return ("--server", server.address)


@dataclass(frozen=True)
class Deployment:
    """Servers that are ready for calls."""

    target: Target
    processes: Sequence[Server]


class Program:
    def __init__(self, binary: Path | None, log: Path) -> None:
        """Builds the binary if none is given. Servers write to `log`."""
        self._given_binary = binary
        self.log = log

    @cached_property
    def binary(self) -> Path:
        if self._given_binary:
            return self._given_binary.resolve()
        progress("building Fieldstone")
        run(BENCH.parent / "scripts/build")
        return BENCH.parent / "build/release/fieldstone"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.binary.read_bytes()).hexdigest()[:12]

    def run(self, *arguments: Argument, env: Mapping[str, str] | None = None) -> str:
        return run(self.binary, *arguments, env=env)

    def documents(self, target: Target) -> int:
        return int(json.loads(self.run("status", *target, "--json")).get("documents", 0))

    def index(self, trial: Trial, target: Target, *flags: Argument) -> float:
        """Indexes the trial's corpus, checks that all of it is there, and returns the seconds."""
        corpus = preloaded(trial.corpus.path)
        seconds = seconds_of(lambda: self.run("index", *target, *flags, corpus))
        trial.corpus.check_count(ENGINE, self.documents(target))
        return seconds

    def bench_command(
        self, trial: Trial, workload: Workload, flags: Sequence[Argument], *, warm: bool = True
    ) -> list[Argument]:
        return [
            *(self.binary, "bench", *flags, "--json"),
            *(() if workload.operators else ("--plain",)),
            *("--queries", trial.log("timed", workload.queries)),
            *("--k", workload.k, "--connections", workload.connections),
            *(("--warmup", trial.log("warmup", trial.warmup_for(workload))) if warm else ()),
            *(("--rate", workload.rate) if workload.rate else ()),
        ]

    def bench(
        self,
        trial: Trial,
        workload: Workload,
        flags: Sequence[Argument],
        env: Mapping[str, str] | None = None,
        *,
        warm: bool = True,
    ) -> Any:
        return json.loads(run(*self.bench_command(trial, workload, flags, warm=warm), env=env))

    def answers(self, trial: Trial, queries: Sequence[str], *flags: Argument) -> list[Any]:
        """Returns the JSON response to each query."""
        log = trial.log("sample", queries)
        lines = self.run("search", *flags, "--queries", log, "--json", "--k", 10)
        return [json.loads(line) for line in lines.rstrip("\n").split("\n")]

    def hits(self, trial: Trial, queries: Sequence[str], *flags: Argument) -> Hits:
        return [hit_ids(answer) for answer in self.answers(trial, queries, *flags)]

    @contextlib.contextmanager
    def launch(self, *arguments: Argument) -> Iterator[Server]:
        """Starts a server without waiting for it."""
        (port,) = free_ports(1)
        command = [self.binary, *arguments, "--listen", f"{HOST}:{port}"]
        with serving(command, port, self.log) as server:
            yield server

    @contextlib.contextmanager
    def serve(self, data: Path, *flags: Argument) -> Iterator[Deployment]:
        with self.launch("serve", "--data", data, "--shards", SHARDS, *flags) as server:
            yield self._when_ready(server)

    @contextlib.contextmanager
    def cluster(self, data: Path) -> Iterator[Deployment]:
        with contextlib.ExitStack() as servers:
            shards = [
                servers.enter_context(self.launch("shard", "--data", data / str(number)))
                for number in range(SHARDS)
            ]
            for shard in shards:
                shard.wait_for()
            flags = [word for shard in shards for word in ("--shard", shard.address)]
            yield self._when_ready(servers.enter_context(self.launch("broker", *flags)), *shards)

    def _when_ready(self, front: Server, *others: Server) -> Deployment:
        front.wait_for(lambda: self.documents(target_of(front)))
        return Deployment(target_of(front), (front, *others))


def hit_ids(answer: Any) -> list[str]:
    return [hit["id"] for hit in answer.get("hits", [])]
