"""Measures PISA."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from harness import tools
from harness.corpus import Corpus
from harness.files import cached, preloaded
from harness.lucene import Lucene
from harness.overlap import SAME_FORMULA
from harness.process import Argument, run_driver
from harness.queries import Workload, without_stop_words
from harness.trial import TOP_K, Trial

ENGINE = "pisa"
RELEASE = "0.4.9"
REQUIREMENTS = (f"pyterrier-pisa=={RELEASE}", "tbb==2020.3.254")


class Pisa:
    version = f"PISA from pyterrier-pisa {RELEASE}"

    def __init__(self, work: Path, lucene: Lucene) -> None:
        self._work = work
        self._lucene = lucene

    def prepare(self, corpus: Corpus, parts: Collection[str]) -> None:
        self._index(corpus)

    def measure(self, trial: Trial) -> None:
        workloads = trial.select("query", *TOP_K)
        if workloads:
            hits = self._search(trial, "hits", trial.sample, every_word=False)
            trial.check_hits(ENGINE, hits, self._lucene.bm25_hits(trial), SAME_FORMULA)
        for workload in workloads:
            self._time(trial, workload)
        # It has no phrases, and cannot mix required words with others.
        for workload in trial.select("operators", "all-required"):
            hits = self._search(trial, "hits", workload.sample, every_word=True)
            reference = self._lucene.operator_hits(trial, workload)
            trial.check_hits(ENGINE, hits, reference, SAME_FORMULA, workload)
            self._time(trial, workload)

    def _time(self, trial: Trial, workload: Workload) -> None:
        logs = (workload.queries, trial.warmup_for(workload))
        report = self._search(trial, "bench", *logs, every_word=workload.operators, k=workload.k)
        trial.record_load(ENGINE, workload, report, f"{report['note']}; document numbers, not ids")

    def _search(
        self, trial: Trial, command: str, *logs: Sequence[str], every_word: bool, k: int = 10
    ) -> Any:
        def words(text: str) -> str:
            if every_word:
                return text.replace("+", "")
            return without_stop_words(text, self._lucene.stop_words)

        index = preloaded(self._index(trial.corpus))
        files = [trial.log(f"log-{n}", list(map(words, log))) for n, log in enumerate(logs)]
        return self._drive(command, index, "all" if every_word else "any", k, *files)

    def _index(self, corpus: Corpus) -> Path:
        def build(directory: Path) -> None:
            corpus.check_count(ENGINE, self._drive("build", directory, corpus.path)["documents"])

        directory = self._work / f"indexes/{ENGINE}-{corpus.scale}"
        return cached(directory, f"{RELEASE}, {corpus.fingerprint}", build)

    def _drive(self, *arguments: Argument) -> Any:
        python = tools.python_with(self._work / "tools/pisa", *REQUIREMENTS)
        return run_driver(python, tools.PEERS / "pisa_driver.py", *arguments)
