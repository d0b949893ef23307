"""Ratios and verdicts. Run with: PYTHONPATH=bench python3 -m unittest discover tests/bench"""

import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from harness.plots import render_plots
from harness.report import render_markdown
from harness.results import Figure, Results
from harness.targets import Row, Verdict, judge, judge_growth, judge_limits

LATENCY = Row("Top 10", "top10", "meanUs", ("lucene", "tantivy"), goal=3)


def top10(engine: str, mean: float, scale: int = 1, queries: str = "log") -> Figure:
    return Figure(scale, engine, "top10", {"meanUs": mean, "qps": 1e6 / mean}, 100 * scale, queries)


def results_of(*figures: Figure) -> Results:
    results = Results({"cores": "2"})
    for figure in figures:
        results.add(figure)
    return results


class JudgeTest(unittest.TestCase):
    def test_compares_with_the_fastest_peer_whichever_way_the_metric_runs(self) -> None:
        results = results_of(top10("fieldstone", 10), top10("lucene", 80), top10("tantivy", 40))
        for metric in ("meanUs", "qps"):
            with self.subTest(metric):
                outcome = judge(replace(LATENCY, metric=metric), results, 1)
                self.assertEqual((outcome.rival, outcome.ratio), ("tantivy", 4))
                self.assertEqual(outcome.verdict, Verdict.MET)

    def test_the_goal_itself_is_met_and_anything_less_is_missed(self) -> None:
        for mean, verdict in ((10, Verdict.MET), (10.001, Verdict.MISSED)):
            results = results_of(
                top10("fieldstone", mean), top10("lucene", 30), top10("tantivy", 50)
            )
            self.assertEqual(judge(LATENCY, results, 1).verdict, verdict)

    def test_a_missing_peer_can_spoil_a_win_but_not_excuse_a_loss(self) -> None:
        for mean, verdict in ((1, Verdict.PEER_MISSING), (20, Verdict.MISSED)):
            results = results_of(top10("fieldstone", mean), top10("lucene", 30))
            self.assertEqual(judge(LATENCY, results, 1).verdict, verdict)

    def test_gives_no_ratio_for_different_queries_or_corpora(self) -> None:
        for other in (
            top10("tantivy", 90, queries="x"),
            replace(top10("tantivy", 90), documents=7),
        ):
            results = results_of(top10("fieldstone", 1), top10("lucene", 30), other)
            outcome = judge(LATENCY, results, 1)
            self.assertEqual((outcome.verdict, outcome.ratio), (Verdict.INPUTS_DIFFER, None))

    def test_shows_the_peer_before_fieldstone_is_measured(self) -> None:
        outcome = judge(LATENCY, results_of(top10("lucene", 30)), 1)
        self.assertEqual((outcome.verdict, outcome.rival_value), (Verdict.NOT_MEASURED, 30))

    def test_a_goal_with_no_peer_is_a_least_value(self) -> None:
        row = Row("One round", "served", "oneRoundShare", goal=0.95)
        for share, verdict in ((0.95, Verdict.MET), (0.0, Verdict.MISSED)):
            results = results_of(Figure(1, "fieldstone", "served", {"oneRoundShare": share}, 100))
            self.assertEqual(judge(row, results, 1).verdict, verdict)

    def test_a_goal_for_one_scale_does_not_apply_at_another(self) -> None:
        results = results_of(*(top10(e, 10, scale=10) for e in ("fieldstone", "lucene", "tantivy")))
        outcome = judge(replace(LATENCY, goal_scale=1), results, 10)
        self.assertEqual((outcome.verdict, outcome.ratio), (Verdict.NO_TARGET, 1))


class GrowthTest(unittest.TestCase):
    BASE = (top10("fieldstone", 10), top10("lucene", 40), top10("lucene", 200, scale=10))

    def test_compares_growth_and_not_speed(self) -> None:
        for mean, ratio, verdict in ((40, 1.25, Verdict.MET), (100, 0.5, Verdict.MISSED)):
            outcome = judge_growth(results_of(*self.BASE, top10("fieldstone", mean, scale=10)), 10)
            self.assertEqual((outcome.ratio, outcome.verdict), (ratio, verdict))

    def test_needs_the_same_queries_and_binary_at_both_scales(self) -> None:
        large = top10("fieldstone", 40, scale=10)
        for changed in (replace(large, queries="other"), replace(large, version="newer")):
            outcome = judge_growth(results_of(*self.BASE, changed), 10)
            self.assertEqual(outcome.verdict, Verdict.NOT_MEASURED)


class LimitTest(unittest.TestCase):
    IDLE = Figure(1, "fieldstone", "idle", {"qps": 1000, "p99Us": 100}, 100)

    def verdict(self, label: str, *figures: Figure) -> Verdict:
        outcomes = judge_limits(results_of(*figures), figures[-1].scale)
        return next(outcome.verdict for outcome in outcomes if outcome.label == label)

    def live(self, qps: float = 700, p99: float = 300, rate: float = 1000) -> Figure:
        values = {"qps": qps, "p99Us": p99, "updateRate": rate, "oneRoundShare": 1}
        return Figure(1, "fieldstone", "live", values, 100)

    def test_searching_during_updates_is_judged_against_idle_and_at_the_full_rate(self) -> None:
        for metric, live, verdict in (
            ("throughput", self.live(), Verdict.MET),
            ("throughput", self.live(qps=699), Verdict.MISSED),
            ("p99", self.live(), Verdict.MET),
            ("p99", self.live(p99=301), Verdict.MISSED),
            ("throughput", self.live(rate=900), Verdict.UPDATES_SHORT),
            ("rate kept", self.live(rate=900), Verdict.MISSED),
            ("throughput", replace(self.live(), version="newer"), Verdict.INPUTS_DIFFER),
        ):
            label = f"One server during updates, {metric}"
            self.assertEqual(self.verdict(label, self.IDLE, live), verdict)

    def test_ten_times_the_documents_may_take_thirteen_times_as_long(self) -> None:
        small = Figure(1, "fieldstone", "default-index", {"seconds": 2, "peakBytes": 1}, 100)
        for seconds, gibibytes, verdict in ((26, 1.49, Verdict.MET), (27, 1.51, Verdict.MISSED)):
            values = {"seconds": seconds, "peakBytes": gibibytes * 2**30}
            large = replace(small, scale=10, values=values, documents=1000)
            for row in ("against scale 1", "peak memory"):
                label = f"Default indexing, embedded, {row}"
                self.assertEqual(self.verdict(label, small, large), verdict)


class ReportTest(unittest.TestCase):
    RESULTS = results_of(top10("fieldstone", 20), top10("lucene", 40), top10("pisa", 50))

    def test_a_loss_is_shown_the_same_after_saving_and_loading(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "results.json")
            self.RESULTS.save(path)
            markdown = render_markdown(Results.load(path))
        self.assertEqual(markdown, render_markdown(self.RESULTS))
        self.assertIn("| Top 10 | 20 µs | Lucene | 40 µs | 2x | 3x | **missed** |", markdown)

    def test_bars_are_in_proportion_and_best_first(self) -> None:
        svg = ElementTree.fromstring(render_plots(self.RESULTS)["top10-scale-1.svg"])
        widths = [int(bar.attrib["width"]) for bar in svg.iterfind("{*}rect[@x]")]
        self.assertEqual([width / widths[0] for width in widths], [1, 2, 2.5])
