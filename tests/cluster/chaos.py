"""Runs a replicated cluster through faults, and checks what its clients saw."""

import argparse
import itertools
import os
import pickle
import random
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from . import checker, documents, kafka
from .deployment import Deployment, Server
from .faults import LONG, SHORT, Faults, killed
from .history import History, shard_of
from .network import Network, get_sandbox_error, sandbox
from .process import Process, start
from .topics import EAGER_COMPACTION, Topics
from .workload import COLLECTION, WATCHED, Workload

BROKERS = 2
SHARDS = 3
KAFKA_NODES = 3
NO_NAMESPACES = 77
BREACHES_SHOWN = 3
# Past the time-outs of brokers and replicas.
LINGER_SECONDS = 12
# Kafka notices a lost node sooner than it would by default.
KAFKA_SETTINGS = {
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "4000",
    "replica.lag.time.max.ms": "10000",
}

Step = Callable[[Faults], None]


def plan(short: bool, only: Sequence[str], chance: random.Random) -> list[Step]:
    if only:
        return [getattr(Faults, name) for name in only]
    if short:
        return [*chance.sample(SHORT, len(SHORT)), Faults.reshard]
    afterwards = (Faults.kill_writer, Faults.wipe_replica, Faults.restart_fieldstone)
    return [*chance.sample(LONG, len(LONG)), Faults.reshard_twice, *afterwards]


def start_kafka(directory: Path, network: Network) -> tuple[list[Process], str]:
    """Returns the nodes, and their addresses as `bootstrap.servers`."""
    names = [f"kafka{number}" for number in range(KAFKA_NODES)]
    controllers = [f"{name}:9093" for name in names]
    nodes = [
        kafka.Node(directory / name, name, 9092, controllers, number, KAFKA_SETTINGS)
        for number, name in enumerate(names)
    ]
    processes = [
        Process(node.host, [*network.add_host(node.host), *node.prepare()], node.log, kafka.STARTED)
        for node in nodes
    ]
    start(*processes)
    return processes, ",".join(node.address for node in nodes)


def record_final_answers(cluster: Deployment, workload: Workload, history: History) -> None:
    """Asks each replica with its twin killed, and a fresh single shard with the same documents."""
    cluster.brokers[0].client.call("RefreshCollection", name=COLLECTION)
    contents = workload.read_everything(cluster.brokers[0].client)
    count = history.grown_shards or history.shards
    sizes = Counter(shard_of(document, count) for document in contents)
    for side in range(2):
        cluster.wait_until_healthy()
        with killed(*(shard[1 - side] for shard in cluster.shards)):
            for broker in cluster.brokers:
                workload.read_everything(broker.client)
                way = f"replicas {'ab'[side]} through {broker.name}"
                history.answers[way] = documents.answers(broker.client, COLLECTION)
            client = cluster.brokers[0].client
            problems = client.call("CheckCollection", name=COLLECTION).problems
            assert not problems, problems
            # This also proves that the checker knows which shard an id is on.
            held = [shard.documents for shard in client.call("GetStatus").shards]
            assert held == [sizes[shard] for shard in range(count)], (held, sizes)

    single = Server(cluster.binary, cluster.directory, "single", "serve")
    start(single)
    documents.create(single.client, COLLECTION, contents)
    history.reference = documents.answers(single.client, COLLECTION)


def run(options: argparse.Namespace, history: History) -> None:
    """The servers that it starts end with the sandbox."""
    directory: Path = options.inside
    network = Network(directory / "network")
    nodes, servers = start_kafka(directory, network)
    settings = {
        "prefix": "chaos",
        "client": {"bootstrap.servers": servers},
        "replication_factor": KAFKA_NODES,
        "topic": EAGER_COMPACTION,
    }
    cluster = Deployment(options.binary, directory, settings, BROKERS, network)
    cluster.add_shards(SHARDS)
    cluster.start()
    workload = Workload([broker.client for broker in cluster.brokers], history, options.seed)
    workload.load()
    cluster.wait_until_healthy()
    chance = random.Random(options.seed)
    linger = 0 if options.short else LINGER_SECONDS
    faults = Faults(cluster, nodes, Topics(servers), network, workload, history, chance, linger)
    with workload.running():
        for step in plan(options.short, options.only, chance):
            step(faults)
    record_final_answers(cluster, workload, history)


def judge(history: History, is_whole_plan: bool) -> bool:
    """Prints a summary, and returns whether every check passed."""
    print(", ".join(f"{count} {what}" for what, count in checker.count_answers(history).items()))
    passed = True
    for check in checker.CHECKS:
        if check is checker.check_operation_counts and not is_whole_plan:
            continue
        breaches = list(itertools.islice(check(history), BREACHES_SHOWN))
        print(f"{'FAILED' if breaches else 'ok':6}  {check.__doc__}")
        print("".join(f"  {breach}\n" for breach in breaches), end="")
        passed = passed and not breaches
    return passed


def inside(options: argparse.Namespace) -> bool:
    history = History(BROKERS, SHARDS, WATCHED)
    finished = False
    try:
        run(options, history)
        finished = True
    except Exception:
        print(f"\nFAILED  The run was cut short.\n{traceback.format_exc()}")
    (options.inside / "history.pickle").write_bytes(pickle.dumps(history))
    return judge(history, is_whole_plan=not options.only) and finished


def outside(options: argparse.Namespace) -> int:
    if reason := get_sandbox_error():
        print(f"Network namespaces cannot be made here, so no fault was tried: {reason}")
        return NO_NAMESPACES
    # The sandbox has no way out to fetch it.
    kafka.install()
    directory = Path(tempfile.mkdtemp(prefix="fieldstone-cluster-"))
    print(f"Seed {options.seed}; logs in {directory}", flush=True)
    again = [*sys.orig_argv, "--seed", str(options.seed), "--inside", str(directory)]
    if subprocess.run([*sandbox(), *again]).returncode != 0:
        print(f"The cluster test failed. The logs, data and history stay in {directory}")
        return 1
    shutil.rmtree(directory)
    return 0


def main() -> None:
    parser = argparse.ArgumentParser("scripts/cluster-test", description=__doc__)
    parser.add_argument("--short", action="store_true", help="try fewer faults")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: random")
    parser.add_argument(
        "--binary", type=lambda path: Path(path).resolve(), help="test this one, and build nothing"
    )
    names = [step.__name__ for step in (*LONG, Faults.reshard, Faults.reshard_twice)]
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        choices=names,
        metavar="FAULT",
        help=f"try just these, in order: {', '.join(names)}",
    )
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.binary is None or not os.access(options.binary, os.X_OK):
        parser.error(f"--binary must name the fieldstone command, and not {options.binary}")
    if options.inside is None:
        sys.exit(outside(options))
    sys.exit(0 if inside(options) else 1)


if __name__ == "__main__":
    main()
