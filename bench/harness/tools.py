"""Finds the toolchains that the peers need, and installs missing ones into the work directory."""

import os
import re
import shutil
import sys
from pathlib import Path

from harness.files import cached
from harness.process import BenchError, run

BENCH = Path(__file__).resolve().parent.parent
PEERS = BENCH / "peers"

MIN_JAVA = 21
MIN_RUST = (1, 88)


def conda_environment(directory: Path, package: str) -> Path:
    """Returns `directory`, holding conda-forge's `package` and what it depends on."""

    def install(prefix: Path) -> None:
        conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        if conda is None:
            raise BenchError(f"{package} comes from conda-forge: install micromamba first")
        prefix.rmdir()
        run(
            conda,
            "create",
            "-qy",
            "-p",
            prefix,
            "--override-channels",
            "-c",
            "conda-forge",
            package,
        )

    return cached(directory, package, install)


def python_with(directory: Path, *requirements: str) -> Path:
    """Returns the interpreter of a virtual environment that holds exactly `requirements`."""

    def install(environment: Path) -> None:
        run(sys.executable, "-m", "venv", environment)
        run(environment / "bin/pip", "install", "--no-deps", *requirements)

    return cached(directory, " ".join([sys.version, *requirements]), install) / "bin/python"


def java_release(home: Path) -> str:
    """Returns a JDK's version, such as "25.0.3", or "0" if `home` holds no JDK."""
    if not (home / "bin/javac").exists() or not (home / "release").exists():
        return "0"
    version = re.search(r'JAVA_VERSION="([\d.]+)', (home / "release").read_text())
    return version[1] if version else "0"


def java_home(work: Path) -> Path:
    """Returns the newest JDK on the machine, if that is new enough for Lucene 10."""

    def major(home: Path) -> int:
        return int(java_release(home).partition(".")[0])

    homes = [Path(os.environ.get("JAVA_HOME", "/usr")), *sorted(Path("/usr/lib/jvm").glob("*"))]
    newest = max(homes, key=major)
    if major(newest) >= MIN_JAVA:
        return newest
    return conda_environment(work / "tools/jdk", "openjdk=25") / "lib/jvm"


def maven(work: Path) -> Path:
    return Path(shutil.which("mvn") or conda_environment(work / "tools/maven", "maven") / "bin/mvn")


def rust_driver(work: Path, name: str) -> Path:
    """Returns one of the programs in peers/rust, built for this processor."""
    path = os.environ["PATH"]
    found = re.search(r"(\d+)\.(\d+)", run("cargo", "--version")) if shutil.which("cargo") else None
    if found is None or (int(found[1]), int(found[2])) < MIN_RUST:
        path = f"{conda_environment(work / 'tools/rust', 'rust') / 'bin'}{os.pathsep}{path}"
    run(
        *("cargo", "build", "--release", "--locked", "--bin", name),
        *("--manifest-path", PEERS / "rust/Cargo.toml", "--target-dir", work / "rust"),
        env={"PATH": path, "RUSTFLAGS": "-C target-cpu=native"},
    )
    return work / "rust/release" / name
