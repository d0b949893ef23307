"""Times every feature through every interface, beside OpenSearch, and lists the gaps."""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from feature_matrix import packages, smoke
from feature_matrix.figures import (
    FIELDSTONE,
    INTERFACES,
    LARGE,
    OPENSEARCH,
    PYTHON,
    SIZES,
    SYSTEMS,
    Figures,
)
from feature_matrix.rows import ROW_NAMED, ROWS
from feature_matrix.runner import Runner, opensearch_node
from feature_matrix.shapes import SHAPES, Source
from feature_matrix.stage import RunBudget
from feature_matrix.tables import render
from harness.corpus import load_corpus
from harness.fieldstone_program import Program
from harness.options import add_common_options, existing_file, positive
from harness.process import BenchError, progress, run_as
from harness.queries import Workload, read_log

FIGURES_FILE = "matrix.json"
REPORT_FILE = "matrix.md"


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/matrix", description=__doc__, epilog=f"Rows: {', '.join(ROW_NAMED)}."
    )
    add = parser.add_argument
    shapes = [shape.name for shape in SHAPES]
    add("--queries", type=existing_file, metavar="FILE", help="a log of id<TAB>text lines")
    add("--documents", type=positive, default=200_000, metavar="N", help="default: %(default)s")
    add("--rows", nargs="+", choices=ROW_NAMED, default=ROW_NAMED, metavar="ROW", help="see below")
    add("--shapes", nargs="+", choices=shapes, default=shapes)
    add("--sizes", nargs="+", choices=SIZES, default=SIZES)
    add("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    add("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    add("--warm-up", type=float, default=90, metavar="S", help="OpenSearch's longest; default: 90")
    add("--venv", type=Path, metavar="DIR", help="has the Python clients; default: one is made")
    add_common_options(parser)
    add("--out", type=Path, metavar="DIR", help="for figures and tables; default: WORK/results")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--report", action="store_true", help=f"only render the tables from OUT/{FIGURES_FILE}")
    add("--smoke", action="store_true", help="test the benchmark: Fieldstone on a tiny corpus")
    options = parser.parse_args()
    if not (options.queries or options.report or options.smoke):
        parser.error("--queries is required")
    options.work = options.work.resolve()
    return options


def _out_directory(options: argparse.Namespace) -> Path:
    directory: Path = options.out or options.work / "results"
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def _report(directory: Path) -> None:
    text = render(Figures.load(directory / FIGURES_FILE))
    (directory / REPORT_FILE).write_text(text, encoding="utf-8")
    print(text, end="")


def _measure(
    options: argparse.Namespace, source: Source, log: Sequence[str], effort: RunBudget
) -> None:
    start, path = time.monotonic(), _out_directory(options) / FIGURES_FILE
    recipe = f"{source.corpus.fingerprint}, {source.documents}, {Workload('', log).fingerprint}"
    figures = Figures.load(path) if path.exists() else None
    if figures is None or figures.recipe != recipe:
        figures = Figures(recipe)
    figures.save(path)
    python = None
    if PYTHON in options.interfaces:
        python = packages.Packages(options.venv or packages.installed(source.work))
    program = Program(options.binary, path.with_name("matrix-servers.log"))
    rows = [row for row in ROWS if row.name in options.rows]
    has_peer = OPENSEARCH in options.systems
    with opensearch_node(source.work) if has_peer else contextlib.nullcontext() as node:
        runner = Runner(
            source, log, program, node, python, effort, rows, options.systems, options.interfaces
        )
        if node and options.warm_up:
            runner.warm_up(node, options.warm_up)
        for shape in (shape for shape in SHAPES if shape.name in options.shapes):
            for size in options.sizes:
                runner.measure(shape, size, figures, path)
    _report(path.parent)
    progress(f"took {time.monotonic() - start:.0f} s; figures and tables are in {path.parent}")
    if runner.failures:
        raise BenchError(f"these cells failed: {'; '.join(runner.failures)}")


def _run(options: argparse.Namespace) -> None:
    if options.report:
        _report(_out_directory(options))
    elif options.smoke:
        with tempfile.TemporaryDirectory(prefix="fieldstone-smoke-") as work:
            options.work = Path(work)
            options.shapes, options.sizes, options.systems = smoke.SHAPES, [LARGE], [FIELDSTONE]
            if not options.venv:
                options.interfaces = [name for name in options.interfaces if name != PYTHON]
            corpus, log = smoke.write_inputs(options.work)
            _measure(options, Source(options.work, corpus, corpus.documents), log, smoke.EFFORT)
    else:
        options.work.mkdir(parents=True, exist_ok=True)
        source = Source(options.work, load_corpus(options.work, 1), options.documents)
        _measure(options, source, read_log(options.queries), RunBudget())


if __name__ == "__main__":
    run_as("bench/matrix", lambda: _run(_parse_options()))
