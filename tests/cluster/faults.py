"""What is done to a cluster while its clients work. Each fault holds until the history shows that
they got on in spite of it, is then undone, and ends when the cluster is healthy again."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from .checker import list_missing_progress
from .deployment import Deployment, Server
from .history import Fault, History
from .network import Network
from .process import TIMEOUT_SECONDS, Process, start, wait_for
from .topics import Topics
from .workload import CALL_SECONDS, COLLECTION, HOT, Workload

GROWN_SHARDS = 5
# Slow enough for resharding to last until a fault strikes it.
KILOBITS_WHILE_COPYING = 200
TRANSACTION_TOPIC = "__transaction_state"

# Does harm on entry and undoes it on exit. It gives a function that describes its own effect, or
# returns nothing while it has had none.
Harm = AbstractContextManager[Callable[[], str]]


@contextlib.contextmanager
def killed(*victims: Process) -> Iterator[Callable[[], str]]:
    for victim in victims:
        victim.kill()
    yield lambda: "killed"
    start(*victims)


@contextlib.contextmanager
def stopped(victim: Process) -> Iterator[Callable[[], str]]:
    status = victim.stop()
    # Java's status after SIGTERM is 143.
    assert status in ((0,) if isinstance(victim, Server) else (0, 143)), f"{victim.name}: {status}"
    yield lambda: "stopped"
    start(victim)


@contextlib.contextmanager
def paused(*victims: Process) -> Iterator[Callable[[], str]]:
    for victim in victims:
        victim.pause()
    wait_for("a pause", lambda: all(victim.is_paused() for victim in victims))
    yield lambda: "paused"
    for victim in victims:
        victim.resume()


@dataclass
class Faults:
    """The public methods each bring about one fault or a few."""

    cluster: Deployment
    kafka: Sequence[Process]
    topics: Topics
    network: Network
    workload: Workload
    history: History
    chance: random.Random
    # A fault holds for a random time up to this, even if it has shown all that it must before.
    linger_seconds: float

    def kill_writer(self) -> None:
        self._lose_writer("kill", killed)

    def pause_writer(self) -> None:
        self._lose_writer("pause", paused)

    def isolate_writer(self) -> None:
        self._lose_writer("isolate", self._isolated)

    def cut_writer_from_kafka(self) -> None:
        self._lose_writer(
            "cut from Kafka", lambda writer: self._partition_hosts([writer], self.kafka)
        )

    def drop_kafkas_answers_to_writer(self) -> None:
        self._lose_writer("drop what Kafka sends to", lambda w: self._blocked(self.kafka, [w]))

    def drop_writers_answers(self) -> None:
        brokers = self.cluster.brokers
        self._lose_writer("drop what brokers get from", lambda w: self._blocked([w], brokers))

    def kill_follower(self) -> None:
        follower = self._roles()[2]
        self._run_fault(f"kill the follower {follower.name}", killed(follower))

    def pause_follower(self) -> None:
        follower = self._roles()[2]
        self._run_fault(f"pause the follower {follower.name}", paused(follower))

    def cut_follower_from_kafka(self) -> None:
        follower = self._roles()[2]
        name = f"cut the follower {follower.name} from Kafka"
        self._run_fault(
            name, self._partition_hosts([follower], self.kafka), self._is(follower, "LAGGING")
        )

    def split_brokers(self) -> None:
        """Each broker reaches another replica of one shard, so they cannot agree on its writer."""
        _, *replicas = self._roles()
        pairs = list(zip(self.cluster.brokers, replicas, strict=True))
        name = "cut " + " and ".join(f"{one.name} from {other.name}" for one, other in pairs)
        self._run_fault(
            name, _together(*(self._partition_hosts([one], [other]) for one, other in pairs))
        )

    def kill_shard(self) -> None:
        shard, *replicas = self._roles()
        self._run_fault(f"kill all of shard {shard}", killed(*replicas), lost_shards={shard})

    def kill_broker(self) -> None:
        self._lose_broker("kill", killed)

    def pause_broker(self) -> None:
        self._lose_broker("pause", paused)

    def isolate_broker(self) -> None:
        self._lose_broker("isolate", self._isolated)

    def isolate_broker_until_its_calls_fail(self) -> None:
        self._lose_broker("isolate for long", self._isolated, CALL_SECONDS + 3)

    def pause_broker_until_its_calls_fail(self) -> None:
        self._lose_broker("pause for long", paused, CALL_SECONDS + 3)

    def kill_kafka_leader(self) -> None:
        self._lose_kafka_node("kill", killed, self.cluster.topic(self._roles()[0]))

    def pause_kafka_coordinator(self) -> None:
        self._lose_kafka_node("pause", paused, TRANSACTION_TOPIC)

    def isolate_kafka_leader(self) -> None:
        self._lose_kafka_node("isolate", self._isolated, self.cluster.topic(self._roles()[0]))

    def kill_kafka(self) -> None:
        self._run_fault("kill all of Kafka", killed(*self.kafka), kafka_down=True)

    def cut_kafka_off(self) -> None:
        harm = self._partition_hosts(self.kafka, self.cluster.replicas)
        self._run_fault("cut all replicas from Kafka", harm, kafka_down=True)

    def restart_without_kafka(self) -> None:
        """Leaves a shard to a replica that has not seen Kafka since it started."""
        _, writer, follower = self._roles()

        @contextlib.contextmanager
        def restarted() -> Iterator[Callable[[], str]]:
            with paused(*self.kafka) as effect:
                follower.kill()
                start(follower)
                for broker in self.cluster.brokers:
                    wait_for(f"{follower.name} to be seen", self._is(follower, "LAGGING", broker))
                with killed(writer):
                    yield effect

        name = f"pause all of Kafka, restart {follower.name} and kill {writer.name}"
        self._run_fault(name, restarted(), kafka_down=True)

    def wipe_replica(self) -> None:
        shard, writer, _ = self._roles()
        topic = self.cluster.topic(shard)
        records = self.topics.records(topic).items()
        offsets = {at for at, (key, _) in records if any(each.encode() in key for each in HOT)}
        gone = wait_for(
            f"compaction of {topic}", lambda: offsets - self.topics.records(topic).keys()
        )

        @contextlib.contextmanager
        def wiped() -> Iterator[Callable[[], str]]:
            writer.kill()
            writer.wipe()
            # Without Kafka it stays empty, for as long as it takes to see that nobody searches it.
            with self._partition_hosts([writer], self.kafka):
                start(writer)
                yield lambda: f"compaction took {len(gone)} old versions"

        self._run_fault(f"wipe {writer.name}", wiped(), self._is(writer, "REBUILDING"))

    def restart_fieldstone(self) -> None:
        for replica in self.cluster.replicas:
            self._run_fault(f"restart {replica.name}", stopped(replica))
        for number, broker in enumerate(self.cluster.brokers):
            self._run_fault(f"restart {broker.name}", stopped(broker), lost_brokers={number})

    def restart_kafka(self) -> None:
        for node in self.kafka:
            self._run_fault(f"restart {node.name}", stopped(node))

    def reshard(self) -> None:
        """Grows the cluster, and meanwhile kills a replica that is read and one that is written."""
        with self._growth():
            self._reshard_while_replicas_die()

    def reshard_twice(self) -> None:
        """The same, after a first try that is cut short."""
        with self._growth():
            self._run_fault(
                "reshard, and kill broker0", self._cut_resharding_short(), lost_brokers={0}
            )
            self._reshard_while_replicas_die()

    @contextlib.contextmanager
    def _growth(self) -> Iterator[None]:
        history = self.history
        start(*self.cluster.add_shards(GROWN_SHARDS - history.shards))
        history.grown_shards, history.growth_start = GROWN_SHARDS, self.workload.now()
        yield
        history.growth_end = self.workload.now()
        for broker in self.cluster.brokers:
            collection = self._collection(broker)
            assert collection.shard_count == GROWN_SHARDS and not collection.reindexing, collection

    @contextlib.contextmanager
    def _resharding(self) -> Iterator[tuple[Process, Server]]:
        """Gives the command, and a new replica to which it is copying, slowly until the exit."""
        words = ["--server", self.cluster.brokers[0].address, "--shards", str(GROWN_SHARDS)]
        log = self.cluster.directory / "reshard.log"
        command = Process("reshard", [self.cluster.binary, "reshard", *words], log, ready="")
        new = self.cluster.shards[-1]

        def find_congested_replica() -> Server | None:
            command.assert_alive()
            return next((each for each in new if self.network.is_congested(each.name)), None)

        with self.network.throttled([each.name for each in new], KILOBITS_WHILE_COPYING):
            command.launch()
            yield command, wait_for("resharding to copy documents", find_congested_replica)

    def _before_the_switch(self) -> str:
        collection = self._collection(self.cluster.brokers[1])
        in_time = collection.reindexing and collection.shard_count < GROWN_SHARDS
        return "killed before the switch" if in_time else ""

    @contextlib.contextmanager
    def _cut_resharding_short(self) -> Iterator[Callable[[], str]]:
        broker = self.cluster.brokers[0]
        with self._resharding() as (command, _):
            broker.kill()
            command.close()
        yield self._before_the_switch
        start(broker)

    def _reshard_while_replicas_die(self) -> None:
        source = self._roles()[1]

        @contextlib.contextmanager
        def inject_fault() -> Iterator[Callable[[], str]]:
            with self._resharding() as (command, target):
                source.kill()
                target.kill()
                evidence = self._before_the_switch()
            assert command.wait() == 0, f"resharding failed: {command.output()}"
            yield lambda: evidence
            start(source, target)

        self._run_fault(
            f"reshard, and kill the writer {source.name} and a new replica", inject_fault()
        )

    def _collection(self, broker: Server) -> Any:
        return broker.client.call("GetCollection", name=COLLECTION).collection

    def _roles(self) -> tuple[int, Server, Server]:
        """Draws a shard that holds documents, and returns it with its writer and its follower."""
        shard = self.chance.randrange(self.history.shards)

        def sole_writer() -> Server | None:
            writers = self.cluster.writers(shard)
            return writers[0] if len(writers) == 1 else None

        writer = wait_for(f"shard {shard} to have one writer", sole_writer)
        return shard, writer, next(r for r in self.cluster.shards[shard] if r is not writer)

    def _is(self, replica: Server, health: str, broker: Server | None = None) -> Callable[[], str]:
        return lambda: health.lower() if self.cluster.health(replica, broker) == health else ""

    def _lose_writer(self, verb: str, harm: Callable[[Process], Harm]) -> None:
        shard, writer, heir = self._roles()

        def replaced() -> str:
            return f"{heir.name} took over" if heir in self.cluster.writers(shard) else ""

        self._run_fault(f"{verb} the writer {writer.name}", harm(writer), replaced)

    def _lose_broker(self, verb: str, harm: Callable[[Process], Harm], seconds: float = 0) -> None:
        number = self.chance.randrange(len(self.cluster.brokers))
        broker = self.cluster.brokers[number]
        self._run_fault(
            f"{verb} {broker.name}", harm(broker), lost_brokers={number}, seconds=seconds
        )

    def _lose_kafka_node(self, verb: str, harm: Callable[[Process], Harm], topic: str) -> None:
        number = wait_for(topic, lambda: self.topics.partitions().get(topic)).leader

        def replaced() -> str:
            partition = self.topics.partitions().get(topic)
            moved = partition is not None and partition.leader not in (-1, number)
            return "another leads" if moved else ""

        node = self.kafka[number]
        self._run_fault(f"{verb} {node.name}, which leads {topic}", harm(node), replaced)

    @contextlib.contextmanager
    def _blocked(
        self, senders: Sequence[Process], receivers: Sequence[Process]
    ) -> Iterator[Callable[[], str]]:
        self.network.block((each.name for each in senders), (each.name for each in receivers))
        yield lambda: f"{count} packets dropped" if (count := self.network.dropped()) else ""
        self.network.remove_rules()

    def _partition_hosts(self, some: Sequence[Process], others: Sequence[Process]) -> Harm:
        return _together(self._blocked(some, others), self._blocked(others, some))

    def _isolated(self, victim: Process) -> Harm:
        everyone = [*self.kafka, *self.cluster.servers]
        return self._partition_hosts([victim], [each for each in everyone if each is not victim])

    def _run_fault(
        self,
        name: str,
        harm: Harm,
        *signs: Callable[[], str],
        lost_brokers: set[int] | None = None,
        lost_shards: set[int] | None = None,
        kafka_down: bool = False,
        seconds: float = 0,
    ) -> None:
        """Holds the harm for at least `seconds`, and until it and all `signs` show an effect."""
        now = self.workload.now
        fault = Fault(
            name,
            now(),
            lost_brokers=frozenset(lost_brokers or ()),
            lost_shards=frozenset(lost_shards or ()),
            kafka_down=kafka_down,
        )
        self.history.faults.append(fault)
        # The history's time, and that of the servers' logs.
        clock = datetime.now().time().isoformat("milliseconds")
        print(f"{fault.start:7.3f} {clock} {name}: ", end="", flush=True)
        with harm as effect:
            fault.since = now()
            deadline = fault.since + TIMEOUT_SECONDS
            while any(list_missing_progress(self.history, fault)) and now() < deadline:
                time.sleep(0.25)
            progress = now() - fault.since
            seconds = max(seconds, self.chance.uniform(0, self.linger_seconds))
            time.sleep(max(0, seconds - progress))
            seen = [_wait_for_evidence(sign, deadline - now()) for sign in (effect, *signs)]
            fault.evidence = ", ".join(seen) if all(seen) else ""
            fault.until = now()
        for node in self.kafka:
            node.assert_alive()
        wait_for("Kafka to have all its copies", self.topics.in_sync)
        self.cluster.wait_until_healthy()
        fault.end = now()
        times = f"served within {progress:.1f} s, healthy {fault.end - fault.until:.1f} s after"
        print(f"{fault.evidence or 'NO EFFECT'}; {times}", flush=True)


def _wait_for_evidence(sign: Callable[[], str], seconds: float) -> str:
    deadline = time.monotonic() + seconds
    while not (seen := sign()) and time.monotonic() < deadline:
        time.sleep(0.25)
    return seen


@contextlib.contextmanager
def _together(*harms: Harm) -> Iterator[Callable[[], str]]:
    """For harms of the network, which all have the same sign."""
    with contextlib.ExitStack() as stack:
        signs = [stack.enter_context(harm) for harm in harms]
        yield signs[0]


SHORT = (
    Faults.kill_writer,
    Faults.pause_writer,
    Faults.drop_kafkas_answers_to_writer,
    Faults.drop_writers_answers,
    Faults.kill_shard,
    Faults.pause_broker,
    Faults.kill_kafka_leader,
    Faults.kill_kafka,
    Faults.wipe_replica,
    Faults.restart_fieldstone,
)
LONG = (
    *SHORT,
    Faults.isolate_writer,
    Faults.cut_writer_from_kafka,
    Faults.kill_follower,
    Faults.pause_follower,
    Faults.cut_follower_from_kafka,
    Faults.split_brokers,
    Faults.kill_broker,
    Faults.isolate_broker,
    Faults.isolate_broker_until_its_calls_fail,
    Faults.pause_broker_until_its_calls_fail,
    Faults.pause_kafka_coordinator,
    Faults.isolate_kafka_leader,
    Faults.cut_kafka_off,
    Faults.restart_without_kafka,
    Faults.restart_kafka,
)
