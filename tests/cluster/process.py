"""Runs servers that a test may stop, kill, pause and start again."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar
from unittest import mock

# How long anything may take. Only a failing test waits this long.
TIMEOUT_SECONDS = 120
# Put before a command, it ends the command when the thread that started it ends, however that does.
KILL_WITH_PARENT = ("setpriv", "--pdeathsig", "KILL")

T = TypeVar("T")


def wait_for(what: str, look: Callable[[], T | None], seconds: float = TIMEOUT_SECONDS) -> T:
    """Returns the first true value that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds:.0f} s in vain for {what}")
        time.sleep(0.1)
    return found


def load_hanging_disk(binary: Path, control_file: Path) -> AbstractContextManager[object]:
    """Processes started within this context load tests/operations/hanging_disk.cc."""
    library = binary.parent / "tests/operations/libhanging_disk.so"
    variables = {"LD_PRELOAD": str(library), "HANGING_DISK_FILE": str(control_file)}
    return mock.patch.dict(os.environ, variables)


class Process:
    """A server that writes `ready` to its log once it serves. Start it from the main thread."""

    def __init__(self, name: str, command: Sequence[str | Path], log: Path, ready: str) -> None:
        self.name = name
        self.command = command
        self.log = log
        self._ready = ready
        self._child: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    def launch(self) -> None:
        assert self._child is None, f"{self.name} runs already"
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                [*KILL_WITH_PARENT, *self.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def output(self) -> str:
        """What it has logged since it was last launched."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_until_ready(self) -> None:
        def ready() -> bool:
            self.assert_alive()
            return self._ready in self.output()

        wait_for(f"{self.name} to start", ready)

    def assert_alive(self) -> None:
        """Fails if it has ended without being told to."""
        if self._child is not None and (status := self._child.poll()) is not None:
            raise AssertionError(f"{self.name} ended with {status}:\n{self.output()[-1000:]}")

    def pause(self) -> None:
        self._signal(signal.SIGSTOP)

    def is_paused(self) -> bool:
        assert self._child is not None, f"{self.name} does not run"
        return "State:\tT" in Path(f"/proc/{self._child.pid}/status").read_text()

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self.wait()

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def stop(self) -> int:
        """Asks it to end, and returns its exit status."""
        self.terminate()
        return self.wait()

    def poll(self) -> int | None:
        """Its exit status, if it has ended by itself."""
        assert self._child is not None, f"{self.name} does not run"
        return self._child.poll()

    def wait(self) -> int:
        wait_for(f"{self.name} to end", lambda: self.poll() is not None)
        assert self._child is not None
        status, self._child = self._child.returncode, None
        return status

    def close(self) -> None:
        """Ends it, in whatever state it is."""
        if self._child is not None:
            self._child.kill()
            self.wait()

    def _signal(self, number: signal.Signals) -> None:
        assert self._child is not None, f"{self.name} does not run"
        self.assert_alive()
        self._child.send_signal(number)


def start(*processes: Process) -> None:
    """Launches them together, and returns once all serve."""
    for process in processes:
        process.launch()
    for process in processes:
        process.wait_until_ready()
