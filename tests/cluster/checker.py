"""Holds a history to the cluster's guarantees. Each check yields a sentence for each breach."""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from .history import Fault, History, Hit, Kind, Operation, Outcome, Search, shard_of
from .linearizability import first_impossible

# kLongestLag in common/shard_api/replica_lag.h.
MAX_LAG_SECONDS = 3
SEARCHES_DURING_A_FAULT = 3
# The least that a run must have had of each kind of answer, for its passing to mean anything.
ENOUGH = {
    "acknowledged puts": 100,
    "acknowledged patches": 20,
    "acknowledged deletes": 20,
    "conditions that held": 10,
    "conditions that failed": 10,
    "writes that waited until searchable": 20,
    "writes of unknown outcome": 1,
    "batches sent again": 10,
    "gets": 100,
    "whole and current searches": 200,
    "partial searches": 1,
}


def check_linearizable(history: History) -> Iterator[str]:
    """No acknowledged write is lost, no deleted document is back, and nothing is applied twice."""
    for document, operations in _by_id(history).items():
        growth = Operation(document, Kind.RENUMBER, history.growth_start, history.growth_end)
        if (culprit := first_impossible([*operations, growth])) is not None:
            before = [each for each in operations if each.start <= culprit.end][-12:]
            lines = "".join(f"\n    {each}" for each in before)
            yield f"no order of the operations on {document} explains {culprit}, among:{lines}"


def check_replays(history: History) -> Iterator[str]:
    """A batch sent again under its request id gets the first results."""
    for replay in history.replays:
        if replay.again != replay.first:
            yield f"request {replay.request_id} got {replay.first}, and later {replay.again}"


def check_searches_succeed(history: History) -> Iterator[str]:
    """No search fails, wholly or in part, while a replica of each shard is in reach."""
    for search in history.searches:
        faults = [fault for fault in history.faults if fault.overlaps(search)]
        if any(search.broker in fault.lost_brokers for fault in faults):
            continue
        lost = {shard for fault in faults for shard in fault.lost_shards}
        if search.error and (search.allow_partial or not lost):
            yield f"{_name(history, search)} failed: {search.error}"
        if spared := search.unreachable - lost:
            yield f"{_name(history, search)} did without shards {sorted(spared)}, which were up"


def check_partial_answers(history: History) -> Iterator[str]:
    """An answer without a shard was asked for, and says so."""
    for search in history.searches:
        if search.unreachable and not search.allow_partial:
            yield f"{_name(history, search)} was partial, which it did not allow"
        for fault in history.faults:
            unmarked = fault.lost_shards - search.unreachable
            if unmarked and fault.covers(search) and not search.error:
                yield f"{_name(history, search)} does not list shards {sorted(unmarked)}"


def check_search_contents(history: History) -> Iterator[str]:
    """A search shows each document once, as it was written, and no older than it may be."""
    operations = _by_id(history)
    timelines = {document: _Timeline(operations[document]) for document in history.watched}
    counts = {history.shards, history.grown_shards} - {0}
    shard_numbers = {each: {n: shard_of(each, n) for n in counts} for each in history.watched}
    # However far a replica lags, it has what was loaded before the searches began.
    loaded = min((search.start for search in history.searches), default=0)
    for search in history.searches:
        if search.error:
            continue
        hits = {hit.id: hit for hit in search.hits}
        if len(hits) < len(search.hits):
            yield f"{_name(history, search)} has a document twice"
        if strangers := hits.keys() - history.watched:
            yield f"{_name(history, search)} has {sorted(strangers)}, which it does not match"
        layouts = history.shard_counts(search)
        for document, timeline in timelines.items():
            shards = {shard_numbers[document][count] for count in layouts}
            if shards & search.unreachable and document not in hits:
                continue
            moment = loaded if shards & search.lagging else search.start
            if breach := timeline.explain_violation(hits.get(document), moment, search.end):
                yield f"{_name(history, search)}, of {document} on shard {shards}: {breach}"


