"""The servers under test, with a collection in them."""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.fieldstone_program import Program, target_of
from harness.process import HOST, Argument, BenchError, Server, free_ports, progress
from harness.trial import SHARDS
from stress_tests import texts


@dataclass(frozen=True)
class Subject:
    program: Program
    # By name. The first is the one that clients call.
    servers: Mapping[str, Server]
    memory_bytes: int
    http_address: str
    metrics_address: str

    @property
    def directory(self) -> Path:
        return self.program.log.parent

    @property
    def front(self) -> Server:
        return next(iter(self.servers.values()))

    def run(self, *arguments: Argument) -> str:
        return self.program.run(*arguments, *target_of(self.front))

    def bench(self, queries: Path, *flags: Argument) -> Any:
        """Returns the figures of `fieldstone bench`, even if some searches failed."""
        command = (self.program.binary, "bench", "--json", "--queries", queries, *flags)
        words = [str(word) for word in (*command, *target_of(self.front))]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if not done.stdout:
            raise BenchError(f"bench gave no figures: {done.stderr}")
        return {**json.loads(done.stdout), "complaint": done.stderr.strip()}


@contextlib.contextmanager
def loaded(
    program: Program, documents: int, mebibytes: int, *, cluster: bool, apart: bool
) -> Iterator[Subject]:
    """If `apart`, the servers get half of the processors, and what this process runs the rest."""
    directory = program.log.parent
    progress(f"indexing {documents:,} documents")
    corpus = texts.write_documents(directory / "corpus.jsonl", documents, seed=1)
    data = directory / "data"
    program.run("index", "--data", data, "--shards", SHARDS, *texts.ATTRIBUTES, corpus)

    memory = ("--memory", f"{mebibytes}M")
    http, metrics = (f"{HOST}:{port}" for port in free_ports(2))
    ports = ("--http", http, "--metrics", metrics)
    with contextlib.ExitStack() as stack:
        cores = sorted(os.sched_getaffinity(0))
        half = len(cores) // 2 if apart else 0
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, cores[half:])

        def start(*arguments: Argument) -> Server:
            server = stack.enter_context(program.launch(*arguments))
            server.wait_for()
            return server

        if cluster:
            names = (f"shard-{number}" for number in range(SHARDS))
            shards = {name: start("shard", "--data", data / name, *memory) for name in names}
            flags = [word for shard in shards.values() for word in ("--shard", shard.address)]
            servers = {"broker": start("broker", *flags, *ports), **shards}
        else:
            servers = {"serve": start("serve", "--data", data, *memory, *ports)}
        os.sched_setaffinity(0, cores[:half] or cores)
        subject = Subject(program, servers, mebibytes << 20, http, metrics)
        subject.front.wait_for(lambda: subject.run("search", "w1"))
        yield subject
