"""Generates the tiny corpus and query logs of a smoke run, whose right answers are known."""

import itertools
import json
import random
from collections.abc import Sequence
from pathlib import Path

from harness.overlap import Hits
from harness.queries import Workload, write_log
from harness.trial import RunBudget, Trial

DOCUMENTS = 2000
QUERIES = 400
EFFORT = RunBudget(rounds=1, brief_rounds=1, idle_seconds=0.1, update_seconds=0.7, quiet_seconds=0)
WORDS = ["".join(letters) for letters in itertools.product("bdfgk", "aeiou", "lmnprvxz", "o")]
OPERATOR_QUERIES = 60


def write_inputs(work: Path) -> tuple[Path, Path, Path, Path]:
    """Writes the scale-1 corpus into `work`; returns timed, longer, warm-up and operator logs."""
    rng = random.Random(1)

    def text(words: int) -> str:
        return " ".join(rng.choices(WORDS, k=words))

    def log(name: str, words: int) -> Path:
        queries = [f"item{rng.randrange(DOCUMENTS)} {text(words)}" for _ in range(QUERIES)]
        return write_log(work / f"{name}.tsv", queries)

    titles = [f"item{number} {text(2)}" for number in range(DOCUMENTS)]
    with (work / "corpus-1.jsonl").open("w") as corpus:
        for number in range(DOCUMENTS):
            document = {
                "id": f"item{number}",
                "title": titles[number],
                "summary": text(8),
                "headings": [text(2), text(2)],
                "body": text(40),
            }
            print(json.dumps(document), file=corpus)
    forms = itertools.cycle(("+{} +{}", "+{} {}", '"{} {}"'))
    operators = [next(forms).format(*title.split()) for title in titles[:OPERATOR_QUERIES]]
    return (
        log("timed", 1),
        log("long", 4),
        log("warmup", 2),
        write_log(work / "operators.tsv", operators),
    )


class ExpectedHits:
    """Each query starts with a word that only one document has, as its id and in its title."""

    def combined_hits(self, trial: Trial) -> Hits:
        return _first_words(trial.sample)

    def operator_hits(self, trial: Trial, workload: Workload) -> Hits:
        return _first_words(workload.sample)


def _first_words(queries: Sequence[str]) -> Hits:
    return [[query.split()[0].lstrip('+"')] for query in queries]
