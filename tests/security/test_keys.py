import base64
import json
import queue
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from cluster.api import CallError, message_class, methods
from cluster.process import wait_for

from security.secured import PROGRAM, SecuredTest, bearer, fieldstone, tls_flags, trust

PAGES = "".join(f'{{"id": "d{n}", "body": "heron"}}\n' for n in range(5))
STATUS = "/fieldstone.v1.StatusService/GetStatus"


class KeyVerbTest(SecuredTest):
    def test_stores_only_a_hash_and_keeps_the_rest_of_the_file(self) -> None:
        self.keys.write_text("# ours\r\n" + self.keys.read_text().rstrip())
        self.keys.chmod(0o640)
        key = self.new_key("shop", "--collection", "a", "--collection", "b-*", "--rate", "5")
        self.assertRegex(key, r"^fsk_[\w-]{43}$")
        self.check_no_secret(self.keys.read_text())
        rows = [
            row.split() for row in self.succeed("key", "list", "--keys", self.keys).splitlines()
        ]
        self.assertEqual(
            rows[1:], [["admin", "admin", "any", "(all)"], ["shop", "read", "5/s", "a,b-*"]]
        )
        self.succeed("key", "revoke", "admin", "--keys", self.keys)
        self.assertRegex(self.keys.read_text(), r"^# ours\nname=shop .*\n$")
        self.assertEqual(self.keys.stat().st_mode & 0o777, 0o640)

    def test_takes_any_line_ending(self) -> None:
        for ending in "\r", "\r\n":
            self.keys.write_text("# ours\n" + self.keys.read_text(), newline=ending)
            self.assertIn("admin", self.succeed("key", "list", "--keys", self.keys))

    def test_a_new_file_that_takes_the_key_becomes_private(self) -> None:
        for name, before, mode in ("new", "", 0o600), ("log", "a line\n", 0o644):
            file = self.directory / name
            file.write_text(before)
            file.chmod(0o644)
            with file.open("a") as output:
                create = [PROGRAM, "key", "create", name, "--keys", self.keys]
                subprocess.run(list(map(str, create)), stdout=output, check=True)
            self.assertEqual(file.stat().st_mode & 0o777, mode)

    def test_no_error_repeats_a_secret_that_is_given_in_place_of_its_file(self) -> None:
        private = (self.certificates / "server.key").read_text()
        serve = ["serve", "--data", self.directory / "data", *tls_flags(self.certificates)[:2]]
        config = self.directory / "config.yaml"
        config.write_text(f"api-key-file: {self.admin}\n")
        self.refuse(2, "not the key itself", "status", "--config", config)
        self.refuse(2, "unknown flag '--api-key=fsk_(hidden)'", "status", f"--api-key={self.admin}")
        self.refuse(1, "cannot read fsk_(hidden):", "key", "list", "--keys", self.admin)
        self.refuse(1, "cannot read fsk_keys:", "key", "list", "--keys", "fsk_keys")
        config.write_text(f"tls-key: {json.dumps(private)}\n")
        self.refuse(1, "(hidden)", *serve, "--config", config)
        done = fieldstone(*serve, env={"FIELDSTONE_TLS_KEY": private})
        self.assertIn("FIELDSTONE_TLS_KEY", done.stderr)
        self.check_no_secret(done.stderr)

    def test_loses_no_key_that_is_made_at_the_same_time(self) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.new_key, [f"k{n}" for n in range(8)]))
        self.assertEqual(len(self.keys.read_text().splitlines()), 9)

    def test_refuses_bad_input_and_changes_nothing(self) -> None:
        before = self.keys.read_text()
        for status, message, words in [
            (1, "already has a key 'admin'", ["create", "admin"]),
            (1, "has no key 'nobody'", ["revoke", "nobody"]),
            (1, "may not look like one", ["revoke", self.admin]),
            (2, "a key's name has", ["create", "a scope=admin"]),
            (2, "read, write or admin", ["create", "a", "--scope", "root"]),
            # It would also stand for the whole deployment in a re-indexing.
            (2, "a collection's name has", ["create", "a", "--collection", "*"]),
            (2, "a collection's name has", ["create", "a", "--collection", "a,b"]),
        ]:
            self.refuse(status, message, "key", *words, "--keys", self.keys)
        self.assertEqual(self.keys.read_text(), before)
        for line, message in [
            (self.admin, "line 2: each word must begin"),
            (before, "line 2: an earlier key"),
            (before[:-2], "line 2: sha256 must be"),
            ("name=a scope=read", "line 2: it has no sha256"),
            ("collections= " + before, "line 2: a collection's name"),
            ("scope=read " + before, "line 2: scope is given twice"),
        ]:
            self.keys.write_text(before + line)
            self.refuse(1, message, "key", "list", "--keys", self.keys)


