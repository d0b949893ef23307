"""The shapes of data, each at a large size and at a tenth of it."""

import itertools
import json
import random
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from feature_matrix.figures import LARGE
from harness.corpus import Corpus, make_corpus
from harness.features import attributes_of
from harness.files import cached

Document = dict[str, Any]

GROWTH = 10
ATTRIBUTES = {"lot": "number", "category": "keyword", "published": "time"}
PARTS_OF_A_LONG_DOCUMENT = 200
TEMPLATES = 20
EXTRA_KEYS = 200
SAMPLE_DOCUMENTS = 2000


@dataclass(frozen=True)
class Source:
    """What all shapes are made from."""

    work: Path
    corpus: Corpus
    documents: int  # Of the large size of `prose`. The other shapes are in proportion.

    def spread(self, count: int) -> Iterator[Document]:
        """Up to `count` documents, from all over the corpus."""
        step = max(1, self.corpus.documents // count)
        with self.corpus.path.open("rb") as lines:
            yield from map(json.loads, itertools.islice(lines, 0, count * step, step))


def _prose(source: Source) -> Iterator[Document]:
    return source.spread(source.documents)


def _sample_one_fifth(source: Source) -> Iterator[Document]:
    return source.spread(source.documents // 5)


def _long(source: Source) -> Iterator[Document]:
    parts = source.spread(source.documents // 2)
    while chapter := list(itertools.islice(parts, PARTS_OF_A_LONG_DOCUMENT)):
        headings = [part.get("title", "") for part in chapter]
        body = "\n".join(part["body"] for part in chapter)
        yield {**chapter[0], "headings": headings, "body": body}


def _near_identical(source: Source) -> Iterator[Document]:
    """Copies of a few documents, each with one word replaced by its own number."""
    rng = random.Random(1)
    templates = list(source.spread(TEMPLATES))
    for number in range(source.documents // 2):
        template = rng.choice(templates)
        words = template["body"].split()[:100]
        words[rng.randrange(len(words))] = str(number)
        yield {**template, "id": f"copy/{number}", "body": " ".join(words)}


def _wide(source: Source) -> Iterator[Document]:
    for number, document in enumerate(source.spread(source.documents // 20)):
        extra = {f"key{n}": number + n if n % 2 else f"value {n}" for n in range(EXTRA_KEYS)}
        yield document | extra


def _translated(script: str, *packages: str) -> Callable[[Source], Iterator[Document]]:
    """The sections of Debian's translated manuals that are mostly in `script`."""

    def documents(source: Source) -> Iterator[Document]:
        def build(directory: Path) -> None:
            make_corpus(source.work, directory / "all.jsonl", "--packages", *packages)

        directory = cached(source.work / "matrix" / packages[0], " ".join(packages), build)
        with (directory / "all.jsonl").open("rb") as lines:
            for document in map(json.loads, lines):
                if 2 * len(re.findall(f"[{script}]", document["body"])) > len(document["body"]):
                    yield document

    return documents


@dataclass(frozen=True)
class Shape:
    name: str
    label: str
    documents: Callable[[Source], Iterable[Document]]
    rows: Collection[str] | None  # None means all.
    language: str = "english"
    uses_log: bool = True  # Otherwise its plain queries are cut from its documents.
    spaced: bool = True  # Whether spaces separate its words.
    collections: int = 1


_COMMON_ROWS = ("load", "compact", "plain", "phrase", "documents", "get", "check")
_TEXT_ROWS = (*_COMMON_ROWS, "all-words", "prefix", "snippets", "explain")
_RUSSIAN = _translated("\u0400-\u04ff", "libreoffice-help-ru", "gimp-help-ru")
_JAPANESE = _translated("\u3040-\u9fff", "libreoffice-help-ja", "gimp-help-ja")

PROSE = Shape("prose", "Manuals and dictionaries", _prose, None)
SHAPES = (
    PROSE,
    Shape("long", "Long documents", _long, (*_TEXT_ROWS, "stop-phrase", "update", "reindex")),
    Shape(
        "russian",
        "Russian",
        _RUSSIAN,
        (*_TEXT_ROWS, "suggest"),
        language="russian",
        uses_log=False,
    ),
    Shape(
        "japanese", "Japanese", _JAPANESE, _TEXT_ROWS, language="none", uses_log=False, spaced=False
    ),
    Shape(
        "near-identical",
        "Near-identical documents",
        _near_identical,
        (*_COMMON_ROWS, "all-words", "sort", "facets", "pages"),
        uses_log=False,
    ),
    Shape(
        "wide",
        f"Documents with {EXTRA_KEYS} more keys",
        _wide,
        ("load", "load-fields", "documents", "get", "update"),
    ),
    Shape(
        "collections",
        "A hundred collections",
        _sample_one_fifth,
        ("load", "compact", "plain", "get", "write", "check", "backup"),
        collections=100,
    ),
)


def _with_attributes(document: Document) -> Document:
    attributes = attributes_of(document["id"])
    years, rest = divmod(attributes["lot"], 100)
    published = f"{2015 + years}-{rest % 12 + 1:02}-{rest % 28 + 1:02}"
    return {**document, **attributes, "published": published}


@dataclass(frozen=True)
class Data:
    """One size of a shape. Document number n belongs to collection n modulo their count."""

    shape: Shape
    size: str
    directory: Path
    recipe: str

    @classmethod
    def of(cls, source: Source, shape: Shape, size: str) -> "Data":
        def build(directory: Path) -> None:
            chosen = itertools.islice(shape.documents(source), 0, None, step)
            with (directory / "documents.jsonl").open("w", encoding="utf-8") as out:
                for document in map(_with_attributes, chosen):
                    print(json.dumps(document, ensure_ascii=False), file=out)

        step = 1 if size == LARGE else GROWTH
        recipe = f"{source.corpus.fingerprint}, {source.documents}"
        directory = cached(source.work / "matrix" / f"{shape.name}-{size}", recipe, build)
        return cls(shape, size, directory, recipe)

    @property
    def path(self) -> Path:
        return self.directory / "documents.jsonl"

    @cached_property
    def lines(self) -> Sequence[bytes]:
        return self.path.read_bytes().splitlines()

    @property
    def count(self) -> int:
        return len(self.lines)

    @property
    def description(self) -> str:
        return f"{self.count:,} documents, {self.path.stat().st_size / 1e6:.0f} MB"

    def names(self, prefix: str) -> list[str]:
        """Names for its collections."""
        return [f"{prefix}-{number}" for number in range(self.shape.collections)]

    def split(self, prefix: str) -> dict[str, Sequence[bytes]]:
        names = self.names(prefix)
        return {name: self.lines[number :: len(names)] for number, name in enumerate(names)}

    @cached_property
    def sample(self) -> Sequence[tuple[int, Document]]:
        """Documents in random order, each with the number of its collection."""
        numbers = random.Random(1).sample(range(self.count), min(self.count, SAMPLE_DOCUMENTS))
        return [(n % self.shape.collections, json.loads(self.lines[n])) for n in numbers]

    def derived(self, name: str, write: Callable[[Path], object]) -> Path:
        """Returns a file or directory that `write` makes once, and that is kept with the data."""
        return cached(self.directory / f"as-{name}", "made", lambda made: write(made / name)) / name
