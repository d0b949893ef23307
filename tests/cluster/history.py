"""What the clients of a cluster saw, and what was done to it meanwhile.

Times are seconds of one monotonic clock. Every write has a stamp that no other has.
"""

import enum
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import xxhash

SLOTS = 1024


def shard_of(document: str, shards: int) -> int:
    return int(xxhash.xxh3_64_intdigest(document)) % SLOTS % shards


class Content(NamedTuple):
    """A document, as the stamps of its put and of the last odd and even patch since."""

    put: int
    odd: int = 0
    even: int = 0

    def patched(self, stamp: int) -> "Content":
        return self._replace(odd=stamp) if stamp % 2 else self._replace(even=stamp)


class Kind(enum.Enum):
    PUT = enum.auto()
    PATCH = enum.auto()
    DELETE = enum.auto()
    GET = enum.auto()
    # Resharding, which raises the version and changes nothing else.
    RENUMBER = enum.auto()


class Outcome(enum.Enum):
    DONE = enum.auto()
    NOT_FOUND = enum.auto()
    ABORTED = enum.auto()
    # The call failed, so the write may or may not have been applied.
    UNKNOWN = enum.auto()


@dataclass(frozen=True)
class Operation:
    """One id's part in a call, from its first try to its last under the same request id."""

    id: str
    kind: Kind
    start: float
    end: float
    outcome: Outcome = Outcome.DONE
    version: int = 0
    existed: bool = False
    stamp: int = 0
    if_version: int | None = None
    # Whether it waited until it was searchable.
    waited: bool = False
    # What a GET found.
    content: Content | None = None

    @property
    def is_acknowledged_write(self) -> bool:
        return self.outcome is Outcome.DONE and self.kind not in (Kind.GET, Kind.RENUMBER)


@dataclass(frozen=True)
class Call:
    """One try at a write or a get."""

    broker: int
    start: float
    end: float
    is_write: bool
    ids: tuple[str, ...]
    code: str = "OK"
    message: str = ""


class Hit(NamedTuple):
    id: str
    version: int
    content: Content


@dataclass(frozen=True)
class Search:
    """A search that matches every watched document there is."""

    broker: int
    start: float
    end: float
    allow_partial: bool = False
    error: str = ""
    hits: tuple[Hit, ...] = ()
    unreachable: frozenset[int] = frozenset()
    lagging: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Replay:
    """The results of an acknowledged batch, and of the same sent later under its request id."""

    request_id: str
    first: object
    again: object


@dataclass
class Fault:
    """Something done to the cluster, and the excuses that it gives."""

    name: str
    # It is brought about from `start` to `since`, and holds to `until`. By `end` all is well again.
    start: float
    since: float = math.inf
    until: float = math.inf
    end: float = math.inf
    # How it was seen to take effect.
    evidence: str = ""
    lost_brokers: frozenset[int] = frozenset()
    # Those with no sound replica in reach.
    lost_shards: frozenset[int] = frozenset()
    kafka_down: bool = False

    def overlaps(self, event: Call | Search) -> bool:
        return event.end >= self.start and event.start <= self.end

    def covers(self, event: Call | Search) -> bool:
        return event.start >= self.since and event.end <= self.until


@dataclass
class History:
    """Any thread may append to its lists."""

    brokers: int
    shards: int
    watched: frozenset[str]
    operations: list[Operation] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    replays: list[Replay] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    # The number of shards became `grown_shards` at some moment between these two.
    grown_shards: int = 0
    growth_start: float = math.inf
    growth_end: float = math.inf
    # At the end, by question: what a fresh single shard answers, and each way through the cluster.
    reference: dict[str, list[object]] = field(default_factory=dict)
    answers: dict[str, dict[str, list[object]]] = field(default_factory=dict)

    def shard_counts(self, event: Call | Search) -> list[int]:
        """The numbers of shards that there may have been during it."""
        before = [self.shards] if event.start <= self.growth_end else []
        return before + ([self.grown_shards] if event.end >= self.growth_start else [])
