#!/usr/bin/env python3
"""Makes judgments from the links of a site, for `judged.py --pages OUT/pages --anchors OUT`.

A quarter of the pages are left out of OUT/pages. The text of each of their links becomes a query
for the page that it points to, so no query is its own anchor text.
"""

import argparse
import json
import shutil
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path

from harness.process import run
from harness.tools import BENCH

HELD_OUT_ONE_IN = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, help="a directory of HTML or Markdown")
    parser.add_argument("out", type=Path, help="a new directory")
    parser.add_argument("--binary", default=BENCH.parent / "build/release/fieldstone")
    options = parser.parse_args()
    options.out.mkdir()
    with tempfile.TemporaryDirectory() as data:
        kinds = [f"--include=*.{ending}" for ending in ("html", "md")]
        run(options.binary, "index", "--data", data, "--web", *kinds, options.pages)
        dump = run(options.binary, "dump", "--data", data)
    pages = {page["id"]: page for page in map(json.loads, dump.rstrip("\n").split("\n"))}

    kept = {name for name in pages if zlib.crc32(name.encode()) % HELD_OUT_ONE_IN > 0}
    for name in kept:
        copy = options.out / "pages" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(options.pages / name, copy)

    by_address = {f"/{Path(name.lower()).with_suffix('')}": name for name in sorted(kept)}
    targets: dict[str, set[str]] = defaultdict(set)
    for name in pages.keys() - kept:
        for address, texts in pages[name].get("_links", {}).items():
            for text in texts if address in by_address else ():
                targets[" ".join(text.lower().split())].add(by_address[address])
    queries = list(enumerate(sorted(targets), 1))
    files = {
        "queries.tsv": [f"{n}\t{text}\n" for n, text in queries],
        "qrels.txt": [f"{n}\t{name}\t1\n" for n, text in queries for name in sorted(targets[text])],
    }
    for name, lines in files.items():
        (options.out / name).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
