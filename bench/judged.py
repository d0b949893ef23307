#!/usr/bin/env python3
"""Prints the tables of docs/relevance.md: nDCG@10 on judged collections, by `fieldstone eval`.

Each directory holds corpus.jsonl, queries.tsv (id<TAB>text) and qrels.txt (qid 0 id grade).
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.opensearch_judged import judged_opensearch
from harness.options import default_work_directory
from harness.process import Argument, progress, run, run_as
from harness.report import table
from harness.tools import BENCH

SIGNIFICANCE = 0.05
NO_BONUS = ("--set", "titleBonus=0")
NO_ANCHOR = ("--set", "anchor.weight=0")
# Rows, as flags that change how `default` ranks. The first is what the others are tested against.
SCORERS: Mapping[str, Sequence[str]] = {
    "`default`": (),
    "`site`": ("--profile", "site"),
    "`bm25f`, no title bonus": NO_BONUS,
    "`bm25f-simple`, no title bonus": ("--scorer", "bm25f-simple", *NO_BONUS),
    "`field-sum`, no title bonus": ("--scorer", "field-sum", *NO_BONUS),
    "flat `bm25`, `k1` 2": ("--scorer", "bm25", *NO_BONUS),
    "flat `bm25`, `k1` 1.2": ("--scorer", "bm25", "--set", "k1=1.2", *NO_BONUS),
}
# Its own, and that of `default`.
OPENSEARCH_K1S = (1.2, 2)
ANCHOR_PROFILES = ("default", "site", "trec-named-page")


class Collection:
    """A judged directory, indexed in `scratch`."""

    def __init__(self, binary: Argument, directory: Path, scratch: Path) -> None:
        self.directory = directory
        self._binary = binary
        self._scratch = Path(tempfile.mkdtemp(dir=scratch))
        self._data = ("--data", self._scratch / "data")
        self._queries = ("--queries", directory / "queries.tsv")
        self._judged = (*self._queries, "--qrels", directory / "qrels.txt", "--json")

    def index(self, *arguments: Argument) -> None:
        run(self._binary, "index", *self._data, *arguments)

    def run(self, *flags: str) -> str:
        return run(self._binary, "search", *self._data, *self._queries, "--plain", "--trec", *flags)

    def evaluate(self, runs: Sequence[str]) -> Any:
        """Returns the JSON of each run, which is compared with the first."""
        flags: list[Argument] = []
        for number, text in enumerate(runs):
            path = self._scratch / f"{number}.run"
            path.write_text(text, encoding="utf-8")
            flags += ["--run", path]
        return json.loads(run(self._binary, "eval", *self._judged, *flags))["rankings"]

    def tune(self, seeds: int, *flags: str) -> list[Any]:
        """Returns the held-out results of each seed."""
        progress(f"tuning on {self.directory.name}")
        command = (self._binary, "tune", *self._data, *self._judged, *flags)
        out = ("--out", self._scratch / "tuned.json")
        return [json.loads(run(*command, *out, "--seed", seed + 1)) for seed in range(seeds)]


def figure(value: float, sign: str = "") -> str:
    return f"{value:{sign}.4f}".replace("0.", ".", 1)


def marked(ranking: Any) -> str:
    """Its nDCG@10, with a star if it differs significantly from that of the first ranking."""
    differs = "comparisons" in ranking and ranking["comparisons"]["ndcg10"]["pValue"] < SIGNIFICANCE
    return figure(ranking["ndcg10"]) + ("\\*" if differs else "")


def ranking_table(collections: Sequence[Collection], runs: Mapping[str, Sequence[str]]) -> str:
    """`runs` has a run of each collection for each row."""
    columns = [c.evaluate([row[n] for row in runs.values()]) for n, c in enumerate(collections)]
    rows = [
        [name, *map(marked, row), figure(statistics.mean(cell["ndcg10"] for cell in row))]
        for name, *row in zip(runs, *columns, strict=True)
    ]
    return table(["Ranking", *(c.directory.name for c in collections), "Mean"], rows)


def tuning_table(results: Mapping[str, Sequence[Any]]) -> str:
    """`results` has the JSON of each seed for each row."""

    def row(name: str, seeds: Sequence[Any]) -> list[str]:
        held_out = [seed["heldOut"] for seed in seeds]
        gains = [result["difference"] for result in held_out]
        fitted = seeds[0]["fittedOn"]
        return [
            name,
            str(held_out[0]["queries"]),
            figure(held_out[0]["start"]),
            figure(statistics.mean(gains), "+"),
            f"{figure(min(gains), '+')} to {figure(max(gains), '+')}",
            f"{sum(result['significantGain'] for result in held_out)} of {len(seeds)}",
            figure(fitted["tuned"] - fitted["start"], "+") if seeds[0]["changed"] else "start kept",
        ]

    header = [
        "Set",
        "Queries",
        "Start",
        "Held-out gain",
        "Range",
        "Significant",
        "Gain where fitted",
    ]
    return table(header, [row(name, seeds) for name, seeds in results.items()])


def anchor_table(collections: Sequence[Collection]) -> str:
    rows = []
    for collection in collections:
        for profile in ANCHOR_PROFILES:
            flags = ("--profile", profile)
            runs = [collection.run(*flags, *NO_ANCHOR), collection.run(*flags)]
            rows.append(
                [collection.directory.name, f"`{profile}`", *map(marked, collection.evaluate(runs))]
            )
    return table(["Set", "Profile", "Without anchor text", "With"], rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("directories", type=Path, nargs="+")
    add("--binary", default=BENCH.parent / "build/release/fieldstone")
    add("--shards", default="3")
    add("--profile", action="append", help="a row to print in place of the usual ones")
    add("--opensearch", action="store_true", help="add OpenSearch, installed as by bench/run")
    add("--work", type=Path, default=default_work_directory(), help="as for bench/run")
    add("--tune", type=int, default=0, metavar="SEEDS", help="tune too, with this many seeds")
    add(
        "--pages", type=Path, help="a directory of HTML or Markdown to index in place of the corpus"
    )
    add("--exclude", action="append", default=[], metavar="PATTERN", help="pages to leave out")
    add("--anchors", action="store_true", help="with --pages: show what anchor text adds")
    options = parser.parse_args()
    if options.anchors and not options.pages:
        parser.error("--anchors needs --pages")
    if options.opensearch and options.pages:
        parser.error("OpenSearch cannot index --pages")
    return options


def report(options: argparse.Namespace, scratch: Path) -> None:
    collections = [
        Collection(options.binary, directory, scratch) for directory in options.directories
    ]
    flags = ["--shards", options.shards, *(f"--exclude={pattern}" for pattern in options.exclude)]
    flags += ["--web"] if options.anchors else []
    for collection in collections:
        collection.index(*flags, options.pages or collection.directory / "corpus.jsonl")

    if options.anchors:
        print(anchor_table(collections))
    else:
        rows = {f"`{name}`": ("--profile", name) for name in options.profile or ()} or SCORERS
        runs = {name: [c.run(*row) for c in collections] for name, row in rows.items()}
        if options.opensearch:
            with judged_opensearch(options.work.resolve()) as opensearch:
                for k1 in OPENSEARCH_K1S:
                    name = f"OpenSearch, `k1` {k1}"
                    runs[name] = [opensearch.run(c.directory, k1) for c in collections]
        print(ranking_table(collections, runs))

    if options.tune > 0:
        starts = {", no anchor text": NO_ANCHOR, "": ()} if options.anchors else {"": ()}
        results = {
            collection.directory.name + note: collection.tune(options.tune, *start)
            for collection in collections
            for note, start in starts.items()
        }
        print(f"\n{tuning_table(results)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_directory:
        run_as("bench/judged.py", lambda: report(parse_options(), Path(scratch_directory)))
