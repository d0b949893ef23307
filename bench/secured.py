#!/usr/bin/env python3
"""Measures what TLS and API keys cost in throughput, for `serve` and for a cluster.

The cluster also has mutual TLS and a key between its broker and shards. Plain and secured servers
take turns on the same data. The client shares their processors, so its own TLS counts too.
"""

import argparse
import contextlib
import json
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.fieldstone_program import Program
from harness.process import Argument, Server, run, wait_until_idle
from harness.tools import BENCH
from harness.trial import SHARDS

GREATEST_COST = 0.2


@dataclass(frozen=True)
class Flags:
    client: Sequence[Argument] = ()
    public: Sequence[Argument] = ()
    shard: Sequence[Argument] = ()
    broker: Sequence[Argument] = ()


def make_secrets(program: Program, work: Path) -> Flags:
    run(BENCH.parent / "deploy/make-certificates", work)
    # The client's key needs every check: of its scope, its collection and its rate.
    limits = ("--collection", "default", "--rate", "1000000")
    for name, flags in ("client", limits), ("broker", ("--scope", "admin")):
        key = program.run("key", "create", name, "--keys", work / "keys", *flags)
        (work / f"{name}.key").write_text(key)
    keys = ("--keys", work / "keys")
    node = ("--node-cert", work / "node.pem", "--node-key", work / "node.key")
    mutual = (*node, "--node-ca", work / "node-ca.pem")
    return Flags(
        client=("--tls-ca", work / "ca.pem", "--api-key-file", work / "client.key"),
        public=("--tls-cert", work / "server.pem", "--tls-key", work / "server.key", *keys),
        shard=(*mutual, *keys),
        broker=(*mutual, "--shard-api-key-file", work / "broker.key"),
    )


@contextlib.contextmanager
def deploy(program: Program, layout: str, data: Path, flags: Flags) -> Iterator[list[Server]]:
    """Yields the servers, the one that clients call first."""
    with contextlib.ExitStack() as stack:

        def start(*arguments: Argument) -> Server:
            server = stack.enter_context(program.launch(*arguments))
            server.wait_for()
            return server

        if layout == "serve":
            yield [start("serve", "--data", data, *flags.public)]
            return
        shards = [
            start("shard", "--data", data / f"shard-{n}", *flags.shard) for n in range(SHARDS)
        ]
        addresses = [word for shard in shards for word in ("--shard", shard.address)]
        yield [start("broker", *addresses, *flags.public, *flags.broker), *shards]


def measure(
    program: Program, servers: Sequence[Server], flags: Flags, options: argparse.Namespace
) -> tuple[float, float]:
    """Returns queries a second, and the servers' microseconds of processor time for each."""
    bench = ("bench", "--server", servers[0].address, *flags.client, "--json", "--plain")
    load = ("--queries", options.queries, "--connections", options.connections, "--seconds")
    program.run(*bench, *load, options.seconds / 2)
    wait_until_idle(servers, 0.5)
    before = sum(server.cpu_seconds() for server in servers)
    report = json.loads(program.run(*bench, *load, options.seconds))
    used = sum(server.cpu_seconds() for server in servers) - before
    return report["qps"], 1e6 * used / report["queries"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="documents, as JSON Lines")
    parser.add_argument("--queries", type=Path, required=True, help="lines of id<TAB>text")
    parser.add_argument("--binary", type=Path, help="instead of running scripts/build")
    parser.add_argument("--connections", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=4, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=3, help="the median is reported")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        program = Program(options.binary, work / "servers.log")
        program.run("index", "--data", work / "data", "--shards", SHARDS, options.corpus)
        program.run("compact", "--data", work / "data")
        variants = {"plain": Flags(), "secured": make_secrets(program, work)}
        for layout in "serve", "cluster":
            samples: dict[str, list[tuple[float, float]]] = {name: [] for name in variants}
            for _ in range(options.rounds):
                for name, flags in variants.items():
                    with deploy(program, layout, work / "data", flags) as servers:
                        samples[name].append(measure(program, servers, flags, options))
            rates = {}
            for name, pairs in samples.items():
                rates[name], cpu = map(statistics.median, zip(*pairs, strict=True))
                print(
                    f"{layout}, {name}: {rates[name]:,.0f} queries/s, {cpu:.0f} µs of server each"
                )
            cost = 1 - rates["secured"] / rates["plain"]
            verdict = "met" if cost < GREATEST_COST else "MISSED"
            print(f"{layout}: costs {cost:.1%} of throughput; under {GREATEST_COST:.0%}: {verdict}")


if __name__ == "__main__":
    main()
