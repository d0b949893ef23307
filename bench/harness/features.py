"""The workloads of a search page: filters, facets, snippets and type-ahead."""

import bisect
import hashlib
import itertools
import json
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.corpus import Corpus
from harness.files import cached
from harness.process import BenchError
from harness.queries import Workload
from harness.trial import Trial

LOTS = 1000
CATEGORIES = 50
TIMED_QUERIES = 15_000
SHORTEST_PREFIX = 2
# Even the narrowest filter leaves most queries a hit, and a broken request leaves none.
MIN_ANSWERED_SHARE = 0.1

# The nth commonest category has 1/n as many documents as the first.
_CATEGORY_ENDS = list(itertools.accumulate(1 / n for n in range(1, CATEGORIES + 1)))
_CATEGORY = re.compile(r"category\d+")


@dataclass(frozen=True)
class Feature:
    """What a search asks for besides the top 10."""

    name: str
    label: str
    lots: int | None = None  # Only documents whose `lot` is below this pass.
    facets: bool = False  # The ten commonest categories of all matches, with exact counts.
    snippets: bool = False  # About 160 characters of each hit's body.
    prefix: bool = False  # The last word is still being typed.

    def queries(self, log: Sequence[str]) -> Sequence[str]:
        return list(_half_typed(log)) if self.prefix else log

    def workload(self, trial: Trial) -> Workload:
        served = trial.workloads["served"]
        return replace(served, name=self.name, queries=self.queries(served.queries)[:TIMED_QUERIES])


FEATURES = (
    Feature("filter-0.1", "Filter that passes 0.1%", lots=1),
    Feature("filter-10", "Filter that passes 10%", lots=100),
    Feature("filter-90", "Filter that passes 90%", lots=900),
    Feature("facets", "Facets", facets=True),
    Feature("snippets", "Snippets", snippets=True),
    Feature("type-ahead", "Type-ahead", prefix=True),
)


def _half_typed(log: Sequence[str]) -> Iterator[str]:
    """Cuts each last word short. Leaves out the queries that do not end in a long enough word."""
    rng = random.Random(1)
    for text in log:
        *words, last = text.split()
        if last.isalpha() and len(last) > SHORTEST_PREFIX:
            yield " ".join([*words, last[: rng.randrange(SHORTEST_PREFIX, len(last))]])


def attributes_of(document_id: str) -> dict[str, Any]:
    digest = int.from_bytes(hashlib.sha256(document_id.encode()).digest()[:8])
    rest, lot = divmod(digest, LOTS)
    rank = bisect.bisect(_CATEGORY_ENDS, rest % 2**32 / 2**32 * _CATEGORY_ENDS[-1])
    return {"lot": lot, "category": f"category{rank}"}


def with_attributes(corpus: Corpus) -> Corpus:
    """Returns a copy of `corpus` in which each document has a `lot` and a `category`."""
    name = "corpus.jsonl"

    def build(directory: Path) -> None:
        with corpus.path.open("rb") as lines, (directory / name).open("w", encoding="utf-8") as out:
            for document in map(json.loads, lines):
                document |= attributes_of(document["id"])
                print(json.dumps(document, ensure_ascii=False), file=out)

    directory = corpus.path.with_name(f"attributes-{corpus.scale}")
    recipe = f"{corpus.fingerprint}, {LOTS} lots, {CATEGORIES} categories"
    return replace(corpus, path=cached(directory, recipe, build) / name)


def answered_share(
    feature: Feature, answers: Sequence[Any], ids_of: Callable[[Any], Sequence[str]]
) -> float:
    """Returns the share of a system's JSON `answers` that have hits and what `feature` asks for.

    Raises BenchError if that is too small, or if a hit does not pass the filter.
    """
    answered = 0
    for answer in answers:
        ids, texts = ids_of(answer), list(_strings(answer))
        if feature.lots and any(attributes_of(name)["lot"] >= feature.lots for name in ids):
            raise BenchError(f"{feature.name}: some of {ids} do not pass the filter")
        lacks_facets = feature.facets and not any(map(_CATEGORY.fullmatch, texts))
        lacks_snippets = feature.snippets and not any(" " in text for text in texts)
        answered += bool(ids) and not lacks_facets and not lacks_snippets
    if answered < MIN_ANSWERED_SHARE * len(answers) or not answers:
        raise BenchError(f"{feature.name}: {answered} of {len(answers)} queries had a full answer")
    return answered / len(answers)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
