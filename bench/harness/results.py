"""Keeps the figures of successive runs in one JSON file."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness.process import CORES


@dataclass(frozen=True)
class Figure:
    """One measurement. Two are comparable only if their `inputs` are equal."""

    scale: int
    engine: str
    measurement: str
    values: dict[str, float]
    documents: int
    queries: str = ""  # The workload's fingerprint.
    version: str = ""
    note: str = ""
    date: str = ""

    @property
    def inputs(self) -> tuple[int, str]:
        return self.documents, self.queries


@dataclass
class Results:
    hardware: dict[str, str]
    figures: dict[tuple[int, str, str], Figure] = field(default_factory=dict)

    def add(self, figure: Figure) -> None:
        """Replaces any earlier figure for the same scale, engine and measurement."""
        self.figures[figure.scale, figure.engine, figure.measurement] = figure

    def get(self, scale: int, engine: str, measurement: str) -> Figure | None:
        return self.figures.get((scale, engine, measurement))

    def documents_by_scale(self) -> dict[int, int]:
        return dict(sorted({f.scale: f.documents for f in self.figures.values()}.items()))

    def save(self, path: Path) -> None:
        figures = [asdict(figure) for _, figure in sorted(self.figures.items())]
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps({"hardware": self.hardware, "figures": figures}, indent=1))
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Results":
        stored = json.loads(path.read_text())
        results = cls(stored["hardware"])
        for figure in stored["figures"]:
            results.add(Figure(**figure))
        return results


def describe_hardware() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo").read_text()

    def entry(name: str) -> str:
        found = re.search(rf"^{name}\s*: (.*)", cpuinfo, re.MULTILINE)
        return found[1] if found else "unknown"

    vectors = {"avx2", "avx512f", "avx512_vbmi2"} & set(entry("flags").split())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    generation = f"family {entry('cpu family')}, model {entry('model')}"
    return {
        "processor": f"{entry('model name')} ({generation})",
        "cores": str(CORES),
        "vectors": " ".join(sorted(vectors)) or "none",
        "memory": f"{memory / 2**30:.0f} GiB",
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
    }
