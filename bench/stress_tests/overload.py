"""Offers a server five times the searches that it can answer, whatever it does with them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness.process import progress
from stress_tests.subject import Subject
from stress_tests.texts import write_queries

FACTOR = 5
MIN_GOODPUT = 0.8
# An answer that takes longer is of no use.
TIMEOUT = ("--timeout", "250ms")
# Below this the load generator, which shares the cores, has not kept up.
MIN_FACTOR = 0.95 * FACTOR


@dataclass(frozen=True)
class Workload:
    words: int
    among: int
    form: str = "{}"
    flags: Sequence[str] = ()


# Each fills another queue: the rankers', the fetchers', and twice the event loops'.
WORKLOADS = {
    "phrases": Workload(4, 6, '"{}"', ("--count",)),
    "snippets": Workload(2, 2000, flags=("--snippet", "body", "--k", "100")),
    "long": Workload(12, 300),
    "cheap": Workload(2, 20_000),
}


@dataclass(frozen=True)
class Result:
    """Rates are a second."""

    peak: float
    offered: float
    goodput: float
    p99_ms: float
    # Of cheap searches that were sent meanwhile.
    bystander_p99_ms: float
    bystander_errors: int
    # At half the peak, straight afterwards.
    recovery_p99_ms: float
    recovery_errors: int

    @property
    def was_offered(self) -> bool:
        return self.offered >= MIN_FACTOR * self.peak

    def misses(self) -> list[str]:
        misses = []
        if self.was_offered and self.goodput < MIN_GOODPUT * self.peak:
            misses.append(f"goodput fell to {self.goodput / self.peak:.0%} of its peak")
        if self.recovery_errors:
            misses.append(f"{self.recovery_errors} searches failed after the overload")
        return misses

    def row(self) -> str:
        cells = (
            f"{self.peak:,.0f}",
            f"{self.offered / self.peak:.1f}x" + ("" if self.was_offered else " (too little)"),
            f"{self.goodput / self.peak:.0%}",
            f"{self.p99_ms:.0f} ms",
            f"{self.bystander_p99_ms:.1f} ms, {self.bystander_errors} failed",
            f"{self.recovery_p99_ms:.1f} ms, {self.recovery_errors} failed",
        )
        return " | ".join(cells)


def measure(subject: Subject, name: str, seconds: float) -> Result:
    workload = WORKLOADS[name]
    queries = write_queries(subject.directory / name, workload.words, workload.among, workload.form)
    cheap = write_queries(subject.directory / "bystander", 2, 20_000)
    flags = (*workload.flags, *TIMEOUT)
    peak = max(
        subject.bench(queries, *flags, "--connections", count, "--seconds", seconds / 3)["qps"]
        for count in (2, 8, 32)
    )
    run_burst = ("--connections", 512, "--rate", FACTOR * peak, "--seconds", seconds)
    trickle = ("--connections", 16, "--rate", 50, "--seconds", seconds)
    calm = ("--connections", 64, "--rate", peak / 2, "--seconds", 2)
    with ThreadPoolExecutor() as pool:
        bystanders = pool.submit(subject.bench, cheap, *TIMEOUT, *trickle)
        overloaded = subject.bench(queries, *flags, *run_burst)
        recovered = subject.bench(queries, *flags, *calm)
    return Result(
        peak=peak,
        offered=overloaded["queries"] / overloaded["seconds"],
        goodput=overloaded["qps"],
        p99_ms=overloaded["p99Us"] / 1000,
        bystander_p99_ms=bystanders.result()["p99Us"] / 1000,
        bystander_errors=bystanders.result()["errors"],
        recovery_p99_ms=recovered["p99Us"] / 1000,
        recovery_errors=recovered["errors"],
    )


def run(subject: Subject, workloads: Sequence[str], seconds: float) -> list[str]:
    """Prints a table, and returns the targets that were missed."""
    results = {}
    for name in workloads:
        progress(f"overloading with {name}")
        results[name] = measure(subject, name, seconds)
    print("| Workload | Peak a second | Offered | Goodput | p99 | Cheap, meanwhile | Afterwards |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for name, result in results.items():
        print(f"| {name} | {result.row()} |")
    misses = [f"{name}: {miss}" for name, result in results.items() for miss in result.misses()]
    if not any(result.was_offered for result in results.values()):
        misses.append(f"no workload could be offered at {FACTOR} times its peak")
    for name, server in subject.servers.items():
        peak, budget = server.peak_bytes(), subject.memory_bytes
        print(f"{name}: at most {peak >> 20} MiB resident, of a budget of {budget >> 20} MiB")
        if peak > budget:
            misses.append(f"{name} passed its memory budget")
    return misses
