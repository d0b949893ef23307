import os
import pickle
import time
from collections.abc import Callable
from unittest import mock

import fieldstone
import grpc
from fieldstone import Client
from fieldstone._channel import is_loopback
from fieldstone.v1 import document_pb2, search_pb2, status_pb2

from clients.server import ServerTest

LOST = (grpc.StatusCode.UNAVAILABLE, "the connection broke")


def exhausted(reason: str) -> tuple[grpc.StatusCode, str]:
    return grpc.StatusCode.RESOURCE_EXHAUSTED, reason


class CallsTest(ServerTest):
    def test_documents_are_written_changed_and_deleted(self) -> None:
        first = self.collection.upsert({"id": "é", "big": 2**63 + 1, "old": 1}, if_version=0)
        with self.assertRaises(fieldstone.ConflictError):
            self.collection.upsert({"id": "é"}, if_version=0)
        second = self.collection.update("é", {"old": None, "new": [1]}, if_version=first)
        fields = {"id": "é", "big": 2**63 + 1, "new": [1]}
        self.assertEqual(self.collection.get("é"), fieldstone.StoredDocument("é", second, fields))
        with self.assertRaises(fieldstone.ConflictError):
            self.collection.delete("é", if_version=first)
        self.assertEqual([self.collection.delete("é"), self.collection.delete("é")], [True, False])
        with self.assertRaises(fieldstone.NotFoundError):
            self.collection.get("é")
        with self.assertRaises(fieldstone.NotFoundError):
            self.collection.update("é", {})

    def test_a_batch_names_what_was_refused_and_keeps_the_rest(self) -> None:
        with self.assertRaises(fieldstone.RefusedError) as raised:
            self.collection.upsert_many(
                ['{"id": "a"}', {"id": "b", "title": {}}, b'\xef\xbb\xbf{"id": "c"}\n']
            )
        error = pickle.loads(pickle.dumps(raised.exception))
        self.assertEqual([(each.position, each.id) for each in error.refusals], [(1, "b")])
        self.assertIsInstance(error.refusals[0].error, fieldstone.InvalidArgumentError)
        with self.assertRaisesRegex(TypeError, "ids must be a list"):
            self.collection.delete_many("abc")
        self.assertEqual(self.collection.delete_many(["a", "b", "c"]), 2)

    def test_searches_filter_sort_and_page(self) -> None:
        shop = self.client.create_collection("shop", attributes={"price": "number"})
        shop.upsert_many(
            ({"id": f"p{n}", "title": "boot", "price": n} for n in range(9)), wait=True
        )
        options = search_pb2.SearchRequest(paginate=True, count_hits=True)
        pages = []
        for _ in range(2):
            page = shop.search(
                "boots",
                limit=2,
                filter="price < 5",
                sort=["-price"],
                fields=["price"],
                options=options,
            )
            pages.append([hit.fields["price"] for hit in page.hits])
            self.assertNotIn("title", page.hits[0].fields)
            options.page_token = page.raw.next_page_token
            options.count_hits = False
        self.assertEqual(pages, [[4, 3], [2, 1]])
        self.assertEqual(shop.search("boot", filter="", fields=False).hits[0].fields, {})
        with self.assertRaisesRegex(fieldstone.InvalidArgumentError, "colour"):
            shop.search("boot", filter="colour = red")

    def test_integer_attributes_are_exact(self) -> None:
        ledger = self.client.create_collection("ledger", attributes={"account": "integer"})
        ledger.upsert_many(
            ({"id": str(n), "title": "entry", "account": 2**53 + n} for n in range(2)), wait=True
        )
        hits = ledger.search("entry", filter=f"account = {2**53 + 1}").hits
        self.assertEqual([hit.fields["account"] for hit in hits], [2**53 + 1])
        self.client.delete_collection("ledger")

    def test_collections_are_created_listed_and_deleted(self) -> None:
        made = self.client.create_collection("notes", text_fields=["text"], language="french")
        with self.assertRaises(fieldstone.AlreadyExistsError):
            self.client.create_collection("notes")
        self.client.create_collection("notes", exist_ok=True)
        self.assertEqual(made.describe().schema.language, "french")
        self.assertIn(made.describe(), self.client.list_collections())
        self.client.delete_collection("notes")
        with self.assertRaises(fieldstone.NotFoundError):
            made.describe()

    def test_a_reply_may_exceed_four_megabytes(self) -> None:
        self.collection.upsert({"id": "a", "blob": "x" * (5 << 20)})
        self.assertEqual(len(self.collection.get("a").fields["blob"]), 5 << 20)

    def test_streaming_stubs_carry_the_key(self) -> None:
        name, stub = self.collection.name, self.client.stubs.documents
        request = document_pb2.StreamUpsertDocumentsRequest()
        request.batch.collection = name
        request.batch.documents.add(json='{"id": "a"}')
        self.assertEqual(len(list(stub.StreamUpsertDocuments(iter([request])))), 1)
        dump = stub.DumpDocuments(document_pb2.DumpDocumentsRequest(collection=name))
        self.assertEqual([each.id for part in dump for each in part.documents], ["a"])

    def test_every_call_has_a_deadline(self) -> None:
        hasty = self.enterContext(self.server.client(timeout=0.2))
        self.server.process.pause()
        self.addCleanup(self.server.process.resume)
        with self.assertRaises(fieldstone.DeadlineExceededError):
            hasty.collection().search("a")
        with self.assertRaises(fieldstone.DeadlineExceededError):
            self.collection.get("a", timeout=0.2)
        with self.assertRaisesRegex(grpc.RpcError, "DEADLINE_EXCEEDED"):
            hasty.stubs.status.GetStatus(status_pb2.GetStatusRequest())
        with self.assertRaisesRegex(grpc.RpcError, "DEADLINE_EXCEEDED"):
            list(hasty.stubs.documents.DumpDocuments(document_pb2.DumpDocumentsRequest()))

    def test_keys_are_enforced_and_read_from_the_environment(self) -> None:
        with mock.patch.dict(os.environ, FIELDSTONE_API_KEY=self.server.keys["read"] + "\n"):
            reader = self.enterContext(Client(self.server.address, tls_ca=self.server.ca))
            keyless = Client(self.server.address, tls_ca=self.server.ca, api_key="")
        with self.assertRaises(fieldstone.PermissionDeniedError):
            reader.collection().upsert({"id": "a"})
        with keyless, self.assertRaises(fieldstone.UnauthenticatedError):
            keyless.list_collections()

    def test_a_key_stays_on_loopback_without_tls(self) -> None:
        with self.assertRaisesRegex(ValueError, "clear text"):
            Client("search.invalid:7700", api_key="secret")
        for address in ("localhost:1", "127.0.0.2:1", "[::1]:1"):
            self.assertTrue(is_loopback(address), address)
        for address in (
            "localhost.invalid:1",
            "127.0.0.1.invalid:1",
            "ipv4:127.0.0.1:1,192.0.2.1:1",
        ):
            self.assertFalse(is_loopback(address), address)

    def test_an_untrusted_certificate_is_not_retried(self) -> None:
        other = self.server.ca.with_name("node-ca.pem")
        began = time.monotonic()
        with (
            Client(self.server.address, tls_ca=other, timeout=60) as client,
            self.assertRaisesRegex(fieldstone.UnavailableError, "CERTIFICATE_VERIFY_FAILED"),
        ):
            client.list_collections()
        self.assertLess(time.monotonic() - began, 30)

    def test_mistaken_arguments_are_named(self) -> None:
        address = self.server.address
        mistakes: dict[str, Callable[[], object]] = {
            "up to a year": lambda: self.collection.get("a", timeout=1e18),
            "HOST:PORT": lambda: Client(f"https://{address}"),
            "holds no certificate": lambda: Client(address, tls_ca=self.server.directory / "keys"),
            "printable ASCII$": lambda: Client(address, api_key="two\nlines"),
            "batch_bytes": lambda: self.collection.load([], batch_bytes=1 << 30),
            "tls_ca=FILE": lambda: self.enterContext(Client(address)).delete_collection("none"),
        }
        for cause, mistake in mistakes.items():
            with self.assertRaisesRegex((ValueError, fieldstone.UnavailableError), cause):
                mistake()

    def test_a_rate_limit_is_waited_out(self) -> None:
        self.collection.upsert({"id": "a"})
        slow = self.enterContext(self.server.client("slow"))
        with self.assertRaisesRegex(grpc.RpcError, "RATE_LIMITED"):
            for _ in range(1000):
                slow.stubs.status.GetStatus(status_pb2.GetStatusRequest())
        for _ in range(3):
            self.assertEqual(slow.collection(self.collection.name).get("a").id, "a")

    def test_a_write_whose_answer_is_lost_is_applied_once(self) -> None:
        relay, client = self.relayed(LOST, exhausted("WRITE_QUEUE_FULL"), exhausted("OVERLOADED"))
        collection = client.collection(self.collection.name)
        # Applied again, each would break its own condition.
        version = collection.upsert({"id": "a"}, if_version=0)
        relay.faults.append(LOST)
        version = collection.update("a", {"n": 1}, if_version=version)
        relay.faults.append(LOST)
        self.assertTrue(collection.delete("a", if_version=version))
        self.assertEqual(len(relay.lost), 5)

    def test_what_is_unsafe_or_useless_is_not_retried(self) -> None:
        _, client = self.relayed(exhausted("the disk is full"), LOST)
        with self.assertRaisesRegex(fieldstone.ResourceExhaustedError, "disk"):
            client.collection(self.collection.name).upsert({"id": "a"})
        with self.assertRaises(fieldstone.UnavailableError):
            client.delete_collection(self.collection.name)
