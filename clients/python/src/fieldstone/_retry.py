"""Decides which failures are tried again, and when."""

import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

import grpc

from fieldstone._errors import FieldstoneError, ResourceExhaustedError, UnavailableError, error_of

_Response = TypeVar("_Response")

_FIRST_PAUSE = 0.05
_MAX_PAUSE = 1.0
_MAX_TIMEOUT = 366 * 24 * 3600  # gRPC takes far longer ones to have passed already.
_NOTHING_WAS_DONE = ("OVERLOADED", "RATE_LIMITED")
# gRPC reports these as UNAVAILABLE, but waiting does not mend them.
_TLS_MISTAKES = ("CERTIFICATE_VERIFY_FAILED", "WRONG_VERSION_NUMBER", "Hostname Verification")
_HUNG_UP = ("Socket closed", "reset by peer")

_log = logging.getLogger("fieldstone")
# Its own, so that processes which seed `random` alike still spread out, and keep their sequences.
_jitter = random.SystemRandom()


def checked_timeout(seconds: float) -> float:
    if not 0 < seconds <= _MAX_TIMEOUT:
        raise ValueError(f"a timeout is in seconds, above 0 and up to a year, not {seconds}")
    return seconds


def may_retry(error: FieldstoneError, *, idempotent: bool) -> bool:
    def mentions(*words: str) -> bool:
        return any(word in error.message for word in words)

    if isinstance(error, ResourceExhaustedError):
        return mentions(*_NOTHING_WAS_DONE) or (idempotent and mentions("WRITE_QUEUE_FULL"))
    return isinstance(error, UnavailableError) and idempotent and not mentions(*_TLS_MISTAKES)


def _explained(failure: grpc.RpcError) -> FieldstoneError:
    message = failure.details() or ""
    if message.startswith("failed to connect") and any(words in message for words in _HUNG_UP):
        message += " (if the server uses TLS, pass tls_ca=FILE or tls=True)"
    return error_of(failure.code(), message)


def retry(attempt: Callable[[float], _Response], timeout: float, *, idempotent: bool) -> _Response:
    """Calls `attempt` with the seconds left until it succeeds, or raises its last failure."""
    deadline = time.monotonic() + checked_timeout(timeout)
    ceiling = _FIRST_PAUSE
    warned = False
    while True:
        try:
            return attempt(deadline - time.monotonic())
        except grpc.RpcError as failure:
            error = _explained(failure)
        pause = _jitter.uniform(ceiling / 2, ceiling)
        left = deadline - time.monotonic()
        # An attempt with no time to finish would hide the cause behind DEADLINE_EXCEEDED.
        if left < 2 * pause or not may_retry(error, idempotent=idempotent):
            raise error
        if ceiling == _MAX_PAUSE and not warned:
            _log.warning("retrying for up to %.0f s more: %s", left, error)
            warned = True
        time.sleep(pause)
        ceiling = min(2 * ceiling, _MAX_PAUSE)
