"""Seeded documents and queries, whose words follow Zipf's law."""

import itertools
import json
import random
from pathlib import Path

WORDS = [f"w{rank}" for rank in range(20_000)]
WEIGHTS = list(itertools.accumulate(1 / (rank + 1) for rank in range(len(WORDS))))
ATTRIBUTES = ("--attribute", "lot:number", "--attribute", "category:keyword")


def write_documents(path: Path, count: int, seed: int) -> Path:
    """Their ids are the numbers below `count`."""
    chance = random.Random(seed)

    def text(words: int) -> str:
        return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=words))

    with path.open("w") as out:
        for number in range(count):
            attributes = {"lot": number % 1000, "category": f"c{number % 50}"}
            document = {"id": str(number), "title": text(4), "body": text(60), **attributes}
            print(json.dumps(document), file=out)
    return path


def write_queries(path: Path, words: int, among: int, form: str = "{}") -> Path:
    """Each has `words` of the `among` commonest words, put into `form`."""
    chance = random.Random(path.name)
    with path.open("w") as out:
        for number in range(2000):
            print(
                number,
                form.format(" ".join(chance.sample(WORDS[:among], words))),
                sep="\t",
                file=out,
            )
    return path
