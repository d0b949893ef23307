"""Sets up each size of each shape, and times the chosen cells on it."""

import contextlib
import itertools
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from feature_matrix import wire
from feature_matrix.fieldstone_side import FieldstoneSide, serving
from feature_matrix.figures import HTTP, LARGE, OPENSEARCH, SMALL, Cell, Figures
from feature_matrix.gaps import duration
from feature_matrix.opensearch_side import OpenSearchSide
from feature_matrix.packages import Packages
from feature_matrix.rows import get_measurers
from feature_matrix.shapes import PROSE, Data, Shape, Source
from feature_matrix.stage import Kind, Row, RunBudget, Stage
from feature_matrix.texts import QueryVocabulary
from harness.fieldstone_program import Program
from harness.files import make_empty_directory
from harness.opensearch_index import COMPILER_THREADS
from harness.opensearch_node import node_directory, running_node
from harness.process import BenchError, Server, progress, wait_until_idle

WARMUP_LOADS = 6
# Of the time of a round, in which the JIT compiler is at work.
QUIET_COMPILER_SHARE = 0.1


@contextlib.contextmanager
def opensearch_node(work: Path) -> Iterator[Server]:
    directory = node_directory(work)
    (directory / "matrix").mkdir(exist_ok=True)
    with running_node(directory, directory / "matrix") as node:
        health = "/_cluster/health?wait_for_status=green"
        node.wait_for(lambda: wire.ask(node.port, health, method="GET"))
        yield node


@dataclass
class Runner:
    source: Source
    log: Sequence[str]
    program: Program
    node: Server | None
    packages: Packages | None
    effort: RunBudget
    rows: Sequence[Row]
    systems: Collection[str]
    interfaces: Collection[str]
    failures: list[str] = field(default_factory=list)
    _materials: dict[str, QueryVocabulary] = field(default_factory=dict)

    def measure(self, shape: Shape, size: str, figures: Figures, path: Path) -> None:
        """Saves each figure at once. A cell that fails loses its old figure, and others go on."""
        cells = [
            (row, Cell(shape.name, size, row.name, system, interface))
            for row in self.rows
            for system, interface in get_measurers(row, shape)
            if system in self.systems and interface in self.interfaces
        ]
        if not cells:
            return
        with self._stage(shape, size) as stage:
            figures.contents[shape.name] = Data.of(self.source, shape, LARGE).description
            for row, cell in cells:
                figures.timings.pop(cell, None)
                make_empty_directory(stage.scratch)
                try:
                    timing = row.ways[cell.system, cell.interface](stage)
                except BenchError as error:
                    self.failures.append(" ".join(cell))
                    progress(f"FAILED: {' '.join(cell)}: {error}")
                else:
                    figures.timings[cell] = timing
                    progress(f"{' '.join(cell)}: {duration(timing.seconds)}")
                figures.save(path)

    def warm_up(self, node: Server, most_seconds: float) -> None:
        """Has OpenSearch do its rows on other queries, until its JIT compiler is nearly idle."""
        deadline = time.monotonic() + most_seconds
        with self._stage(PROSE, SMALL) as stage:
            peer = stage.opensearch
            for _ in range(WARMUP_LOADS):
                with peer.spare() as name:
                    peer.time_load([name], peer.load_calls(name, stage.data.lines))
            self._warm_up(stage, [Kind.JOB])
        with self._stage(PROSE, SMALL) as stage:  # The jobs have changed the other's documents.
            for seed in itertools.count():
                start, compiled = time.monotonic(), node.thread_cpu_seconds(COMPILER_THREADS)
                self._warm_up(replace(stage, seed=str(seed)), [Kind.SEARCH, Kind.CALL])
                compiling = node.thread_cpu_seconds(COMPILER_THREADS) - compiled
                share = compiling / (time.monotonic() - start)
                progress(f"OpenSearch warm-up: the compiler worked {share:.0%} of the time")
                if 0 <= share < QUIET_COMPILER_SHARE:
                    return
                if time.monotonic() > deadline:
                    progress("WARNING: OpenSearch is still compiling, so its times may be long")
                    return

    def _warm_up(self, stage: Stage, kinds: Collection[Kind]) -> None:
        for row in self.rows:
            if row.kind in kinds and (way := row.ways.get((OPENSEARCH, HTTP))):
                try:
                    way(stage)
                except BenchError as error:
                    progress(f"WARNING: OpenSearch's warm-up failed at {row.name}: {error}")

    @contextlib.contextmanager
    def _stage(self, shape: Shape, size: str) -> Iterator[Stage]:
        data = Data.of(self.source, shape, size)
        with contextlib.ExitStack() as stack:
            made = tempfile.TemporaryDirectory(prefix="scratch-", dir=self.source.work)
            directory = Path(stack.enter_context(made))
            served = stack.enter_context(serving(self.program, directory / "served"))
            servers = [served.server, *([self.node] if self.node else [])]

            def wait_until_settled() -> None:
                wait_until_idle(servers, self.effort.quiet_seconds)

            ours = FieldstoneSide(
                self.program, served, data, directory / "embedded", wait_until_settled
            )
            peer = (
                OpenSearchSide(self.node, self.node.port, data, wait_until_settled)
                if self.node
                else None
            )
            if peer:
                peer.drop_temporary_indexes()
                stack.callback(peer.drop_temporary_indexes)
            if shape.name not in self._materials:
                small = Data.of(self.source, shape, SMALL)
                self._materials[shape.name] = QueryVocabulary.of(
                    small, self.log, ours.stop_words_in
                )
            material = self._materials[shape.name]
            scratch = make_empty_directory(directory / "scratch")
            yield Stage(data, material, ours, peer, self.packages, self.effort, scratch)
