"""Measures Tantivy."""

import tomllib
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from harness import tools
from harness.corpus import Corpus
from harness.files import cached, make_empty_directory, preloaded
from harness.lucene import Lucene
from harness.overlap import SAME_FORMULA, Hits
from harness.process import CORES, Argument, run_driver
from harness.queries import Workload
from harness.trial import OPERATORS, TOP_K, Trial

ENGINE = "tantivy"


class Tantivy:
    def __init__(self, work: Path, lucene: Lucene) -> None:
        self._work = work
        self._lucene = lucene

    @property
    def version(self) -> str:
        manifest = tomllib.loads((tools.PEERS / "rust/Cargo.toml").read_text())
        return f"Tantivy {manifest['dependencies']['tantivy'].lstrip('=')}"

    def prepare(self, corpus: Corpus, parts: Collection[str]) -> None:
        self._index(corpus, positions=False)
        if "operators" in parts:
            self._index(corpus, positions=True)

    def measure(self, trial: Trial) -> None:
        if "index" in trial.parts:
            directory = make_empty_directory(trial.scratch / "index")
            done = run_driver(self._driver, "index", directory, preloaded(trial.corpus.path), CORES)
            trial.record_indexing(ENGINE, "index", done["documents"], done["seconds"])

        workloads = trial.select("query", *TOP_K) + trial.select("extras", "top10-two-threads")
        if workloads:
            hits = self._hits(trial, trial.sample, positions=False)
            trial.check_hits(ENGINE, hits, self._lucene.bm25_hits(trial), SAME_FORMULA)
        for workload in workloads:
            self._time(trial, workload)
        for workload in trial.select("operators", *OPERATORS):
            hits = self._hits(trial, workload.sample, positions=True)
            reference = self._lucene.operator_hits(trial, workload)
            trial.check_hits(ENGINE, hits, reference, SAME_FORMULA, workload)
            self._time(trial, workload)

    def _hits(self, trial: Trial, queries: Sequence[str], *, positions: bool) -> Hits:
        hits: Hits = self._search(trial, "hits", trial.log("sample", queries), positions=positions)
        return hits

    def _time(self, trial: Trial, workload: Workload) -> None:
        report = self._search(
            *(trial, "bench", trial.log("timed", workload.queries)),
            *(trial.log("warmup", trial.warmup_for(workload)), workload.k, workload.connections),
            positions=workload.operators,
        )
        trial.record_load(ENGINE, workload, report, "document numbers, not ids")

    def _search(self, trial: Trial, command: str, *arguments: Argument, positions: bool) -> Any:
        index = preloaded(self._index(trial.corpus, positions=positions))
        stop_words = trial.scratch / "stop-words"
        stop_words.write_text("\n".join(self._lucene.stop_words))
        return run_driver(self._driver, command, index, stop_words, *arguments)

    @cached_property
    def _driver(self) -> Path:
        return tools.rust_driver(self._work, "tantivy-driver")

    def _index(self, corpus: Corpus, *, positions: bool) -> Path:
        name, record = (
            (f"{ENGINE}-positions", "positions") if positions else (ENGINE, "frequencies")
        )

        def build(directory: Path) -> None:
            done = run_driver(self._driver, "build", directory, corpus.path, record)
            corpus.check_count(ENGINE, done["documents"])

        directory = self._work / f"indexes/{name}-{corpus.scale}"
        return cached(directory, f"{self.version}, {corpus.fingerprint}", build)
