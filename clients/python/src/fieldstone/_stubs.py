"""The generated stubs of one channel."""

from typing import TypeVar

import grpc

from fieldstone._retry import retry
from fieldstone.v1.backup_pb2_grpc import BackupServiceStub
from fieldstone.v1.collection_pb2_grpc import CollectionServiceStub
from fieldstone.v1.document_pb2_grpc import DocumentServiceStub
from fieldstone.v1.search_pb2_grpc import SearchServiceStub
from fieldstone.v1.status_pb2_grpc import StatusServiceStub

_Request = TypeVar("_Request")
_Response = TypeVar("_Response")


class Stubs:
    """Every call of the API, with the client's key and, unless given another, its timeout.

    Called directly, a stub does not retry and raises grpc.RpcError.
    """

    def __init__(self, channel: grpc.Channel, timeout: float) -> None:
        self.search = SearchServiceStub(channel)
        self.documents = DocumentServiceStub(channel)
        self.collections = CollectionServiceStub(channel)
        self.status = StatusServiceStub(channel)
        self.backup = BackupServiceStub(channel)
        self._timeout = timeout

    def call(
        self,
        method: "grpc.UnaryUnaryMultiCallable[_Request, _Response]",
        request: _Request,
        *,
        idempotent: bool,
        timeout: float | None = None,
    ) -> _Response:
        """Calls a unary method of these stubs with retries, and raises FieldstoneError.

        `idempotent` says that the request does no harm if it is carried out twice.
        """
        seconds = self._timeout if timeout is None else timeout
        return retry(lambda left: method(request, timeout=left), seconds, idempotent=idempotent)
