"""Measures indexing with default settings, and an index that is several times its budget."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median

from harness.fieldstone_program import ENGINE, Program
from harness.files import disk_bytes, make_empty_directory, preloaded
from harness.process import BenchError, run_measured, wait_until_idle
from harness.trial import Trial

SMALL_BUDGET = ("--memory", "64M")
SMALL = "fieldstone-64m"
COMPARED_QUERIES = 2000


def measure_growth(program: Program, trial: Trial) -> None:
    data = trial.scratch / "growth"
    # A load of scale 1 takes seconds, so it is repeated. A larger one evens out its own noise.
    rounds = trial.effort.rounds if trial.corpus.scale == 1 else 1

    def record(measurement: str, load: Callable[[], tuple[float, int]]) -> None:
        seconds, peaks = zip(*(load() for _ in range(rounds)), strict=True)
        trial.record(ENGINE, measurement, seconds=median(seconds), peakBytes=max(peaks))

    record("default-ingest", lambda: _load_server(program, trial, data))
    record("default-index", lambda: _load_embedded(program, trial, data))
    if trial.corpus.scale == 1:
        _measure_small_budget(program, trial, data)
    shutil.rmtree(data)


def _load_embedded(program: Program, trial: Trial, data: Path, *flags: str) -> tuple[float, int]:
    """Returns the seconds and the peak resident bytes."""
    target = ("--data", make_empty_directory(data))
    done = run_measured(program.binary, "index", *target, *flags, preloaded(trial.corpus.path))
    trial.corpus.check_count(ENGINE, program.documents(target))
    return done.seconds, done.peak_bytes


def _load_server(program: Program, trial: Trial, data: Path) -> tuple[float, int]:
    """Returns the seconds, and the server's peak resident bytes once its merges have ended."""
    with program.serve(make_empty_directory(data)) as server:
        seconds = program.index(trial, server.target)
        wait_until_idle(server.processes, trial.effort.quiet_seconds)
        return seconds, server.processes[0].peak_bytes()


def _measure_small_budget(program: Program, trial: Trial, ample: Path) -> None:
    """Builds and searches an index under a small budget, beside the one in `ample`."""
    data = trial.scratch / "small-budget"
    seconds, peak = _load_embedded(program, trial, data, *SMALL_BUDGET)
    trial.record(SMALL, "default-index", seconds=seconds, peakBytes=peak, bytes=disk_bytes(data))

    targets = {ENGINE: ("--data", ample), SMALL: ("--data", data, *SMALL_BUDGET)}
    workload = trial.workloads["top10-unmerged"]
    queries = workload.queries[:COMPARED_QUERIES]
    expected, got = (program.answers(trial, queries, *t, "--plain") for t in targets.values())
    if [answer["hits"] for answer in got] != [answer["hits"] for answer in expected]:
        raise BenchError(f"the hits or scores differ under {' '.join(SMALL_BUDGET)}")
    if not any(answer["hits"] for answer in expected):
        raise BenchError("cannot compare the budgets: no query found anything")
    for engine, target in targets.items():
        done = run_measured(*program.bench_command(trial, workload, target))
        report = {**json.loads(done.output), "peakBytes": done.peak_bytes}
        trial.record_load(engine, workload, report, "hits and scores are equal under both budgets")
