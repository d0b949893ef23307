"""The cutting of query logs and the check on hits."""

import unittest

from harness.overlap import checked_overlap
from harness.process import BenchError
from harness.queries import MIN_QUERIES, plan_operator_workloads, plan_workloads, without_stop_words


class WorkloadTest(unittest.TestCase):
    def test_one_server_is_never_asked_a_timed_query_twice(self) -> None:
        for size in (MIN_QUERIES, 50_000):
            workloads = plan_workloads([str(n) for n in range(size)], [], scale=1, limit=None)
            parts = [workloads[name].queries for name in ("first-queries", "paced", "served")]
            asked = [query for part in parts for query in part]
            self.assertTrue(all(parts))
            self.assertEqual(len(asked), len(set(asked)))

    def test_a_limit_caps_every_workload_and_marks_it_as_different(self) -> None:
        log = [str(n) for n in range(1000)]
        whole = plan_workloads(log, log, scale=1, limit=None)
        for name, workload in plan_workloads(log, log, scale=1, limit=20).items():
            self.assertEqual(len(workload.queries), 20)
            self.assertNotEqual(workload.fingerprint, whole[name].fingerprint)

    def test_queries_are_sorted_by_their_operators(self) -> None:
        log = ["a b", "+a +b", "a +b", "+a -b", '"a b"', '+"a b" +c', "c++ b"]
        kinds = {name: w.sample for name, w in plan_operator_workloads(log, None).items()}
        expected = {"all-required": log[1:2], "some-required": log[2:4], "phrases": log[4:6]}
        self.assertEqual(kinds, expected)

    def test_stop_words_stay_only_when_the_query_has_nothing_else(self) -> None:
        stop_words = {"the", "who", "what's"}
        self.assertEqual(without_stop_words("What's the theory", stop_words).split(), ["theory"])
        self.assertEqual(without_stop_words("The Who?", stop_words), "The Who?")


class OverlapTest(unittest.TestCase):
    def test_counts_shared_hits_query_by_query(self) -> None:
        hits, reference = [["b", "a"], ["a", "c"]], [["a", "b"], ["c", "d"]]
        self.assertEqual(checked_overlap("peer", hits, reference, minimum=0.75), 0.75)

    def test_fails_on_wrong_hits_and_on_an_empty_reference(self) -> None:
        for hits, reference in (([["b"], ["a"]], [["a"], ["b"]]), ([[]], [[]])):
            with self.assertRaises(BenchError):
                checked_overlap("peer", hits, reference, minimum=0.1)
