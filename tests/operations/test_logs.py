"""Log lines, the slow-query log, trace context and timings."""

import json
import subprocess
from pathlib import Path

from cluster.api import CallError
from cluster.process import wait_for

from .servers import BINARY, Server, ServersTest

TRACE, SPAN = "0123456789abcdef" * 2, "00000000000000a7"
PARENT = f"00-{TRACE}-{SPAN}-01"


def traced_methods(server: Server) -> set[str]:
    lines = [line for line in server.logged("request") if "trace_id" in line]
    assert all((line["trace_id"], line["span_id"]) == (TRACE, SPAN) for line in lines), lines
    return {line["method"] for line in lines}


class LogsTest(ServersTest):
    def test_a_trace_reaches_the_shards_and_no_other_call(self) -> None:
        broker, shards = self.start_cluster("--log-level", "debug")
        broker.client.metadata = [("traceparent", PARENT), ("tracestate", "vendor=1")]
        broker.client.call("MultiSearch", searches=[{"query": "stone"}])
        wait_for("a traced step", lambda: traced_methods(shards[0]) == {"RankStep"})
        broker.client.call("Search", query="stone", page_size=20, view="DOCUMENT_VIEW_JSON")
        broker.fill()
        broker.client.metadata = []
        broker.client.call("GetDocument", id="1")
        self.assertEqual(traced_methods(broker), {"MultiSearch", "Search", "UpsertDocuments"})
        for shard in shards:
            self.assertEqual(traced_methods(shard), {"RankStep", "FetchStep", "Write"})

    def test_what_stops_a_server_from_starting_is_logged_as_json(self) -> None:
        config = self.directory / "serve.yaml"
        config.write_text("colour: red\nlog-format: json\n")
        variables = {"FIELDSTONE_LOG_FORMAT": "json", "FIELDSTONE_MEMROY": "1G"}
        as_json = ("--log-format", "json")
        cases: list[tuple[tuple[str | Path, ...], dict[str, str], str]] = [
            (("serve", "--data", config, "--listen", "127.0.0.1:0", *as_json), {}, "is a file"),
            (("shard", "--listen", "nowhere", *as_json), {}, "HOST:PORT"),
            (("broker", "--colour"), variables, "unknown flag"),
            (("broker",), variables, "give --cluster"),
            (("serve", "--config", config), {}, "unknown key"),
        ]
        for words, env, cause in cases:
            done = subprocess.run([BINARY, *words], env=env, capture_output=True, text=True)
            *_, last = (json.loads(line) for line in done.stderr.splitlines())
            self.assertEqual(last["level"], "error")
            self.assertIn(cause, last["message"])

    def test_a_malformed_trace_is_ignored(self) -> None:
        server = self.start("serve", "serve", "--log-level", "debug")
        malformed = [PARENT.upper(), PARENT[:-1], f"{PARENT}-x", f"ff{PARENT[2:]}", '"']
        malformed += [PARENT.replace(TRACE, "0" * 32), PARENT.replace(SPAN, "0" * 16)]
        for parent in (*malformed, f"01{PARENT[2:]}-later-field"):
            server.client.metadata = [("traceparent", parent)]
            server.client.call("ListCollections")
        traced = ["trace_id" in line for line in server.logged("request")]
        self.assertEqual(traced, [False] * len(malformed) + [True])

    def test_query_text_is_not_logged_by_default(self) -> None:
        broker, shards = self.start_cluster("--slow-query", "20ms", "--log-level", "debug")
        with self.assertRaisesRegex(CallError, "confidential"):
            broker.client.call("Search", filter={"text": "owner confidential"})
        shards[1].pause()
        with self.assertRaises(CallError):
            broker.client.call("Search", 0.5, query="confidential")
        lines = wait_for(
            "a slow query",
            lambda: [line for line in broker.logged("slow query") if line.get("query_bytes") != 0],
        )
        for server in (broker, *shards):
            self.assertNotIn("confidential", server.output())
        self.assertEqual(lines[0]["query_bytes"], len("confidential"))
        self.assertGreaterEqual(lines[0]["ms"], 20)

    def test_slow_queries_are_logged_as_text_and_rationed(self) -> None:
        broker, shards = self.start_cluster("--slow-query", "20ms", "--log-query-text")
        query = 'stone \\"}\n{"level":"error"} \x1b[31m \u202e é'
        shards[1].pause()
        broker.client.metadata = [("traceparent", PARENT)]
        searches = [{"query": query, "plain": True, "allow_partial": True}] * 8
        for _ in range(4):
            try:
                broker.client.call("MultiSearch", 0.1, searches=searches)
            except CallError as error:
                self.assertEqual(error.code, "DEADLINE_EXCEEDED")
        lines = wait_for("a slow query", lambda: broker.logged("slow query"))
        self.assertEqual((lines[0]["query"], lines[0]["trace_id"]), (query, TRACE))
        self.assertIn(shards[1].address, lines[0]["slowest_shard"])
        self.assertNotIn("\x1b", broker.output())
        # Ten lines to a ration, which may begin anywhere in a second of the clock.
        seconds = [line["time"][:19] for line in lines]
        self.assertLessEqual(max(map(seconds.count, seconds)), 20)
        self.assertGreaterEqual(broker.metric("fieldstone_slow_queries_total"), len(lines))

    def test_timings_come_on_request(self) -> None:
        single = self.start("serve", "serve", "--shards", "2")
        single.fill()
        for server in (single, self.start_cluster()[0]):
            self.assertFalse(server.client.call("Search", query="stone").HasField("timings"))
            done = server.run("search", "--timings", "--json", "--documents", "--k", "20", "stone")
            timings = json.loads(done.stdout)["timings"]
            self.assertEqual(len(timings["shards"]), 2)
            for shard in timings["shards"]:
                waited = shard["rankMs"] + shard["fetchMs"]
                self.assertTrue(0 < shard["workMs"] <= waited <= timings["totalMs"], timings)
            self.assertIn("FETCH MS", server.run("search", "--timings", "stone").stdout)
