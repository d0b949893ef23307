"""The attributes, queries and checks of the workloads of a search page."""

import unittest
from collections import Counter

from harness.features import CATEGORIES, FEATURES, answered_share, attributes_of
from harness.fieldstone_program import hit_ids
from harness.process import BenchError

IDS = [f"page/{number}" for number in range(100_000)]
FEATURE = {feature.name: feature for feature in FEATURES}


class AttributeTest(unittest.TestCase):
    def test_filters_pass_the_share_that_they_are_named_for(self) -> None:
        lots = [attributes_of(name)["lot"] for name in IDS]
        for percent in (0.1, 10, 90):
            passed = sum(lot < FEATURE[f"filter-{percent}"].lots for lot in lots)
            self.assertAlmostEqual(100 * passed / len(IDS), percent, delta=min(0.5, percent / 4))

    def test_categories_are_skewed(self) -> None:
        counts = sorted(Counter(attributes_of(name)["category"] for name in IDS).values())
        self.assertEqual(len(counts), CATEGORIES)
        self.assertGreater(counts[-1], 30 * counts[0])


class TypeAheadTest(unittest.TestCase):
    def test_cuts_the_last_word_after_two_letters_or_more_the_same_way_each_time(self) -> None:
        log = ["red otter", "route 66", "go to"] * 50
        queries = FEATURE["type-ahead"].queries(log)
        self.assertEqual(set(queries), {"red ot", "red ott", "red otte"})
        self.assertEqual(queries, FEATURE["type-ahead"].queries(log))


class AnswerTest(unittest.TestCase):
    def test_a_hit_outside_the_filter_fails(self) -> None:
        inside, outside = (
            {"hits": [{"id": next(name for name in IDS if attributes_of(name)["lot"] == lot)}]}
            for lot in (99, 100)
        )
        self.assertEqual(answered_share(FEATURE["filter-10"], [inside, {}], hit_ids), 0.5)
        with self.assertRaises(BenchError):
            answered_share(FEATURE["filter-10"], [inside, outside], hit_ids)

    def test_hits_without_what_was_asked_for_fail(self) -> None:
        bare = {"hits": [{"id": "a"}]}
        for name, full in (
            ("facets", {**bare, "facets": [{"value": "category3"}]}),
            ("snippets", {"hits": [{"id": "a", "snippets": [{"text": "an otter"}]}]}),
        ):
            self.assertEqual(answered_share(FEATURE[name], [full], hit_ids), 1)
            with self.assertRaises(BenchError):
                answered_share(FEATURE[name], [bare], hit_ids)
