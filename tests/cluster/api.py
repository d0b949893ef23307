"""Calls Fieldstone's public gRPC API, with messages made from the protos at run time."""

import functools
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from .process import TIMEOUT_SECONDS

ROOT = Path(__file__).resolve().parents[2]
CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
    ("grpc.max_receive_message_length", -1),
]


class CallError(Exception):
    """A call ended with the status named `code`, such as "UNAVAILABLE"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


class Method(NamedTuple):
    path: str
    # Whether it streams its answer.
    streams: bool
    # Message classes.
    request: Any
    response: Any


@functools.cache
def _compile(package: str) -> tuple[Any, Any]:
    """The files of a directory of proto/fieldstone, and a factory of their messages."""
    protos = [str(path) for path in (ROOT / "proto/fieldstone" / package).glob("*.proto")]
    with tempfile.NamedTemporaryFile() as out:
        protoc = ["protoc", f"-I{ROOT / 'proto'}", "--include_imports", f"-o{out.name}"]
        subprocess.run([*protoc, *protos], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(out.read()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    own = [file for file in files if str(ROOT / "proto" / file.name) in protos]
    return own, message_factory.MessageFactory(pool)


def message_class(package: str, name: str) -> Any:
    factory = _compile(package)[1]
    return factory.GetPrototype(factory.pool.FindMessageTypeByName(name.lstrip(".")))


@functools.cache
def methods(package: str = "v1") -> dict[str, Method]:
    """Every method in a directory of proto/fieldstone, by name."""
    return {
        method.name: Method(
            f"/{file.package}.{service.name}/{method.name}",
            method.server_streaming,
            message_class(package, method.input_type),
            message_class(package, method.output_type),
        )
        for file in _compile(package)[0]
        for service in file.service
        for method in service.method
    }


def enum_name(message: Any, field: str) -> str:
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    return str(values[getattr(message, field)].name)


class Client:
    """A connection to a broker or to `serve`. Thread-safe."""

    def __init__(self, address: str) -> None:
        self.metadata: list[tuple[str, str]] = []  # Sent with every call.
        self._methods = methods()
        self._channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)

    def close(self) -> None:
        self._channel.close()

    def call(self, method: str, timeout: float = TIMEOUT_SECONDS, /, **fields: Any) -> Any:
        """Returns the response, or a list of them from a stream. Raises CallError."""
        path, streams, request, response = self._methods[method]
        make = self._channel.unary_stream if streams else self._channel.unary_unary
        stub = make(path, request.SerializeToString, response.FromString)
        try:
            message = json_format.ParseDict(fields, request())
            answer = stub(message, timeout=timeout, metadata=self.metadata)
            return list(answer) if streams else answer
        except grpc.RpcError as error:
            raise CallError(error.code().name, error.details()) from None

    def call_with_retries(self, method: str, /, **fields: Any) -> Any:
        """Calls again while the answer is UNAVAILABLE, as when Kafka is slow to accept a writer."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            try:
                return self.call(method, **fields)
            except CallError as error:
                if error.code != "UNAVAILABLE" or time.monotonic() > deadline:
                    raise
            time.sleep(0.1)

    def dump(self, collection: str) -> list[Any]:
        """Returns every document, in order of id."""
        parts = self.call("DumpDocuments", collection=collection, view="DOCUMENT_VIEW_JSON")
        return sorted((each for part in parts for each in part.documents), key=lambda d: d.id)
