"""The matrix's three rules, its checks of answers, and a smoke run."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from feature_matrix.figures import (
    COMMAND,
    EMBEDDED,
    FIELDSTONE,
    HTTP,
    LARGE,
    OPENSEARCH,
    PYTHON,
    SMALL,
    Cell,
    Figures,
    Timing,
)
from feature_matrix.forms import FORMS
from feature_matrix.gaps import COSTLY, GROWING, SLOWER, find_gaps
from feature_matrix.rows import ROW_NAMED, ROWS
from feature_matrix.searches import check_answers
from feature_matrix.shapes import SHAPES
from feature_matrix.tables import render
from harness.features import attributes_of
from harness.process import BenchError
from harness.tools import BENCH

FORM = {form.name: form for form in FORMS}
PROGRAM = Path(os.environ.get("FIELDSTONE_PROGRAM", BENCH.parent / "build/release/fieldstone"))
CLIENT_VENV = BENCH.parent / "build/clients/venv"  # From scripts/client-test.


def ours(row: str, interface: str = HTTP, size: str = LARGE) -> Cell:
    return Cell("prose", size, row, FIELDSTONE, interface)


def peers(row: str, interface: str = HTTP) -> Cell:
    return ours(row, interface)._replace(system=OPENSEARCH)


def gaps(timings: dict[Cell, Timing]) -> list[tuple[str, str, float]]:
    return [(gap.rule, gap.cell.row, gap.excess) for gap in find_gaps(Figures("", timings))]


class RulesTest(unittest.TestCase):
    def test_a_call_is_compared_only_with_the_same_kind_of_client(self) -> None:
        timings = {ours("get"): Timing(1), ours("get", PYTHON): Timing(9), peers("get"): Timing(2)}
        self.assertEqual(gaps(timings), [])
        self.assertEqual(gaps(timings | {peers("get", PYTHON): Timing(3)}), [(SLOWER, "get", 3)])

    def test_a_file_reader_is_compared_with_the_bulk_load_and_the_worst_gap_leads(self) -> None:
        readers = {
            ours(row, COMMAND): Timing(n) for row, n in [("csv", 2), ("tsv", 4), ("html", 8)]
        }
        found = gaps(readers | {peers("load"): Timing(1)})
        self.assertEqual(found, [(SLOWER, "tsv", 4), (SLOWER, "csv", 2)])

    def test_one_costly_short_query_is_a_gap_though_the_mean_is_low(self) -> None:
        timings = {
            ours("plain", EMBEDDED): Timing(1, 9, "a", 30),
            ours("phrase", EMBEDDED): Timing(2, 9, '"to be"', 60),
            ours("200-words", EMBEDDED): Timing(90, 9, "b", 99),
        }
        self.assertEqual(gaps(timings), [(COSTLY, "phrase", 2)])
        report = render(Figures("", timings, {"prose": "9 documents"}))
        self.assertIn("| Phrase | 2 s | 2.0, **60** |", report)
        self.assertIn('`"to be"` takes 60 s, 60x', report)

    def test_a_job_may_grow_with_the_data_and_a_call_may_not(self) -> None:
        timings = {
            ours(row, size=size): Timing(seconds)
            for row, large in [("load", 12), ("dump", 39), ("get", 12)]
            for size, seconds in [(SMALL, 1), (LARGE, large)]
        }
        self.assertEqual(gaps(timings), [(GROWING, "get", 4), (GROWING, "dump", 3)])


class TablesTest(unittest.TestCase):
    def test_rows_have_distinct_names_and_shapes_name_real_ones(self) -> None:
        self.assertEqual(len(ROW_NAMED), len(ROWS))
        for shape in SHAPES:
            self.assertLessEqual(set(shape.rows or ()), set(ROW_NAMED), shape.name)

    def test_answers_need_hits_what_was_asked_for_and_to_pass_the_filter(self) -> None:
        check_answers(FORM["snippets"], FIELDSTONE, [{"hits": [{"id": "a", "snippets": [{}]}]}])
        self.assertGreaterEqual(attributes_of("a")["lot"], 10)
        wrong: list[tuple[str, object]] = [
            ("plain", {}),
            ("snippets", {"hits": [{"id": "a"}]}),
            ("snippets", {"hits": [{"id": "a", "snippets": []}]}),
            ("filter-1", {"hits": [{"id": "a"}]}),
        ]
        for name, answer in wrong:
            with self.subTest(answer), self.assertRaises(BenchError):
                check_answers(FORM[name], FIELDSTONE, [answer])


class SmokeTest(unittest.TestCase):
    def test_every_row_runs_through_every_interface(self) -> None:
        has_python = CLIENT_VENV.exists() or bool(os.environ.get("FIELDSTONE_SKIP_NOTHING"))
        with tempfile.TemporaryDirectory() as out:
            command = [BENCH / "matrix", "--smoke", "--binary", PROGRAM, "--out", out]
            command += ["--venv", CLIENT_VENV] if has_python else []
            done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stderr)
            timed = set(Figures.load(Path(out) / "matrix.json").timings)
        expected = {
            ours(row.name, interface)
            for row in ROWS
            for system, interface in row.ways
            if system == FIELDSTONE and (has_python or interface != PYTHON)
        }
        self.assertEqual(timed, expected)
        for row in ROWS:
            self.assertIn(f"| {row.label} |", done.stdout)
