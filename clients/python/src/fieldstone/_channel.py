"""Opens channels on which every call has the API key and a deadline."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Any

import grpc

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_send_message_length", 64 << 20),  # What the server would refuse is not sent.
    # Find a restarted server within a second. gRPC's own pauses grow to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Notice a connection that has died silently under a call.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
)


def is_loopback(address: str) -> bool:
    """Only a plain HOST:PORT can be: gRPC's other forms may list several hosts."""
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([\w.]+)):\d+", address)
    host = (match[1] or match[2]) if match else ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class _Details(grpc.ClientCallDetails):
    def __init__(self, given: grpc.ClientCallDetails, key: str, timeout: float) -> None:
        self.method = given.method
        self.credentials = given.credentials
        self.wait_for_ready = given.wait_for_ready
        self.compression = given.compression
        self.timeout = timeout if given.timeout is None else given.timeout
        self.metadata = tuple(given.metadata or ())
        if key:
            self.metadata += (("authorization", f"Bearer {key}"),)


class _Defaults(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, key: str, timeout: float) -> None:
        self._key = key
        self._timeout = timeout

    def _intercept(self, continuation: Any, details: grpc.ClientCallDetails, request: Any) -> Any:
        return continuation(_Details(details, self._key, self._timeout), request)

    intercept_unary_unary: Any = _intercept
    intercept_unary_stream: Any = _intercept
    intercept_stream_stream: Any = _intercept


def _authorities(file: str | os.PathLike[str]) -> bytes:
    pem = Path(file).read_bytes()
    if b"-----BEGIN CERTIFICATE-----" not in pem:
        raise ValueError(f"{file} holds no certificate in PEM form")
    return pem


def open_channel(
    address: str,
    *,
    tls: bool,
    tls_ca: str | os.PathLike[str] | None,
    key: str,
    allow_plaintext_key: bool,
    timeout: float,
) -> grpc.Channel:
    if not re.fullmatch(r"[!-~]*", key):
        raise ValueError("the API key has a space, or a character that is not printable ASCII")
    if re.match(r"https?://|$", address):
        raise ValueError(f"the address must be HOST:PORT of the gRPC service, not {address!r}")
    local = is_loopback(address)
    # A proxy named in the environment would carry a call to loopback off this machine.
    proxy = ("grpc.enable_http_proxy", int(not local))
    # A name may resolve to several brokers, as that of a headless Kubernetes Service does.
    balancing = ("grpc.lb_policy_name", "pick_first" if local else "round_robin")
    options = (*_OPTIONS, proxy, balancing)
    if tls or tls_ca is not None:
        trust = grpc.ssl_channel_credentials(None if tls_ca is None else _authorities(tls_ca))
        channel = grpc.secure_channel(address, trust, options)
    elif key and not local and not allow_plaintext_key:
        raise ValueError(
            f"the API key would go to {address} in clear text: "
            "pass tls=True or tls_ca=FILE, or else allow_plaintext_key=True"
        )
    else:
        channel = grpc.insecure_channel(address, options)
    return grpc.intercept_channel(channel, _Defaults(key, timeout))
