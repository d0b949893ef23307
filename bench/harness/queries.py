"""Reads query logs and cuts them into the workloads that every system runs."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.process import BenchError

MIN_QUERIES = 50
SAMPLE_QUERIES = 300
SERVED_CONNECTIONS = 8
PACED_SECONDS = 8
OPERATOR_PASSES = 200  # One pass over a few hundred queries is too short to time.

_WORD = re.compile(r"\w+(?:'\w+)?")


@dataclass(frozen=True)
class Workload:
    """One timed pass over `queries`. With a `rate`, they arrive at that many a second."""

    name: str
    queries: Sequence[str]
    k: int = 10
    connections: int = 1
    rate: int | None = None
    operators: bool = False  # Whether +, - and quotes in the queries have their meaning.

    @property
    def sample(self) -> Sequence[str]:
        return list(dict.fromkeys(self.queries))[:SAMPLE_QUERIES]

    def named(self, name: str) -> "Workload":
        return replace(self, name=name)

    @property
    def fingerprint(self) -> str:
        """Equal only for workloads that ask the same queries at the same rate."""
        text = "\n".join([str(self.rate), *self.queries])
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def read_log(path: Path) -> list[str]:
    """Returns the texts of an `id<TAB>text` file, leaving out those with no word."""
    with path.open(encoding="utf-8") as lines:
        texts = [" ".join(line.partition("\t")[2].split()) for line in lines]
    queries = [text for text in texts if _WORD.search(text)]
    if len(queries) < MIN_QUERIES:
        raise BenchError(f"{path} needs at least {MIN_QUERIES} lines of id<TAB>text")
    return queries


def write_log(path: Path, queries: Sequence[str]) -> Path:
    """Writes an `id<TAB>text` file whose ids are positions in `queries`."""
    path.write_text("".join(f"{n}\t{text}\n" for n, text in enumerate(queries)), encoding="utf-8")
    return path


def without_stop_words(text: str, stop_words: Collection[str]) -> str:
    """Drops stop words unless the query has nothing else, for peers that cannot."""
    rest = _WORD.sub(lambda word: "" if word[0].lower() in stop_words else word[0], text)
    return rest if _WORD.search(rest) else text


def _kind_of_operators(text: str) -> str | None:
    required = [word.startswith("+") for word in text.split()]
    if '"' in text:
        return "phrases"
    if all(required):
        return "all-required"
    return "some-required" if any(required) else None


def plan_operator_workloads(log: Sequence[str], limit: int | None) -> Mapping[str, Workload]:
    """Sorts queries by their operators, and leaves out those that require nothing."""
    kinds: dict[str, list[str]] = {}
    for text in log:
        if kind := _kind_of_operators(text):
            kinds.setdefault(kind, []).append(text)
    return {
        kind: Workload(kind, (queries * OPERATOR_PASSES)[:limit], operators=True)
        for kind, queries in kinds.items()
    }


def plan_workloads(
    timed: Sequence[str], long: Sequence[str], scale: int, limit: int | None
) -> Mapping[str, Workload]:
    """Returns the workloads by name, none with more than `limit` queries.

    Embedded workloads are the same at every scale, so that growth can be measured. The three that
    run against one server process share no part of the log.
    """
    first = min(1000, len(timed) // 10)
    paced = len(timed) // 5
    rate = 1000 if scale == 1 else 250
    workloads = [
        Workload("top10", timed[:limit]),
        Workload("top10-two-threads", timed[:limit], connections=2),
        Workload("top100", timed[:20_000][:limit], k=100),
        Workload("top1000", timed[:10_000][:limit], k=1000),
        Workload("top10-unmerged", timed[:10_000][:limit]),
        Workload("first-queries", timed[:first][:limit]),
        Workload(
            "paced",
            timed[first:paced][: rate * PACED_SECONDS][:limit],
            connections=SERVED_CONNECTIONS,
            rate=rate,
        ),
        Workload(
            "served",
            timed[paced:][: None if scale == 1 else 20_000][:limit],
            connections=SERVED_CONNECTIONS,
        ),
    ]
    if long:
        workloads.append(Workload("top10-long", long[:limit]))
    return {workload.name: workload for workload in workloads}
