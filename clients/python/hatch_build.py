"""Generates the package fieldstone.v1 from the protos, whenever the client is built."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

GENERATORS = ("python", "grpc_python", "mypy", "mypy_grpc")


class GenerateStubs(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if (root / "PKG-INFO").exists():
            return  # A source distribution, which has the stubs and not the protos.
        protos = root / "../../proto"
        files = sorted(protos.glob("fieldstone/v1/*.proto"))
        if not files:
            raise FileNotFoundError(f"no protos in {protos.resolve()}: build in a whole checkout")
        stubs = root / "src/fieldstone/v1"
        shutil.rmtree(stubs, ignore_errors=True)
        outputs = [f"--{generator}_out={root / 'src'}" for generator in GENERATORS]
        protoc = [sys.executable, "-m", "grpc_tools.protoc"]
        subprocess.run([*protoc, f"-I{protos}", *outputs, *files], check=True)
        (stubs / "__init__.py").touch()
