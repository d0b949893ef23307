"""Ranks judged collections with OpenSearch's combined_fields, and writes TREC runs."""

import contextlib
import json
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from harness.files import make_empty_directory
from harness.lucene import Lucene
from harness.opensearch_index import (
    INDEX,
    INDEX_DEFINITION,
    SEARCH,
    OpenSearchIndex,
    hit_ids,
    top_ten,
    weighted_query,
)
from harness.opensearch_node import request, running_node
from harness.process import BenchError, Server
from harness.queries import without_stop_words

# Some queries are whole abstracts.
MAX_CLAUSES = 100_000


class JudgedOpenSearch:
    def __init__(self, index: OpenSearchIndex, node: Server, stop_words: Collection[str]) -> None:
        self._index = index
        self._node = node
        self._stop_words = stop_words

    def run(self, directory: Path, k1: float) -> str:
        """Returns the top 10 for each of the directory's queries."""
        self._load(directory / "corpus.jsonl", k1)
        lines = []
        for line in (directory / "queries.tsv").read_text(encoding="utf-8").splitlines():
            name, _, text = line.partition("\t")
            query = {"combined_fields": weighted_query(without_stop_words(text, self._stop_words))}
            hits = hit_ids(request(self._node, "POST", SEARCH, top_ten(query)))
            lines += [f"{name} Q0 {hit} {n} {-n} opensearch\n" for n, hit in enumerate(hits, 1)]
        request(self._node, "DELETE", INDEX)
        return "".join(lines)

    def _load(self, corpus: Path, k1: float) -> None:
        settings = {
            **INDEX_DEFINITION["settings"],
            "number_of_shards": 1,  # So that its statistics are exact too.
            "similarity": {"default": {"type": "BM25", "k1": k1}},
        }
        self._index.create(self._node, {**INDEX_DEFINITION, "settings": settings})
        limit = {"transient": {"indices.query.bool.max_clause_count": MAX_CLAUSES}}
        request(self._node, "PUT", "/_cluster/settings", limit)
        action = json.dumps({"index": {}}).encode() + b"\n"
        with corpus.open("rb") as documents:
            body = b"".join(action + document.rstrip() + b"\n" for document in documents)
        if request(self._node, "POST", f"{INDEX}/_bulk?refresh=true", body)["errors"]:
            raise BenchError(f"OpenSearch refused documents of {corpus}")


@contextlib.contextmanager
def judged_opensearch(work: Path) -> Iterator[JudgedOpenSearch]:
    index = OpenSearchIndex(work)
    stop_words = Lucene(work).stop_words
    data = make_empty_directory(index.directory / "judged")
    with running_node(index.directory, data) as node:
        yield JudgedOpenSearch(index, node, stop_words)
    shutil.rmtree(data)
