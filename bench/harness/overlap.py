"""Checks that a system's hits are sensible, by comparing them with Lucene's."""

from collections.abc import Sequence

from harness.process import BenchError

Hits = Sequence[Sequence[str]]

# Tokenisers, length rounding and ties keep equal formulas well short of full agreement, while
# a broken index or query scores near zero.
SAME_FORMULA = 0.6
OTHER_FORMULA = 0.3


def checked_overlap(engine: str, hits: Hits, reference: Hits, minimum: float) -> float:
    """Returns the share of the reference's hits that `hits` has for the same query.

    Raises BenchError if that is under `minimum`, or the reference has no hits.
    """
    expected = sum(map(len, reference))
    if expected == 0:
        raise BenchError(f"cannot check {engine}: the reference found nothing for the sample")
    shared = sum(len(set(got) & set(want)) for got, want in zip(hits, reference, strict=True))
    share = shared / expected
    if share < minimum:
        raise BenchError(f"{engine} returned {share:.0%} of the expected hits, under {minimum:.0%}")
    return share
