"""Each check passes a sound history, and fails one that is doctored to break its rule."""

import itertools
import random
import unittest
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from . import checker, documents
from .history import (
    Call,
    Content,
    Fault,
    History,
    Hit,
    Kind,
    Operation,
    Outcome,
    Replay,
    Search,
    shard_of,
)
from .linearizability import first_impossible

ID = "heron"
SHARD = shard_of(ID, 3)
OTHER_SHARD = (SHARD + 1) % 3
# An id on each of three shards.
SPREAD = tuple({shard_of(str(number), 3): str(number) for number in range(30)}.values())
UNKNOWN, ABORTED = Outcome.UNKNOWN, Outcome.ABORTED


def operation(kind: Kind, start: float, **fields: Any) -> Operation:
    """It lasts a second, unless it is given an `end`."""
    return replace(Operation(ID, kind, start, start + 1), **fields)


def put(start: float, stamp: int, version: int = 0, **fields: Any) -> Operation:
    return operation(Kind.PUT, start, stamp=stamp, version=version, **fields)


def get(start: float, content: Content | None = None, version: int = 0) -> Operation:
    return operation(Kind.GET, start, content=content, version=version)


ONE, TWO, THREE = Content(1), Content(2), Content(3)
FIRST = put(0, 1, 10, waited=True)
SECOND = put(2, 2, 20, existed=True, waited=True)
DELETE = operation(Kind.DELETE, 2, existed=True, waited=True)
FAILED = put(2, 2, outcome=UNKNOWN)
THIRD = put(4, 3, 30, existed=True)


class LinearizabilityTest(unittest.TestCase):
    def assert_only_last_is_impossible(self, *operations: Operation) -> None:
        self.assertIsNone(first_impossible(operations[:-1]))
        self.assertEqual(first_impossible(operations), operations[-1])

    def test_a_lost_write(self) -> None:
        self.assert_only_last_is_impossible(FIRST, get(2))
        self.assert_only_last_is_impossible(FIRST, SECOND, get(4, ONE, 10))
        self.assert_only_last_is_impossible(FIRST, replace(SECOND, existed=False))
        missed = operation(Kind.PATCH, 2, stamp=3, outcome=Outcome.NOT_FOUND)
        self.assert_only_last_is_impossible(FIRST, missed)

    def test_a_deleted_document_that_is_back(self) -> None:
        self.assert_only_last_is_impossible(FIRST, DELETE, get(4), get(6, ONE, 10))

    def test_a_lost_patch(self) -> None:
        odd = operation(Kind.PATCH, 2, stamp=3, version=20, existed=True)
        even = operation(Kind.PATCH, 2, stamp=4, version=30, existed=True)
        self.assertIsNone(first_impossible([FIRST, odd, even, get(4, Content(1, 3, 4), 30)]))
        self.assert_only_last_is_impossible(FIRST, odd, even, get(4, Content(1, 0, 4), 30))

    def test_two_winners_of_one_condition(self) -> None:
        winner = replace(SECOND, if_version=10)
        rival = put(2, 3, 30, existed=True, if_version=10, end=3.5)
        self.assert_only_last_is_impossible(FIRST, winner, rival)
        loser = replace(rival, outcome=ABORTED, version=20)
        self.assertIsNone(first_impossible([FIRST, winner, loser]))

    def test_a_condition_refused_for_nothing(self) -> None:
        self.assert_only_last_is_impossible(FIRST, put(2, 2, 10, if_version=10, outcome=ABORTED))

    def test_a_version_that_does_not_rise(self) -> None:
        self.assert_only_last_is_impossible(FIRST, replace(SECOND, version=10))
        self.assert_only_last_is_impossible(FIRST, DELETE, put(4, 2, 5))

    def test_a_write_applied_twice(self) -> None:
        self.assert_only_last_is_impossible(FIRST, SECOND, get(4, TWO, 21))
        self.assert_only_last_is_impossible(FIRST, FAILED, get(4, TWO, 20), get(6, TWO, 21))

    def test_reads_that_go_back_during_a_write(self) -> None:
        slow = replace(SECOND, end=20)
        self.assert_only_last_is_impossible(
            FIRST, slow, get(4, ONE, 10), get(6, TWO, 20), get(8, ONE, 10)
        )

    def test_a_failed_write_may_apply_late_or_never_but_not_after_a_later_one(self) -> None:
        self.assertIsNone(first_impossible([FIRST, FAILED, get(4, ONE, 10), get(6, TWO, 20)]))
        self.assert_only_last_is_impossible(FIRST, FAILED, THIRD, get(6, TWO, 40))
        overlapping = replace(FAILED, end=4.5)
        self.assertIsNone(first_impossible([FIRST, overlapping, THIRD, get(6, TWO, 40)]))

    def test_resharding_raises_a_version_once(self) -> None:
        growth = operation(Kind.RENUMBER, 2, end=10)
        self.assert_only_last_is_impossible(FIRST, growth, get(3, ONE, 99), get(5, ONE, 100))
        self.assert_only_last_is_impossible(FIRST, growth, get(3, ONE, 9))

    def test_accepts_what_a_true_register_does_under_many_failures(self) -> None:
        for seed in range(20):
            with self.subTest(seed=seed):
                operations = simulate(random.Random(seed))
                self.assertIsNone(first_impossible(operations))
                self.assertIsNotNone(first_impossible([*operations, get(1000, Content(999), 999)]))


