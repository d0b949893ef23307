"""Runs commands and servers."""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Argument = str | int | float | Path

CORES = len(os.sched_getaffinity(0))
HOST = "127.0.0.1"
START_TIMEOUT_SECONDS = 300
STOP_TIMEOUT_SECONDS = 120
ERROR_TAIL_CHARACTERS = 3000
IDLE_POLL_SECONDS = 0.25
IDLE_SHARE_OF_A_CORE = 0.15


class BenchError(Exception):
    """A step failed or gave a result that cannot be trusted."""


def run_as(name: str, work: Callable[[], None]) -> None:
    """Runs a benchmark's main work, and exits with a line that says why if it fails."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinding stops the servers.
    try:
        work()
    except (BenchError, OSError) as error:
        sys.exit(f"{name}: {error}")
    except KeyboardInterrupt:
        sys.exit(f"{name}: interrupted")


def progress(message: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {message}", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    # Linux starts a child's count at its parent's, so this is never below the harness's own peak.
    peak_bytes: int


def run_measured(*command: Argument, env: Mapping[str, str] | None = None) -> Finished:
    """Runs a command that must succeed. `env` adds to the environment."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(words, env={**os.environ, **(env or {})}, stdout=out, stderr=err)
        with _killed_on_exit(child):
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if child.returncode != 0:
            output = (out.read() + err.read())[-ERROR_TAIL_CHARACTERS:]
            raise BenchError(f"{shlex.join(words)} exited with {child.returncode}:\n{output}")
        return Finished(out.read(), seconds, usage.ru_maxrss * 1024)


def run(*command: Argument, env: Mapping[str, str] | None = None) -> str:
    """Returns the command's standard output."""
    return run_measured(*command, env=env).output


def run_driver(*command: Argument) -> Any:
    """Returns the JSON on the last line that a peer's driver prints."""
    return json.loads(run(*command).splitlines()[-1])


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def free_ports(count: int) -> list[int]:
    """Returns distinct loopback ports that were free a moment ago."""
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class Server:
    """A running child process that listens on a loopback port. Made by `serving`."""

    def __init__(self, child: subprocess.Popen[bytes], port: int, log: Path, start: float) -> None:
        self.port = port
        self.address = f"{HOST}:{port}"
        self._child = child
        self._log = log
        self._start = start

    def wait_for(self, probe: Callable[[], object] = lambda: None) -> float:
        """Waits until the port is open and `probe` stops raising; returns seconds since launch."""
        while True:
            try:
                socket.create_connection((HOST, self.port)).close()
                probe()
            except (OSError, BenchError) as error:
                waited = time.perf_counter() - self._start
                if self._child.poll() is not None or waited > START_TIMEOUT_SECONDS:
                    log = self._log.read_text(errors="replace")[-ERROR_TAIL_CHARACTERS:]
                    raise BenchError(f"no answer from {self.address}: {error}\n{log}") from error
                # Fine enough to time a start to 1%, and too rare to slow it.
                time.sleep(max(0.001, waited / 100))
            else:
                return time.perf_counter() - self._start

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def resident_bytes(self) -> int:
        return self._memory("VmRSS")

    def peak_bytes(self) -> int:
        return self._memory("VmHWM")

    def open_files(self) -> int:
        return len(list(Path(f"/proc/{self._child.pid}/fd").iterdir()))

    def cpu_seconds(self) -> float:
        return _name_and_cpu_seconds(Path(f"/proc/{self._child.pid}/stat"))[1]

    def thread_cpu_seconds(self, name: str) -> float:
        """Returns the processor time of the live threads whose names contain `name`."""
        total = 0.0
        for stat in Path(f"/proc/{self._child.pid}/task").glob("*/stat"):
            with contextlib.suppress(OSError):  # The thread may just have ended.
                thread, seconds = _name_and_cpu_seconds(stat)
                total += seconds if name in thread else 0
        return total

    def _memory(self, key: str) -> int:
        status = Path(f"/proc/{self._child.pid}/status").read_text()
        size = re.search(rf"{key}:\s*(\d+) kB", status)
        if size is None:
            raise BenchError(f"the server at {self.address} has exited; see {self._log}")
        return int(size[1]) * 1024


def _name_and_cpu_seconds(stat: Path) -> tuple[str, float]:
    name, _, fields = stat.read_text().rpartition(")")
    user, system = fields.split()[11:13]
    return name, (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def wait_until_idle(servers: Sequence[Server], quiet_seconds: float) -> None:
    """Returns once the servers have done next to nothing for `quiet_seconds`."""
    poll_seconds = min(IDLE_POLL_SECONDS, quiet_seconds)
    start = quiet_since = time.perf_counter()
    used = sum(server.cpu_seconds() for server in servers)
    while time.perf_counter() - quiet_since < quiet_seconds:
        if time.perf_counter() - start > START_TIMEOUT_SECONDS:
            raise BenchError(f"the server at {servers[0].address} never came to rest")
        time.sleep(poll_seconds)
        before, used = used, sum(server.cpu_seconds() for server in servers)
        if used - before > poll_seconds * IDLE_SHARE_OF_A_CORE:
            quiet_since = time.perf_counter()


def _spawn(command: Sequence[Argument], log: Path, **options: Any) -> subprocess.Popen[bytes]:
    words = [str(word) for word in command]
    with log.open("ab") as output:
        return subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )


@contextlib.contextmanager
def _killed_on_exit(child: subprocess.Popen[bytes]) -> Iterator[None]:
    try:
        yield
    finally:
        child.kill()
        child.wait()


@contextlib.contextmanager
def in_background(command: Sequence[Argument], log: Path) -> Iterator[Callable[[], bool]]:
    """Runs a client until exit. Gives a function that says whether it is still running."""
    child = _spawn(command, log)
    with _killed_on_exit(child):
        yield lambda: child.poll() is None


@contextlib.contextmanager
def serving(command: Sequence[Argument], port: int, log: Path, **options: Any) -> Iterator[Server]:
    """Launches a server without waiting for it, and stops it on exit. `options` go to Popen."""
    start = time.perf_counter()
    child = _spawn(command, log, **options)
    try:
        yield Server(child, port, log, start)
    finally:
        child.terminate()
        try:
            child.wait(STOP_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
            raise BenchError(f"the server on port {port} ignored SIGTERM; see {log}") from None
