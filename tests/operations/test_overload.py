"""Full queues refuse at once, bursts are served, and shutdown drains."""

import json
import subprocess
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import grpc
from cluster.api import CHANNEL_OPTIONS, CallError
from cluster.process import wait_for

from .servers import Server, ServersTest

# So many hits make a search too costly for an event loop.
COSTLY = ("--k", "10000")
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


def refusals(server: Server, queue: str) -> float:
    return server.metric(f'fieldstone_queue_refusals_total{{queue="{queue}"}}')


def health(server: Server) -> Any:
    with grpc.insecure_channel(server.address, CHANNEL_OPTIONS) as channel:
        return channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=60)


class OverloadTest(ServersTest):
    def begin(self, server: Server, queue: str, method: str, **fields: Any) -> Future[Any]:
        """Returns once the call is in progress."""
        pool = ThreadPoolExecutor()
        self.addCleanup(pool.shutdown, wait=False)
        call = pool.submit(server.client.call, method, **fields)
        wait_for(method, lambda: server.metric(f'fieldstone_queue_length{{queue="{queue}"}}'))
        return call

    def run_burst(self, server: Server, *flags: str) -> subprocess.CompletedProcess[str]:
        queries = self.directory / "queries.tsv"
        queries.write_text("".join(f"{number}\tstone\n" for number in range(400)))
        return server.run("bench", "--json", "--queries", queries, "--connections", "200", *flags)

    def test_calls_past_the_limits_are_refused_until_there_is_room(self) -> None:
        shard = self.start("shard", "shard")
        limits = ("--max-searches", "1", "--max-calls", "1")
        broker = self.start("broker", "broker", "--shard", shard.address, *limits)
        broker.fill()
        for queue, method, fields in (
            ("searches", "Search", {"query": "stone"}),
            ("calls", "GetDocument", {"id": "1"}),
        ):
            shard.pause()
            first = self.begin(broker, queue, method, **fields)
            with self.assertRaisesRegex(CallError, f"^RESOURCE_EXHAUSTED: OVERLOADED.*-{queue}"):
                broker.client.call(method, **fields)
            self.assertEqual(health(broker), SERVING)
            shard.resume()
            first.result()
            broker.client.call(method, **fields)
            self.assertEqual(refusals(broker, queue), 1)

    def test_searches_that_would_wait_too_long_are_refused(self) -> None:
        single = self.start("serve", "serve", "--shards", "2", "--max-wait", "1ms")
        shard = self.start("shard", "shard", "--max-wait", "1ms")
        broker = self.start("broker", "broker", "--shard", shard.address)
        for front, busy in ((single, single), (broker, shard)):
            front.fill(5000)
            run_burst = self.run_burst(front, *COSTLY)
            self.assertIn("OVERLOADED", run_burst.stderr)
            refused = refusals(busy, "rankings") + refusals(busy, "loops")
            self.assertEqual(json.loads(run_burst.stdout)["errors"], refused)
            self.assertEqual(len(front.client.call("Search", query="stone").hits), 10)

    def test_an_event_loop_refuses_what_it_cannot_keep_up_with(self) -> None:
        server = self.start("serve", "serve", "--max-wait", "1ms")
        server.fill(5000)
        errors = json.loads(self.run_burst(server, "--k", "3000").stdout)["errors"]
        self.assertGreater(errors, 0)
        self.assertEqual(refusals(server, "loops"), errors)

    def test_no_shard_works_on_a_search_that_another_has_no_room_for(self) -> None:
        idle, stuck = (self.start(name, "shard") for name in ("idle", "stuck"))
        shards = ("--shard", idle.address, "--shard", stuck.address)
        broker = self.start("broker", "broker", *shards, "--max-wait", "1m")
        broker.fill()
        broker.client.call("Search", query="stone")
        steps = 'fieldstone_requests_total{code="OK",method="RankStep"}'
        expected = idle.metric(steps) + 80
        stuck.pause()
        with ThreadPoolExecutor(80) as pool:
            held = [pool.submit(broker.client.call, "Search", query="stone") for _ in range(80)]
            wait_for("the searches to begin", lambda: idle.metric(steps) == expected)
            time.sleep(0.7)  # Longer than a third of the next search's time.
            with self.assertRaisesRegex(CallError, "^RESOURCE_EXHAUSTED: .*OVERLOADED"):
                broker.client.call("Search", 2, query="stone")
            self.assertEqual(idle.metric(steps), expected)
            stuck.resume()
        self.assertEqual(refusals(broker, "streams"), 1)
        self.assertEqual({len(search.result().hits) for search in held}, {10})

    def test_the_defaults_serve_a_burst(self) -> None:
        server = self.start("serve", "serve", "--shards", "2")
        server.fill()
        for flags in (COSTLY, ("--snippet", "body"), ()):
            run_burst = self.run_burst(server, *flags)
            self.assertEqual(run_burst.returncode, 0, run_burst.stderr)

    def test_shutdown_fails_health_checks_first_and_finishes_its_calls(self) -> None:
        shard = self.start("shard", "shard")
        timeout_flags = ("--drain-delay", "600", "--shutdown-grace", "600")
        broker = self.start("broker", "broker", "--shard", shard.address, *timeout_flags)
        broker.fill()
        broker.terminate()
        wait_for("the health check to fail", lambda: health(broker) == NOT_SERVING)
        shard.pause()
        search = self.begin(broker, "searches", "Search", query="stone")
        broker.terminate()
        wait_for("the broker to stop", lambda: broker.logged("stopping on SIGTERM"))
        shard.resume()
        self.assertEqual(len(search.result().hits), 10)
        broker.client.close()
        self.assertEqual(broker.wait(), 0)
