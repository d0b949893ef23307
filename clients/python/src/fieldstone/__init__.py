"""A client of the Fieldstone search server. Begin with `Client`; `fieldstone.v1` has the protos."""

from fieldstone._client import Client
from fieldstone._collection import Collection, Hit, Page, StoredDocument
from fieldstone._documents import Document, VersionedDocument, VersionType
from fieldstone._errors import (
    AlreadyExistsError,
    ConflictError,
    DeadlineExceededError,
    FailedPreconditionError,
    FieldstoneError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    Refusal,
    RefusedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)
from fieldstone._loader import LoadError, LoadReport

__all__ = [
    "AlreadyExistsError",
    "Client",
    "Collection",
    "ConflictError",
    "DeadlineExceededError",
    "Document",
    "FailedPreconditionError",
    "FieldstoneError",
    "Hit",
    "InvalidArgumentError",
    "LoadError",
    "LoadReport",
    "NotFoundError",
    "Page",
    "PermissionDeniedError",
    "Refusal",
    "RefusedError",
    "ResourceExhaustedError",
    "StoredDocument",
    "UnauthenticatedError",
    "UnavailableError",
    "VersionType",
    "VersionedDocument",
]
