"""Indexes and searches with PISA, through the native module of pyterrier-pisa.

    build DIR CORPUS
    hits  DIR any|all K QUERIES
    bench DIR any|all K QUERIES WARMUP

`any` or `all` of a query's words must match. The last line of standard output is the JSON result.
"""

import ctypes
import importlib
import importlib.util
import itertools
import json
import random
import sys
import tempfile
import time
from pathlib import Path
from types import ModuleType
from typing import Any

ALGORITHMS = {
    "any": ("maxscore", "block_max_maxscore", "wand", "block_max_wand"),
    "all": ("ranked_and", "block_max_ranked_and"),
}
STEMMER = "porter2"  # Snowball English
BATCH_QUERIES = 256
TRIAL_QUERIES = 1000


def load_native_module() -> ModuleType:
    """Skips the package's __init__, which needs PyTerrier and adds data frames to every call."""
    package = importlib.util.find_spec("pyterrier_pisa")
    if package is None or package.origin is None:
        raise ImportError("pyterrier-pisa is not installed")
    sys.path.append(str(Path(package.origin).parent))
    return importlib.import_module("_pisathon")


pisa = load_native_module()


class Searcher:
    """BM25 over the index in `directory`, which is compressed on first use."""

    def __init__(self, directory: Path, k: int, *, quantised: bool) -> None:
        self._k = k
        self._context = pisa.RetrievalContext()
        pisa.prepare_index(
            self._context,
            str(directory),
            "block_simdbp",
            "bm25",
            STEMMER,
            quantize=int(quantised),
            bm25_k1=1.2,
            bm25_b=0.75,
        )
        size = BATCH_QUERIES * k
        self._ids: Any = (ctypes.py_object * size)()
        self._buffers = {
            "result_docnos": self._ids,
            "result_qidxs": (ctypes.c_int32 * size)(),
            "result_ranks": (ctypes.c_int32 * size)(),
            "result_scores": (ctypes.c_float * size)(),
        }

    def ids(self, match: str, text: str) -> list[str]:
        found = self._retrieve(ALGORITHMS[match][-1], [(0, text)])
        return [self._ids[rank] for rank in range(found)]

    def prepared(self, match: str, queries: list[str]) -> list[str]:
        """PISA drops an unknown word. If all must match, it gets that alone, and ends at once."""
        if match == "any":
            return queries
        words = {word for text in queries for word in text.split()}
        unknown = {word for word in words if not self.ids("any", word)}
        return [min(unknown.intersection(text.split()), default=text) for text in queries]

    def seconds(self, algorithm: str, queries: list[str]) -> float:
        """Times native calls of many queries each, so that the interpreter's share is nil."""
        batches = [
            list(enumerate(queries[first : first + BATCH_QUERIES]))
            for first in range(0, len(queries), BATCH_QUERIES)
        ]
        start = time.perf_counter()
        for batch in batches:
            self._retrieve(algorithm, batch)
        return time.perf_counter() - start

    def _retrieve(self, algorithm: str, batch: list[tuple[int, str]]) -> int:
        return int(pisa.retrieve(self._context, algorithm, batch, k=self._k, **self._buffers))


def build(directory: Path, corpus: Path) -> dict[str, int]:
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        plain = Path(scratch, "plain")
        with corpus.open(encoding="utf-8") as lines, plain.open("w", encoding="utf-8") as out:
            for document in map(json.loads, lines):
                values = document.values()  # The id comes first.
                print(*(v if isinstance(v, str) else " ".join(v) for v in values), file=out)
        pisa.index(str(plain), str(directory), STEMMER, 100_000, 1)
        for quantised in (False, True):
            Searcher(directory, 1, quantised=quantised)

        # The module makes a Python string of every hit's id, but one-letter strings are shared.
        # Timing a view of the index in which every id is one letter leaves that cost out.
        documents = int(pisa.num_docs(str(directory)))
        unnamed = directory / "unnamed"
        unnamed.mkdir()
        for file in [directory / "fwd.termlex", *directory.glob("bm25.*")]:
            (unnamed / file.name).hardlink_to(file)
        plain.write_text("d\n" * documents)
        pisa.build_binlex(str(plain), str(unnamed / "fwd.doclex"))
    for file in [directory / "fwd", *directory.glob("inv.*")]:
        file.unlink()
    return {"documents": documents}


def hits(directory: Path, match: str, k: int, queries: list[str]) -> list[list[str]]:
    """Answers from the quantised index, the less exact of the two that may be timed."""
    searcher = Searcher(directory, k, quantised=True)
    return [searcher.ids(match, text) for text in searcher.prepared(match, queries)]


def bench(
    directory: Path, match: str, k: int, queries: list[str], warmup: list[str]
) -> dict[str, float | str]:
    """Times the algorithm and score format that are fastest on a sample of `queries`."""
    searchers = {
        "8-bit impacts": Searcher(directory / "unnamed", k, quantised=True),
        "exact scores": Searcher(directory / "unnamed", k, quantised=False),
    }
    queries, warmup = (searchers["exact scores"].prepared(match, log) for log in (queries, warmup))
    sample = random.Random(1).sample(queries, min(len(queries), TRIAL_QUERIES))
    scores, algorithm = min(
        [*itertools.product(searchers, ALGORITHMS[match])]
        * 2,  # The first trials pay for page faults.
        key=lambda trial: searchers[trial[0]].seconds(trial[1], sample),
    )
    searchers[scores].seconds(algorithm, warmup)
    seconds = searchers[scores].seconds(algorithm, queries)
    return {
        "queries": len(queries),
        "qps": len(queries) / seconds,
        "meanUs": seconds / len(queries) * 1e6,
        "note": f"{algorithm}, {scores}",
    }


def read_queries(log: str) -> list[str]:
    with Path(log).open(encoding="utf-8") as lines:
        return [line.rstrip("\n").partition("\t")[2] for line in lines]


def main() -> None:
    result: object
    match sys.argv[1:]:
        case ["build", directory, corpus]:
            result = build(Path(directory), Path(corpus))
        case ["hits", directory, match, k, queries]:
            result = hits(Path(directory), match, int(k), read_queries(queries))
        case ["bench", directory, match, k, queries, warmup]:
            result = bench(
                Path(directory), match, int(k), read_queries(queries), read_queries(warmup)
            )
        case _:
            sys.exit(__doc__)
    print(f"\n{json.dumps(result)}")


if __name__ == "__main__":
    main()
