"""Clients that write, get and search at a bounded rate, and record all that they see."""

import contextlib
import itertools
import json
import random
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from . import documents
from .api import CallError, Client
from .history import Call, Content, History, Hit, Kind, Operation, Outcome, Replay, Search

COLLECTION = "stones"
# Written all the time by everyone, so that operations collide.
HOT = [f"{documents.WATCHED}hot-{number}" for number in range(40)]
# Written once, so that a whole answer always has them.
STEADY = [f"{documents.WATCHED}steady-{number}" for number in range(30)]
BULK = [f"bulk-{number}" for number in range(2000)]
WATCHED = frozenset(HOT + STEADY)

WRITERS_A_BROKER = 3
CALL_SECONDS = 15
SECONDS_BETWEEN_WRITES = 0.15
SECONDS_BETWEEN_READS = 0.1
SECONDS_AFTER_A_FAILURE = 0.5
METHODS = {
    Kind.PUT: "UpsertDocuments",
    Kind.PATCH: "UpdateDocuments",
    Kind.DELETE: "DeleteDocuments",
}
# By gRPC's status code.
OUTCOMES = {0: Outcome.DONE, 5: Outcome.NOT_FOUND, 10: Outcome.ABORTED}

Results = list[tuple[str, Outcome, int, bool]]


@dataclass(frozen=True)
class Batch:
    """Writes of one kind, whose times and outcomes are yet to be filled in."""

    request_id: str
    writes: Sequence[Operation]

    def request(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "collection": COLLECTION,
            "request_id": self.request_id,
            "wait_until_searchable": self.writes[0].waited,
        }
        if self.writes[0].kind is Kind.DELETE:
            conditions = {w.id: w.if_version for w in self.writes if w.if_version is not None}
            return {**fields, "ids": [each.id for each in self.writes], "if_versions": conditions}
        changes = [{"id": w.id, "json": _json(w), "if_version": w.if_version} for w in self.writes]
        return {**fields, "documents": changes}