def simulate(chance: random.Random) -> list[Operation]:
    """Overlapping operations, the nth of which takes effect at time n. Twenty in a row fail."""
    content: Content | None = None
    version = 0
    operations = []
    for moment in range(1, 200):
        kind = chance.choice([Kind.PUT, Kind.PATCH, Kind.DELETE, Kind.GET])
        start, end = moment - chance.uniform(0, 3), moment + chance.uniform(0, 3)
        done = operation(kind, start, end=end, stamp=moment, existed=content is not None)
        fails = 100 <= moment < 120 or chance.random() < 0.1
        if kind is Kind.GET:
            if not fails:
                operations.append(replace(done, content=content, version=version))
            continue
        if kind is Kind.PATCH and content is None:
            done = replace(done, outcome=Outcome.NOT_FOUND)
        elif not fails or chance.random() < 0.5:
            patched = content.patched(moment) if content else None
            content = {Kind.PUT: Content(moment), Kind.PATCH: patched, Kind.DELETE: None}[kind]
            version = moment if content else 0
        operations.append(
            replace(done, outcome=UNKNOWN) if fails else replace(done, version=version)
        )
    return operations


def history(**fields: Any) -> History:
    return History(brokers=1, shards=3, watched=frozenset([ID]), **fields)


def search(start: float, *hits: tuple[int, Content], **fields: Any) -> Search:
    found = tuple(Hit(ID, *hit) for hit in hits)
    return replace(Search(0, start, start + 0.5, hits=found), **fields)


def fault(**fields: Any) -> Fault:
    return replace(Fault("a fault", 10, 11, 30, 31, evidence="seen"), **fields)


