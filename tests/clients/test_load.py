import itertools
import json
import threading
from collections.abc import Iterator
from typing import Any

import fieldstone
import grpc
from cluster.process import start
from fieldstone import Document
from fieldstone.v1 import document_pb2

from clients.server import ServerTest


def numbered(count: int) -> Iterator[dict[str, Any]]:
    return ({"id": str(n), "title": "heron " * 20} for n in range(count))


class LoadTest(ServerTest):
    def stored(self) -> dict[str, document_pb2.Document]:
        request = document_pb2.DumpDocumentsRequest(
            collection=self.collection.name, view=document_pb2.DOCUMENT_VIEW_JSON
        )
        dump = self.client.stubs.documents.DumpDocuments(request)
        return {document.id: document for part in dump for document in part.documents}

    def test_a_load_outlasts_a_crash_and_a_restart(self) -> None:
        process = self.server.process
        ends = {2000: process.kill, 4000: process.stop}

        def documents() -> Iterator[Document]:
            for n in range(6000):
                if n in ends:
                    ends[n]()  # A batch has just been sent.
                    process.launch()
                # Each id comes again in the next batch or so, and the later one must win.
                yield {"id": str(n // 200 * 100 + n % 100), "n": n, "title": f"heron {n:0100}"}

        size = len(json.dumps(next(documents()), separators=(",", ":")))
        report = self.collection.load(documents(), batch_bytes=100 * size)
        self.assertEqual(report, fieldstone.LoadReport(written=6000))
        last = {str(n // 200 * 100 + n % 100): n for n in range(6000)}
        stored = {key: json.loads(each.json)["n"] for key, each in self.stored().items()}
        self.assertEqual(stored, last)
        self.assertEqual(len(self.collection.search("heron", limit=5000, fields=False).hits), 3000)

    def test_a_batch_whose_answer_is_lost_is_applied_once(self) -> None:
        relay, client = self.relayed((grpc.StatusCode.UNAVAILABLE, "the connection broke"))
        client.collection(self.collection.name).load(numbered(100), batch_bytes=4000)
        first = document_pb2.UpsertDocumentsResponse.FromString(relay.lost[0]).results
        stored = self.stored()
        self.assertEqual(len(stored), 100)
        self.assertEqual([stored[each.id].version for each in first], [r.version for r in first])

    def test_refusals_come_in_order_and_stop_nothing(self) -> None:
        bad: list[Any] = [
            *("{", {"id": "nan", "x": float("nan")}, {"title": "no id"}, b"\xff", None),
            *({"id": "set", "x": {1}}, {"id": "\ud800"}, {"id": "big", "x": "x" * (65 << 20)}),
        ]
        seen: list[fieldstone.Refusal] = []
        documents = itertools.chain(numbered(2), bad, ["[]"] * 200, [{"id": "last"}])
        report = self.collection.load(documents, on_refusal=seen.append, batch_bytes=300)
        self.assertEqual([refusal.position for refusal in seen], list(range(2, 210)))
        self.assertEqual(report, fieldstone.LoadReport(3, 208, seen[:100]))
        self.assertEqual([refusal.id for refusal in seen[:3]], ["", "nan", ""])
        self.assertEqual(self.stored().keys(), {"0", "1", "last"})

    def test_reading_stays_two_batches_ahead_and_a_failed_load_resumes(self) -> None:
        read = 0

        def documents() -> Iterator[Document]:
            nonlocal read
            for read, document in enumerate(numbered(1000), 1):
                if read == 50:
                    self.server.process.kill()
                yield document

        with self.assertRaises(fieldstone.LoadError) as raised:
            self.collection.load(documents(), batch_bytes=1400, timeout=3)
        start(self.server.process)
        self.assertEqual(raised.exception.code, grpc.StatusCode.UNAVAILABLE)
        done = raised.exception.report.written
        self.assertLessEqual(read, done + 2 * 10)
        self.collection.load(itertools.islice(numbered(1000), done, None))
        self.assertEqual(len(self.stored()), 1000)

    def test_what_came_before_an_error_of_the_source_is_written(self) -> None:
        def documents() -> Iterator[Document]:
            self.assertIs(threading.current_thread(), threading.main_thread())
            yield from numbered(25)
            raise OSError("unreadable")

        with self.assertRaisesRegex(OSError, "unreadable"):
            self.collection.load(documents(), batch_bytes=1400)
        self.assertEqual(len(self.stored()), 25)

    def test_an_empty_load_makes_no_collection(self) -> None:
        self.assertEqual(self.collection.load([]), fieldstone.LoadReport())
        with self.assertRaises(fieldstone.NotFoundError):
            self.collection.describe()