class KeysTest(SecuredTest):
    def setUp(self) -> None:
        super().setUp()
        self.tenant = self.new_key("tenant", "--scope", "admin", "--collection", "my-*")
        self.write = self.new_key("write", "--scope", "write", "--collection", "my-pages")
        self.slow = self.new_key("slow", "--rate", "1")
        self.server = self.serve()
        self.caller = self.connect(self.server, trust(self.ca))
        self.call = self.caller.call

    def index(self, collection: str, key: str) -> None:
        self.succeed(
            "index", *self.at(self.server), "--collection", collection, stdin=PAGES, key=key
        )

    def failure(self, code: str, name: str, key: str, /, **fields: Any) -> str:
        with self.assertRaises(CallError) as caught:
            self.call(name, key, **fields)
        self.assertEqual(caught.exception.code, code, caught.exception.message)
        return str(caught.exception.message)

    def test_a_limited_key_neither_reaches_nor_learns_of_other_collections(self) -> None:
        self.index("hidden", self.admin)
        self.index("my-pages", self.write)
        key, denied = self.tenant, "PERMISSION_DENIED"
        listing = self.call("ListCollections", key, page_size=1)
        self.assertEqual([each.name for each in listing.collections], ["my-pages"])
        self.assertEqual(listing.next_page_token, "")
        status = self.call("GetStatus", key)
        self.assertEqual((status.documents, len(status.collections)), (5, 1))
        self.assertNotIn("hidden", self.failure("NOT_FOUND", "Search", key, collection="my-x"))
        results = self.call("MultiSearch", key, searches=[{"collection": "my-x"}])
        self.assertNotIn("hidden", str(results))
        there, not_there = (
            self.failure(denied, "Search", key, collection=c) for c in ("hidden", "x")
        )
        self.assertEqual(there.replace("hidden", "x"), not_there)

        self.failure(denied, "UpsertDocuments", self.write, collection="my-new")
        self.failure(
            denied, "UpdateAliases", key, changes=[{"alias": "my-a", "collection": "hidden"}]
        )
        self.failure(
            denied, "UpdateAliases", key, changes=[{"alias": "a", "collection": "my-pages"}]
        )
        self.failure(denied, "ReindexCollection", key, name="my-pages", destination="theirs")
        self.failure(denied, "ReindexCollection", key, name="my-pages", shard_count=2)
        self.failure(denied, "ReindexCollection", key, name="*", shard_count=1)
        self.call("ReindexCollection", key, name="my-pages", destination="my-copy")

        # A key for an alias follows it.
        self.call("UpdateAliases", self.admin, changes=[{"alias": "my-a", "collection": "hidden"}])
        self.assertEqual(len(self.call("Search", key, collection="my-a", query="heron").hits), 5)
        # It cannot keep what that leads to by making an alias of its own.
        self.failure(
            denied, "UpdateAliases", key, changes=[{"alias": "my-b", "collection": "my-a"}]
        )
        self.call("UpdateAliases", key, changes=[{"alias": "my-b", "collection": "my-pages"}])

    def test_a_page_token_leads_only_to_the_collection_that_is_named(self) -> None:
        tokens = {}
        for collection in "hidden", "my-pages":
            self.index(collection, self.admin)
            search = {"collection": collection, "query": "heron", "page_size": 2}
            text = self.call("Search", self.admin, **search, paginate=True).next_page_token
            token_class = message_class("shard/v1", "fieldstone.shard.v1.PageToken")
            tokens[collection] = token_class.FromString(base64.urlsafe_b64decode(text + "=="))
        self.assertEqual(len(self.call("Search", self.tenant, **search, page_token=text).hits), 2)
        tokens["hidden"].request_hash = tokens["my-pages"].request_hash
        altered = base64.urlsafe_b64encode(tokens["hidden"].SerializeToString()).decode()
        message = self.failure(
            "FAILED_PRECONDITION", "Search", self.tenant, **search, page_token=altered
        )
        self.assertIn("PAGE_TOKEN_EXPIRED", message)

    def test_each_message_of_a_stream_is_checked_and_revoking_ends_it(self) -> None:
        method = methods()["StreamUpsertDocuments"]

        def batch(collection: str) -> bytes:
            documents = [{"json": '{"id": "a"}'}]
            request = method.request(batch={"collection": collection, "documents": documents})
            return bytes(request.SerializeToString())

        stream = self.caller.stream(method.path, self.write, [batch("my-pages"), batch("hidden")])
        next(stream)
        self.assertRaises(grpc.RpcError, next, stream)
        self.assertEqual(stream.code().name, "PERMISSION_DENIED")

        requests: queue.Queue[bytes] = queue.Queue()
        self.addCleanup(requests.put, b"")
        stream = self.caller.stream(method.path, self.write, iter(requests.get, b""))
        requests.put(batch("my-pages"))
        next(stream)
        self.succeed("key", "revoke", "write", "--keys", self.keys)
        wait_for(
            "the revocation", lambda: self.caller.code(STATUS, self.write) == "UNAUTHENTICATED"
        )
        requests.put(batch("my-pages"))
        self.assertRaises(grpc.RpcError, next, stream)
        self.assertEqual(stream.code().name, "UNAUTHENTICATED")

    def test_a_damaged_file_changes_nothing_and_a_new_key_works(self) -> None:
        sound = self.keys.read_text()
        self.keys.write_text(sound + self.admin)
        wait_for("the complaint", lambda: "line 5" in self.server.process.output())
        self.assertEqual(self.caller.code(STATUS, self.admin), "OK")
        self.assertEqual(self.caller.code(STATUS), "UNAUTHENTICATED")
        self.keys.write_text(sound)
        late = self.new_key("late")
        wait_for("the new key", lambda: self.caller.code(STATUS, late) == "OK")

    def test_a_rate_holds_for_its_key_alone(self) -> None:
        began = time.monotonic()
        codes = [self.caller.code(STATUS, self.slow) for _ in range(50)]
        self.assertEqual(codes[0], "OK")
        self.assertLessEqual(codes.count("OK"), 1 + time.monotonic() - began)
        self.assertEqual(set(codes), {"OK", "RESOURCE_EXHAUSTED"})
        self.assertEqual({self.caller.code(STATUS, self.admin) for _ in range(5)}, {"OK"})

        # Each of these searches counts, so the key is then used up for over a minute.
        many = methods()["MultiSearch"]
        request = many.request(searches=[{}] * 100).SerializeToString()
        wait_for("the rate", lambda: self.caller.code(many.path, self.slow, request) == "OK")
        self.new_key("another")
        wait_for("the reloading", lambda: "reloaded" in self.server.process.output())
        time.sleep(1)
        message = self.failure("RESOURCE_EXHAUSTED", "Search", self.slow)
        self.assertTrue(message.startswith("RATE_LIMITED"), message)
        self.assertEqual(self.server.fetch(self.ca, "/v1/Search", bearer(self.slow), {})[0], 429)

    def test_no_name_reaches_outside_the_data_directory(self) -> None:
        self.index("pages", self.admin)
        data = self.directory / "data"

        def outside() -> dict[str, bytes]:
            paths = [
                p for p in self.directory.rglob("*") if data not in p.parents and p.suffix != ".log"
            ]
            return {str(path): path.read_bytes() if path.is_file() else b"" for path in paths}

        before = outside()
        profile = message_class("v1", "fieldstone.v1.Profile")()
        lease = self.call("BeginBackup", self.admin).shards[0].lease
        invalid = "INVALID_ARGUMENT"
        for name in (
            "..",
            "../escape",
            "a/../../escape",
            f"{self.directory}/escape",
            "../../keys",
            "a\0b",
        ):
            document = {"id": name, "json": '{"body": "x"}'}
            self.failure(invalid, "CreateCollection", self.admin, collection={"name": name})
            self.failure(
                invalid, "UpsertDocuments", self.admin, collection=name, documents=[document]
            )
            self.failure(invalid, "ReindexCollection", self.admin, name="pages", destination=name)
            self.failure(
                invalid, "UpdateCollection", self.admin, name="pages", save_profiles={name: profile}
            )
            alias = {"alias": name, "collection": "pages"}
            self.failure(invalid, "UpdateAliases", self.admin, changes=[alias])
            self.failure(invalid, "Analyze", self.admin, language=name)
            self.failure("NOT_FOUND", "DeleteCollection", self.admin, name=name)
            self.failure("NOT_FOUND", "ReadBackupFile", self.admin, lease=lease, name=name)
            # Ids may be any text.
            self.call(
                "UpsertDocuments",
                self.admin,
                collection="pages",
                documents=[document],
                request_id=name,
            )
        for path in "/../keys", "/%2e%2e/keys", f"/{self.keys}", "/v1/../../keys":
            self.assertEqual(self.server.fetch(self.ca, path, bearer(self.admin))[0], 404)
        self.assertEqual(outside(), before)
        self.assertEqual(list(data.rglob("*escape*")), [])
