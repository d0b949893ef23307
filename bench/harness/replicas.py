"""The command line of bench/replicas, and its two measurements."""

import argparse
import contextlib
import itertools
import json
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from harness.corpus import load_corpus
from harness.display import number
from harness.fieldstone_program import Program, target_of
from harness.options import add_common_options, existing_file, positive
from harness.process import Argument, BenchError, Server, progress, run_as
from harness.relay import relay_to
from harness.replica_cluster import Cluster, addresses_of, running_kafka

DELAY_SECONDS = 0.05
MAX_P99_RATIO = 2
CONNECTIONS = 8
LOADS: Mapping[str, Sequence[Argument]] = {"1,000 a second": ("--rate", 1000), "flat out": ()}
IDLE_SECONDS = 2


class Bench:
    """The program, the documents and the queries."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.program = Program(options.binary, options.work / "fieldstone.log")
        self.scratch = scratch
        self._options = options
        self._documents = scratch / "documents.jsonl"
        corpus = load_corpus(options.work, 1)
        with corpus.path.open("rb") as lines, self._documents.open("wb") as sample:
            every = max(1, corpus.documents // options.documents)
            sample.writelines(itertools.islice(lines, 0, every * options.documents, every))

    def fill(self, broker: Server) -> None:
        self.program.run("index", *target_of(broker), self._documents)
        self.program.run("compact", *target_of(broker))

    def search(self, broker: Server, *flags: Argument, warm_up: bool = False) -> Any:
        """Returns the report of `fieldstone bench`, which fails if any search does."""
        return json.loads(
            self.program.run(
                *("bench", *target_of(broker), "--json", "--plain", "--connections", CONNECTIONS),
                *("--queries", self._options.warmup if warm_up else self._options.queries),
                *("--seconds", 1 if warm_up else self._options.seconds, *flags),
            )
        )


def print_table(rows: Sequence[Sequence[str]]) -> None:
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print(f"| {' | '.join(row)} |")


def measure_slow_replica(bench: Bench, options: argparse.Namespace) -> None:
    with contextlib.ExitStack() as stack:
        kafka = stack.enter_context(running_kafka(bench.scratch / "kafka"))
        cluster = stack.enter_context(Cluster(bench.program, bench.scratch / "slow", kafka))
        servers = cluster.start_shards(options.shards, copies=2)
        relay = stack.enter_context(relay_to(servers[0][0].port))
        (_, healthy), *others = addresses = addresses_of(servers)
        direct = cluster.start_broker(addresses)
        bench.fill(direct)
        slowed = cluster.start_broker([[relay.address, healthy], *others])

        def search(broker: Server, *flags: Argument) -> Any:
            """The delay begins with the timed queries, so the broker has to find it out."""
            relay.delay_seconds = 0
            bench.search(broker, warm_up=True)
            relay.delay_seconds = DELAY_SECONDS
            return bench.search(broker, *flags)

        rows = [["Load", "Replicas", "Queries/s", "p50 µs", "p99 µs", "p99 ratio"]]
        for load, flags in LOADS.items():
            progress(f"searching, {load}")
            rounds = [
                (search(direct, *flags), search(slowed, *flags)) for _ in range(options.rounds)
            ]
            before, after = (
                [median(report[key] for report in reports) for key in ("qps", "p50Us", "p99Us")]
                for reports in zip(*rounds, strict=True)
            )
            ratio = after[-1] / before[-1]
            verdict = "met" if ratio <= MAX_P99_RATIO else "missed"
            if before[-1] * MAX_P99_RATIO > DELAY_SECONDS * 1e6:
                verdict = "but the machine is too busy for the delay to show"
            rows.append([load, "all sound", *map(number, before), ""])
            rows.append([load, "one slowed", *map(number, after), f"{ratio:.2f}x, {verdict}"])

        control = search(cluster.start_broker([[relay.address], *others]))
        if control["p50Us"] < DELAY_SECONDS * 1e6:
            raise BenchError("the slowed replica alone answers sooner than its delay")
    print_table(rows)


def measure_fan_out(bench: Bench, options: argparse.Namespace) -> None:
    rows = [["Shards", "Broker CPU µs a query", "Queries/s", "Idle CPU", "Resident MB"]]
    with contextlib.ExitStack() as stack:
        kafka = None
        if options.replicas:
            kafka = stack.enter_context(running_kafka(bench.scratch / "kafka"))
        for shards in options.shards:
            progress(f"searching {shards} shards")
            with Cluster(bench.program, bench.scratch / f"of-{shards}", kafka) as cluster:
                servers = cluster.start_shards(shards, copies=options.replicas or 1)
                broker = cluster.start_broker(addresses_of(servers))
                bench.fill(broker)
                bench.search(broker, warm_up=True)
                start = broker.cpu_seconds()
                report = bench.search(broker)
                end = broker.cpu_seconds()
                time.sleep(IDLE_SECONDS)
                rows.append(
                    [
                        str(shards),
                        number((end - start) / report["queries"] * 1e6),
                        number(report["qps"]),
                        f"{(broker.cpu_seconds() - end) / IDLE_SECONDS:.1%}",
                        number(broker.resident_bytes() / 1e6),
                    ]
                )
                for server in itertools.chain(*servers):
                    server.kill()
    print_table(rows)


def parse_options() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    add_common_options(common)
    add = common.add_argument
    add("--queries", type=existing_file, required=True, metavar="FILE", help="id<TAB>text lines")
    add("--warmup", type=existing_file, required=True, metavar="FILE", help="a different log")
    add("--documents", type=positive, default=40_000, metavar="N", help="default: %(default)s")
    add("--seconds", type=positive, default=5, metavar="N", help="of each run; default: 5")

    parser = argparse.ArgumentParser("bench/replicas", description="Measures a cluster's brokers.")
    verbs = parser.add_subparsers(required=True)
    slow = verbs.add_parser("slow", parents=[common], help="latency with a replica 50 ms slower")
    slow.add_argument("--shards", type=positive, default=3, metavar="N", help="default: 3")
    slow.add_argument("--rounds", type=positive, default=3, metavar="N", help="default: 3")
    slow.set_defaults(measure=measure_slow_replica)
    fan_out = verbs.add_parser("fan-out", parents=[common], help="the broker's cost for each query")
    add = fan_out.add_argument
    add("--shards", type=positive, nargs="+", default=[1, 2, 4, 8, 16, 32, 64], metavar="N")
    add("--replicas", type=positive, metavar="N", help="of each shard; default: no Kafka")
    fan_out.set_defaults(measure=measure_fan_out)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    options.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        options.measure(Bench(options, Path(scratch).resolve()), options)


if __name__ == "__main__":
    run_as("bench/replicas", main)