class Workload:
    def __init__(self, clients: Sequence[Client], history: History, seed: int) -> None:
        self._clients = clients
        self._history = history
        self._seed = seed
        self._origin = time.monotonic()
        self._stopping = threading.Event()
        self._stamps = itertools.count(1)
        self._versions: dict[str, int] = {}
        self._acknowledged: list[tuple[Batch, Results]] = []

    def now(self) -> float:
        return time.monotonic() - self._origin

    def load(self) -> None:
        """Makes the collection, with its first documents."""
        contents = {each: Content(next(self._stamps)) for each in HOT + STEADY + BULK}
        start = self.now()
        results = documents.create(self._clients[0], COLLECTION, contents)
        put = Operation("", Kind.PUT, start, self.now(), waited=True)
        self._history.operations += [
            replace(put, id=each.id, version=each.version, stamp=contents[each.id].put)
            for each in results
        ]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        jobs = [(self._write, SECONDS_BETWEEN_WRITES)] * WRITERS_A_BROKER
        jobs += [(self._get, SECONDS_BETWEEN_READS), (self._search, SECONDS_BETWEEN_READS)]
        workers = list(itertools.product(range(len(self._clients)), jobs))
        with ThreadPoolExecutor(len(workers)) as pool:
            futures = [
                pool.submit(self._repeat, broker, *job, random.Random(f"{self._seed} {number}"))
                for number, (broker, job) in enumerate(workers)
            ]
            try:
                yield
            finally:
                self._stopping.set()
            for future in futures:
                future.result()

    def read_everything(self, client: Client) -> dict[str, Content]:
        """Dumps the collection, and records that as a get of every id there has been."""
        start = self.now()
        found = {each.id: each for each in client.dump(COLLECTION)}
        end = self.now()
        ids = found.keys() | {operation.id for operation in self._history.operations}
        gets = [_make_get_operation(each, start, end, found.get(each)) for each in sorted(ids)]
        self._history.operations += gets
        return {get.id: get.content for get in gets if get.content is not None}

    def _repeat(
        self,
        broker: int,
        job: Callable[[int, random.Random], None],
        pause: float,
        chance: random.Random,
    ) -> None:
        while not self._stopping.wait(chance.uniform(0, 2 * pause)):
            job(broker, chance)

    def _write(self, broker: int, chance: random.Random) -> None:
        if self._acknowledged and chance.random() < 0.1:
            batch, first = chance.choice(self._acknowledged)
            if (again := self._send(broker, batch)) is not None:
                self._history.replays.append(Replay(batch.request_id, first, again))
            return

        batch = self._draw_batch(chance)
        start = self.now()
        results = self._send(broker, batch)
        for retry in range(1, chance.choice((1, 2, 3))):
            if results is None and not self._stopping.wait(SECONDS_AFTER_A_FAILURE):
                results = self._send((broker + retry) % len(self._clients), batch)
        end = self.now()
        if results is None:
            self._history.operations += [
                replace(each, start=start, end=end, outcome=Outcome.UNKNOWN)
                for each in batch.writes
            ]
            self._stopping.wait(SECONDS_AFTER_A_FAILURE)
            return
        for write, (_, outcome, version, existed) in zip(batch.writes, results, strict=True):
            self._history.operations.append(
                replace(
                    write, start=start, end=end, outcome=outcome, version=version, existed=existed
                )
            )
            self._versions[write.id] = version
        self._acknowledged.append((batch, results))
        if batch.writes[0].waited:
            self._search(broker, chance)

    def _draw_batch(self, chance: random.Random) -> Batch:
        kind = chance.choices(list(METHODS), (5, 3, 2))[0]
        waited = chance.random() < 0.25
        ids = chance.sample(HOT, chance.randint(1, 2))
        # Rarely written again, so that a loss or a return is still there to be seen at the end.
        ids.append(f"new-{next(self._stamps)}" if kind is Kind.PUT else chance.choice(BULK))
        writes = [
            Operation(
                each,
                kind,
                start=0,
                end=0,
                stamp=next(self._stamps),
                if_version=self._versions.get(each, 0) if chance.random() < 0.25 else None,
                waited=waited,
            )
            for each in ids
        ]
        return Batch(f"batch-{writes[0].stamp}", writes)

    def _send(self, broker: int, batch: Batch) -> Results | None:
        ids = tuple(each.id for each in batch.writes)
        call = Call(broker, self.now(), 0, is_write=True, ids=ids)
        try:
            method = METHODS[batch.writes[0].kind]
            results = self._clients[broker].call(method, CALL_SECONDS, **batch.request()).results
        except CallError as error:
            self._record(call, error)
            return None
        if refusals := [each.error for each in results if each.error.code not in OUTCOMES]:
            self._record(call, CallError(f"code {refusals[0].code}", refusals[0].message))
            return None
        self._record(call)
        return [(r.id, OUTCOMES[r.error.code], r.version, r.existed) for r in results]

    def _get(self, broker: int, chance: random.Random) -> None:
        document = chance.choice(HOT)
        call = Call(broker, self.now(), 0, is_write=False, ids=(document,))
        request = {"collection": COLLECTION, "id": document, "view": "DOCUMENT_VIEW_JSON"}
        try:
            found = self._clients[broker].call("GetDocument", CALL_SECONDS, **request).document
        except CallError as error:
            if error.code != "NOT_FOUND":
                self._record(call, error)
                return
            found = None
        get = _make_get_operation(document, call.start, self.now(), found)
        self._history.operations.append(get)
        self._versions[document] = get.version
        self._record(call)

    def _record(self, call: Call, error: CallError | None = None) -> None:
        if error:
            call = replace(call, code=error.code, message=error.message)
        self._history.calls.append(replace(call, end=self.now()))

    def _search(self, broker: int, chance: random.Random) -> None:
        search = Search(broker, self.now(), 0, allow_partial=chance.random() < 0.5)
        try:
            response = self._clients[broker].call(
                "Search",
                CALL_SECONDS,
                collection=COLLECTION,
                query=f"{documents.COMMON} {documents.words(chance, 1, 4)}",
                filter={"text": "watched = true"},
                page_size=2 * len(WATCHED),
                view="DOCUMENT_VIEW_JSON",
                allow_partial=search.allow_partial,
            )
        except CallError as error:
            self._history.searches.append(replace(search, end=self.now(), error=str(error)))
            return
        search = replace(
            search,
            end=self.now(),
            hits=tuple(
                Hit(each.id, each.document.version, documents.parse(each.id, each.document.json))
                for each in response.hits
            ),
            unreachable=_numbers(response.unreachable),
            lagging=_numbers(response.lagging),
        )
        self._history.searches.append(search)


def _json(write: Operation) -> str:
    if write.kind is Kind.PATCH:
        return json.dumps(documents.patch(write.stamp))
    return documents.render(write.id, Content(write.stamp))


def _make_get_operation(document: str, start: float, end: float, found: Any) -> Operation:
    if found is None:
        return Operation(document, Kind.GET, start, end)
    content = documents.parse(document, found.json)
    return Operation(document, Kind.GET, start, end, version=found.version, content=content)


def _numbers(shards: Iterable[str]) -> frozenset[int]:
    """Reads names such as "shard 2 (a:7700, b:7700)"."""
    return frozenset(int(re.findall(r"^shard (\d+)", name)[0]) for name in shards)
