"""The command line of bench/run."""

import argparse
import os
from pathlib import Path

from harness.trial import PARTS

SYSTEMS = ("fieldstone", "lucene", "tantivy", "pisa", "opensearch")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"no such file: {text}")
    return Path(text)


def default_work_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fieldstone-bench"


def add_common_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--binary", type=existing_file, metavar="PATH", help="default: what scripts/build makes")
    add(
        "--work",
        type=Path,
        default=default_work_directory(),
        metavar="DIR",
        help="for downloads, corpora and indexes; default: %(default)s",
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Benchmarks Fieldstone beside Lucene, Tantivy, PISA and OpenSearch.",
        epilog="Parts: " + "; ".join(f"{name} ({what})" for name, what in PARTS.items()) + ".",
    )
    add = parser.add_argument
    add("--queries", type=existing_file, metavar="FILE", help="the timed log, of id<TAB>text lines")
    add("--warmup", type=existing_file, metavar="FILE", help="a different log to warm up on")
    add(
        "--long-queries",
        type=existing_file,
        metavar="FILE",
        help="a second timed log, for the top 10",
    )
    add(
        "--operator-queries",
        type=existing_file,
        metavar="FILE",
        help='a log with +words and "phrases"',
    )
    add("--limit", type=positive, metavar="N", help="time at most N queries in a measurement")
    add("--scale", type=positive, nargs="+", default=[1], metavar="N", help="default: 1")
    add("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS, help="default: all")
    add("--only", nargs="+", choices=PARTS, metavar="PART", help="see below")
    add_common_options(parser)
    add("--out", type=Path, metavar="DIR", help="for results and the report; default: WORK/results")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--prepare", action="store_true", help="only install the peers and build their indexes")
    add("--report", action="store_true", help="only render the report from OUT/results.json")
    add("--smoke", action="store_true", help="test the harness: Fieldstone on a tiny corpus")

    options = parser.parse_args()
    measuring = not (options.prepare or options.report or options.smoke)
    if measuring and not (options.queries and options.warmup):
        parser.error("--queries and --warmup are required")
    if options.only is None:
        options.only = list(PARTS)
    elif measuring and "operators" in options.only and not options.operator_queries:
        parser.error("the part operators needs --operator-queries")
    options.work = options.work.resolve()
    return options
