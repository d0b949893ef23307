"""A reader's terminal in a built checkout, on a machine that has no network but loopback."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cluster.network import sandbox
from cluster.process import wait_for

from docs.manual import PROGRAM, ROOT, Block

# What examples may use of the checkout. Without the rest, none can start a build or a benchmark.
LINKS = {
    **{name: ROOT / name for name in ("deploy", "examples", "proto", "scripts", "tests")},
    "build/release/fieldstone": PROGRAM,
    # Stands for the example that installs the Python client.
    "venv": ROOT / "build/clients/venv",
}
IN_BACKGROUND = re.compile(r"^(?:\w+=\S+ )*(\S+).*&(?: +#.*)?$", re.MULTILINE)
# What each kind of server says once it serves.
READY = {
    "fieldstone": "listening on",
    "scripts/local-cluster": "Ready.",
    "python3": "Serving HTTP",
}
SET_UP = """
set -euo pipefail
ip link set lo up
[[ ! -e /etc/resolv.conf ]] || mount --bind /dev/null /etc/resolv.conf
"""


class Terminal:
    def __init__(self, shell: subprocess.Popen[bytes], logs: Path) -> None:
        self._shell = shell
        self._logs = logs
        self._pasted = 0
        self._servers = 0

    def paste(self, block: Block) -> None:
        """Fails if one of its commands does, or if it prints other than its page shows.

        As a reader would, it waits for the servers that the block starts in the background.
        """
        assert self._shell.stdin
        self._pasted += 1
        script, out, err, done = (
            self._logs / f"{self._pasted}.{ending}" for ending in ("sh", "out", "err", "done")
        )
        script.write_text(block.text)
        self._shell.stdin.write(f". {script} </dev/null >{out} 2>{err}; : >{done}\n".encode())
        servers = IN_BACKGROUND.findall(block.text.replace("\\\n", ""))
        self._servers += len(servers)

        def log() -> str:
            return "".join(path.read_text() for path in (out, err) if path.exists())

        def finished() -> bool:
            assert self._shell.poll() is None, "a command failed"
            if not done.exists():
                return False
            assert self._running_jobs() == self._servers, "a server has ended"
            return sum(log().count(READY[server]) for server in set(servers)) >= len(servers)

        try:
            wait_for("its commands to end, and its servers to start", finished)
        except AssertionError as error:
            raise AssertionError(f"{block.location}: {error}\n{log()}") from None
        if block.output is not None and not matches(block.output, printed := out.read_text()):
            raise AssertionError(f"{block.location} prints other than is shown:\n{printed}")

    def _running_jobs(self) -> int:
        assert self._shell.stdin and self._shell.stdout
        self._shell.stdin.write(b"jobs -pr | wc -l\n")
        return int(self._shell.stdout.readline())


def matches(shown: str, printed: str) -> bool:
    """In `shown`, a line of `...` stands for any lines, and `...` within one for any text."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, printed) is not None


def project_names() -> set[str]:
    files = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True)
    return {file.partition("/")[0] for file in files.splitlines()}


@contextmanager
def open_terminal(directory: Path) -> Iterator[Terminal]:
    """All its files are in `directory`, and all its processes end with it."""
    checkout = directory / "checkout"
    for name, target in LINKS.items():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).symlink_to(target)
    # An example that put its files under one of these names would mix them with the project's.
    for name in project_names():
        if not os.path.lexists(checkout / name):
            (checkout / name).symlink_to("nowhere/at/all")
    # By itself, curl takes an HTTP error for a success.
    (directory / ".curlrc").write_text("fail\nsilent\nshow-error\n")
    inherited = ("PATH", "HOME", "XDG_CACHE_HOME")
    environment = {name: os.environ[name] for name in inherited if name in os.environ}
    environment |= {"CURL_HOME": str(directory), "TMPDIR": str(directory), "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [*sandbox(), "bash", "--norc"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=checkout,
        env=environment,
    ) as shell:
        try:
            assert shell.stdin
            shell.stdin.write(SET_UP.encode())
            yield Terminal(shell, directory)
        except BaseException:
            shell.kill()
            raise
