"""Measures embedded searches after many documents are deleted."""

import json
import random
from pathlib import Path
from typing import Any

from harness.fieldstone_program import ENGINE, Program, get_in_memory_target
from harness.files import copied
from harness.process import BenchError
from harness.trial import Trial

DELETED_SHARE = 0.3


def measure_deleted(program: Program, trial: Trial, whole: Path) -> None:
    """Works on copies of `whole`, a compacted index of the corpus."""
    ids = _write_ids(trial)
    deleted = copied(whole, trial.scratch / "deleted")
    program.run("delete", "--data", deleted, "--no-merge", "--ids", ids)
    merged = copied(deleted, trial.scratch / "deleted-merged")
    program.run("compact", "--data", merged)
    _check(program, trial, set(ids.read_text(encoding="utf-8").splitlines()), deleted, merged)

    # Each round is a new process, to which every query is unseen.
    directories = {"before-deleting": whole, "deleted": deleted, "deleted-merged": merged}
    workload = trial.workloads["top10"]
    reports: dict[str, list[Any]] = {name: [] for name in directories}
    for _ in range(trial.effort.brief_rounds):
        for name, directory in directories.items():
            flags = ("--data", directory, "--no-merge", *get_in_memory_target(trial))
            reports[name].append(program.bench(trial, workload, flags))
    for name, rounds in reports.items():
        trial.record_rounds(ENGINE, workload.named(name), rounds)


def _write_ids(trial: Trial) -> Path:
    total, path = trial.corpus.documents, trial.scratch / "deleted-ids"
    chosen = set(random.Random(1).sample(range(total), round(total * DELETED_SHARE)))
    with trial.corpus.path.open("rb") as lines, path.open("w", encoding="utf-8") as out:
        out.writelines(f"{json.loads(line)['id']}\n" for n, line in enumerate(lines) if n in chosen)
    return path


def _check(program: Program, trial: Trial, gone: set[str], deleted: Path, merged: Path) -> None:
    left = program.documents(("--data", deleted))
    if left != trial.corpus.documents - len(gone):
        raise BenchError(f"{left} documents are left after deleting {len(gone)}")
    before, after = (
        program.hits(trial, trial.sample, "--data", data, "--plain") for data in (deleted, merged)
    )
    if before != after:
        raise BenchError("merging away deleted documents changed the hits")
    if any(gone.intersection(ids) for ids in before):
        raise BenchError("a search returned a deleted document")
