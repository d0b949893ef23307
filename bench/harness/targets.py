"""The rows of the report: what is compared with what, and the ratio to reach."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from harness.features import FEATURES
from harness.results import Figure, Results
from harness.updates import UPDATE_RATE

HIGHER_IS_BETTER = {"qps", "docsPerSecond", "oneRoundShare"}
ONE_FIELD_PEERS = ("lucene", "tantivy", "pisa")
POSITIONAL_PEERS = ("lucene", "tantivy")
OPENSEARCH = ("opensearch",)
COMBINED = ("lucene-combined",)
FIELDSTONE = ("fieldstone",)
CLUSTER = "fieldstone-cluster"
AS_INGESTED = "fieldstone-as-ingested"
SMALL = "fieldstone-64m"
MIN_UPDATE_RATE = 0.95 * UPDATE_RATE
MAX_PEAK_BYTES = 1.5 * 2**30


class Verdict(StrEnum):
    MET = "met"
    MISSED = "missed"
    NO_TARGET = "no target"
    NOT_MEASURED = "not measured"
    PEER_MISSING = "a peer is missing"
    INPUTS_DIFFER = "inputs differ"
    UPDATES_SHORT = "the updates fell short"


@dataclass(frozen=True)
class Row:
    """Compares one value of `engine` with the best of `rivals`.

    `goal` is how many times better it should be or, with no rivals, the least value itself.
    """

    label: str
    measurement: str
    metric: str
    rivals: tuple[str, ...] = ()
    goal: float | None = None
    engine: str = "fieldstone"
    rival_measurement: str | None = None
    goal_scale: int | None = None  # The one scale at which the goal applies, if not all.
    optional: bool = False  # Past scale 1, whether to leave the row out unless it was measured.


@dataclass(frozen=True)
class Outcome:
    """A judged row. A `ratio` above 1 is in Fieldstone's favour."""

    label: str
    metric: str
    goal: float | None
    verdict: Verdict
    value: float | None = None
    rival: str | None = None
    rival_value: float | None = None
    ratio: float | None = None


@dataclass(frozen=True)
class Limit:
    """Bounds one of Fieldstone's values or, with a `baseline`, its ratio to that measurement's."""

    label: str
    measurement: str
    metric: str
    baseline: str | None = None
    least: float | None = None
    most: float | None = None
    engine: str = "fieldstone"
    from_scale_one: bool = (
        False  # The baseline is of scale 1, and `most` is for each unit of scale.
    )


@dataclass(frozen=True)
class LimitOutcome:
    label: str
    metric: str
    least: float | None
    most: float | None
    is_relative: bool
    verdict: Verdict
    value: float | None = None
    baseline_value: float | None = None
    ratio: float | None = None


def _live_limits(name: str, engine: str) -> tuple[Limit, ...]:
    name += " during updates"
    return (
        Limit(f"{name}, throughput", "live", "qps", "idle", least=0.7, engine=engine),
        Limit(f"{name}, p99", "live", "p99Us", "idle", most=3, engine=engine),
        Limit(f"{name}, rate kept", "live", "updateRate", least=MIN_UPDATE_RATE, engine=engine),
        Limit(f"{name}, queries in one round", "live", "oneRoundShare", engine=engine),
    )


def _growth_limits(name: str, load: str) -> tuple[Limit, ...]:
    return (
        Limit(f"{name}, against scale 1", load, "seconds", load, most=1.3, from_scale_one=True),
        Limit(f"{name}, peak memory", load, "peakBytes", most=MAX_PEAK_BYTES),
    )


LIMITS = (
    *_live_limits("One server", "fieldstone"),
    *_live_limits("Cluster", CLUSTER),
    *_growth_limits("Default indexing, embedded", "default-index"),
    *_growth_limits("Default indexing over the network", "default-ingest"),
    Limit("Top 10, 30% deleted", "deleted", "meanUs", "before-deleting", most=1.5),
    Limit(
        "Top 10, 30% deleted and merged", "deleted-merged", "meanUs", "before-deleting", most=1.5
    ),
)

