"""Runs the chosen systems in turn, saving each figure as it comes, and prints the report."""

import argparse
import tempfile
from collections.abc import Mapping
from pathlib import Path

from harness import smoke
from harness.corpus import load_corpus
from harness.fieldstone import Fieldstone
from harness.lucene import Lucene
from harness.opensearch import OpenSearch
from harness.options import parse_options
from harness.pisa import Pisa
from harness.process import BenchError, progress, run_as
from harness.queries import plan_operator_workloads, plan_workloads, read_log
from harness.report import write_report
from harness.results import Figure, Results, describe_hardware
from harness.tantivy import Tantivy
from harness.trial import SMALLEST_SCALE_PARTS, RunBudget, System, Trial

RESULTS_FILE = "results.json"


def _chosen_systems(options: argparse.Namespace) -> dict[str, System]:
    lucene = Lucene(options.work)
    systems: dict[str, System] = {
        "fieldstone": Fieldstone(options.work, options.binary, lucene),
        "lucene": lucene,
        "tantivy": Tantivy(options.work, lucene),
        "pisa": Pisa(options.work, lucene),
        "opensearch": OpenSearch(options.work, lucene),
    }
    return {name: systems[name] for name in options.systems}


def _out_directory(options: argparse.Namespace) -> Path:
    return Path(options.out or options.work / "results")


def _parts(options: argparse.Namespace, scale: int) -> set[str]:
    return set(options.only) - (SMALLEST_SCALE_PARTS if scale > min(options.scale) else set())


def _measure(options: argparse.Namespace, systems: Mapping[str, System], effort: RunBudget) -> None:
    """Adds to the results of earlier runs. A system that fails does not stop the others."""
    timed, warmup = read_log(options.queries), read_log(options.warmup)
    long = read_log(options.long_queries) if options.long_queries else []
    operators = read_log(options.operator_queries) if options.operator_queries else []
    path = _out_directory(options) / RESULTS_FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    hardware = describe_hardware()
    results = Results.load(path) if path.exists() else Results(hardware)
    if results.hardware != hardware:
        raise BenchError(f"{path} was measured on other hardware: remove it, or change --out")

    def save(figure: Figure) -> None:
        results.add(figure)
        results.save(path)

    failures = []
    for scale in options.scale:
        corpus = load_corpus(options.work, scale)
        workloads = {
            **plan_workloads(timed, long, scale, options.limit),
            **plan_operator_workloads(operators, options.limit),
        }
        for name, system in systems.items():
            with tempfile.TemporaryDirectory(prefix="scratch-", dir=options.work) as directory:
                try:
                    system.measure(
                        Trial(
                            corpus=corpus,
                            parts=_parts(options, scale),
                            workloads=workloads,
                            warmup=warmup,
                            effort=effort,
                            scratch=Path(directory),
                            version=system.version,
                            save=save,
                        )
                    )
                except BenchError as error:
                    progress(f"FAILED: {name} at scale {scale}: {error}")
                    failures.append(f"{name} at scale {scale}")
    print(write_report(results, path.parent), end="")
    progress(f"results, report and plots are in {path.parent}")
    if failures:
        raise BenchError(f"failed, so figures are missing or old: {', '.join(failures)}")


def _run(options: argparse.Namespace) -> None:
    if options.report:
        directory = _out_directory(options)
        print(write_report(Results.load(directory / RESULTS_FILE), directory), end="")
    elif options.smoke:
        with tempfile.TemporaryDirectory(prefix="fieldstone-smoke-") as work:
            options.work, options.scale = Path(work), [1]
            logs = smoke.write_inputs(options.work)
            options.queries, options.long_queries, options.warmup, options.operator_queries = logs
            fieldstone = Fieldstone(options.work, options.binary, smoke.ExpectedHits())
            _measure(options, {"fieldstone": fieldstone}, smoke.EFFORT)
    elif options.prepare:
        for scale in options.scale:
            corpus = load_corpus(options.work, scale)
            for system in _chosen_systems(options).values():
                system.prepare(corpus, _parts(options, scale))
        progress("prepared")
    else:
        _measure(options, _chosen_systems(options), RunBudget())


if __name__ == "__main__":
    run_as("bench/run", lambda: _run(parse_options()))
