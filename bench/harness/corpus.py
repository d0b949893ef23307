"""Builds and describes the corpus."""

from dataclasses import dataclass
from pathlib import Path

from harness.process import Argument, BenchError, progress, run
from harness.tools import BENCH, python_with


@dataclass(frozen=True)
class Corpus:
    path: Path
    scale: int
    documents: int

    @property
    def fingerprint(self) -> str:
        return f"{self.documents} documents, {self.path.stat().st_size} bytes"

    def check_count(self, engine: str, indexed: int) -> None:
        if indexed != self.documents:
            raise BenchError(f"{engine} holds {indexed} documents of {self.documents}")


def make_corpus(work: Path, out: Path, *options: Argument) -> None:
    python = python_with(work / "tools/lxml", "lxml")
    run(python, BENCH / "make_corpus.py", out, "--cache", work / "packages", *options)


def load_corpus(work: Path, scale: int) -> Corpus:
    """Returns the work directory's corpus of this scale, building it if there is none."""
    path = work / f"corpus-{scale}.jsonl"
    if not path.exists():
        progress(f"building {path}")
        partial = path.with_suffix(".partial")
        make_corpus(work, partial, "--scale", scale)
        partial.rename(path)
    with path.open("rb") as lines:
        return Corpus(path, scale, sum(1 for _ in lines))