TARGETS = (
    Row("Top 10", "top10", "meanUs", ONE_FIELD_PEERS, 3),
    Row("Top 10, longer queries", "top10-long", "meanUs", ONE_FIELD_PEERS, 3),
    Row("Top 10, four fields", "top10", "meanUs", COMBINED, 12),
    Row("Top 10, four fields, longer queries", "top10-long", "meanUs", COMBINED, 12),
    Row("Top 100", "top100", "meanUs", ONE_FIELD_PEERS, 2),
    Row("Top 1,000", "top1000", "meanUs", ONE_FIELD_PEERS, 1.5),
    Row("One server, throughput", "served", "qps", OPENSEARCH, 10),
    Row("One server, p99", "served", "p99Us", OPENSEARCH, 5),
    Row("Cluster, throughput", "served", "qps", OPENSEARCH, 4, CLUSTER),
    Row("Cluster, queries in one round", "served", "oneRoundShare", (), 0.95, CLUSTER),
    Row("Indexing over the network", "ingest", "docsPerSecond", OPENSEARCH, 2),
    Row("Indexing, embedded", "index", "docsPerSecond", ("lucene", "tantivy"), 2),
    Row("Disk", "disk", "bytes", OPENSEARCH, 1),
    Row("Resident memory", "memory", "bytes", OPENSEARCH, 4, goal_scale=1),
    Row("Start to first answer", "start", "seconds", OPENSEARCH, 20),
    Row("Recovery, killed in a load", "recovery-load", "seconds", OPENSEARCH, 5, optional=True),
    Row("Recovery, killed in updates", "recovery-updates", "seconds", OPENSEARCH, 5, optional=True),
    Row("All words required", "all-required", "meanUs", ONE_FIELD_PEERS, 2, optional=True),
    Row("Some words required", "some-required", "meanUs", POSITIONAL_PEERS, 2, optional=True),
    Row("Phrases", "phrases", "meanUs", POSITIONAL_PEERS, 1.5, optional=True),
    *(Row(each.label, each.name, "qps", OPENSEARCH, 5, optional=True) for each in FEATURES),
)

EXTRAS = (
    Row("Top 10 as ingested", "top10", "meanUs", FIELDSTONE, engine=AS_INGESTED),
    Row("One server as ingested", "served", "qps", FIELDSTONE, engine=AS_INGESTED),
    Row("`compact`, one shard", "compact", "seconds"),
    Row("First queries after a restart, mean", "first-queries", "meanUs", OPENSEARCH),
    Row("First queries after a restart, p99", "first-queries", "p99Us", OPENSEARCH),
    Row("Top 10, `site` profile", "top10", "meanUs", FIELDSTONE, engine="fieldstone-site"),
    Row("Top 10, default memory", "top10", "meanUs", FIELDSTONE, engine="fieldstone-1g"),
    Row("Top 10, AVX2 alone", "top10", "meanUs", FIELDSTONE, engine="fieldstone-avx2"),
    Row("Top 10, portable code", "top10", "meanUs", FIELDSTONE, engine="fieldstone-portable"),
    Row(
        "Two threads against one", "top10-two-threads", "qps", FIELDSTONE, rival_measurement="top10"
    ),
    Row("Two threads", "top10-two-threads", "qps", ("lucene", "tantivy")),
    Row("Top 10, reordered peer", "top10", "meanUs", ("lucene-reordered",)),
    Row("Top 10, reordered peer, longer queries", "top10-long", "meanUs", ("lucene-reordered",)),
    Row("One server, p99 at a fixed rate", "paced", "p99Us", OPENSEARCH),
    Row("Cluster, p99 at a fixed rate", "paced", "p99Us", OPENSEARCH, engine=CLUSTER),
    Row("Cluster, indexing", "ingest", "docsPerSecond", OPENSEARCH, engine=CLUSTER),
    Row("Indexing in 64 MiB", "default-index", "seconds", FIELDSTONE, engine=SMALL),
    Row("Indexing in 64 MiB, peak memory", "default-index", "peakBytes", FIELDSTONE, engine=SMALL),
    Row("Top 10 in 64 MiB", "top10-unmerged", "meanUs", FIELDSTONE, engine=SMALL),
    Row("Top 10 in 64 MiB, peak memory", "top10-unmerged", "peakBytes", FIELDSTONE, engine=SMALL),
)


def _against_goal(achieved: float, goal: float | None) -> Verdict:
    if goal is None:
        return Verdict.NO_TARGET
    return Verdict.MET if achieved >= goal else Verdict.MISSED


