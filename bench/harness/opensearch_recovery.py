"""OpenSearch, as the measurement of recovery drives it."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from http.client import HTTPException
from pathlib import Path

from harness.files import copied, make_empty_directory
from harness.opensearch_index import INDEX, INDEX_DEFINITION, OpenSearchIndex, search
from harness.opensearch_node import request, running_node
from harness.process import BenchError, Server, in_background
from harness.recovery import Writes
from harness.trial import Trial
from harness.updates import UPDATE_BATCH, UPDATE_RATE

# The same promises as Fieldstone's, and a short translog, since recovery replays all of it.
SETTINGS = {
    "translog.durability": "request",
    "refresh_interval": "1s",
    "translog.flush_threshold_size": "8mb",
}
MAX_RESULT_WINDOW = 10_000
WRITERS = 8


class CrashableOpenSearch:
    def __init__(self, index: OpenSearchIndex, trial: Trial, merged: Path) -> None:
        self._index = index
        self._trial = trial
        self._merged = merged
        self.data = index.directory / "recovery"

    def empty_directory(self) -> Path:
        return make_empty_directory(self.data)

    def full_directory(self) -> Path:
        return copied(self._merged, self.data)

    def launch(self, data: Path) -> AbstractContextManager[Server]:
        return running_node(self._index.directory, data)

    def loading(self, server: Server) -> Writes:
        settings = {**INDEX_DEFINITION["settings"], **SETTINGS}
        self._index.create(server, {**INDEX_DEFINITION, "settings": settings})
        corpus = self._trial.corpus
        command = self._index.bulk_command(server, corpus.path, corpus.documents)
        return in_background(command, self._trial.scratch / "bulk.log")

    @contextmanager
    def updating(self, server: Server, updates: Path) -> Iterator[Callable[[], bool]]:
        server.wait_for(lambda: self.count_hits(server, "ready", 1))
        request(server, "PUT", f"{INDEX}/_settings", SETTINGS)
        lines = updates.read_bytes().splitlines()
        pairs = list(zip(_random_ids(server, len(lines)), lines, strict=False))
        stopped, start = threading.Event(), time.perf_counter()

        def send(first: int) -> None:
            if not stopped.wait(start + first / UPDATE_RATE - time.perf_counter()):
                # The server is killed under the last batches.
                with suppress(OSError, HTTPException):
                    _bulk(server, pairs[first : first + UPDATE_BATCH])

        with ThreadPoolExecutor(WRITERS) as writers:
            batches = [writers.submit(send, first) for first in range(0, len(pairs), UPDATE_BATCH)]
            try:
                yield lambda: not batches[-1].done()
            finally:
                stopped.set()
        for batch in batches:
            batch.result()

    def write(self, server: Server, documents: Path) -> None:
        lines = documents.read_bytes().splitlines()
        _bulk(server, [(json.loads(line)["id"], line) for line in lines])

    def documents(self, server: Server) -> int:
        return int(request(server, "GET", f"{INDEX}/_count")["count"])

    def count_hits(self, server: Server, word: str, k: int) -> int:
        body = {"query": {"match": {"body": word}}, "size": k, "stored_fields": "_none_"}
        return len(search(server, body)["hits"]["hits"])


def _random_ids(server: Server, count: int) -> list[str]:
    """Asks the index, since its `_id`s were generated."""
    query: object = {"function_score": {"random_score": {}}}
    body = {"query": query, "size": min(count, MAX_RESULT_WINDOW), "_source": False}
    ids = [hit["_id"] for hit in search(server, body)["hits"]["hits"]]
    return [ids[n % len(ids)] for n in range(count)]


def _bulk(server: Server, documents: Sequence[tuple[str, bytes]]) -> None:
    body = b"".join(
        b"%b\n%b\n" % (json.dumps({"index": {"_id": name}}).encode(), line)
        for name, line in documents
    )
    answer = request(server, "POST", f"{INDEX}/_bulk", body)
    if answer["errors"]:
        raise BenchError(f"OpenSearch refused a write: {answer}")
