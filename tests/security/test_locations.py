"""A key that is limited to some collections does not learn where the shards are."""

from cluster.api import CallError
from cluster.process import wait_for

from security.secured import SecuredTest, bearer, fieldstone, tls_flags, trust


class LocationsTest(SecuredTest):
    def setUp(self) -> None:
        super().setUp()
        self.limited = self.new_key("shop", "--scope", "admin", "--collection", "shop")
        self.documents = [{"id": str(i), "json": '{"title": "heron"}'} for i in range(20)]

    def test_serve_hides_its_directory(self) -> None:
        server = self.serve()
        caller = self.connect(server, trust(self.ca))
        caller.call("UpsertDocuments", self.limited, collection="shop", documents=self.documents)
        self.assertIn(str(self.directory), caller.call("GetStatus", self.admin).shards[0].name)
        self.assertEqual(caller.call("GetStatus", self.limited).shards[0].name, "shard 0")
        # The size includes other tenants' collections.
        self.assertGreater(caller.call("GetStatus", self.admin).shards[0].disk_bytes, 0)
        self.assertEqual(caller.call("GetStatus", self.limited).shards[0].disk_bytes, 0)
        found = caller.call("Search", self.limited, collection="shop", query="heron", timings=True)
        self.assertEqual([timing.shard for timing in found.timings.shards], ["shard 0"])
        headers = bearer(self.limited) | {"content-type": "application/json"}
        status, body = server.fetch(self.ca, "/v1/GetStatus", headers, {})
        self.assertEqual(status, 200)
        self.assertNotIn(str(self.directory), body)

    def test_a_broker_hides_the_address_of_a_shard_that_is_down(self) -> None:
        shards = [self.start("shard", "--data", self.directory / f"shard-{i}") for i in range(3)]
        broker = self.start(
            *("broker", "--shard", shards[0].address, "--shard", shards[1].address),
            *("--spare", shards[2].address, "--keys", self.keys, *tls_flags(self.certificates)),
        )
        caller = self.connect(broker, trust(self.ca))
        caller.call("UpsertDocuments", self.limited, collection="shop", documents=self.documents)
        address = shards[1].address
        shards[1].process.kill()
        self.addCleanup(shards[1].process.wait_until_ready)
        self.addCleanup(shards[1].process.launch)
        wait_for("the failure", lambda: caller.call("GetStatus", self.admin).shards[1].error)

        search: dict[str, object] = {"collection": "shop", "query": "heron"}
        partial = search | {"allow_partial": True}
        self.assertEqual(caller.call("Search", self.limited, **partial).unreachable, ["shard 1"])
        self.assertIn(address, caller.call("Search", self.admin, **partial).unreachable[0])
        responses: dict[str, dict[str, object]] = {
            "GetStatus": {},
            "MultiSearch": {"searches": [search, partial]},
            "GatherEvidence": {"search": partial},
        }
        for method, fields in responses.items():
            text = str(caller.call(method, self.limited, **fields))
            self.assertIn("shard 1", text, method)
            self.assertNotIn("127.0.0.1", text, method)
        failures: dict[str, dict[str, object]] = {
            "Search": search,
            "UpsertDocuments": {"collection": "shop", "documents": self.documents},
            "DumpDocuments": {"collection": "shop"},
            "CheckCollection": {"name": "shop"},
        }
        for method, fields in failures.items():
            with self.assertRaisesRegex(CallError, "^UNAVAILABLE: shard 1: ") as failure:
                caller.call(method, self.limited, **fields)
            self.assertNotIn("127.0.0.1", failure.exception.message, method)

        done = fieldstone("status", *self.at(broker), env={"FIELDSTONE_API_KEY": self.limited})
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"shard 1 +down")
        self.assertNotIn("127.0.0.1", done.stdout + done.stderr)
