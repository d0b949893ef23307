"""Checks that every #include follows the layers of ARCHITECTURE.md."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOT_THE_PRODUCT = {"bench", "build", "examples", "tests"}

# The direct dependencies of each directory. A directory may also include its dependencies' own
# dependencies, and the headers of its parents. Each comes after those that it uses.
DEPENDENCIES = {
    "common/base": "",
    "common/text": "common/base",
    "common/schema": "common/text",
    "common/scoring": "common/schema",
    "common/query": "common/scoring",
    "common/shard_api": "common/query",
    "common/api": "common/base",
    "common/config": "common/base",
    "common/telemetry": "common/text",
    "common/rpc": "common/telemetry",
    "common/rpc/admission": "common/rpc common/shard_api",
    "common/rpc/auth": "common/rpc",
    "shard/segment": "common/scoring common/telemetry",
    "shard/storage": "shard/segment common/shard_api",
    "shard/query": "shard/segment common/shard_api",
    "shard/check": "shard/storage",
    "shard/index": "shard/check shard/query",
    "shard": "shard/index",
    "shard/server": "shard common/rpc/admission",
    "shard/replication": "shard/server common/config",
    "broker/shard_client/remote": "common/rpc/admission",
    "broker/shard_client/replicas": "broker/shard_client/remote",
    "broker/catalog": "common/api common/rpc/admission",
    "broker/documents": "broker/catalog",
    "broker/search": "broker/documents",
    "broker/reindex": "broker/documents",
    "broker/server": "broker/search broker/reindex broker/shard_client/replicas common/config"
    " common/rpc/auth",
    "broker/http": "common/rpc/auth common/schema",
    "clients/cpp": "common/api common/rpc",
    "indexer/formats": "common/api common/config common/shard_api",
    "indexer/loader": "indexer/formats",
    "tools/embedded": "broker/server shard/server",
    "tools/copy": "indexer/loader",
    "tools/backup": "tools/copy tools/embedded",
    "tools/loadgen": "indexer/formats common/rpc",
    "tools/relevance": "indexer/formats",
    "tools/static_export": "indexer/loader",
    "tools/cli": "tools/backup tools/loadgen tools/relevance tools/static_export broker/http"
    " clients/cpp shard/replication",
}


def compute_closure(dependencies: dict[str, str]) -> dict[str, set[str]]:
    """Returns every directory that each one may include. Raises KeyError for a cycle."""
    allowed: dict[str, set[str]] = {}
    for directory, uses in dependencies.items():
        allowed[directory] = {directory}.union(*(allowed[used] for used in uses.split()))
    return allowed


ALLOWED = compute_closure(DEPENDENCIES)


def find_layer(path: str) -> str | None:
    return next((str(parent) for parent in Path(path).parents if str(parent) in ALLOWED), None)


def may_include(source: str, header: str) -> bool:
    layer, other = find_layer(source), find_layer(header)
    if layer is None:
        return False
    return other is None or other in ALLOWED[layer] or layer.startswith(other + "/")


class LayersTest(unittest.TestCase):
    def test_every_include_follows_the_layers(self) -> None:
        includes = [
            (str(path.relative_to(ROOT)), header)
            for top in ROOT.iterdir()
            if top.name not in NOT_THE_PRODUCT and not top.name.startswith(".")
            for pattern in ("*.cc", "*.h")
            for path in top.rglob(pattern)
            for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
        ]
        self.assertIn(("tools/cli/main.cc", "tools/cli/command.h"), includes)
        self.assertEqual([each for each in includes if not may_include(*each)], [])

    def test_the_layers_follow_the_table_in_the_architecture(self) -> None:
        text = (ROOT / "ARCHITECTURE.md").read_text()
        rows = re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", text, re.MULTILINE)
        documented = compute_closure({top: uses.replace(",", " ") for top, uses in rows})
        for directory, allowed in ALLOWED.items():
            used = {Path(other).parts[0] for other in allowed}
            self.assertLessEqual(used, documented[Path(directory).parts[0]], directory)

    def test_includes_of_a_higher_or_sibling_layer_are_forbidden(self) -> None:
        self.assertFalse(may_include("common/schema/schema.cc", "common/rpc/interceptor.h"))
        self.assertFalse(may_include("broker/server/broker.cc", "shard/shard.h"))
        self.assertFalse(may_include("shard/storage/keys.h", "shard/index/merge_scheduler.h"))
        self.assertFalse(may_include("tools/copy/document_copier.cc", "tools/cli/command.h"))
        self.assertFalse(may_include("unlisted/file.cc", "common/base/hash.h"))


if __name__ == "__main__":
    unittest.main()
