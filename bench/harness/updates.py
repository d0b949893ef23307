"""Makes the updates that a live index is given."""

import json
import random
from collections.abc import Collection
from pathlib import Path
from typing import Any

from harness.corpus import Corpus

UPDATE_RATE = 1000
UPDATE_BATCH = 10


def _documents_at(corpus: Corpus, positions: Collection[int]) -> dict[int, Any]:
    with corpus.path.open("rb") as lines:
        return {n: json.loads(line) for n, line in enumerate(lines) if n in positions}


def write_updates(path: Path, corpus: Corpus, seconds: float, seed: int) -> Path:
    """Writes documents for `seconds` of updates: random ids of the corpus, with others' text."""
    rng, total = random.Random(seed), corpus.documents
    replaced = rng.sample(range(total), min(total, round(seconds * UPDATE_RATE)))
    donors = [(position + rng.randrange(1, total)) % total for position in replaced]
    documents = _documents_at(corpus, {*replaced, *donors})
    with path.open("w", encoding="utf-8") as out:
        for position, donor in zip(replaced, donors, strict=True):
            update = {**documents[donor], "id": documents[position]["id"]}
            print(json.dumps(update, ensure_ascii=False), file=out)
    return path
