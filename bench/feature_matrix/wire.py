"""The HTTP clients that call both systems alike."""

import contextlib
import http.client
import json
import re
import socket
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.process import CORES, HOST, Argument, BenchError

LOADING_CONNECTIONS = 2 * CORES
_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


class NotFoundError(BenchError):
    """The answer was 404."""


def compact(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


@dataclass(frozen=True)
class Call:
    path: str
    body: object = None  # Bytes go as they are, and anything else as JSON.
    method: str = "POST"

    @property
    def payload(self) -> bytes:
        if self.body is None:
            return b""
        return self.body if isinstance(self.body, bytes) else compact(self.body)

    def encoded(self) -> bytes:
        payload = self.payload
        head = (
            f"{self.method} {self.path} HTTP/1.1\r\nHost: {HOST}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(payload)}\r\n\r\n"
        )
        return head.encode() + payload


def send(port: int, call: Call) -> bytes:
    """Returns the body of the answer, which must be a success."""
    with contextlib.closing(http.client.HTTPConnection(HOST, port)) as connection:
        headers = {"Content-Type": "application/json"}
        connection.request(call.method, call.path, call.payload, headers)
        response = connection.getresponse()
        body = response.read()
    if response.status >= http.HTTPStatus.MULTIPLE_CHOICES:
        kind = NotFoundError if response.status == http.HTTPStatus.NOT_FOUND else BenchError
        raise kind(f"{call.method} {call.path}: {response.status} {body[:500]!r}")
    return body


def ask(port: int, path: str, body: object = None, method: str = "POST") -> Any:
    return json.loads(send(port, Call(path, body, method)))


def send_together(port: int, calls: Iterable[Call]) -> list[bytes]:
    with ThreadPoolExecutor(LOADING_CONNECTIONS) as pool:
        return list(pool.map(lambda call: send(port, call), calls))


class Connection:
    """Sends encoded calls. `http.client` would take longer over each than the server does."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection((HOST, port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        self._socket.close()

    def exchange(self, request: bytes) -> bytes:
        """Returns the body of the answer, which must be a success and have a Content-Length."""
        self._socket.sendall(request)
        answer = bytearray(self._receive())
        while (head := answer.find(b"\r\n\r\n")) < 0:
            answer += self._receive()
        length = _LENGTH.search(answer, 0, head)
        if length is None or not answer.startswith(b"HTTP/1.1 2"):
            raise BenchError(f"{request[:300]!r} got {bytes(answer[:1000])!r}")
        end = head + 4 + int(length[1])
        while len(answer) < end:
            answer += self._receive()
        return bytes(answer[head + 4 :])

    def _receive(self) -> bytes:
        if piece := self._socket.recv(1 << 16):
            return piece
        raise BenchError("the server closed the connection")


def curl(port: int, calls: Sequence[Call], script: Path) -> list[Argument]:
    """Writes `script`, and returns a command that makes the calls and prints an answer a line."""

    def options(call: Call) -> str:
        values = {
            "url": f"http://{HOST}:{port}{call.path}",
            "request": call.method,
            "header": "Content-Type: application/json",
            "noproxy": "*",
            "write-out": "\n",
            **({"data-binary": call.payload.decode()} if call.payload else {}),
        }
        return "".join(f"{name} {compact(text).decode()}\n" for name, text in values.items())

    script.write_text("fail\nnext\n".join(map(options, calls)) + "fail\n", encoding="utf-8")
    return ["curl", "--silent", "--show-error", "--fail-early", "--config", script]
