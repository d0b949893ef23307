"""Measures Fieldstone through its command line: embedded, as one server and as a cluster."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from harness.corpus import Corpus
from harness.deleted import measure_deleted
from harness.fieldstone_features import measure_features
from harness.fieldstone_program import (
    CLUSTER,
    ENGINE,
    Program,
    Target,
    get_in_memory_target,
    target_of,
)
from harness.fieldstone_recovery import CrashableFieldstone
from harness.files import disk_bytes, make_empty_directory, preloaded
from harness.growth import measure_growth
from harness.live import measure_live
from harness.overlap import OTHER_FORMULA
from harness.process import Argument, seconds_of
from harness.queries import Workload
from harness.recovery import measure_recovery
from harness.trial import OPERATORS, TOP_K, Reference, Trial

AS_INGESTED = "fieldstone-as-ingested"
EMBEDDED_SEARCHES = {"query", "extras", "operators", "deleted"}


class Fieldstone:
    """Always indexes afresh, since the binary changes between runs. The last indexes are kept."""

    def __init__(self, work: Path, binary: Path | None, reference: Reference) -> None:
        self._work = work
        self._program = Program(binary, work / "fieldstone.log")
        self._reference = reference

    @property
    def version(self) -> str:
        return f"Fieldstone, binary with SHA-256 {self._program.digest}"

    def prepare(self, corpus: Corpus, parts: Collection[str]) -> None:
        """Nothing is kept between runs."""

    def measure(self, trial: Trial) -> None:
        if {"index", *EMBEDDED_SEARCHES} & {*trial.parts}:
            self._measure_embedded(trial)
        if {"ingest", "serve"} & {*trial.parts}:
            self._measure_server(trial)
        if "cluster" in trial.parts:
            self._measure_cluster(trial)
        if "live" in trial.parts:
            measure_live(self._program, trial)
        if "growth" in trial.parts:
            measure_growth(self._program, trial)
        if "recovery" in trial.parts:
            crashable = CrashableFieldstone(self._program, trial)
            measure_recovery(ENGINE, crashable, trial, trial.effort.rounds)
        if "features" in trial.parts:
            measure_features(self._program, trial)

    def _measure_embedded(self, trial: Trial) -> None:
        data = self._new_directory("embedded", trial)
        default_memory = ("--data", data)
        target = (*default_memory, *get_in_memory_target(trial))
        self._index(trial, ENGINE, "index", (*default_memory, "--no-merge"), "--shards", 1)
        if not EMBEDDED_SEARCHES & {*trial.parts}:
            return
        for workload in trial.select("extras", "top10"):
            self._time(trial, AS_INGESTED, workload, (*target, "--no-merge"))
        self._compact(trial, ENGINE, target)
        self._check_hits(trial, ENGINE, target)
        for workload in trial.select("query", *TOP_K) + trial.select("extras", "top10-two-threads"):
            self._time(trial, ENGINE, workload, target)
        for workload in trial.select("extras", "top10"):
            self._time(trial, f"{ENGINE}-site", workload, (*target, "--profile", "site"))
            self._time(trial, f"{ENGINE}-1g", workload, default_memory)
            for simd in ("avx2", "portable"):
                self._time(trial, f"{ENGINE}-{simd}", workload, target, {"FIELDSTONE_SIMD": simd})
        for workload in trial.select("operators", *OPERATORS):
            hits = self._program.hits(trial, workload.sample, *target)
            reference = self._reference.operator_hits(trial, workload)
            trial.check_hits(ENGINE, hits, reference, OTHER_FORMULA, workload)
            self._time(trial, ENGINE, workload, target)
        if "deleted" in trial.parts:
            measure_deleted(self._program, trial, data)

    def _measure_server(self, trial: Trial) -> None:
        program, data = self._program, self._new_directory("served", trial)
        with program.serve(data, *get_in_memory_target(trial), "--no-merge") as loading:
            self._index(trial, ENGINE, "ingest", loading.target)
            if "serve" not in trial.parts:
                return
            self._time(trial, AS_INGESTED, trial.workloads["served"], loading.target)
            program.run("compact", *loading.target)
        trial.record(ENGINE, "disk", bytes=disk_bytes(preloaded(data)))

        with program.launch("serve", "--data", data, *get_in_memory_target(trial)) as server:
            target = target_of(server)
            search = ("search", *target, "--plain", "--", trial.sample[0])
            trial.record(ENGINE, "start", seconds=server.wait_for(lambda: program.run(*search)))
            self._time(trial, ENGINE, trial.workloads["first-queries"], target, warm=False)
            self._check_hits(trial, ENGINE, target)
            self._time(trial, ENGINE, trial.workloads["served"], target)
            trial.record(ENGINE, "memory", bytes=server.resident_bytes())
            self._time(trial, ENGINE, trial.workloads["paced"], target)

    def _measure_cluster(self, trial: Trial) -> None:
        data = self._new_directory("cluster", trial)
        with self._program.cluster(data) as cluster:
            self._index(trial, CLUSTER, "ingest", cluster.target)
            self._compact(trial, CLUSTER, cluster.target)
            self._check_hits(trial, CLUSTER, cluster.target)
            for workload in trial.select("cluster", "served", "paced"):
                self._time(trial, CLUSTER, workload, cluster.target)
        shutil.rmtree(data)

    def _index(
        self, trial: Trial, engine: str, measurement: str, target: Target, *flags: Argument
    ) -> None:
        seconds = self._program.index(trial, target, *flags)
        trial.record_indexing(engine, measurement, trial.corpus.documents, seconds)

    def _compact(self, trial: Trial, engine: str, target: Target) -> None:
        seconds = seconds_of(lambda: self._program.run("compact", *target))
        trial.record(engine, "compact", seconds=seconds)

    def _time(
        self,
        trial: Trial,
        engine: str,
        workload: Workload,
        flags: Sequence[Argument],
        env: Mapping[str, str] | None = None,
        *,
        warm: bool = True,
    ) -> None:
        report = self._program.bench(trial, workload, flags, env, warm=warm)
        trial.record_load(engine, workload, report)

    def _check_hits(self, trial: Trial, engine: str, target: Target) -> None:
        hits = self._program.hits(trial, trial.sample, *target, "--plain")
        trial.check_hits(engine, hits, self._reference.combined_hits(trial), OTHER_FORMULA)

    def _new_directory(self, name: str, trial: Trial) -> Path:
        return make_empty_directory(self._work / f"indexes/fieldstone-{name}-{trial.corpus.scale}")
