"""`fieldstone serve`, with default settings, as the measurement of recovery drives it."""

import json
from contextlib import AbstractContextManager
from pathlib import Path

from harness.fieldstone_program import Program, hit_ids, target_of
from harness.files import make_empty_directory
from harness.process import START_TIMEOUT_SECONDS, Argument, BenchError, Server, in_background
from harness.recovery import MARKERS, Writes
from harness.trial import SHARDS, Trial
from harness.updates import UPDATE_RATE


class CrashableFieldstone:
    def __init__(self, program: Program, trial: Trial) -> None:
        self._program = program
        self._trial = trial
        self._one_query = trial.log("one-query", trial.sample[:1])

    def empty_directory(self) -> Path:
        return make_empty_directory(self._trial.scratch / "recovery")

    def full_directory(self) -> Path:
        data = self.empty_directory()
        self._program.index(self._trial, ("--data", data), "--shards", SHARDS)
        return data

    def launch(self, data: Path) -> AbstractContextManager[Server]:
        return self._program.launch("serve", "--data", data, "--shards", SHARDS)

    def loading(self, server: Server) -> Writes:
        return self._client(server, "index", *target_of(server), self._trial.corpus.path)

    def updating(self, server: Server, updates: Path) -> Writes:
        pace = ("--rate", 1, "--seconds", START_TIMEOUT_SECONDS, "--update-rate", UPDATE_RATE)
        return self._client(server, *self._updater(server, updates), *pace)

    def write(self, server: Server, documents: Path) -> None:
        """Uses `bench`, since `index` ends by making everything searchable."""
        one_batch = ("--update-batch", MARKERS, "--update-rate", 1, "--json")
        report = json.loads(self._program.run(*self._updater(server, documents), *one_batch))
        if report["updates"] < MARKERS:
            raise BenchError(f"the markers were not written: {report}")

    def documents(self, server: Server) -> int:
        return self._program.documents(target_of(server))

    def count_hits(self, server: Server, word: str, k: int) -> int:
        answer = self._program.run("search", *target_of(server), "--json", "--k", k, word)
        return len(hit_ids(json.loads(answer)))

    def _updater(self, server: Server, updates: Path) -> tuple[Argument, ...]:
        return ("bench", *target_of(server), "--queries", self._one_query, "--updates", updates)

    def _client(self, server: Server, *arguments: Argument) -> Writes:
        server.wait_for(lambda: self.documents(server))
        return in_background([self._program.binary, *arguments], self._program.log)
