"""Measures Lucene, and supplies the reference hits and the stop words for the other systems."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from harness import tools
from harness.corpus import Corpus
from harness.files import cached, make_empty_directory, preloaded
from harness.overlap import OTHER_FORMULA, SAME_FORMULA, Hits
from harness.process import CORES, Argument, run, run_driver
from harness.queries import Workload
from harness.trial import OPERATORS, TOP_K, TOP_TEN, Trial

SOURCES = tools.PEERS / "lucene"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
JVM_OPTIONS = (
    "--add-modules=jdk.incubator.vector",
    "--enable-native-access=ALL-UNNAMED",
    "-XX:+UseParallelGC",
    "-XX:+AlwaysPreTouch",
    "-XX:+UseTransparentHugePages",
)
INDEXING_HEAP = ("-Xms4g", "-Xmx4g")
SEARCH_HEAP = ("-Xms1g", "-Xmx1g")

ONE_FIELD = "lucene"
COMBINED = "lucene-combined"
REORDERED = "lucene-reordered"
POSITIONS = "lucene-positions"
LAYOUTS = {ONE_FIELD: "joined", COMBINED: "fields", POSITIONS: "positions"}


class Lucene:
    def __init__(self, work: Path) -> None:
        self._work = work
        self._release: str = re.findall(r"<lucene.version>(.*)<", _read(SOURCES / "pom.xml"))[0]

    @property
    def version(self) -> str:
        return f"Lucene {self._release}, JDK {tools.java_release(self._java_home)}"

    @cached_property
    def stop_words(self) -> frozenset[str]:
        return frozenset(self._drive(SEARCH_HEAP, "stop-words"))

    def bm25_hits(self, trial: Trial) -> Hits:
        return self._hits(ONE_FIELD, trial, trial.sample)

    def combined_hits(self, trial: Trial) -> Hits:
        return self._hits(COMBINED, trial, trial.sample)

    def operator_hits(self, trial: Trial, workload: Workload) -> Hits:
        return self._hits(POSITIONS, trial, workload.sample)

    def prepare(self, corpus: Corpus, parts: Collection[str]) -> None:
        for engine in (ONE_FIELD, COMBINED, REORDERED):
            self._index(engine, corpus)
        if "operators" in parts:
            self._index(POSITIONS, corpus)

    def measure(self, trial: Trial) -> None:
        if "index" in trial.parts:
            directory = make_empty_directory(trial.scratch / "index")
            done = self._drive(
                INDEXING_HEAP, "index", directory, preloaded(trial.corpus.path), CORES
            )
            trial.record_indexing(ONE_FIELD, "index", done["documents"], done["seconds"])

        plans = {
            ONE_FIELD: trial.select("query", *TOP_K) + trial.select("extras", "top10-two-threads"),
            COMBINED: trial.select("query", *TOP_TEN),
            REORDERED: trial.select("extras", *TOP_TEN),
        }
        for engine, workloads in plans.items():
            if workloads and engine != ONE_FIELD:
                minimum = OTHER_FORMULA if engine == COMBINED else SAME_FORMULA
                hits = self._hits(engine, trial, trial.sample)
                trial.check_hits(engine, hits, self.bm25_hits(trial), minimum)
            for workload in workloads:
                self._time(trial, engine, engine, workload)
        for workload in trial.select("operators", *OPERATORS):
            self._time(trial, ONE_FIELD, POSITIONS, workload)

    def _time(self, trial: Trial, engine: str, index: str, workload: Workload) -> None:
        report = self._drive(
            SEARCH_HEAP,
            "bench",
            preloaded(self._index(index, trial.corpus)),
            trial.log("timed", workload.queries),
            trial.log("warmup", trial.warmup_for(workload)),
            workload.k,
            workload.connections,
        )
        trial.record_load(engine, workload, report, "document numbers, not ids")

    def _hits(self, engine: str, trial: Trial, queries: Sequence[str]) -> Hits:
        index = self._index(engine, trial.corpus)
        hits: Hits = self._drive(SEARCH_HEAP, "hits", index, trial.log("sample", queries))
        return hits

    def _index(self, engine: str, corpus: Corpus) -> Path:
        def build(directory: Path) -> None:
            if engine == REORDERED:
                done = self._drive(
                    INDEXING_HEAP, "reorder", directory, self._index(ONE_FIELD, corpus)
                )
            else:
                done = self._drive(INDEXING_HEAP, "build", directory, corpus.path, LAYOUTS[engine])
            corpus.check_count(engine, done["documents"])

        directory = self._work / f"indexes/{engine}-{corpus.scale}"
        return cached(directory, f"{self._release}, {corpus.fingerprint}", build)

    @cached_property
    def _java_home(self) -> Path:
        return tools.java_home(self._work)

    @cached_property
    def _class_path(self) -> str:
        pom = SOURCES / "pom.xml"
        sources = sorted(SOURCES.glob("*.java"))

        def fetch(directory: Path) -> None:
            command = (tools.maven(self._work), "-B", "-q", "-f", pom, COPY_JARS)
            run(*command, f"-DoutputDirectory={directory}", env={"JAVA_HOME": str(self._java_home)})

        jars = cached(self._work / "tools/lucene-jars", _read(pom), fetch) / "*"
        javac = (self._java_home / "bin/javac", "--release", tools.MIN_JAVA, "-cp", jars)
        classes = cached(
            self._work / "tools/lucene-driver",
            _read(pom, *sources),
            lambda directory: run(*javac, "-d", directory, *sources),
        )
        return f"{classes}:{jars}"

    def _drive(self, heap: tuple[str, str], *arguments: Argument) -> Any:
        java = (self._java_home / "bin/java", *JVM_OPTIONS, *heap, "-cp", self._class_path)
        return run_driver(*java, "LuceneDriver", *arguments)


def _read(*files: Path) -> str:
    return "".join(file.read_text() for file in files)
