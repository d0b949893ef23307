"""Runs rounds of mixed work, and checks that the servers' memory and open files stay flat."""

import itertools
import statistics
import time
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from harness.process import Argument, BenchError, progress
from stress_tests import texts
from stress_tests.subject import Subject

ROUND_SECONDS = 5
UPDATED_DOCUMENTS = 20_000
# What the last third of a run may have over the middle third: a share, and a little besides.
GROWTH = 0.05
SLACK = {"MiB resident": 8, "open files": 8}
MIN_ROUNDS = 6


def growth(samples: Sequence[float], slack: float) -> str | None:
    """Describes a rise that is too large. The first third is left for caches to fill."""
    third = len(samples) // 3
    before, after = statistics.median(samples[third:-third]), statistics.median(samples[-third:])
    return (
        f"rose from {before:.0f} to {after:.0f}" if after > before * (1 + GROWTH) + slack else None
    )


class Round:
    """Searches of every kind under steady updates, other calls, and a rush that is refused."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        directory = subject.directory
        self._words = texts.write_queries(directory / "words", 2, 5000)
        self._phrases = texts.write_queries(directory / "phrases", 4, 6, '"{}"')
        self._updates = texts.write_documents(
            directory / "updates.jsonl", UPDATED_DOCUMENTS, seed=2
        )
        self._few = texts.write_documents(directory / "few.jsonl", 200, seed=3)

    def run(self, number: int) -> None:
        updates = ("--updates", self._updates, "--update-rate", 300)
        refined = ("--filter", f"lot < {number % 1000}", "--facet", "category")
        with ThreadPoolExecutor() as pool:
            jobs = [
                pool.submit(self._search, 300, *updates),
                pool.submit(self._search, 30, *refined, "--snippet", "body"),
                pool.submit(self._other_calls, number),
            ]
        for job in jobs:
            job.result()
        run_burst = ("--connections", 256, "--seconds", 0.3, "--timeout", "50ms")
        self._subject.bench(self._phrases, *run_burst)

    def _search(self, rate: int, *flags: Argument) -> None:
        pace = ("--rate", rate, "--connections", 8, "--seconds", ROUND_SECONDS)
        figures = self._subject.bench(self._words, *pace, *flags)
        if figures["errors"] or figures.get("updateErrors"):
            raise BenchError(figures["complaint"])

    def _other_calls(self, number: int) -> None:
        subject = self._subject
        subject.run("index", "--collection", f"passing-{number}", self._few)
        subject.run("dump", "--collection", f"passing-{number}")
        subject.run("collection", "delete", f"passing-{number}")
        subject.run("delete", *range(number % 100, 200, 10))
        subject.run("index", self._few)
        subject.run("search", "--paginate", "--explain", "--timings", f"w{number}")
        subject.run("search", "--prefix", "--set", f"k1={1 + number / 1000}", f"w1 w{number}")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(f"http://{subject.http_address}/v1/GetStatus", data=b"{}").close()
        opener.open(f"http://{subject.metrics_address}/metrics").close()


def run(subject: Subject, minutes: float) -> list[str]:
    """Prints a line a round, and returns what was not flat."""
    work = Round(subject)
    series: dict[tuple[str, str], list[float]] = {
        (name, unit): [] for name in subject.servers for unit in SLACK
    }
    progress(f"soaking for {minutes:g} minutes")
    print("seconds", *(f"{name}: {unit}" for name, unit in series), sep="\t")
    start = time.monotonic()
    for number in itertools.count():
        if number >= MIN_ROUNDS and time.monotonic() - start > 60 * minutes:
            break
        work.run(number)
        for name, server in subject.servers.items():
            series[name, "MiB resident"].append(server.resident_bytes() >> 20)
            series[name, "open files"].append(server.open_files())
        latest = (samples[-1] for samples in series.values())
        print(round(time.monotonic() - start), *latest, sep="\t", flush=True)
    rises = {key: growth(samples, SLACK[key[1]]) for key, samples in series.items()}
    return [f"{name}: {unit} {rise}" for (name, unit), rise in rises.items() if rise]
