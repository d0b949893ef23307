"""Caches, measures and pre-reads files in the work directory."""

import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from harness.process import progress, run


def make_empty_directory(directory: Path) -> Path:
    if directory.exists():
        shutil.rmtree(directory)
    directory.mkdir(parents=True)
    return directory


def copied(source: Path, directory: Path) -> Path:
    """Replaces `directory` with a copy of `source` that has the same owners."""
    run("cp", "--archive", "--no-target-directory", source, make_empty_directory(directory))
    os.sync()  # So that writing it back slows nothing that is timed.
    return directory


def cached(directory: Path, recipe: str, build: Callable[[Path], object]) -> Path:
    """Returns `directory`, first calling `build` on it, empty, unless it was finished for `recipe`.

    A second process that wants the same directory waits for the first.
    """
    directory.parent.mkdir(parents=True, exist_ok=True)
    with directory.with_name(f"{directory.name}.stamp").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != recipe or not directory.exists():
            progress(f"building {directory}")
            stamp.truncate(0)
            build(make_empty_directory(directory))
            stamp.write(recipe)
    return directory


def _files(path: Path) -> list[Path]:
    return [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]


def disk_bytes(directory: Path) -> int:
    return sum(file.stat().st_blocks * 512 for file in _files(directory))


def preloaded(path: Path) -> Path:
    """Reads `path` into the page cache, and finishes earlier writes so that none is timed."""
    os.sync()
    for file in _files(path):
        with file.open("rb") as stream:
            while stream.read(1 << 20):
                pass
    return path
