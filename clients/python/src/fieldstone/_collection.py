"""Searches and changes the documents of one collection."""

import json
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fieldstone._documents import (
    Document,
    VersionedDocument,
    VersionType,
    check_many,
    encode_version_type,
    make_version_fields,
    split_version,
    to_json,
)
from fieldstone._errors import Refusal, RefusedError
from fieldstone._loader import MAX_BATCH_BYTES, Loader, LoadReport
from fieldstone._retry import checked_timeout
from fieldstone._stubs import Stubs
from fieldstone.v1 import collection_pb2, document_pb2, search_pb2
from fieldstone.v1.filter_pb2 import Filter


@dataclass(frozen=True)
class StoredDocument:
    id: str
    version: int
    fields: dict[str, Any]
    external_version: int | None = None


@dataclass(frozen=True)
class Hit:
    id: str
    score: float
    fields: dict[str, Any]  # Empty if the search asked for none.
    raw: search_pb2.Hit = field(repr=False)  # With its snippets and explanation.


@dataclass(frozen=True)
class Page:
    hits: list[Hit]
    raw: search_pb2.SearchResponse = field(repr=False)  # With facets, totals and the next token.


def _hits(found: Sequence[search_pb2.Hit], with_documents: bool) -> list[Hit]:
    if not with_documents:
        return [Hit(hit.id, hit.score, {}, hit) for hit in found]
    # One call of the parser for all is much quicker than one for each.
    documents = json.loads(f"[{','.join(hit.document.json for hit in found)}]")
    return [Hit(h.id, h.score, fields, h) for h, fields in zip(found, documents, strict=True)]


def _filter(given: str | Filter | None) -> Filter | None:
    if isinstance(given, str):
        return Filter(text=given) if given else None
    return given


def _all(results: Sequence[document_pb2.WriteResult]) -> Sequence[document_pb2.WriteResult]:
    refusals = [
        Refusal.of(position, result)
        for position, result in enumerate(results)
        if result.HasField("error")
    ]
    if refusals:
        raise RefusedError(refusals, [result.version for result in results])
    return results


def _only(results: Sequence[document_pb2.WriteResult]) -> document_pb2.WriteResult:
    (result,) = results
    if result.HasField("error"):
        raise Refusal.of(0, result).error
    return result


