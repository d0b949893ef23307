"""Judges the figures by the matrix's three rules."""

from collections.abc import Iterator
from dataclasses import dataclass

from feature_matrix.figures import (
    FIELDSTONE,
    HTTP,
    LARGE,
    OPENSEARCH,
    SMALL,
    Cell,
    Figures,
    Timing,
)
from feature_matrix.forms import PLAIN
from feature_matrix.rows import ROW_NAMED
from feature_matrix.stage import Kind
from harness.display import number

MAX_TIMES_PLAIN = 30


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{number(seconds * scale)} {unit}"


def peer_of(figures: Figures, cell: Cell) -> Timing | None:
    """OpenSearch with the same kind of client or, for a whole job, with the one that it has."""
    row = ROW_NAMED[cell.row]
    twin = cell._replace(system=OPENSEARCH, row=row.peer_row or row.name)
    if twin not in figures.timings and row.kind == Kind.JOB:
        twin = twin._replace(interface=HTTP)
    return figures.timings.get(twin)


def growth_of(figures: Figures, cell: Cell) -> float | None:
    small, large = (figures.timings.get(cell._replace(size=size)) for size in (SMALL, LARGE))
    return large.seconds / small.seconds if small and large else None


def times_plain(figures: Figures, cell: Cell) -> tuple[float, float] | None:
    """A short query's mean and slowest times, as multiples of the mean of plain queries."""
    timing, plain = figures.timings.get(cell), figures.timings.get(cell._replace(row=PLAIN.name))
    if timing and plain and timing.slowest_query and ROW_NAMED[cell.row].is_short_query:
        return timing.seconds / plain.seconds, timing.slowest_seconds / plain.seconds
    return None


@dataclass(frozen=True)
class Gap:
    rule: str
    cell: Cell
    excess: float  # How many times what the rule allows.
    detail: str


SLOWER, COSTLY, GROWING = RULES = (
    "Slower than OpenSearch",
    f"A short query over {MAX_TIMES_PLAIN}x a plain one",
    "Growing faster than its job",
)


def _judgments(figures: Figures, cell: Cell, timing: Timing) -> Iterator[Gap]:
    if peer := peer_of(figures, cell):
        detail = f"{duration(timing.seconds)} against {duration(peer.seconds)}"
        yield Gap(SLOWER, cell, timing.seconds / peer.seconds, detail)
    if multiples := times_plain(figures, cell):
        mean, slowest = multiples
        query = f"`{timing.slowest_query}` takes {duration(timing.slowest_seconds)}"
        detail = f"{query}, {slowest:.0f}x; the mean is {number(mean)}x"
        yield Gap(COSTLY, cell, max(multiples) / MAX_TIMES_PLAIN, detail)
    if cell.size == LARGE and (growth := growth_of(figures, cell)):
        allowed = ROW_NAMED[cell.row].most_growth
        detail = f"{number(growth)}x, to {duration(timing.seconds)}; {allowed}x is allowed"
        yield Gap(GROWING, cell, growth / allowed, detail)


def find_gaps(figures: Figures) -> list[Gap]:
    """Returns every breach of a rule, the worst first."""
    ours = ((cell, timing) for cell, timing in figures.timings.items() if cell.system == FIELDSTONE)
    judged = (gap for cell, timing in ours for gap in _judgments(figures, cell, timing))
    return sorted((gap for gap in judged if gap.excess > 1), key=lambda gap: -gap.excess)