def judge(row: Row, results: Results, scale: int) -> Outcome:
    """Never calls a target met unless every rival was measured on the same inputs."""

    def measured(engine: str, measurement: str) -> Figure | None:
        figure = results.get(scale, engine, measurement)
        return figure if figure and row.metric in figure.values else None

    goal = row.goal if row.goal_scale in (None, scale) else None
    higher_is_better = row.metric in HIGHER_IS_BETTER
    ours = measured(row.engine, row.measurement)
    found = (measured(engine, row.rival_measurement or row.measurement) for engine in row.rivals)
    rivals = [figure for figure in found if figure]
    best = (max if higher_is_better else min)(
        rivals, key=lambda figure: figure.values[row.metric], default=None
    )
    value = ours.values[row.metric] if ours else None
    rival, rival_value = (best.engine, best.values[row.metric]) if best else (None, None)

    ratio = None
    if ours is None or value is None:
        verdict = Verdict.NOT_MEASURED
    elif not row.rivals:
        verdict = _against_goal(value, goal)
    elif rival_value is None:
        verdict = Verdict.PEER_MISSING
    elif any(figure.inputs != ours.inputs for figure in rivals):
        verdict = Verdict.INPUTS_DIFFER
    else:
        ratio = value / rival_value if higher_is_better else rival_value / value
        verdict = _against_goal(ratio, goal)
        if verdict != Verdict.MISSED and len(rivals) < len(row.rivals):
            verdict = Verdict.PEER_MISSING
    return Outcome(row.label, row.metric, goal, verdict, value, rival, rival_value, ratio)


def judge_growth(results: Results, scale: int) -> Outcome:
    """Compares how much the top-10 time grows from scale 1, with one-field Lucene's growth."""
    growth = Results(results.hardware)
    for engine in ("fieldstone", "lucene"):
        small, large = results.get(1, engine, "top10"), results.get(scale, engine, "top10")
        if small and large and (small.queries, small.version) == (large.queries, large.version):
            values = {"growth": large.values["meanUs"] / small.values["meanUs"]}
            growth.add(Figure(scale, engine, "top10", values, large.documents, large.queries))
    row = Row("Top 10, growth from scale 1", "top10", "growth", ("lucene",), 1)
    return judge(row, growth, scale)


def judge_targets(results: Results, scale: int) -> list[Outcome]:
    judged = [(row, judge(row, results, scale)) for row in TARGETS]
    if scale == 1:
        return [outcome for _, outcome in judged]
    shown = [outcome for row, outcome in judged if not row.optional or outcome.value is not None]
    return [*shown, judge_growth(results, scale)]


def judge_limit(limit: Limit, results: Results, scale: int) -> LimitOutcome:
    """Never calls a limit met against another binary, or under fewer updates than it is for."""
    most = limit.most * scale if limit.most and limit.from_scale_one else limit.most
    outcome = partial(
        LimitOutcome, limit.label, limit.metric, limit.least, most, limit.baseline is not None
    )
    ours = results.get(scale, limit.engine, limit.measurement)
    if ours is None:
        return outcome(Verdict.NOT_MEASURED)
    judged = value = ours.values[limit.metric]
    baseline_value = ratio = None
    if limit.baseline:
        baseline = results.get(1 if limit.from_scale_one else scale, limit.engine, limit.baseline)
        if baseline is None:
            return outcome(Verdict.NOT_MEASURED, value)
        baseline_value = baseline.values[limit.metric]
        if (baseline.queries, baseline.version) != (ours.queries, ours.version):
            return outcome(Verdict.INPUTS_DIFFER, value, baseline_value)
        judged = ratio = value / baseline_value

    if limit.least is None and most is None:
        verdict = Verdict.NO_TARGET
    elif not (limit.least or 0) <= judged <= (most or math.inf):
        verdict = Verdict.MISSED
    elif ours.values.get("updateRate", UPDATE_RATE) < MIN_UPDATE_RATE:
        verdict = Verdict.UPDATES_SHORT
    else:
        verdict = Verdict.MET
    return outcome(verdict, value, baseline_value, ratio)


def judge_limits(results: Results, scale: int) -> list[LimitOutcome]:
    """At scale 1, returns all that apply there. At others, those that were measured."""
    if scale == 1:
        return [judge_limit(limit, results, 1) for limit in LIMITS if not limit.from_scale_one]
    outcomes = (judge_limit(limit, results, scale) for limit in LIMITS)
    return [outcome for outcome in outcomes if outcome.value is not None]


def judge_extras(results: Results, scale: int) -> list[Outcome]:
    return [judge(row, results, scale) for row in EXTRAS]