class Collection:
    """A collection or alias, by name. Thread-safe.

    Methods raise FieldstoneError. `timeout` is in seconds, retries included, and replaces the
    client's. A write is durable when it returns, and searchable within a second, or at once with
    `wait`.
    """

    def __init__(self, stubs: Stubs, name: str) -> None:
        self._stubs = stubs
        self.name = name

    def search(
        self,
        query: str = "",
        *,
        limit: int = 10,
        filter: str | Filter | None = None,
        sort: Iterable[str] = (),
        fields: bool | Iterable[str] = True,
        options: search_pb2.SearchRequest | None = None,
        timeout: float | None = None,
    ) -> Page:
        """Returns the best `limit` hits.

        `sort` names attributes, with "-" before a descending one. `fields` says whether to fetch
        each hit's document, or which of its keys. `options` gives any other part of the request.
        """
        if limit < 1:
            raise ValueError(f"limit must be at least 1, not {limit}")
        check_many(sort, "sort")
        request = search_pb2.SearchRequest(
            collection=self.name,
            query=query,
            page_size=limit,
            filter=_filter(filter),
        )
        for key in sort:
            request.sort.add(attribute=key.removeprefix("-"), descending=key.startswith("-"))
        if not isinstance(fields, bool):
            check_many(fields, "fields")
            request.keys.extend(fields)
        if options is not None:
            request.MergeFrom(options)
            request.collection = self.name
        if fields is True or request.keys or request.view:
            request.view = document_pb2.DOCUMENT_VIEW_JSON
        method = self._stubs.search.Search
        response = self._stubs.call(method, request, idempotent=True, timeout=timeout)
        return Page(_hits(response.hits, bool(request.view)), response)

    def get(self, id: str, *, timeout: float | None = None) -> StoredDocument:
        """Returns the last version written, searchable yet or not, or raises NotFoundError."""
        request = document_pb2.GetDocumentRequest(
            collection=self.name, id=id, view=document_pb2.DOCUMENT_VIEW_JSON
        )
        method = self._stubs.documents.GetDocument
        document = self._stubs.call(method, request, idempotent=True, timeout=timeout).document
        external = document.external_version if document.HasField("external_version") else None
        return StoredDocument(document.id, document.version, json.loads(document.json), external)

    def upsert(
        self,
        document: Document,
        *,
        if_version: int | None = None,
        external_version: int | None = None,
        version_type: VersionType = "external",
        wait: bool = False,
        timeout: float | None = None,
    ) -> int:
        """Adds or replaces a document, and returns its version.

        Raises ConflictError unless the one stored has `if_version` or, for 0, there is none; and
        if `external_version` is stale, as `version_type` defines that.
        """
        version_fields = make_version_fields(external_version, version_type)
        message = document_pb2.Document(
            json=to_json(document), if_version=if_version, **version_fields
        )
        return _only(self._upsert([message], wait, timeout)).version

    def upsert_many(
        self,
        documents: Iterable[Document | VersionedDocument],
        *,
        wait: bool = False,
        timeout: float | None = None,
    ) -> list[int]:
        """Writes one batch of up to 64 MiB, and returns the versions, or raises RefusedError."""
        check_many(documents, "documents")
        messages = [
            document_pb2.Document(json=to_json(document), **version_fields)
            for document, version_fields in map(split_version, documents)
        ]
        return [result.version for result in _all(self._upsert(messages, wait, timeout))]

    def update(
        self,
        id: str,
        patch: Document,
        *,
        if_version: int | None = None,
        external_version: int | None = None,
        version_type: VersionType = "external",
        wait: bool = False,
        timeout: float | None = None,
    ) -> int:
        """Merges `patch` into a document, where None removes a key, and returns the new version."""
        version_fields = make_version_fields(external_version, version_type)
        request = document_pb2.UpdateDocumentsRequest(
            collection=self.name,
            documents=[
                document_pb2.Document(
                    id=id, json=to_json(patch), if_version=if_version, **version_fields
                )
            ],
            wait_until_searchable=wait,
            request_id=str(uuid.uuid4()),
        )
        method = self._stubs.documents.UpdateDocuments
        response = self._stubs.call(method, request, idempotent=True, timeout=timeout)
        return _only(response.results).version

    def delete(
        self,
        id: str,
        *,
        if_version: int | None = None,
        external_version: int | None = None,
        version_type: VersionType = "external",
        wait: bool = False,
        timeout: float | None = None,
    ) -> bool:
        """Deletes a document, and returns whether it was there.

        `external_version` is stored even if it was not, so that a stale write is refused later.
        """
        request = document_pb2.DeleteDocumentsRequest(
            ids=[id],
            if_versions={} if if_version is None else {id: if_version},
            external_versions={} if external_version is None else {id: external_version},
            version_type=encode_version_type(version_type),
        )
        return _only(self._delete(request, wait, timeout)).existed

    def delete_many(
        self,
        ids: Iterable[str],
        *,
        external_versions: Mapping[str, int] | None = None,
        version_type: VersionType = "external",
        wait: bool = False,
        timeout: float | None = None,
    ) -> int:
        """Deletes one batch, and returns how many of it were there, or raises RefusedError."""
        check_many(ids, "ids")
        request = document_pb2.DeleteDocumentsRequest(
            ids=ids,
            external_versions=external_versions,
            version_type=encode_version_type(version_type),
        )
        return sum(result.existed for result in _all(self._delete(request, wait, timeout)))

    def load(
        self,
        documents: Iterable[Document | VersionedDocument],
        *,
        on_refusal: Callable[[Refusal], object] | None = None,
        batch_bytes: int = 4 << 20,
        timeout: float = 120,
    ) -> LoadReport:
        """Upserts any number of documents in order, and returns once they are searchable.

        A refused document does not stop the load: it is counted, and passed to `on_refusal`. Each
        batch is retried for up to `timeout` seconds, after which LoadError is raised. If
        `documents` raises, all that it gave before is written first. Both it and `on_refusal` run
        on the caller's thread.
        """
        check_many(documents, "documents")
        if not 0 < batch_bytes <= MAX_BATCH_BYTES:
            raise ValueError(f"batch_bytes must be from 1 to {MAX_BATCH_BYTES}, not {batch_bytes}")
        loader = Loader(self._stubs, self.name, checked_timeout(timeout), on_refusal)
        return loader.run(documents, batch_bytes)

    def refresh(self, *, timeout: float | None = None) -> None:
        """Returns once all earlier writes are searchable."""
        request = collection_pb2.RefreshCollectionRequest(name=self.name)
        method = self._stubs.collections.RefreshCollection
        self._stubs.call(method, request, idempotent=True, timeout=timeout)

    def describe(self, *, timeout: float | None = None) -> collection_pb2.Collection:
        """Returns the schema and settings."""
        request = collection_pb2.GetCollectionRequest(name=self.name)
        method = self._stubs.collections.GetCollection
        return self._stubs.call(method, request, idempotent=True, timeout=timeout).collection

    def _upsert(
        self, documents: list[document_pb2.Document], wait: bool, timeout: float | None
    ) -> Sequence[document_pb2.WriteResult]:
        request = document_pb2.UpsertDocumentsRequest(
            collection=self.name,
            documents=documents,
            wait_until_searchable=wait,
            request_id=str(uuid.uuid4()),
        )
        method = self._stubs.documents.UpsertDocuments
        return self._stubs.call(method, request, idempotent=True, timeout=timeout).results

    def _delete(
        self, request: document_pb2.DeleteDocumentsRequest, wait: bool, timeout: float | None
    ) -> Sequence[document_pb2.WriteResult]:
        request.collection = self.name
        request.wait_until_searchable = wait
        request.request_id = str(uuid.uuid4())
        method = self._stubs.documents.DeleteDocuments
        return self._stubs.call(method, request, idempotent=True, timeout=timeout).results
