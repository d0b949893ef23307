"""Generates the tiny corpus and query log of a smoke run."""

import json
import random
from pathlib import Path

from feature_matrix.stage import RunBudget
from harness.corpus import Corpus
from harness.smoke import WORDS

DOCUMENTS = 2000
SHAPES = ("prose",)
EFFORT = RunBudget(share_of_calls=0.1, cell_seconds=0.01, rounds=1, quiet_seconds=0)
_STOP_WORDS = ("the", "of", "and", "to")


def write_inputs(work: Path) -> tuple[Corpus, list[str]]:
    rng = random.Random(1)
    vocabulary = [*(word * 2 for word in WORDS), *_STOP_WORDS * 20]

    def text(words: int) -> str:
        return " ".join(rng.choices(vocabulary, k=words))

    path = work / "corpus.jsonl"
    with path.open("w") as corpus:
        for number in range(DOCUMENTS):
            title = f"item{number} {text(2)}"
            document = {"id": f"item{number}", "title": title, "body": text(40)}
            print(json.dumps(document), file=corpus)
    return Corpus(path, 1, DOCUMENTS), [text(3) for _ in range(100)]
