"""What a system needs in order to be measured at one scale, and where its figures go."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, Protocol

from harness.corpus import Corpus
from harness.overlap import Hits, checked_overlap
from harness.process import BenchError, progress
from harness.queries import SAMPLE_QUERIES, Workload, write_log
from harness.results import Figure

PARTS = {
    "index": "embedded indexing",
    "query": "embedded queries",
    "extras": "embedded queries that have no target",
    "ingest": "indexing over the network",
    "serve": "one server: throughput, latency, start, memory and disk",
    "cluster": "a broker and four shard processes",
    "live": "searching during updates",
    "growth": "time and memory of indexing with default settings, and a small budget",
    "deleted": "embedded queries after deletions",
    "recovery": "the time to answer again after SIGKILL",
    "operators": "embedded queries with required words and phrases",
    "features": "one server: filters, facets, snippets and type-ahead",
}
# These take too long to repeat at each scale, so they run at the smallest of a run.
SMALLEST_SCALE_PARTS = frozenset({"live", "deleted", "recovery", "operators", "features"})
SHARDS = 4
TOP_TEN = ("top10", "top10-long")
TOP_K = (*TOP_TEN, "top100", "top1000")
OPERATORS = ("all-required", "some-required", "phrases")
LOAD_VALUES = (
    "queries",
    "qps",
    "meanUs",
    "p50Us",
    "p99Us",
    "oneRoundShare",
    "updateP50Us",
    "updateP99Us",
    "peakBytes",
)


@dataclass(frozen=True)
class RunBudget:
    """How long measurements last, and how often they are repeated."""

    rounds: int = 3
    brief_rounds: int = 7  # Of those that take under a second.
    idle_seconds: float = 3
    update_seconds: float = 10
    quiet_seconds: float = 2.5  # Longer than a shard waits before its idle merges.


@dataclass(frozen=True)
class Trial:
    corpus: Corpus
    parts: Collection[str]
    workloads: Mapping[str, Workload]
    warmup: Sequence[str]
    effort: RunBudget
    scratch: Path
    version: str
    save: Callable[[Figure], None]

    @property
    def sample(self) -> Sequence[str]:
        """The queries whose hits are checked. They come from the warm-up, not a timed log."""
        return self.warmup[:SAMPLE_QUERIES]

    def warmup_for(self, workload: Workload) -> Sequence[str]:
        """The warm-up log has no operators, so a workload with them warms up on itself."""
        return workload.queries[: len(self.warmup)] if workload.operators else self.warmup

    def select(self, part: str, *names: str) -> list[Workload]:
        """Returns those of the named workloads that exist, or none if `part` is not wanted."""
        return [self.workloads[n] for n in names if part in self.parts and n in self.workloads]

    def log(self, name: str, queries: Sequence[str]) -> Path:
        return write_log(self.scratch / f"{name}.tsv", queries)

    def record(self, engine: str, measurement: str, **values: float) -> None:
        self._record(engine, measurement, values)

    def record_indexing(
        self, engine: str, measurement: str, documents: int, seconds: float
    ) -> None:
        self.corpus.check_count(engine, documents)
        self.record(engine, measurement, seconds=seconds, docsPerSecond=documents / seconds)

    def record_load(
        self, engine: str, workload: Workload, report: Mapping[str, Any], note: str = ""
    ) -> None:
        """Records a load generator's JSON, provided that it answered every query."""
        values = {name: float(report[name]) for name in LOAD_VALUES if name in report}
        if float(report.get("errors", 0)) or values.get("queries") != len(workload.queries):
            raise BenchError(f"{engine} did not answer {len(workload.queries)} queries: {report}")
        if workload.rate:
            values["rate"] = workload.rate
        self._record(engine, workload.name, values, workload.fingerprint, note)

    def record_rounds(
        self, engine: str, workload: Workload, reports: Sequence[Mapping[str, Any]], **more: float
    ) -> None:
        """Records the medians of several runs of `fieldstone bench`, and notes their spread."""
        names = [name for name in LOAD_VALUES if name in reports[0]]
        values = {name: float(median(report[name] for report in reports)) for name in names}
        rates = ", ".join(f"{report['qps']:,.0f}" for report in reports)
        note = f"medians; the rounds ran at {rates} queries/s"
        self._record(engine, workload.name, values | more, workload.fingerprint, note)

    def check_hits(
        self, engine: str, hits: Hits, reference: Hits, minimum: float, of: Workload | None = None
    ) -> None:
        measurement = f"{of.name}-hits" if of else "hits"
        self.record(engine, measurement, overlap=checked_overlap(engine, hits, reference, minimum))

    def _record(
        self,
        engine: str,
        measurement: str,
        values: dict[str, float],
        queries: str = "",
        note: str = "",
    ) -> None:
        shown = " ".join(f"{name}={round(value, 2):.10g}" for name, value in values.items())
        progress(f"scale {self.corpus.scale} {engine} {measurement}: {shown} {note}")
        self.save(
            Figure(
                scale=self.corpus.scale,
                engine=engine,
                measurement=measurement,
                values=values,
                documents=self.corpus.documents,
                queries=queries,
                version=self.version,
                note=note,
                date=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            )
        )


class Reference(Protocol):
    """Gives the hits that Fieldstone's are checked against."""

    def combined_hits(self, trial: Trial) -> Hits:
        """Returns those of the trial's sample."""

    def operator_hits(self, trial: Trial, workload: Workload) -> Hits:
        """Returns those of the workload's sample."""


class System(Protocol):
    """A search engine under test. It installs itself when first used."""

    @property
    def version(self) -> str: ...

    def prepare(self, corpus: Corpus, parts: Collection[str]) -> None:
        """Builds whatever `parts` need that is kept between runs."""

    def measure(self, trial: Trial) -> None:
        """Measures the parts that `trial` asks for."""
