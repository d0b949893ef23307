"""What both systems do alike with one size of one shape."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from feature_matrix import wire
from feature_matrix.packages import Packages
from feature_matrix.shapes import Data
from harness.process import BenchError, Server, seconds_of

_Answer = TypeVar("_Answer")

SHARDS = 2
BATCH_BYTES = 4 << 20
MAIN = "main"


def batches(lines: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    size = max(1, BATCH_BYTES * len(lines) // max(1, sum(map(len, lines))))
    return (lines[start : start + size] for start in range(0, len(lines), size))


class LoadJob(NamedTuple):
    collections: Sequence[str]
    load_seconds: float
    compact_seconds: float


class Side(ABC):
    """A system's server. It gets the data when `collections` is first used."""

    def __init__(
        self, server: Server, port: int, data: Data, wait_until_settled: Callable[[], None]
    ) -> None:
        self.server = server
        self.port = port  # For HTTP.
        self.data = data
        self.wait_until_settled = wait_until_settled  # Waits until all servers are idle.

    @abstractmethod
    def python_client(self, packages: Packages) -> Any: ...

    @abstractmethod
    def create(self, name: str) -> None: ...

    @abstractmethod
    def drop(self, name: str) -> None: ...

    @abstractmethod
    def count(self, name: str) -> int:
        """The documents that a search finds."""

    @abstractmethod
    def stored(self, name: str, document_id: str) -> Any:
        """The document as last written, or None."""

    @abstractmethod
    def load_calls(self, name: str, lines: Sequence[bytes]) -> list[wire.Call]: ...

    @abstractmethod
    def finish_load(self, name: str) -> None:
        """Returns once what was loaded is durable and searchable."""

    @abstractmethod
    def compact(self, name: str) -> None: ...

    def check_count(self, found: int, expected: int | None = None) -> None:
        expected = self.data.count if expected is None else expected
        if found != expected:
            raise BenchError(f"there are {found} documents in the place of {expected}")

    def timed(self, job: Callable[[], object]) -> float:
        return self.timed_answer(job)[0]

    def timed_answer(self, job: Callable[[], _Answer]) -> tuple[float, _Answer]:
        self.wait_until_settled()
        start = time.perf_counter()
        answer = job()
        return time.perf_counter() - start, answer

    def time_load(self, names: Sequence[str], calls: Sequence[wire.Call]) -> float:
        """Times making the collections and filling them with all of the data, over HTTP."""

        def load() -> None:
            for name in names:
                self.create(name)
            wire.send_together(self.port, calls)
            for name in names:
                self.finish_load(name)

        seconds = self.timed(load)
        self.check_count(sum(map(self.count, names)))
        return seconds

    @cached_property
    def load_job(self) -> LoadJob:
        """Loads the data, and compacts it before the system's own merges can do that untimed."""
        parts = self.data.split(MAIN)
        calls = [call for name, lines in parts.items() for call in self.load_calls(name, lines)]
        load = self.time_load(list(parts), calls)
        return LoadJob(list(parts), load, seconds_of(lambda: list(map(self.compact, parts))))

    @property
    def collections(self) -> Sequence[str]:
        return self.load_job.collections

    @contextlib.contextmanager
    def spare(self) -> Iterator[str]:
        """A name for the caller to make a collection under, which is dropped afterwards."""
        try:
            yield "spare"
        finally:
            with contextlib.suppress(wire.NotFoundError):  # It may not have come to be.
                self.drop("spare")