class CheckerTest(unittest.TestCase):
    def assert_tells_apart(
        self, check: Callable[[History], Iterator[str]], sound: History, *doctored: dict[str, Any]
    ) -> None:
        """Each of `doctored` replaces some parts of the sound history."""
        self.assertIn(check, checker.CHECKS)
        self.assertEqual(list(check(sound)), [])
        for change in doctored:
            with self.subTest(change):
                self.assertNotEqual(list(check(replace(sound, **change))), [])

    def test_linearizable(self) -> None:
        sound = history(operations=[FIRST, replace(get(2), id="another")])
        self.assert_tells_apart(checker.check_linearizable, sound, {"operations": [FIRST, get(2)]})
        self.assert_tells_apart(
            checker.check_linearizable,
            history(operations=[FIRST, get(5, ONE, 99)], growth_start=2, growth_end=3),
            {"growth_start": 7, "growth_end": 8},
            {"operations": [FIRST, get(5, ONE, 10)]},
        )

    def test_replays(self) -> None:
        sound = history(replays=[Replay("a", [(ID, 10)], [(ID, 10)])])
        twice = [Replay("a", [(ID, 10)], [(ID, 11)])]
        self.assert_tells_apart(checker.check_replays, sound, {"replays": twice})

    def test_failed_searches(self) -> None:
        failed = search(12, error="UNAVAILABLE")
        partial = search(12, allow_partial=True, unreachable=frozenset([1]))
        for excuse in ({"lost_shards": frozenset([1])}, {"lost_brokers": frozenset([0])}):
            self.assert_tells_apart(
                checker.check_searches_succeed,
                history(searches=[failed, partial], faults=[fault(**excuse)]),
                {"faults": [fault()]},
                {"faults": [fault(kafka_down=True)]},
                {"faults": [fault(lost_brokers=frozenset([1]))]},
                {"faults": [fault(lost_shards=frozenset([2]))]},
                {"searches": [search(32, error="UNAVAILABLE")]},
            )
        self.assert_tells_apart(
            checker.check_searches_succeed,
            history(searches=[failed], faults=[fault(lost_shards=frozenset([1]))]),
            {"searches": [replace(failed, allow_partial=True)]},
        )

    def test_partial_answers(self) -> None:
        partial = search(12, allow_partial=True, unreachable=frozenset([1]))
        self.assert_tells_apart(
            checker.check_partial_answers,
            history(searches=[partial, search(5)], faults=[fault(lost_shards=frozenset([1]))]),
            {"searches": [replace(partial, unreachable=frozenset())]},
            {"searches": [replace(partial, allow_partial=False)]},
        )

    def assert_searches(
        self, writes: list[Operation], right: Sequence[Search], wrong: Sequence[Search]
    ) -> None:
        early = search(1.2, (10, ONE))
        self.assert_tells_apart(
            checker.check_search_contents,
            history(operations=[FIRST, *writes], searches=[early, *right]),
            *({"searches": [early, each]} for each in wrong),
        )

    def test_a_missing_document_needs_its_own_shard_marked(self) -> None:
        self.assert_searches(
            [],
            right=[search(5, unreachable=frozenset([SHARD]))],
            wrong=[
                search(5),
                search(5, unreachable=frozenset([OTHER_SHARD])),
                search(5, lagging=frozenset([SHARD])),
            ],
        )

    def test_a_stale_document_needs_its_own_shard_marked(self) -> None:
        self.assert_searches(
            [SECOND],
            right=[
                search(2.5, (10, ONE)),
                search(2.5, (20, TWO)),
                search(5, (10, ONE), lagging=frozenset([SHARD])),
            ],
            wrong=[
                search(5, (10, ONE)),
                search(5, (99, ONE)),
                search(5, (19, TWO)),
                search(5, (10, ONE), lagging=frozenset([OTHER_SHARD])),
            ],
        )

    def test_a_write_that_did_not_wait_is_seen_within_three_seconds(self) -> None:
        hasty = replace(SECOND, waited=False)
        self.assert_searches([hasty], [search(5.9, (10, ONE))], [search(6.1, (10, ONE))])

    def test_a_deleted_document_is_not_found(self) -> None:
        self.assert_searches([DELETE], right=[search(5)], wrong=[search(5, (10, ONE))])
        self.assert_searches([DELETE, put(4, 3, 30, waited=True)], [search(4.5)], [search(6)])

    def test_a_document_doubled_or_never_written(self) -> None:
        self.assert_searches(
            [put(2, 2, outcome=ABORTED), THIRD],
            right=[search(5, (30, THREE))],
            wrong=[
                search(5, (10, ONE), (10, ONE)),
                search(5, (20, TWO)),
                search(2, (30, THREE)),
                search(5, (10, documents.GARBLED)),
                search(5, hits=(Hit(ID, 10, ONE), Hit("stranger", 10, ONE))),
            ],
        )

    def test_a_changed_text_is_garbled(self) -> None:
        text = documents.render(ID, Content(1, 3, 4))
        self.assertEqual(documents.parse(ID, text), Content(1, 3, 4))
        self.assertEqual(documents.parse(ID, text.replace("stone", "")), documents.GARBLED)

    def test_kafka_outages(self) -> None:
        refused = Call(0, 12, 13, True, (ID,), "UNAVAILABLE", "Kafka is down")
        searches = [search(12), search(20, lagging=frozenset(range(3)))]
        self.assert_tells_apart(
            checker.check_kafka_outages,
            history(calls=[refused], searches=searches, faults=[fault(kafka_down=True)]),
            {"calls": [replace(refused, code="OK")]},
            {"calls": [replace(refused, code="DEADLINE_EXCEEDED")]},
            {"calls": [replace(refused, message="shard 1 is down")]},
            {"searches": [search(20, lagging=frozenset([0, 1]))]},
        )

    def test_error_codes(self) -> None:
        failed = Call(0, 12, 13, True, (ID,), "UNAVAILABLE")
        self.assert_tells_apart(
            checker.check_error_codes,
            history(calls=[failed], faults=[fault()]),
            {"calls": [replace(failed, code="INTERNAL")]},
        )

    def test_final_answers(self) -> None:
        hits = [("a", (0.1 + 0.2).hex()), ("b", (0.25).hex())]
        wrong = ([("a", (0.3).hex()), hits[1]], hits[::-1], hits[:1], [*hits, hits[1]])
        self.assert_tells_apart(
            checker.check_final_answers,
            history(reference={"q": hits}, answers={"a": {"q": hits}}),
            *({"answers": {"a": {"q": hits}, "b": {"q": each}}} for each in wrong),
            {"answers": {}},
            {"reference": {"q": []}, "answers": {"a": {"q": []}}},
        )

    def test_faults_must_bite_and_be_outlived(self) -> None:
        write, read = (Call(0, 12, 13, is_write, SPREAD) for is_write in (True, False))
        searches = [search(20)] * checker.SEARCHES_DURING_A_FAULT
        self.assert_tells_apart(
            checker.check_faults_took_effect,
            history(calls=[write, read], searches=searches, faults=[fault()]),
            {"faults": []},
            {"faults": [fault(evidence="")]},
            {"calls": [write]},
            {"calls": [replace(write, ids=SPREAD[1:]), read]},
            {"calls": [replace(write, code="UNAVAILABLE"), read]},
            {"calls": [replace(write, end=40), read]},
            {"searches": searches[1:]},
            {"searches": [search(20, lagging=frozenset([1]))] * len(searches)},
            {"faults": [fault(kafka_down=True)], "calls": [write]},
            {"brokers": 2},
        )

    def test_too_few_operations(self) -> None:
        kinds = [
            put(12, 1, if_version=0, waited=True),
            put(12, 1, outcome=ABORTED),
            put(12, 1, outcome=UNKNOWN),
            operation(Kind.PATCH, 12),
            operation(Kind.DELETE, 12),
        ]
        many = max(checker.ENOUGH.values())
        whole, partial = search(12), search(12, unreachable=frozenset([1]))
        self.assert_tells_apart(
            checker.check_operation_counts,
            history(
                operations=kinds * many,
                calls=[Call(0, 12, 13, False, (ID,))] * many,
                searches=[whole, partial] * many,
                replays=[Replay("a", 1, 1)] * many,
                faults=[fault()],
            ),
            *({"operations": list(rest) * many} for rest in itertools.combinations(kinds, 4)),
            {"calls": [Call(0, 12, 13, False, (ID,), "UNAVAILABLE")] * many},
            {"searches": [whole] * many},
            {"searches": [replace(whole, lagging=frozenset([1])), partial] * many},
            {"replays": []},
        )
