"""OpenSearch's indexes for one size of one shape, with the settings of the main benchmark."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from feature_matrix import wire
from feature_matrix.packages import Packages
from feature_matrix.shapes import Shape
from feature_matrix.side import SHARDS, Side, batches
from harness import opensearch_features
from harness.opensearch_index import INDEX_DEFINITION
from harness.process import HOST

# Indexes with this prefix stay on the node from run to run.
KEPT = "kept"
_ID = re.compile(rb'\{"id": ("(?:[^"\\]|\\.)*")')
_ATTRIBUTES = {
    "lot": {"type": "short"},
    "category": {"type": "keyword", "eager_global_ordinals": True},
    "published": {"type": "date"},
}


def document_path(index: str, action: str, document_id: str) -> str:
    return f"/{index}/{action}/{quote(document_id, safe='')}"


def definition(shape: Shape, *, for_typing: bool = False) -> dict[str, Any]:
    """`for_typing` adds what makes prefixes and snippets fast, which no timed load pays for."""
    base = opensearch_features.DEFINITION if for_typing else INDEX_DEFINITION
    last_filter = (
        {"type": "snowball", "language": shape.language.title()}
        if shape.spaced
        else {"type": "cjk_bigram"}
    )
    analyzer = {"tokenizer": "standard", "filter": ["lowercase", "last"]}
    settings = {
        **INDEX_DEFINITION["settings"],
        "number_of_shards": SHARDS if shape.collections == 1 else 1,
        "analysis": {"filter": {"last": last_filter}, "analyzer": {"default": analyzer}},
    }
    mappings: Any = base["mappings"]
    properties = {**mappings["properties"], **_ATTRIBUTES}
    return {
        "settings": settings,
        "mappings": {**mappings, "dynamic": False, "properties": properties},
    }


class OpenSearchSide(Side):
    def ask(self, path: str, body: object = None, method: str = "POST") -> Any:
        return wire.ask(self.port, path, body, method)

    def python_client(self, packages: Packages) -> Any:
        address = {"host": HOST, "port": self.port}
        return packages.opensearch.OpenSearch(
            [address], timeout=300, pool_maxsize=wire.LOADING_CONNECTIONS
        )

    def create(self, name: str) -> None:
        self.ask(f"/{name}", definition(self.data.shape), "PUT")

    def drop(self, name: str) -> None:
        self.ask(f"/{name}", method="DELETE")

    def drop_temporary_indexes(self) -> None:
        self.drop(f"*,-{KEPT}-*")

    def count(self, name: str) -> int:
        return int(self.ask(f"/{name}/_count")["count"])

    def stored(self, name: str, document_id: str) -> Any:
        try:
            return self.ask(document_path(name, "_source", document_id), method="GET")
        except wire.NotFoundError:
            return None

    def load_calls(self, name: str, lines: Sequence[bytes]) -> list[wire.Call]:
        def action(line: bytes) -> bytes:
            start = _ID.match(line)
            document_id = start[1] if start else wire.compact(json.loads(line)["id"])
            return b'{"index":{"_id":%s}}\n%s\n' % (document_id, line)

        path = f"/{name}/_bulk?filter_path=errors"
        return [wire.Call(path, b"".join(map(action, batch))) for batch in batches(lines)]

    def finish_load(self, name: str) -> None:
        self.ask(f"/{name}/_refresh")
        self.ask(f"/{name}/_flush")

    def compact(self, name: str) -> None:
        self.ask(f"/{name}/_forcemerge?max_num_segments=1")
        self.ask(f"/{name}/_refresh")

    def configure(self, names: Sequence[str], **settings: object) -> None:
        self.ask(f"/{','.join(names)}/_settings", {"index": settings}, "PUT")

    @cached_property
    def typing_index(self) -> str:
        """An index of all of the data for prefixes and snippets, which is built if it is stale."""
        name = f"{KEPT}-{self.data.shape.name}-{self.data.size}"
        index_definition = definition(self.data.shape, for_typing=True)
        stamp = {
            "recipe": f"{self.data.recipe}, {self.data.description}, {json.dumps(index_definition)}"
        }
        found = self.ask(f"/{name}*/_mapping", method="GET")
        if found and found[name]["mappings"].get("_meta") == stamp:
            return name
        self.drop(f"{name}*")
        self.ask(f"/{name}", index_definition, "PUT")
        wire.send_together(self.port, self.load_calls(name, self.data.lines))
        self.compact(name)
        self.check_count(self.count(name))
        self.ask(f"/{name}/_mapping", {"_meta": stamp}, "PUT")
        return name
