#!/usr/bin/env python3
"""Builds a large four-field corpus of real text from Debian's manuals and dictionaries.

    make_corpus.py OUT.jsonl              one document per dictionary entry or manual section
    make_corpus.py OUT.jsonl --scale 10   ten times as many, for growth measurements

Needs apt-get (after `apt-get update`), dpkg-deb and lxml. Packages are unpacked, not installed.
Past the first copy, documents are synthetic: each takes its title from one real document and
the halves of its body from two others. Say so wherever such a figure is reported.
"""

import argparse
import gzip
import hashlib
import json
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator
from multiprocessing import Pool
from pathlib import Path

import lxml.etree
import lxml.html

DICTIONARIES = ["dict-gcide", "dict-wn", "dict-foldoc", "dict-jargon"]
MANUALS = [
    "linux-doc-6.1",
    "python3.11-doc",
    "postgresql-doc-15",
    "openjdk-17-doc",
    "libboost1.74-doc",
    "cppreference-doc-en-html",
    "debian-handbook",
]
HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = {"p", "li", "dd", "dt", "td", "th", "tr", "div", "pre", "br", "section"}
CHROME = "//script|//style|//nav|//header|//footer|//*[@role='navigation']|//a[@class='headerlink']"
DICTD_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

Document = dict[str, str | list[str]]


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def dictd_number(text: str) -> int:
    value = 0
    for digit in text:
        value = value * 64 + DICTD_DIGITS.index(digit)
    return value


def dictionary_entries(index: Path) -> Iterator[Document]:
    """The headword is the title, the first paragraph the summary, cross-references the headings."""
    data = gzip.decompress(index.with_suffix(".dict.dz").read_bytes())
    for line in index.read_text(errors="replace").splitlines():
        word, start, size = line.split("\t")[:3]
        offset = dictd_number(start)
        text = data[offset : offset + dictd_number(size)].decode(errors="replace")
        first, _, rest = text.partition("\n\n")
        links = [collapse_whitespace(link) for link in re.findall(r"\{([^{}]{2,40})\}", text)][:12]
        summary, body = (first, rest) if rest.strip() else ("", first)
        yield {
            "title": word,
            "summary": collapse_whitespace(summary),
            "headings": links,
            "body": collapse_whitespace(body),
        }


def page_sections(path: Path) -> list[Document]:
    """A section's heading is the title, the headings above it the headings."""
    try:
        root = lxml.html.parse(str(path)).getroot()
    except lxml.etree.LxmlError:
        return []
    if root is None or (body := root.find("body")) is None:
        return []
    for element in root.xpath(CHROME):
        element.drop_tree()
    trail = {0: collapse_whitespace(root.findtext(".//title") or path.stem)}
    sections: list[tuple[list[str], list[str]]] = [([trail[0]], [])]
    walk = lxml.etree.iterwalk(body, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            sections[-1][1].append(("\0" if element.tag in BLOCKS else "") + (element.tail or ""))
        elif level := HEADING_LEVELS.get(str(element.tag)):
            trail = {depth: text for depth, text in trail.items() if depth < level}
            trail[level] = collapse_whitespace(element.text_content())
            sections.append((list(trail.values()), []))
            walk.skip_subtree()
        else:
            sections[-1][1].append(element.text or "")
    documents: list[Document] = []
    for headings, pieces in sections:
        paragraphs = [p for p in map(collapse_whitespace, "".join(pieces).split("\0")) if p]
        lead = paragraphs.pop(0) if len(paragraphs) > 1 and len(paragraphs[0]) < 600 else ""
        documents.append(
            {
                "title": headings[-1],
                "summary": lead,
                "headings": headings[:-1],
                "body": " ".join(paragraphs),
            }
        )
    return documents


def package_documents(package: str, cache: Path) -> Iterator[Document]:
    directory = cache / package
    if not (directory / "tree").exists():
        directory.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", package], cwd=directory, check=True)
        subprocess.run(
            ["dpkg-deb", "-x", next(directory.glob("*.deb")), directory / "tree"], check=True
        )
    if package in DICTIONARIES:
        yield from dictionary_entries(next(directory.rglob("*.index")))
        return
    pages = sorted(
        p for p in directory.rglob("*.html") if p.is_file() and "class-use" not in p.parts
    )
    with Pool() as pool:
        for sections in pool.imap(page_sections, pages, chunksize=32):
            yield from sections


def real_documents(packages: list[str], cache: Path) -> Iterator[Document]:
    seen: set[bytes] = set()
    for package in packages:
        for number, document in enumerate(package_documents(package, cache)):
            digest = hashlib.sha1(f"{document['summary']}{document['body']}".encode()).digest()
            if 40 <= len(document["body"]) <= 200_000 and digest not in seen:
                seen.add(digest)
                filled = {field: value for field, value in document.items() if value}
                yield {"id": f"{package}/{number}", **filled}


def recombined(real: list[Document], copy: int) -> Iterator[Document]:
    rng = random.Random(copy)
    for position, document in enumerate(real):
        first, second = (
            str(real[(position + rng.randrange(-2000, 2000)) % len(real)]["body"]).split()
            for _ in range(2)
        )
        body = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
        yield {**document, "id": f"{document['id']}~{copy}", "body": body}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--packages", nargs="+", default=DICTIONARIES + MANUALS, metavar="NAME")
    parser.add_argument(
        "--cache", type=Path, default=Path(tempfile.gettempdir()) / "corpus-packages"
    )
    args = parser.parse_args()
    real = list(real_documents(args.packages, args.cache))
    with args.out.open("w", encoding="utf-8") as out:
        for copy in range(args.scale):
            for document in recombined(real, copy) if copy else real:
                out.write(json.dumps(document, ensure_ascii=False) + "\n")
    print(f"{len(real) * args.scale} documents, {args.out.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
