"""Measures OpenSearch, tuned for loading and then for searching."""

import shutil
from collections.abc import Collection
from pathlib import Path

from harness.corpus import Corpus
from harness.files import disk_bytes, make_empty_directory, preloaded
from harness.lucene import Lucene
from harness.opensearch_features import features_data, measure_features
from harness.opensearch_index import (
    ENGINE,
    INDEX,
    INDEX_DEFINITION,
    OpenSearchIndex,
    hit_ids,
    search,
    top_ten,
    weighted_query,
)
from harness.opensearch_node import HEAP, RELEASE, request, running_node
from harness.opensearch_recovery import CrashableOpenSearch
from harness.overlap import SAME_FORMULA
from harness.process import Server
from harness.queries import without_stop_words
from harness.recovery import measure_recovery
from harness.trial import Trial

WARMUP_DOCUMENTS = 400_000


class OpenSearch:
    version = f"OpenSearch {RELEASE}, {HEAP} heap"

    def __init__(self, work: Path, lucene: Lucene) -> None:
        self._index = OpenSearchIndex(work)
        self._lucene = lucene

    def prepare(self, corpus: Corpus, parts: Collection[str]) -> None:
        if {"serve", "recovery"} & {*parts}:
            self._merged_data(corpus)
        if "features" in parts:
            features_data(self._index, corpus)

    def measure(self, trial: Trial) -> None:
        if "ingest" in trial.parts:
            self._measure_ingest(trial)
        if "serve" in trial.parts:
            self._measure_serving(trial)
        if "recovery" in trial.parts:
            crashable = CrashableOpenSearch(self._index, trial, self._merged_data(trial.corpus))
            # Most of its time is the JVM's start, which varies little.
            measure_recovery(ENGINE, crashable, trial, rounds=1)
            shutil.rmtree(crashable.data)
        if "features" in trial.parts:
            measure_features(self._index, trial, self._lucene.stop_words)

    def _measure_ingest(self, trial: Trial) -> None:
        data = make_empty_directory(self._index.directory / "ingest")
        corpus = preloaded(trial.corpus.path)
        with running_node(self._index.directory, data) as node:
            self._index.create(node, INDEX_DEFINITION)
            self._index.load(node, corpus, WARMUP_DOCUMENTS)
            request(node, "DELETE", INDEX)
            self._index.create(node, INDEX_DEFINITION)
            documents, seconds = self._index.load(node, corpus, trial.corpus.documents)
            trial.record_indexing(ENGINE, "ingest", documents, seconds)
        shutil.rmtree(data)

    def _measure_serving(self, trial: Trial) -> None:
        data = preloaded(self._merged_data(trial.corpus))
        reference = self._lucene.combined_hits(trial)
        sample = [self._body(text) for text in trial.sample]

        with running_node(self._index.directory, data) as node:
            trial.record(ENGINE, "start", seconds=node.wait_for(lambda: search(node, sample[0])))
            self._time(node, trial, "first-queries")
            hits = [hit_ids(search(node, body)) for body in sample]
            trial.check_hits(ENGINE, hits, reference, SAME_FORMULA)
            self._index.warm_up(node, trial, map(self._body, trial.warmup))
            self._time(node, trial, "served")
            trial.record(ENGINE, "memory", bytes=node.resident_bytes())
            self._time(node, trial, "paced")
        trial.record(ENGINE, "disk", bytes=disk_bytes(data))

    def _merged_data(self, corpus: Corpus) -> Path:
        return self._index.merged_data("index", corpus, INDEX_DEFINITION)

    def _time(self, node: Server, trial: Trial, name: str) -> None:
        workload = trial.workloads[name]
        self._index.time(node, trial, workload, map(self._body, workload.queries))

    def _body(self, text: str) -> dict[str, object]:
        words = without_stop_words(text, self._lucene.stop_words)
        return top_ten({"combined_fields": weighted_query(words)})
