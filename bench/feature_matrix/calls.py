"""Times the calls that concern one document. The command starts a process for each."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from feature_matrix import wire
from feature_matrix.figures import COMMAND, FIELDSTONE, HTTP, OPENSEARCH, PYTHON, Timing
from feature_matrix.forms import any_word
from feature_matrix.opensearch_side import document_path
from feature_matrix.shapes import Document
from feature_matrix.stage import CONSTANT, LINEAR, Kind, Row, Stage
from harness.opensearch_index import top_ten
from harness.process import Argument, BenchError, run

CALLS = {HTTP: 100, PYTHON: 100, COMMAND: 8}
CHECKED_CALLS = 5
PATCH = {"lot": 1234}


@dataclass(frozen=True)
class Subject:
    """A document, and the collection that a call names."""

    collection: str
    document: Document

    @property
    def id(self) -> str:
        return str(self.document["id"])

    @cached_property
    def words(self) -> str:
        """A query that finds it."""
        return " ".join([word for word in self.document["body"].split() if word.isalpha()][:3])

    def ours(self, name: str, **request: object) -> wire.Call:
        return wire.Call(f"/v1/{name}", {"collection": self.collection, **request})

    def peers(self, method: str, action: str, body: object = None, query: str = "") -> wire.Call:
        return wire.Call(document_path(self.collection, action, self.id) + query, body, method)

    @property
    def address(self) -> dict[str, str]:
        """As OpenSearch's Python client takes it."""
        return {"index": self.collection, "id": self.id}


@dataclass(frozen=True)
class Operation:
    name: str
    label: str
    http: Callable[[Subject], wire.Call]
    peer_http: Callable[[Subject], wire.Call]
    # Given the text of the answer, and the document that is stored afterwards.
    worked: Callable[[Subject, str, Any], bool]
    python: Callable[[Any, Subject], object] | None = None  # Given the collection.
    peer_python: Callable[[Any, Subject], object] | None = None  # Given the client.
    command: Callable[[Subject], Sequence[Argument]] | None = None
    most_growth: float = CONSTANT
    writes: bool = False  # It then gets copies of documents, under new ids.
    needs_copy: bool = False  # The copy is written beforehand.


def _subjects(stage: Stage, system: str, operation: Operation, interface: str) -> list[Subject]:
    side, sample = stage.side(system), stage.data.sample
    count = stage.effort.calls(CALLS[interface])
    start = list(CALLS).index(interface) * CALLS[HTTP]
    chosen = (sample[number % len(sample)] for number in range(start, start + count))
    subjects = [Subject(side.collections[number], document) for number, document in chosen]
    if not operation.writes:
        return subjects
    ids = (f"{operation.name}-{interface}-{number}" for number in range(count))
    copies = [replace(each, document=each.document | {"id": next(ids)}) for each in subjects]
    for name in {copy.collection for copy in copies if operation.needs_copy}:
        lines = [wire.compact(copy.document) for copy in copies if copy.collection == name]
        wire.send_together(side.port, side.load_calls(name, lines))
        side.finish_load(name)
    return copies


# Yields a function that does an operation, and one that prepares its input from a subject.
_Caller = Iterator[tuple[Callable[[Any], object], Callable[[Subject], object]]]


@contextlib.contextmanager
def _http(system: str, operation: Operation, stage: Stage) -> _Caller:
    call = operation.http if system == FIELDSTONE else operation.peer_http
    with contextlib.closing(wire.Connection(stage.side(system).port)) as connection:
        yield connection.exchange, lambda subject: call(subject).encoded()


@contextlib.contextmanager
def _python(system: str, operation: Operation, stage: Stage) -> _Caller:
    ours, theirs = operation.python, operation.peer_python
    assert ours and theirs
    with contextlib.closing(stage.side(system).python_client(stage.packages)) as client:
        if system == FIELDSTONE:
            client.list_collections()  # Connects.
            yield lambda each: ours(client.collection(each.collection), each), lambda each: each
        else:
            client.info()
            yield partial(theirs, client), lambda each: each


@contextlib.contextmanager
def _command(system: str, operation: Operation, stage: Stage) -> _Caller:
    def ours(subject: Subject) -> list[Argument]:
        assert operation.command
        verb, *operands = operation.command(subject)
        if not operands:
            operands = [stage.scratch / f"{subject.id}.json"]
            (stage.scratch / f"{subject.id}.json").write_bytes(wire.compact(subject.document))
        flags = stage.fieldstone.flags(subject.collection)
        return [stage.fieldstone.program.binary, verb, *flags, *operands]

    def theirs(subject: Subject) -> list[Argument]:
        call = operation.peer_http(subject)
        if operation.writes:  # Our command returns only once a change is searchable.
            call = replace(call, path=f"{call.path}?refresh=true")
        script = stage.scratch / subject.id.replace("/", "-")
        return wire.curl(stage.opensearch.port, [call], script)

    yield lambda command: run(*command), ours if system == FIELDSTONE else theirs


_CALLERS = {HTTP: _http, PYTHON: _python, COMMAND: _command}


