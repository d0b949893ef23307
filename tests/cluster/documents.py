"""Documents that are made from their ids and stamps, and questions about them."""

import functools
import json
import random
import uuid
from typing import Any

from .api import CallError, Client
from .history import Content

SCHEMA = {
    "attributes": [
        {"name": "watched", "type": "ATTRIBUTE_TYPE_BOOLEAN"},
        {"name": "year", "type": "ATTRIBUTE_TYPE_NUMBER"},
    ]
}
# Every document has this word.
COMMON = "stone"
WATCHED = "watched-"
WORDS = [f"w{rank}" for rank in range(400)]
WEIGHTS = [1 / (rank + 1) for rank in range(len(WORDS))]
GARBLED = Content(-1)


def words(chance: random.Random, least: int, most: int) -> str:
    return " ".join(chance.choices(WORDS, WEIGHTS, k=chance.randint(least, most)))


def patch(stamp: int) -> dict[str, Any]:
    key, field = ("odd", "summary") if stamp % 2 else ("even", "headings")
    return {key: stamp, field: words(random.Random(stamp), 1, 12)}


def render(document: str, content: Content) -> str:
    chance = random.Random(content.put)
    keys = {
        "id": document,
        "put": content.put,
        "watched": document.startswith(WATCHED),
        "year": chance.randint(2000, 2030),
        "title": words(chance, 1, 5),
        "body": f"{COMMON} {words(chance, 5, 80)}",
    }
    for stamp in filter(None, content[1:]):
        keys |= patch(stamp)
    return json.dumps(keys)


@functools.lru_cache(maxsize=4096)
def parse(document: str, text: str) -> Content:
    """The inverse of `render`. What that cannot have made is GARBLED."""
    keys = json.loads(text)
    content = Content(*(keys.get(name, 0) for name in Content._fields))
    return content if keys == json.loads(render(document, content)) else GARBLED


def load(client: Client, collection: str, contents: dict[str, Content]) -> Any:
    """Writes the documents, and returns their results once they are searchable."""
    results = client.call_with_retries(
        "UpsertDocuments",
        collection=collection,
        documents=[{"json": render(*each)} for each in contents.items()],
        wait_until_searchable=True,
        request_id=str(uuid.uuid4()),
    ).results
    assert not any(result.HasField("error") for result in results), results
    return results


def create(client: Client, collection: str, contents: dict[str, Content]) -> Any:
    """Makes the collection, and loads it."""
    try:
        client.call_with_retries(
            "CreateCollection", collection={"name": collection, "schema": SCHEMA}
        )
    except CallError as error:
        # A try that failed may have made it.
        if error.code != "ALREADY_EXISTS":
            raise
    return load(client, collection, contents)


def answers(client: Client, collection: str) -> dict[str, list[object]]:
    """By question: every document, and the hits and exact scores of many kinds of search."""
    chance = random.Random(1)
    searches: list[dict[str, Any]] = [
        {"query": COMMON, "page_size": 10000},
        {"query": '"w0 w1" -w9'},
        {"query": "title:w0 w2", "profile_name": "site"},
        {"query": "w1", "prefix": True},
        {"query": "w3 w4", "filter": {"text": "year >= 2015"}},
        {"query": "w2", "sort": [{"attribute": "year"}]},
        *({"query": "w0 w5 w17", "scorer": each} for each in ("bm25", "bm25f-simple", "field-sum")),
        *({"query": f"{COMMON} {words(chance, 1, 6)}", "page_size": 50} for _ in range(20)),
    ]
    found: dict[str, list[object]] = {
        "the dump": [(each.id, parse(each.id, each.json)) for each in client.dump(collection)]
    }
    for search in searches:
        hits = client.call("Search", collection=collection, **search).hits
        found[json.dumps(search)] = [(hit.id, hit.score.hex()) for hit in hits]
    return found
