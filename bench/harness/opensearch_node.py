"""Installs OpenSearch and runs a single node on loopback, never as root."""

import contextlib
import http.client
import json
import os
import pwd
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.files import make_empty_directory
from harness.process import HOST, BenchError, Server, free_ports, serving
from harness.tools import conda_environment

RELEASE = "3.5.0"
HEAP = "2g"
SETTINGS = {
    "network.host": HOST,
    "discovery.type": "single-node",
    "cluster.routing.allocation.disk.threshold_enabled": False,
    "indices.memory.index_buffer_size": "40%",
}


def _account() -> pwd.struct_passwd | None:
    """Returns the account to switch to, since OpenSearch refuses to run as root."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def _change_owner(*paths: Path) -> None:
    if account := _account():
        for path in paths:
            os.chown(path, account.pw_uid, account.pw_gid)


def node_directory(work: Path) -> Path:
    """Returns the directory for OpenSearch's files.

    That is `work`/opensearch, or where it points: if the node's account cannot enter the work
    directory, the files live under /var/tmp behind a link.
    """
    directory = work / "opensearch"
    if not directory.exists():
        directory.unlink(missing_ok=True)
        if _account() and not all(p.stat().st_mode & stat.S_IXOTH for p in directory.parents):
            directory.symlink_to(tempfile.mkdtemp(prefix="fieldstone-bench-", dir="/var/tmp"))
        else:
            directory.mkdir()
        directory.chmod(0o755)
    return directory.resolve()


@contextlib.contextmanager
def running_node(directory: Path, data: Path) -> Iterator[Server]:
    """Launches a node on `data`, a directory inside `directory`, without waiting for it.

    A snapshot repository may have any relative `location`. The next launch empties it.
    """
    environment = conda_environment(directory / "environment", f"opensearch={RELEASE}")
    home = environment / "libexec/opensearch"
    (home / "plugins").mkdir(exist_ok=True)
    state = make_empty_directory(directory / f"node-{data.name}")
    config = Path(shutil.copytree(home / "config", state / "config"))
    http_port, transport_port = free_ports(2)
    settings = {
        **SETTINGS,
        "http.port": http_port,
        "transport.port": transport_port,
        "path.data": str(data),
        "path.logs": str(state),
        "path.repo": str(state / "snapshots"),
    }
    (config / "opensearch.yml").write_text(json.dumps(settings))
    _change_owner(state, config, data, home / "logs")

    options: dict[str, Any] = {
        "cwd": state,
        "env": {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(environment / "lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": f"-Xms{HEAP} -Xmx{HEAP}",
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(state),
        },
    }
    if account := _account():
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    with serving([home / "bin/opensearch"], http_port, state / "console.log", **options) as node:
        yield node


def request(node: Server, method: str, path: str, body: object = None) -> Any:
    """Returns the node's JSON answer, or raises BenchError if it reports a failure."""
    with contextlib.closing(http.client.HTTPConnection(HOST, node.port)) as connection:
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(method, path, payload, {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer = json.load(response)
    if response.status != http.HTTPStatus.OK or answer.get("_shards", {}).get("failed"):
        raise BenchError(f"OpenSearch: {method} {path}: {answer}")
    return answer
