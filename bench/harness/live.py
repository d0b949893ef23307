"""Measures searches during a steady stream of updates, against those of an idle deployment.

The idle one is a copy that is never written to, so the two can take turns without the updates
slowing the baseline.
"""

import json
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from harness.fieldstone_program import CLUSTER, ENGINE, Deployment, Program
from harness.files import copied, make_empty_directory
from harness.process import wait_until_idle
from harness.trial import Trial
from harness.updates import UPDATE_RATE, write_updates

Deploy = Callable[[Path], AbstractContextManager[Deployment]]

# The writer outlasts the searches, whichever starts first.
OVERLAP_SECONDS = 0.2


def measure_live(program: Program, trial: Trial) -> None:
    updates = [
        write_updates(trial.scratch / f"updates-{n}", trial.corpus, trial.effort.update_seconds, n)
        for n in range(trial.effort.rounds)
    ]
    _measure(program, trial, ENGINE, program.serve, updates)
    _measure(program, trial, CLUSTER, program.cluster, updates)


def _update(program: Program, trial: Trial, deployment: Deployment, updates: Path) -> Any:
    """Writes from a process of its own, so that the searching client's gRPC is not disturbed."""
    seconds = trial.effort.update_seconds + OVERLAP_SECONDS
    report = program.run(
        *("bench", *deployment.target, "--json", "--seconds", seconds),
        *("--queries", trial.log("probe", ["probe"]), "--rate", 20),
        *("--updates", updates, "--update-rate", UPDATE_RATE),
    )
    return {key: value for key, value in json.loads(report).items() if key.startswith("update")}


def _measure(
    program: Program, trial: Trial, engine: str, deploy: Deploy, updates: list[Path]
) -> None:
    effort, workload = trial.effort, trial.workloads["served"]
    directory = make_empty_directory(trial.scratch / "live")
    with deploy(make_empty_directory(directory / "idle")) as loading:
        program.index(trial, loading.target)
        wait_until_idle(loading.processes, effort.quiet_seconds)
    copied(directory / "idle", directory / "updated")

    with deploy(directory / "idle") as idle, deploy(directory / "updated") as updated:

        def search(deployment: Deployment, seconds: float, *, warm: bool = True) -> Any:
            flags = (*deployment.target, "--seconds", seconds)
            return program.bench(trial, workload, flags, warm=warm)

        def search_idle() -> Any:
            wait_until_idle([*idle.processes, *updated.processes], effort.quiet_seconds)
            return search(idle, effort.idle_seconds)

        def search_during(updates: Path) -> Any:
            with ThreadPoolExecutor() as pool:
                writer = pool.submit(_update, program, trial, updated, updates)
                report = search(updated, effort.update_seconds, warm=False)
                return report | writer.result()

        search(updated, effort.idle_seconds)
        idle_reports, live_reports = [search_idle()], []
        for file in updates:
            live_reports.append(search_during(file))
            idle_reports.append(search_idle())
        trial.corpus.check_count(engine, program.documents(updated.target))
    shutil.rmtree(directory)

    trial.record_rounds(engine, workload.named("idle"), idle_reports)
    slowest = min(report["updateRate"] for report in live_reports)
    trial.record_rounds(engine, workload.named("live"), live_reports, updateRate=slowest)
