"""Finds every RPC in the protos, and every route in the server's own list, and tries each."""

import json

from cluster.api import Method, methods
from google.protobuf.json_format import ParseDict

from security.secured import SecuredTest, bearer, node_flags, trust

HEALTH = "/grpc.health.v1.Health/Check"
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
WRONG_KEY = "fsk_" + "A" * 43
REFUSALS = {"UNAUTHENTICATED", "PERMISSION_DENIED"}

# Every method that is not listed needs admin.
READS = {
    *("Search", "MultiSearch", "Analyze", "Explain", "ExtractFeatures", "GatherEvidence"),
    *("GetDocument", "DumpDocuments", "GetCollection", "ListCollections", "GetStatus"),
}
WRITES = {
    *("UpsertDocuments", "StreamUpsertDocuments", "UpdateDocuments", "DeleteDocuments"),
    *("DeleteByFilter", "CreateCollection", "RefreshCollection"),
}
# For methods whose empty request names no collection.
REQUESTS = {
    "MultiSearch": {"searches": [{"collection": "other"}, {"collection": "default"}]},
    "UpdateAliases": {"changes": [{"alias": "other", "collection": "default"}]},
    "GetStatus": {"collection": "default"},
}


class EveryCallTest(SecuredTest):
    def setUp(self) -> None:
        super().setUp()
        self.read = self.new_key("read")
        self.write = self.new_key("write", "--scope", "write")
        self.other = self.new_key("other", "--scope", "admin", "--collection", "other")

    def verdicts(self, name: str) -> list[tuple[str, str | None]]:
        """Keys, each with the refusal that it must get, if any."""
        denied = "PERMISSION_DENIED"
        return [
            ("", "UNAUTHENTICATED"),
            (WRONG_KEY, "UNAUTHENTICATED"),
            # A listing leaves out what the key is not for.
            (self.other, None if name == "ListCollections" else denied),
            (self.read, None if name in READS else denied),
            (self.write, None if name in READS | WRITES else denied),
            (self.admin, None),
        ]

    def check(self, code: str, refusal: str | None) -> None:
        if refusal:
            self.assertEqual(code, refusal)
        else:
            self.assertNotIn(code, {*REFUSALS, "UNIMPLEMENTED", "UNKNOWN"})

    def test_public_rpcs(self) -> None:
        caller = self.connect(self.serve(), trust(self.ca))
        self.assertLess(READS | WRITES, methods().keys())
        for name, method in methods().items():
            request = ParseDict(REQUESTS.get(name, {}), method.request()).SerializeToString()
            for number, (key, refusal) in enumerate(self.verdicts(name)):
                with self.subTest(name, key=number):
                    self.check(caller.code(method.path, key, request), refusal)
        for key, code in ("", "UNAUTHENTICATED"), (WRONG_KEY, "UNAUTHENTICATED"), (self.read, "OK"):
            self.assertEqual(caller.code(REFLECTION, key), code)
        self.assertEqual(caller.code(HEALTH), "OK")

    def test_reflection_describes_a_method_with_what_it_imports(self) -> None:
        caller = self.connect(self.serve(), trust(self.ca))
        # Each is a ServerReflectionRequest with only field 4, file_containing_symbol.
        symbols = [b"fieldstone.v1.DocumentService.GetDocument", b"fieldstone.v1.Nothing"]
        requests = [b"\x22" + bytes([len(symbol)]) + symbol for symbol in symbols]
        found, missing = caller.stream(REFLECTION, self.other, requests)
        for message in b"GetDocumentResponse", b"ListValue":
            self.assertIn(message, found)
        self.assertIn(b"no such file or symbol", missing)

    def test_http_routes(self) -> None:
        server = self.serve()
        for key in "", WRONG_KEY:
            self.assertEqual(server.fetch(self.ca, "/v1", bearer(key))[0], 401)
        routes = json.loads(server.fetch(self.ca, "/v1", bearer(self.read))[1])["routes"]
        self.assertEqual({route["path"] for route in routes}, {f"/v1/{n}" for n in methods()})
        statuses = {"UNAUTHENTICATED": 401, "PERMISSION_DENIED": 403}
        for name in methods():
            for number, (key, refusal) in enumerate(self.verdicts(name)):
                with self.subTest(name, key=number):
                    path = f"/v1/{name}".upper() if number == 1 else f"/v1/{name}"
                    status, body = server.fetch(self.ca, path, bearer(key), REQUESTS.get(name, {}))
                    self.check(
                        "OK" if status == 200 else json.loads(body)["error"]["status"], refusal
                    )
                    if refusal:
                        self.assertEqual(status, statuses[refusal])
        # The console's own files hold no data.
        self.assertEqual(server.fetch(self.ca, "/")[0], 200)
        odd = {**bearer(self.read), "traceparent": "\xe9\x7f", "tracestate": "x" * 20_000}
        self.assertEqual(server.fetch(self.ca, "/v1/GetStatus", odd, {})[0], 200)

    def test_shard_rpcs(self) -> None:
        flags = [*node_flags(self.certificates), "--keys", self.keys]
        shard = self.start("shard", "--data", self.directory / "shard", *flags)
        authority = self.certificates / "node-ca.pem"
        node = self.connect(shard, trust(authority, self.certificates))
        strangers = [self.connect(shard, trust(authority)), self.connect(shard, None)]
        shard_methods: dict[str, Method] = methods("shard/v1")
        self.assertIn("StreamSearch", shard_methods)
        for name, method in shard_methods.items():
            for number, (key, refusal) in enumerate(self.verdicts("a shard's")):
                with self.subTest(name, key=number):
                    self.check(node.code(method.path, key), refusal)
            for stranger in strangers:
                self.assertEqual(stranger.code(method.path, self.admin), "UNAVAILABLE", name)
        self.assertEqual(node.code(REFLECTION), "UNAUTHENTICATED")
        self.assertEqual(node.code(HEALTH), "OK")
