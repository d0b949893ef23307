"""Writes any number of documents in order, holding two batches at a time."""

import heapq
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Event, Thread

from grpc import StatusCode

from fieldstone._documents import Document, VersionedDocument, id_of, split_version, to_json
from fieldstone._errors import FieldstoneError, Refusal, error_of
from fieldstone._retry import retry
from fieldstone._stubs import Stubs
from fieldstone.v1.collection_pb2 import RefreshCollectionRequest
from fieldstone.v1.document_pb2 import UpsertDocumentsRequest, UpsertDocumentsResponse

MAX_DOCUMENT_BYTES = 16 << 20
# With the largest document on top, a batch stays below the 64 MiB of a request.
MAX_BATCH_BYTES = 32 << 20
_BATCH_DOCUMENTS = 20_000
_LINGER_SECONDS = 1.0
_REFUSALS_KEPT = 100


@dataclass
class LoadReport:
    """What became of the first `written + refused` documents of a load."""

    written: int = 0
    refused: int = 0
    refusals: list[Refusal] = field(default_factory=list)  # The first 100.


class LoadError(FieldstoneError):
    """A load stopped. To resume it, skip the documents that `report` accounts for."""

    def __init__(self, cause: FieldstoneError, report: LoadReport) -> None:
        done = report.written + report.refused
        super().__init__(cause.code, f"{cause.message} (after {done} documents)")
        self.args = (cause, report)  # What pickle makes it again from.
        self.report = report


class _Batch:
    def __init__(self, collection: str) -> None:
        self.request = UpsertDocumentsRequest(collection=collection, request_id=str(uuid.uuid4()))
        self.positions: list[int] = []  # Of the request's documents.
        self.unsendable: list[Refusal] = []
        self.bytes = 0
        self.began = time.monotonic()

    def __len__(self) -> int:
        return len(self.positions) + len(self.unsendable)

    def add(self, position: int, item: Document | VersionedDocument) -> None:
        try:
            document, version_fields = split_version(item)
            text = to_json(document)
            size = len(text) if text.isascii() else len(text.encode())
            if size > MAX_DOCUMENT_BYTES:
                raise ValueError(f"the document has {size} bytes, and the limit is 16 MiB")
            self.request.documents.add(json=text, **version_fields)
        except (TypeError, ValueError, RecursionError) as cause:
            error = error_of(StatusCode.INVALID_ARGUMENT, str(cause))
            self.unsendable.append(Refusal(position, id_of(item), error))
        else:
            self.positions.append(position)
            self.bytes += size


def _batches(
    documents: Iterable[Document | VersionedDocument], collection: str, size: int
) -> Iterator[_Batch]:
    """If `documents` raises, what it gave before is yielded first."""
    batch = _Batch(collection)
    try:
        for position, document in enumerate(documents):
            batch.add(position, document)
            waited = time.monotonic() - batch.began
            if batch.bytes >= size or len(batch) >= _BATCH_DOCUMENTS or waited >= _LINGER_SECONDS:
                yield batch
                batch = _Batch(collection)
    except Exception:
        yield batch
        raise
    yield batch


class Loader:
    """One load. A thread sends each batch while the caller's thread fills the next.

    A batch is sent only once the last is acknowledged, so none overtakes another, and it keeps its
    request id through all retries, so the server applies it once.
    """

    def __init__(
        self,
        stubs: Stubs,
        collection: str,
        timeout: float,
        on_refusal: Callable[[Refusal], object] | None,
    ) -> None:
        self._stubs = stubs
        self._collection = collection
        self._timeout = timeout
        self._on_refusal = on_refusal
        self._report = LoadReport()
        self._in_flight: tuple[_Batch, Future[UpsertDocumentsResponse]] | None = None
        self._ended = Event()

    def run(
        self, documents: Iterable[Document | VersionedDocument], batch_bytes: int
    ) -> LoadReport:
        try:
            for batch in _batches(documents, self._collection, batch_bytes):
                self._settle()
                answer: Future[UpsertDocumentsResponse] = Future()
                Thread(target=self._send, args=(batch, answer), daemon=True).start()
                self._in_flight = batch, answer
            self._settle()
        except Exception:
            self._settle()
            raise
        finally:
            self._ended.set()
        if self._report.written:
            self._refresh()
        return self._report

    def _send(self, batch: _Batch, answer: Future[UpsertDocumentsResponse]) -> None:
        def attempt(seconds: float) -> UpsertDocumentsResponse:
            # After an interrupt, the batch is not tried again behind the caller's back.
            if self._ended.is_set() or not batch.positions:
                return UpsertDocumentsResponse()
            return self._stubs.documents.UpsertDocuments(batch.request, timeout=seconds)

        try:
            answer.set_result(retry(attempt, self._timeout, idempotent=True))
        except Exception as error:
            answer.set_exception(error)

    def _settle(self) -> None:
        """Waits for the batch in flight, if any, and accounts for it."""
        if self._in_flight is None:
            return
        (batch, answer), self._in_flight = self._in_flight, None
        try:
            results = answer.result().results
        except FieldstoneError as error:
            raise LoadError(error, self._report) from error
        refused = [
            Refusal.of(position, result)
            for position, result in zip(batch.positions, results, strict=True)
            if result.HasField("error")
        ]
        self._report.written += len(results) - len(refused)
        for refusal in heapq.merge(refused, batch.unsendable, key=lambda each: each.position):
            self._report.refused += 1
            if len(self._report.refusals) < _REFUSALS_KEPT:
                self._report.refusals.append(refusal)
            if self._on_refusal:
                self._on_refusal(refusal)

    def _refresh(self) -> None:
        refresh = self._stubs.collections.RefreshCollection
        request = RefreshCollectionRequest(name=self._collection)
        try:
            self._stubs.call(refresh, request, idempotent=True, timeout=self._timeout)
        except FieldstoneError as error:
            raise LoadError(error, self._report) from error
