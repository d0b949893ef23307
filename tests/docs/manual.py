"""Reads the project's Markdown pages."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("FIELDSTONE_PROGRAM", ROOT / "build/release/fieldstone"))
# Their examples are all long benchmarks, and are not run.
BENCHMARK_PAGES = {"docs/performance.md", "bench/README.md"}

_BLOCK = re.compile(
    r"^(?:<!-- not run: (?P<reason>[^\n]+) -->\n)?"
    r"(?P<fence> *(?:```|~~~))(?P<language>[^\n]*)\n(?P<text>.*?)^(?P=fence)\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    """A fenced block."""

    location: str
    language: str
    text: str
    # From a comment `<!-- not run: REASON -->` on the line above.
    why_not_run: str | None
    # What it prints, if a block of `text` comes straight after it.
    output: str | None


@dataclass(frozen=True)
class Page:
    name: str
    text: str

    @classmethod
    def read(cls, path: Path) -> "Page":
        return cls(str(path.relative_to(ROOT)), path.read_text(encoding="utf-8"))

    def blocks(self) -> list[Block]:
        return [
            Block(
                self._get_location(found.start("fence")),
                *found.group("language", "text", "reason", "output"),
            )
            for found in _BLOCK.finditer(self.text)
        ]

    def prose(self) -> str:
        return _BLOCK.sub("", self.text)

    def _get_location(self, offset: int) -> str:
        line = self.text.count("\n", 0, offset) + 1
        return f"{self.name}:{line}"


def pages() -> list[Page]:
    patterns = ("*.md", "docs/**/*.md", "bench/README.md", "deploy/README.md")
    return [Page.read(path) for pattern in patterns for path in sorted(ROOT.glob(pattern))]