def check_kafka_outages(history: History) -> Iterator[str]:
    """Without Kafka, writes and gets fail and name it, and searches say that they lag."""
    for fault in (fault for fault in history.faults if fault.kafka_down):
        for call in filter(fault.covers, history.calls):
            if call.code != "UNAVAILABLE" or "Kafka" not in call.message:
                yield f"with Kafka down: {call}"
        for search in _late_searches(history, fault):
            if len(search.lagging) < min(history.shard_counts(search)):
                yield f"{_name(history, search)} lists only {sorted(search.lagging)} as lagging"


def check_error_codes(history: History) -> Iterator[str]:
    """A write or get that fails does so with a code on which clients try again."""
    for call in history.calls:
        lost = any(f.overlaps(call) and call.broker in f.lost_brokers for f in history.faults)
        if call.code not in ("OK", "UNAVAILABLE", "DEADLINE_EXCEEDED") and not lost:
            yield f"a call failed for good: {call}"


def check_final_answers(history: History) -> Iterator[str]:
    """In the end every replica answers as a fresh single shard does, to the last bit."""
    if not history.answers or not history.reference:
        yield "there are no final answers to compare"
    for question, expected in history.reference.items():
        if not expected:
            yield f"a fresh shard finds nothing for {question}"
        for way, answers in history.answers.items():
            for got, want in itertools.zip_longest(answers.get(question, []), expected):
                if got != want:
                    yield f"{way}, for {question}: {got}, where a fresh shard has {want}"
                    break


def check_faults_took_effect(history: History) -> Iterator[str]:
    """Each fault took effect, and what can go on in spite of it did."""
    if not history.faults:
        yield "there was no fault"
    for fault in history.faults:
        if not fault.evidence:
            yield f"nothing shows that this took effect: {fault.name}"
        for lack in list_missing_progress(history, fault):
            yield f"there was no {lack} during this: {fault.name}"


def check_operation_counts(history: History) -> Iterator[str]:
    """Enough operations of each kind succeeded."""
    counts = count_answers(history)
    for what, least in ENOUGH.items():
        if counts[what] < least:
            yield f"only {counts[what]} {what}, where {least} are needed"


CHECKS: Sequence[Callable[[History], Iterator[str]]] = (
    check_linearizable,
    check_replays,
    check_searches_succeed,
    check_partial_answers,
    check_search_contents,
    check_kafka_outages,
    check_error_codes,
    check_final_answers,
    check_faults_took_effect,
    check_operation_counts,
)


def list_missing_progress(history: History, fault: Fault) -> Iterator[str]:
    """Names what has yet to be seen while the fault holds."""
    calls = list(filter(fault.covers, history.calls))
    if fault.kafka_down:
        searches = _late_searches(history, fault)
    else:
        searches = [each for each in history.searches if fault.covers(each) and not each.error]
    for broker in sorted(set(range(history.brokers)) - fault.lost_brokers):
        answered = [each for each in searches if each.broker == broker]
        tried = [each for each in calls if each.broker == broker]
        if fault.kafka_down:
            if len({call.is_write for call in tried}) < 2:
                yield f"answer to both a write and a get from broker {broker}"
        elif not fault.lost_shards:
            answered = [each for each in answered if not each.lagging]
            served = [call for call in tried if call.code == "OK"]
            count = max((history.shard_counts(call)[0] for call in served), default=history.shards)
            for is_write, what in ((True, "write to"), (False, "get from")):
                ids = {each for call in served if call.is_write == is_write for each in call.ids}
                for shard in sorted(set(range(count)) - {shard_of(each, count) for each in ids}):
                    yield f"{what} shard {shard} through broker {broker}"
        if len(answered) < SEARCHES_DURING_A_FAULT:
            yield f"run of good searches through broker {broker}"


