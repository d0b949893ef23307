"""Turns what callers give as documents into JSON text and messages."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from fieldstone.v1 import document_pb2

# A JSON object with an "id". Text and UTF-8 bytes are sent as they are, which is faster.
Document: TypeAlias = Mapping[str, Any] | str | bytes

# A write needs a higher external version, a higher or equal one, or replaces the stored one.
VersionType: TypeAlias = Literal["external", "external_gte", "force"]

_VERSION_TYPES = {
    "external": document_pb2.VERSION_TYPE_UNSPECIFIED,
    "external_gte": document_pb2.VERSION_TYPE_EXTERNAL_GTE,
    "force": document_pb2.VERSION_TYPE_FORCE,
}
_MAX_ID_LENGTH = 512
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


@dataclass(frozen=True)
class VersionedDocument:
    """A document with its version in the caller's own system, for `upsert_many` and `load`."""

    document: Document
    external_version: int
    version_type: VersionType = "external"


def encode_version_type(version_type: VersionType) -> "document_pb2.VersionType.ValueType":
    if version_type not in _VERSION_TYPES:
        expected = ", ".join(map(repr, _VERSION_TYPES))
        raise ValueError(f"version_type is {version_type!r}, expected one of {expected}")
    return _VERSION_TYPES[version_type]


def make_version_fields(external_version: int | None, version_type: VersionType) -> dict[str, Any]:
    """Returns keyword arguments for `document_pb2.Document`."""
    if external_version is not None and not 0 <= external_version < 2**64:
        raise ValueError(f"external_version is {external_version}, expected 0 to 2**64 - 1")
    return {"external_version": external_version, "version_type": encode_version_type(version_type)}


def split_version(item: Document | VersionedDocument) -> tuple[Document, dict[str, Any]]:
    """Returns the document, and the result of `make_version_fields` for it."""
    if isinstance(item, VersionedDocument):
        return item.document, make_version_fields(item.external_version, item.version_type)
    return item, {}


def to_json(document: Document) -> str:
    """Raises TypeError or ValueError for what has no JSON form."""
    if isinstance(document, bytes):
        document = document.decode()
    if isinstance(document, str):
        # A file's first line may begin with a byte order mark.
        return document.removeprefix("\ufeff").strip(" \t\r\n")
    if isinstance(document, Mapping):
        return _encode(dict(document))
    raise TypeError(f"a document is a mapping or JSON text, not {type(document).__name__}")


def id_of(item: Document | VersionedDocument) -> str:
    """For reports: the id of a document that may be malformed, or else the empty string."""
    document = item.document if isinstance(item, VersionedDocument) else item
    try:
        fields = json.loads(document) if isinstance(document, str | bytes) else document
        found = fields["id"]
    except (TypeError, ValueError, LookupError, RecursionError):
        return ""
    return str(found)[:_MAX_ID_LENGTH] if isinstance(found, str | int) else ""


def check_many(items: object, name: str) -> None:
    """Refuses one item in the place of several, whose characters or keys would be iterated."""
    if isinstance(items, str | bytes | Mapping | os.PathLike | VersionedDocument):
        raise TypeError(f"{name} must be a list or other iterable, not {type(items).__name__}")
