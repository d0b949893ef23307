"""Writes a shape's documents in each form that `fieldstone index` reads."""

import csv
import gzip
import html
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from feature_matrix.shapes import ATTRIBUTES, Data, Document
from harness.process import run

DOCUMENTS_TO_A_PAGE = 20
PAGES_PER_DIRECTORY = 100
_COLUMNS = ("id", "title", "summary", "headings", "body", *ATTRIBUTES)


def _gzip(data: Data, path: Path) -> None:
    path.write_bytes(gzip.compress(data.path.read_bytes(), compresslevel=1))


def _zstd(data: Data, path: Path) -> None:
    run("zstd", "--quiet", data.path, "-o", path)


def _array(data: Data, path: Path) -> None:
    path.write_bytes(b"[" + b",".join(data.lines) + b"]")


def _bulk(data: Data, path: Path) -> None:
    with path.open("wb") as out:
        for line in data.lines:
            out.write(b'{"index":{"_id":%s}}\n' % json.dumps(json.loads(line)["id"]).encode())
            out.write(line + b"\n")


def _table(separator: str, data: Data, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        table = csv.DictWriter(out, _COLUMNS, delimiter=separator)
        table.writeheader()
        for document in map(json.loads, data.lines):
            table.writerow(document | {"headings": ", ".join(document.get("headings", []))})


def _chapters(data: Data) -> Iterator[list[Document]]:
    for start in range(0, data.count, DOCUMENTS_TO_A_PAGE):
        yield list(map(json.loads, data.lines[start : start + DOCUMENTS_TO_A_PAGE]))


def _html(chapter: list[Document]) -> str:
    titles = [html.escape(each.get("title", "")) for each in chapter]
    links = "".join(f'<li><a href="#{n}">{title}</a></li>' for n, title in enumerate(titles))
    sections = "".join(
        f'<section id="{n}"><h2>{titles[n]}</h2><p><b>{html.escape(each.get("summary", ""))}</b>'
        f"</p><p>{html.escape(each['body'])}</p></section>\n"
        for n, each in enumerate(chapter)
    )
    head = f'<!doctype html><meta charset="utf-8"><title>{titles[0]}</title>'
    return f"{head}<nav><ul>{links}</ul></nav><main>{sections}</main>"


def _markdown(chapter: list[Document]) -> str:
    sections = (
        f"## {each.get('title', '')}\n\n**{each.get('summary', '')}**\n\n{each['body']}\n\n"
        for each in chapter
    )
    front_matter = f"---\ntitle: Chapter\ncategory: {chapter[0]['category']}\n---\n"
    return front_matter + html.escape("".join(sections), quote=False)


def _pages(ending: str, page: Callable[[list[Document]], str], data: Data, directory: Path) -> None:
    for number, chapter in enumerate(_chapters(data)):
        path = directory / str(number // PAGES_PER_DIRECTORY) / f"{number}.{ending}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page(chapter), encoding="utf-8")


@dataclass(frozen=True)
class Format:
    name: str
    label: str
    file: str
    write: Callable[[Data, Path], None]
    has_pages: bool = False

    def path(self, data: Data) -> Path:
        return data.derived(self.file, partial(self.write, data))

    def documents(self, data: Data) -> int:
        return -(-data.count // DOCUMENTS_TO_A_PAGE) if self.has_pages else data.count


FORMATS = (
    Format("gzip", "JSON Lines in gzip", "lines.jsonl.gz", _gzip),
    Format("zstd", "JSON Lines in zstd", "lines.jsonl.zst", _zstd),
    Format("array", "a JSON array", "array.json", _array),
    Format("bulk-form", "the bulk form", "bulk.ndjson", _bulk),
    Format("csv", "CSV", "table.csv", partial(_table, ",")),
    Format("tsv", "TSV", "table.tsv", partial(_table, "\t")),
    Format("html", "HTML pages", "html", partial(_pages, "html", _html), has_pages=True),
    Format("markdown", "Markdown pages", "markdown", partial(_pages, "md", _markdown), True),
)
