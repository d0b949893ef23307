"""What a row needs in order to be timed on one size of one shape."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TypeVar

from feature_matrix.fieldstone_side import FieldstoneSide
from feature_matrix.figures import FIELDSTONE, Timing
from feature_matrix.opensearch_side import OpenSearchSide
from feature_matrix.packages import Packages
from feature_matrix.shapes import Data
from feature_matrix.side import Side
from feature_matrix.texts import QueryVocabulary
from harness.process import BenchError

_Input = TypeVar("_Input")
_Answer = TypeVar("_Answer")

# The most that ten times the data may cost, with room for noise.
LINEAR = 13
CONSTANT = 3


@dataclass(frozen=True)
class RunBudget:
    share_of_calls: float = 1  # Of the number that a row asks for.
    cell_seconds: float = 0.5  # After which a cell makes no more calls.
    rounds: int = 2  # Of `fieldstone bench`.
    quiet_seconds: float = 0.1

    def calls(self, requested_count: int) -> int:
        return max(2, round(requested_count * self.share_of_calls))


@dataclass(frozen=True)
class Stage:
    data: Data
    material: QueryVocabulary
    fieldstone: FieldstoneSide
    peer: OpenSearchSide | None
    python: Packages | None
    effort: RunBudget
    scratch: Path  # Emptied for each cell.
    seed: str = ""  # Changes all queries.

    @property
    def opensearch(self) -> OpenSearchSide:
        if self.peer is None:
            raise BenchError("OpenSearch is not running")
        return self.peer

    @property
    def packages(self) -> Packages:
        if self.python is None:
            raise BenchError("the Python packages are not installed")
        return self.python

    def side(self, system: str) -> Side:
        return self.fieldstone if system == FIELDSTONE else self.opensearch

    def time_calls(
        self, call: Callable[[_Input], _Answer], inputs: Sequence[_Input]
    ) -> tuple[Timing, list[_Answer]]:
        """Calls with each input in turn, or as many as the cell has time for."""
        answers = []
        start = time.perf_counter()
        for each in inputs:
            answers.append(call(each))
            if (seconds := time.perf_counter() - start) > self.effort.cell_seconds:
                break
        return Timing(seconds / len(answers), len(answers)), answers


class Kind(Enum):
    SEARCH = "Search"
    CALL = "Call"
    JOB = "Whole job"


Measurer = Callable[[Stage], Timing]


@dataclass(frozen=True)
class Row:
    """A feature, and how each system and interface does it. A way also checks its outcome."""

    name: str
    label: str
    kind: Kind
    ways: Mapping[tuple[str, str], Measurer]
    most_growth: float = LINEAR
    is_short_query: bool = False
    peer_row: str | None = None  # The row in which OpenSearch does the same job, if another.