def count_answers(history: History) -> Counter[str]:
    """Counts the kinds of answer that ENOUGH names."""
    plurals = {Kind.PUT: "puts", Kind.PATCH: "patches", Kind.DELETE: "deletes"}
    counts = Counter({"batches sent again": len(history.replays)})
    first_fault = history.faults[0].start if history.faults else math.inf
    for each in history.operations:
        if each.start < first_fault or each.kind not in plurals:
            continue
        if each.is_acknowledged_write:
            counts[f"acknowledged {plurals[each.kind]}"] += 1
            counts["conditions that held"] += each.if_version is not None
            counts["writes that waited until searchable"] += each.waited
        counts["conditions that failed"] += each.outcome is Outcome.ABORTED
        counts["writes of unknown outcome"] += each.outcome is Outcome.UNKNOWN
    counts["gets"] = sum(not call.is_write and call.code == "OK" for call in history.calls)
    for search in history.searches:
        counts["partial searches"] += bool(search.unreachable)
        counts["whole and current searches"] += not (
            search.error or search.unreachable or search.lagging
        )
    return counts


class _Timeline:
    """The writes of one id, as they bear on what a search may show of it."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        applied = [each for each in operations if each.outcome in (Outcome.DONE, Outcome.UNKNOWN)]
        self._stamped = {each.stamp: each for each in applied if each.stamp}
        deletes = [each for each in applied if each.kind is Kind.DELETE]
        self._deletes = [each.start for each in deletes]
        self._last_delete_end = list(itertools.accumulate((each.end for each in deletes), max))
        visible = sorted((each for each in applied if each.is_acknowledged_write), key=_due)
        self._visible = [_due(each) for each in visible]
        self._last_begun = list(itertools.accumulate(visible, _later_begun))
        self._highest_version = list(itertools.accumulate((each.version for each in visible), max))

    def explain_violation(self, hit: Hit | None, moment: float, end: float) -> str:
        """Says why a search that is current as of `moment`, and over by `end`, cannot show it."""
        if hit is None:
            begun = bisect.bisect(self._deletes, end)
            written_by = self._last_delete_end[begun - 1] if begun else -math.inf
        else:
            writes = [self._stamped.get(stamp) for stamp in hit.content if stamp]
            ends = [each.end for each in writes if each is not None and each.start <= end]
            if not writes or len(ends) < len(writes):
                return f"it shows {hit}, which had not been written"
            written_by = max(ends)
        if not (seen := bisect.bisect_left(self._visible, moment)):
            return ""
        due = self._last_begun[seen - 1]
        if written_by < due.start:
            return f"it shows {hit or 'nothing'} after {due}"
        if hit is not None and hit.version < self._highest_version[seen - 1]:
            return f"it shows {hit} after version {self._highest_version[seen - 1]}"
        return ""


def _due(write: Operation) -> float:
    """When searches must see an acknowledged write."""
    return write.end + (0 if write.waited else MAX_LAG_SECONDS)


def _later_begun(one: Operation, other: Operation) -> Operation:
    return other if other.start > one.start else one


def _by_id(history: History) -> defaultdict[str, list[Operation]]:
    """Each id's operations, in order of their start."""
    grouped = defaultdict(list)
    for operation in sorted(history.operations, key=lambda each: each.start):
        grouped[operation.id].append(operation)
    return grouped


def _late_searches(history: History, fault: Fault) -> list[Search]:
    """Those answered during the fault, and begun when a replica must have noticed it."""
    late = fault.since + MAX_LAG_SECONDS
    return [s for s in history.searches if fault.covers(s) and s.start > late and not s.error]


def _name(history: History, search: Search) -> str:
    during = " and ".join(fault.name for fault in history.faults if fault.overlaps(search))
    when = f"from {search.start:.3f} to {search.end:.3f} ({during or 'no fault'})"
    return f"the search through broker {search.broker} {when}"