def _time(system: str, interface: str, operation: Operation, stage: Stage) -> Timing:
    side, subjects = stage.side(system), _subjects(stage, system, operation, interface)
    if system == OPENSEARCH and operation.writes:  # To be as durable as ours, and as fresh.
        settings = {"translog.durability": "request", "refresh_interval": "1s"}
        stage.opensearch.configure(side.collections, **settings)
    side.wait_until_settled()
    with _CALLERS[interface](system, operation, stage) as (call, prepare):
        timing, answers = stage.time_calls(call, [prepare(subject) for subject in subjects])
    for subject, answer in zip(subjects, answers[:CHECKED_CALLS], strict=False):
        text = answer.decode() if isinstance(answer, bytes) else str(answer)
        if not operation.worked(subject, text, side.stored(subject.collection, subject.id)):
            raise BenchError(f"it did not work for {subject.id}: {text[:500]}")
    return timing


def _upsert(subject: Subject, **more: object) -> wire.Call:
    documents = [{"json": json.dumps(subject.document)}]
    return subject.ours("UpsertDocuments", documents=documents, **more)


def _peer_query(subject: Subject) -> dict[str, object]:
    return any_word(subject.words, ())


def _is_stored(subject: Subject, _: str, stored: Any) -> bool:
    return bool(stored == subject.document)


OPERATIONS = (
    Operation(
        "search-once",
        "Search",
        http=lambda s: s.ours("Search", query=s.words),
        peer_http=lambda s: wire.Call(f"/{s.collection}/_search", top_ten(_peer_query(s))),
        command=lambda s: ("search", "--json", s.words or "none"),
        worked=lambda s, answer, _: '"id"' in answer or not s.words,
        most_growth=LINEAR,
    ),
    Operation(
        "get",
        "Get",
        http=lambda s: s.ours("GetDocument", id=s.id),
        peer_http=lambda s: s.peers("GET", "_doc"),
        python=lambda collection, s: collection.get(s.id),
        peer_python=lambda client, s: client.get(**s.address),
        command=lambda s: ("get", s.id),
        worked=lambda s, answer, _: s.document["published"] in answer,
    ),
    Operation(
        "explain-one",
        "Explain one document",
        http=lambda s: wire.Call(
            "/v1/Explain", {"id": s.id, "search": {"collection": s.collection, "query": s.words}}
        ),
        peer_http=lambda s: s.peers("POST", "_explain", {"query": _peer_query(s)}),
        command=lambda s: ("explain", "--json", s.id, s.words or "none"),
        worked=lambda s, answer, _: "idf" in answer or not s.words,
    ),
    Operation(
        "write",
        "Write",
        http=_upsert,
        peer_http=lambda s: s.peers("PUT", "_doc", s.document),
        python=lambda collection, s: collection.upsert(s.document),
        peer_python=lambda client, s: client.index(**s.address, body=s.document),
        command=lambda _: ("index",),
        worked=_is_stored,
        writes=True,
    ),
    Operation(
        "write-searchable",
        "Write, until searchable",
        http=partial(_upsert, waitUntilSearchable=True),
        peer_http=lambda s: s.peers("PUT", "_doc", s.document, "?refresh=true"),
        python=lambda collection, s: collection.upsert(s.document, wait=True),
        peer_python=lambda client, s: client.index(**s.address, body=s.document, refresh=True),
        worked=_is_stored,
        writes=True,
    ),
    Operation(
        "update",
        "Update",
        http=lambda s: s.ours("UpdateDocuments", documents=[{"id": s.id, "fields": PATCH}]),
        peer_http=lambda s: s.peers("POST", "_update", {"doc": PATCH}),
        python=lambda collection, s: collection.update(s.id, PATCH),
        peer_python=lambda client, s: client.update(**s.address, body={"doc": PATCH}),
        command=lambda s: ("update", s.id, json.dumps(PATCH)),
        worked=lambda s, _, stored: stored == s.document | PATCH,
        writes=True,
        needs_copy=True,
    ),
    Operation(
        "delete",
        "Delete",
        http=lambda s: s.ours("DeleteDocuments", ids=[s.id]),
        peer_http=lambda s: s.peers("DELETE", "_doc"),
        python=lambda collection, s: collection.delete(s.id),
        peer_python=lambda client, s: client.delete(**s.address),
        command=lambda s: ("delete", s.id),
        worked=lambda _, __, stored: stored is None,
        writes=True,
        needs_copy=True,
    ),
)


def _row(operation: Operation) -> Row:
    offered = {HTTP: True, PYTHON: operation.python, COMMAND: operation.command}
    ways = {
        (system, interface): partial(_time, system, interface, operation)
        for interface in CALLS
        if offered[interface]
        for system in (FIELDSTONE, OPENSEARCH)
    }
    return Row(operation.name, operation.label, Kind.CALL, ways, operation.most_growth)


READS = tuple(_row(operation) for operation in OPERATIONS if not operation.writes)
WRITES = tuple(_row(operation) for operation in OPERATIONS if operation.writes)
