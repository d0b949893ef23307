"""What calls raise."""

from collections.abc import Sequence
from dataclasses import dataclass

from grpc import StatusCode

from fieldstone.v1.document_pb2 import WriteResult


class FieldstoneError(Exception):
    """A call failed. `code` is its gRPC status, and `message` names the cause."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


class InvalidArgumentError(FieldstoneError):
    """The request breaks the rule that the message names."""


class NotFoundError(FieldstoneError):
    """There is no such collection, profile or document."""


class AlreadyExistsError(FieldstoneError):
    """The name is taken."""


class ConflictError(FieldstoneError):
    """An `if_version` did not hold, or an `external_version` was stale."""


class FailedPreconditionError(FieldstoneError):
    """The server's state forbids the call, as when a page token has expired."""


class UnauthenticatedError(FieldstoneError):
    """The API key is missing or unknown."""


class PermissionDeniedError(FieldstoneError):
    """The API key has too little scope, or is for other collections."""


class ResourceExhaustedError(FieldstoneError):
    """The request is too large, a disk is full, or the server stayed too busy."""


class UnavailableError(FieldstoneError):
    """The server or a shard could not be reached. A write may have been applied."""


class DeadlineExceededError(FieldstoneError):
    """The call ran out of time. A write may have been applied."""


_CLASSES = {
    StatusCode.INVALID_ARGUMENT: InvalidArgumentError,
    StatusCode.NOT_FOUND: NotFoundError,
    StatusCode.ALREADY_EXISTS: AlreadyExistsError,
    StatusCode.ABORTED: ConflictError,
    StatusCode.FAILED_PRECONDITION: FailedPreconditionError,
    StatusCode.UNAUTHENTICATED: UnauthenticatedError,
    StatusCode.PERMISSION_DENIED: PermissionDeniedError,
    StatusCode.RESOURCE_EXHAUSTED: ResourceExhaustedError,
    StatusCode.UNAVAILABLE: UnavailableError,
    StatusCode.DEADLINE_EXCEEDED: DeadlineExceededError,
}
_CODES = {code.value[0]: code for code in StatusCode}


def error_of(code: StatusCode, message: str) -> FieldstoneError:
    return _CLASSES.get(code, FieldstoneError)(code, message)


@dataclass(frozen=True)
class Refusal:
    """One document that was not written."""

    position: int  # Among those given, from 0.
    id: str  # Empty if it has none that could be read.
    error: FieldstoneError

    @classmethod
    def of(cls, position: int, result: WriteResult) -> "Refusal":
        code = _CODES.get(result.error.code, StatusCode.UNKNOWN)
        return cls(position, result.id, error_of(code, result.error.message))

    def __str__(self) -> str:
        return f"document {self.position} (id {self.id!r}): {self.error.message}"


class RefusedError(FieldstoneError):
    """Some documents of a batch were refused, and the others written. `code` is the first's."""

    def __init__(self, refusals: Sequence[Refusal], versions: Sequence[int]) -> None:
        message = f"{len(refusals)} of {len(versions)} refused, the first being {refusals[0]}"
        super().__init__(refusals[0].error.code, message)
        self.args = (refusals, versions)  # What pickle makes it again from.
        self.refusals = refusals
        self.versions = versions
