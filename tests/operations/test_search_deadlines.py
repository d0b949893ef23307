"""Searches of one huge document stop using the processor at their deadline."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from cluster.api import CallError

from .servers import Server, ServersTest

CPU_SECONDS = "process_cpu_seconds_total"
LONG_TIMEOUT_SECONDS = 120
SERVING_RESPONSE = b"\x08\x01"  # A serialized HealthCheckResponse.


def quote_phrase(word_count: int) -> str:
    return '"' + " ".join(["x"] * word_count) + '"'


def wait_until_idle(server: Server) -> float:
    """Returns the server's CPU seconds once they have stopped rising."""
    previous = server.metric(CPU_SECONDS)
    while True:
        time.sleep(0.3)
        current = server.metric(CPU_SECONDS)
        if current - previous < 0.03:
            return current
        previous = current


class SearchDeadlinesTest(ServersTest):
    def index_text(self, server: Server, document_id: str, text: str) -> None:
        documents = [{"id": document_id, "json": json.dumps({"body": text})}]
        server.client.call(
            "UpsertDocuments", LONG_TIMEOUT_SECONDS, documents=documents, wait_until_searchable=True
        )

    def assert_stops_at_deadline(self, server: Server, method: str, **request: Any) -> None:
        before = wait_until_idle(server)
        with self.assertRaises(CallError) as raised:
            server.client.call(method, 0.1, **request)
        self.assertEqual(raised.exception.code, "DEADLINE_EXCEEDED")
        self.assertLess(wait_until_idle(server) - before, 0.6)

    def test_phrases_and_snippets_of_a_huge_document_stop_at_the_deadline(self) -> None:
        server = self.start("serve", "serve")
        self.index_text(server, "huge", "x " * 2_000_000)

        before = wait_until_idle(server)
        response = server.client.call("Search", LONG_TIMEOUT_SECONDS, query=quote_phrase(1000))
        self.assertEqual([hit.id for hit in response.hits], ["huge"])
        self.assertLess(wait_until_idle(server) - before, 1)

        self.index_text(server, "huge", "x " * 8_000_000)
        phrases = " ".join(quote_phrase(word_count) for word_count in range(2, 45))
        self.assert_stops_at_deadline(server, "Search", query=phrases)
        snippets = [{"field": "body", "count": 20}]
        self.assert_stops_at_deadline(server, "Search", query="x", snippets=snippets)

        channel = self.enterContext(grpc.insecure_channel(server.address))
        check_health = channel.unary_unary("/grpc.health.v1.Health/Check")
        # On the event loops, one for each core would leave none for a quick search.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            long_searches = [
                pool.submit(server.client.call, "Search", 3, query=phrases)
                for _ in range(os.cpu_count() or 1)
            ]
            time.sleep(0.2)
            for _ in range(5):
                server.client.call("Search", query="x")
                self.assertEqual(check_health(b"", timeout=LONG_TIMEOUT_SECONDS), SERVING_RESPONSE)
            self.assertFalse(any(search.done() for search in long_searches))

    def test_analyze_stops_at_the_deadline(self) -> None:
        server = self.start("serve", "serve")
        self.index_text(server, "small", "x")
        words = ["x", *(f"synonym{number}" for number in range(31))]
        server.client.call("UpdateCollection", synonyms={"groups": [{"words": words}]})
        self.assert_stops_at_deadline(server, "Analyze", text="x " * 500_000)

    def test_snippets_take_linear_time_on_a_run_of_quotes(self) -> None:
        server = self.start("serve", "serve")
        self.index_text(server, "quotes", "start " + '" ' * 1_000_000 + "needle")
        snippets = [{"field": "body", "length": 10_000}]
        response = server.client.call("Search", 20, query="needle", snippets=snippets)
        self.assertTrue(response.hits[0].snippets[0].text.endswith("needle"))
