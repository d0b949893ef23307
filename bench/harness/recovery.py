"""Kills a server that is taking writes, and times its return to complete answers.

The last write before the kill is a batch of marker documents, which reach every shard. A shard
logs its writes in order, so an answer with all the markers has all that was acknowledged.
"""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median
from typing import Protocol

from harness.process import BenchError, Server, progress
from harness.trial import Trial
from harness.updates import write_updates

MARKERS = 64
LOADED_SHARE = 1 / 3
POLL_SECONDS = 0.05

# Writes that go on in the background. Gives a function that says whether they still do.
Writes = AbstractContextManager[Callable[[], bool]]


class Crashable(Protocol):
    """A server with four shards, which acknowledges a write once it is durable."""

    def empty_directory(self) -> Path: ...

    def full_directory(self) -> Path:
        """Returns a data directory that holds the corpus, and may be changed."""

    def launch(self, data: Path) -> AbstractContextManager[Server]:
        """Starts a server without waiting for it."""

    def loading(self, server: Server) -> Writes:
        """Waits for the server, and loads the corpus in the background."""

    def updating(self, server: Server, updates: Path) -> Writes:
        """Waits for the server, and replaces documents at a fixed rate in the background."""

    def write(self, server: Server, documents: Path) -> None:
        """Returns when they are durable, without asking for them to be made searchable."""

    def documents(self, server: Server) -> int:
        """Counts the searchable documents."""

    def count_hits(self, server: Server, word: str, k: int) -> int:
        """Raises BenchError unless all shards answer."""


def measure_recovery(engine: str, system: Crashable, trial: Trial, rounds: int) -> None:
    def record(measurement: str, times: Sequence[float]) -> None:
        trial.record(engine, measurement, seconds=median(times), slowestSeconds=max(times))

    record("recovery-load", [_crash_in_load(system, trial) for _ in range(rounds)])
    data = system.full_directory()
    record("recovery-updates", [_crash_in_updates(system, trial, data, n) for n in range(rounds)])


def _crash_in_load(system: Crashable, trial: Trial) -> float:
    data, word = system.empty_directory(), "markerload"
    with system.launch(data) as server, system.loading(server) as is_loading:
        while is_loading() and system.documents(server) < trial.corpus.documents * LOADED_SHARE:
            time.sleep(POLL_SECONDS)
        if not is_loading():
            trial.corpus.check_count("the loaded server", system.documents(server))
            progress("WARNING: the corpus is so small that its load ended before the kill")
        documents = _mark_and_kill(system, trial, server, word)
    return _recover(system, data, word, documents)


def _crash_in_updates(system: Crashable, trial: Trial, data: Path, seed: int) -> float:
    seconds, word = trial.effort.update_seconds, f"markerupdates{seed}"
    updates = write_updates(trial.scratch / "updates", trial.corpus, 2 * seconds, seed)
    with system.launch(data) as server, system.updating(server, updates) as is_updating:
        time.sleep(seconds)
        if not is_updating():
            raise BenchError("the updates stopped before the kill")
        documents = _mark_and_kill(system, trial, server, word)
    return _recover(system, data, word, documents)


def _mark_and_kill(system: Crashable, trial: Trial, server: Server, word: str) -> int:
    """Returns how many documents are known to be durable."""
    markers = trial.scratch / "markers"
    lines = (json.dumps({"id": f"{word}-{n}", "body": word}) for n in range(MARKERS))
    markers.write_text("\n".join(lines))
    searchable = system.documents(server)
    system.write(server, markers)
    server.kill()
    return searchable + MARKERS


def _recover(system: Crashable, data: Path, word: str, least_documents: int) -> float:
    with system.launch(data) as server:

        def find_markers() -> None:
            if (found := system.count_hits(server, word, MARKERS)) != MARKERS:
                raise BenchError(f"found {found} of the last {MARKERS} acknowledged documents")

        seconds = server.wait_for(find_markers)
        if (documents := system.documents(server)) < least_documents:
            raise BenchError(f"{documents} documents of {least_documents} survived SIGKILL")
        return seconds
