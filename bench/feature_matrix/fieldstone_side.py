"""Fieldstone's server and data directory for one size of one shape, each filled on first use."""

import contextlib
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from feature_matrix import wire
from feature_matrix.packages import Packages
from feature_matrix.shapes import ATTRIBUTES, Data
from feature_matrix.side import SHARDS, LoadJob, Side, batches
from harness.fieldstone_program import Program, target_of
from harness.process import HOST, Argument, Server, free_ports, seconds_of

WORDS_IN_AN_ANALYSIS = 200


def as_json(line: bytes) -> bytes:
    return b'{"json":%s}' % wire.compact(line.decode())


def as_fields(line: bytes) -> bytes:
    return b'{"fields":%s}' % line


class Served(NamedTuple):
    server: Server
    http_port: int


@contextlib.contextmanager
def serving(program: Program, directory: Path) -> Iterator[Served]:
    (port,) = free_ports(1)
    flags = ("--data", directory, "--shards", SHARDS, "--http", f"{HOST}:{port}")
    with program.launch("serve", *flags) as server:
        server.wait_for(lambda: wire.ask(port, "/v1/GetStatus"))
        yield Served(server, port)


class FieldstoneSide(Side):
    def __init__(
        self,
        program: Program,
        served: Served,
        data: Data,
        directory: Path,
        wait_until_settled: Callable[[], None],
    ) -> None:
        """`directory` is for the embedded index."""
        super().__init__(served.server, served.http_port, data, wait_until_settled)
        self.program = program
        self.target = target_of(served.server)
        self._directory = directory

    def call(self, rpc: str, /, **request: object) -> Any:
        return wire.ask(self.port, f"/v1/{rpc}", request)

    def flags(self, collection: str | None = None) -> list[Argument]:
        """Points a command at a collection, by default the first of those that hold the data."""
        return [*self.target, "--collection", collection or self.collections[0]]

    def python_client(self, packages: Packages) -> Any:
        return packages.fieldstone.Client(self.server.address)

    def create(self, name: str) -> None:
        kinds = ATTRIBUTES.items()
        attributes = [{"name": key, "type": f"ATTRIBUTE_TYPE_{t.upper()}"} for key, t in kinds]
        schema = {"language": self.data.shape.language, "attributes": attributes}
        self.call("CreateCollection", collection={"name": name, "schema": schema})

    def drop(self, name: str) -> None:
        self.call("DeleteCollection", name=name)

    def count(self, name: str) -> int:
        request = {"collection": name, "matchAllIfEmpty": True, "countHits": True}
        return int(self.call("Search", **request)["totalHits"])

    def stored(self, name: str, document_id: str) -> Any:
        request = {"collection": name, "id": document_id, "view": "DOCUMENT_VIEW_JSON"}
        try:
            return json.loads(self.call("GetDocument", **request)["document"]["json"])
        except wire.NotFoundError:
            return None

    def load_calls(
        self, name: str, lines: Sequence[bytes], form: Callable[[bytes], bytes] = as_json
    ) -> list[wire.Call]:
        body = b'{"collection":"%s","documents":[%s]}'
        return [
            wire.Call("/v1/UpsertDocuments", body % (name.encode(), b",".join(map(form, batch))))
            for batch in batches(lines)
        ]

    def finish_load(self, name: str) -> None:
        self.call("RefreshCollection", name=name)

    def compact(self, name: str) -> None:
        self.call("CompactCollection", name=name)

    def stop_words_in(self, words: Sequence[str]) -> Collection[str]:
        found: set[str] = set()
        for start in range(0, len(words), WORDS_IN_AN_ANALYSIS):
            text = " ".join(words[start : start + WORDS_IN_AN_ANALYSIS])
            analysis = self.call("Analyze", language=self.data.shape.language, text=text)
            found |= {word["text"] for word in analysis.get("words", []) if word.get("stopWord")}
        return found

    @cached_property
    def make_embedded_load(self) -> LoadJob:
        """Makes a directory of one shard, which holds all of the data in one collection."""
        kinds = ATTRIBUTES.items()
        schema = [word for key, kind in kinds for word in ("--attribute", f"{key}:{kind}")]
        target: list[Argument] = ["--data", self._directory]
        flags = [*target, "--language", self.data.shape.language, *schema]
        load = self.timed(lambda: self.program.run("index", *flags, self.data.path))
        self.check_count(self.program.documents(target))
        return LoadJob(["default"], load, seconds_of(lambda: self.program.run("compact", *target)))

    @property
    def embedded_flags(self) -> list[Argument]:
        return ["--data", self._directory, "--collection", self.make_embedded_load.collections[0]]
