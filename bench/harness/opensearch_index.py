"""Defines, loads and searches the index of an OpenSearch node."""

import json
import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from harness import tools
from harness.corpus import Corpus
from harness.files import cached
from harness.opensearch_node import RELEASE, node_directory, request, running_node
from harness.process import CORES, Argument, BenchError, Server, progress, run_driver
from harness.queries import SERVED_CONNECTIONS, Workload
from harness.trial import SHARDS, Trial

ENGINE = "opensearch"
INDEX = "/documents"
SEARCH = f"{INDEX}/_search?request_cache=false"
FIELD_WEIGHTS = {"title": 5, "summary": 1, "headings": 2, "body": 1}
INDEX_DEFINITION: Mapping[str, Any] = {
    "settings": {
        "number_of_shards": SHARDS,
        "number_of_replicas": 0,
        # The load ends with one flush and one refresh, which make it durable and searchable.
        "refresh_interval": -1,
        "translog.durability": "async",
        "translog.flush_threshold_size": "4gb",
        "use_compound_file": False,
        # With every core busy, splitting a shard's search only adds work.
        "search.concurrent_segment_search.mode": "none",
        "analysis": {
            "filter": {"english": {"type": "snowball", "language": "English"}},
            "analyzer": {"default": {"tokenizer": "standard", "filter": ["lowercase", "english"]}},
        },
    },
    "mappings": {
        "dynamic": "strict",
        "properties": {
            "id": {"type": "keyword", "index": False},
            **{name: {"type": "text"} for name in FIELD_WEIGHTS},
        },
    },
}

WARMUP_ROUND_SECONDS = 5
MAX_WARMUP_ROUNDS = 60
QUIET_ROUNDS = 2
QUIET_COMPILER_SECONDS = 0.1
COMPILER_THREADS = "CompilerThre"  # Linux cuts thread names short.


def search(node: Server, body: object) -> Any:
    answer = request(node, "POST", SEARCH, body)
    if answer["_shards"]["successful"] != SHARDS:  # A recovering node answers from a few.
        raise BenchError(f"OpenSearch answered from some shards only: {answer['_shards']}")
    return answer


def hit_ids(answer: Any) -> list[str]:
    return [hit["fields"]["id"][0] for hit in answer["hits"]["hits"]]


def weighted_query(text: str) -> dict[str, object]:
    return {"query": text, "fields": [f"{name}^{w}" for name, w in FIELD_WEIGHTS.items()]}


def top_ten(query: object) -> dict[str, object]:
    """Returns the cheapest request for the best ids."""
    return {
        "query": query,
        "track_total_hits": False,
        "stored_fields": "_none_",
        "docvalue_fields": ["id"],
    }


class OpenSearchIndex:
    def __init__(self, work: Path) -> None:
        self._work = work

    @cached_property
    def directory(self) -> Path:
        return node_directory(self._work)

    def merged_data(self, name: str, corpus: Corpus, definition: Mapping[str, Any]) -> Path:
        """Returns a data directory with the force-merged index, which is kept between runs."""

        def build(data: Path) -> None:
            with running_node(self.directory, data) as node:
                self.create(node, definition)
                corpus.check_count(ENGINE, self.load(node, corpus.path, corpus.documents)[0])
                request(node, "POST", f"{INDEX}/_forcemerge?max_num_segments=1")
            # A restart drops the translog and unmerged segments, which would count against it.
            with running_node(self.directory, data) as node:
                node.wait_for(lambda: search(node, {"size": 0}))
                request(node, "POST", f"{INDEX}/_flush?force=true")

        recipe = f"{RELEASE}, {corpus.fingerprint}, {json.dumps(definition)}"
        return cached(self.directory / f"{name}-{corpus.scale}", recipe, build)

    def create(self, node: Server, definition: Mapping[str, Any]) -> None:
        node.wait_for(lambda: request(node, "GET", "/_cluster/health?wait_for_status=green"))
        request(node, "PUT", f"{INDEX}?wait_for_active_shards=all", definition)

    def bulk_command(self, node: Server, corpus: Path, limit: int) -> list[Argument]:
        path = f"{INDEX}/_bulk?filter_path=errors"
        return [self._client, "bulk", node.address, path, corpus, 2 * CORES, limit]

    def load(self, node: Server, corpus: Path, limit: int) -> tuple[int, float]:
        """Fills the index; returns its size and the seconds until durable and visible."""
        command = self.bulk_command(node, corpus, limit)
        start = time.perf_counter()
        run_driver(*command)
        request(node, "POST", f"{INDEX}/_refresh")
        request(node, "POST", f"{INDEX}/_flush")
        seconds = time.perf_counter() - start
        return request(node, "GET", f"{INDEX}/_count")["count"], seconds

    def warm_up(self, node: Server, trial: Trial, bodies: Iterable[object]) -> None:
        """Searches until the JIT compiler has next to nothing left to do."""
        file = _write_bodies(trial, bodies)
        quiet_rounds = 0
        for _ in range(MAX_WARMUP_ROUNDS):
            before = node.thread_cpu_seconds(COMPILER_THREADS)
            report = self._send(node, file, SERVED_CONNECTIONS, "repeat", WARMUP_ROUND_SECONDS)
            compiling = node.thread_cpu_seconds(COMPILER_THREADS) - before
            progress(f"{ENGINE} warm-up: qps={report['qps']:.0f} compilerSeconds={compiling:.2f}")
            quiet_rounds = quiet_rounds + 1 if 0 <= compiling <= QUIET_COMPILER_SECONDS else 0
            if quiet_rounds == QUIET_ROUNDS:
                return
        progress(f"WARNING: {ENGINE} is still compiling, so its figures may be low")

    def time(
        self, node: Server, trial: Trial, workload: Workload, bodies: Iterable[object]
    ) -> None:
        schedule = ("rate", workload.rate) if workload.rate else ()
        report = self._send(node, _write_bodies(trial, bodies), workload.connections, *schedule)
        trial.record_load(ENGINE, workload, report)

    def _send(self, node: Server, bodies: Path, connections: int, *schedule: Argument) -> Any:
        command = (self._client, "search", node.address, SEARCH, bodies, connections)
        return run_driver(*command, *schedule)

    @cached_property
    def _client(self) -> Path:
        return tools.rust_driver(self._work, "opensearch-client")


def _write_bodies(trial: Trial, bodies: Iterable[object]) -> Path:
    path = trial.scratch / "bodies"
    path.write_text("\n".join(json.dumps(body, separators=(",", ":")) for body in bodies))
    return path
