"""Installs and imports the Python clients of both systems."""

import hashlib
import importlib
import os
import site
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.files import cached
from harness.process import run
from harness.tools import BENCH

PEER_PACKAGE = "opensearch-py==3.0.0"
CLIENT = BENCH.parent / "clients/python"


def installed(work: Path) -> Path:
    """Returns a virtual environment with both packages, ours as the checkout has it now."""

    def install(environment: Path) -> None:
        run(sys.executable, "-m", "venv", environment)
        run(environment / "bin/pip", "install", CLIENT, PEER_PACKAGE)

    sources = [*CLIENT.glob("src/fieldstone/*.py"), *BENCH.parent.glob("proto/fieldstone/v1/*")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()
    return cached(work / "tools/clients", f"{sys.version} {PEER_PACKAGE} {digest}", install)


class Packages:
    """Those of a virtual environment that was made with this version of Python."""

    def __init__(self, environment: Path) -> None:
        # No child of this process uses the gRPC that it inherits.
        os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
        directory = environment / "lib/python{}.{}/site-packages".format(*sys.version_info)
        sys.path.insert(0, str(directory))
        site.addsitedir(str(directory))

    @cached_property
    def fieldstone(self) -> Any:
        return importlib.import_module("fieldstone")

    @cached_property
    def opensearch(self) -> Any:
        return importlib.import_module("opensearchpy")

    @cached_property
    def json_format(self) -> Any:
        return importlib.import_module("google.protobuf.json_format")

    def search_request(self, fields: object) -> Any:
        message = importlib.import_module("fieldstone.v1.search_pb2").SearchRequest()
        return self.json_format.ParseDict(fields, message)
