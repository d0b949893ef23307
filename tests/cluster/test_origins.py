"""The `_origin` that a write inherits reaches every replica."""

import json

from .process import start
from .scenario import Scenario

ORIGIN = {"source": "feed", "file": "a"}


class OriginsTest(Scenario):
    def test_origin_is_inherited_after_failover_and_rebuild(self) -> None:
        cluster = self.describe()
        cluster.start()
        client = cluster.brokers[0].client

        def replace_and_check(title: str, **keys: object) -> None:
            content = json.dumps({"title": title, **keys})
            client.call_with_retries("UpsertDocuments", documents=[{"id": "a", "json": content}])
            stored = client.call_with_retries(
                "GetDocument", id="a", view="DOCUMENT_VIEW_JSON"
            ).document
            self.assertEqual(json.loads(stored.json), {"title": title, "_origin": ORIGIN})

        replace_and_check("first", _origin=ORIGIN)
        replace_and_check("on the first writer")
        cluster.writers(0)[0].kill()
        replace_and_check("after a failover")

        for replica in cluster.replicas:
            replica.close()
            replica.wipe()
        start(*cluster.replicas)
        cluster.wait_until_healthy()
        replace_and_check("after a rebuild from the log")
