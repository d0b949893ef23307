"""Names the cells of the matrix, and keeps their figures in one JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

SYSTEMS = FIELDSTONE, OPENSEARCH = "fieldstone", "opensearch"
SIZES = SMALL, LARGE = "small", "large"
INTERFACES = EMBEDDED, GRPC, HTTP, PYTHON, COMMAND = "embedded", "gRPC", "HTTP", "Python", "command"


class Cell(NamedTuple):
    shape: str
    size: str
    row: str
    system: str
    interface: str


@dataclass(frozen=True)
class Timing:
    seconds: float  # Of a whole job, or the mean of its calls.
    calls: int = 1
    # Where `fieldstone bench` measured it:
    slowest_query: str = ""
    slowest_seconds: float = 0


@dataclass
class Figures:
    """Figures of one set of inputs, which `recipe` identifies."""

    recipe: str
    timings: dict[Cell, Timing] = field(default_factory=dict)
    contents: dict[str, str] = field(default_factory=dict)  # Of each shape's large size, in words.

    def save(self, path: Path) -> None:
        timings = [{**cell._asdict(), **asdict(timing)} for cell, timing in self.timings.items()]
        stored = {"recipe": self.recipe, "contents": self.contents, "timings": timings}
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(stored, indent=1))
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = json.loads(path.read_text())
        figures = cls(stored["recipe"], contents=stored["contents"])
        for entry in stored["timings"]:
            cell = Cell(*(entry.pop(name) for name in Cell._fields))
            figures.timings[cell] = Timing(**entry)
        return figures
