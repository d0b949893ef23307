"""Measures OpenSearch's filters, facets, snippets and type-ahead, on an index made for them."""

import itertools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from harness.corpus import Corpus
from harness.features import CATEGORIES, FEATURES, Feature, answered_share, with_attributes
from harness.files import preloaded
from harness.opensearch_index import (
    ENGINE,
    FIELD_WEIGHTS,
    INDEX_DEFINITION,
    OpenSearchIndex,
    hit_ids,
    search,
    top_ten,
    weighted_query,
)
from harness.opensearch_node import running_node
from harness.queries import without_stop_words
from harness.trial import Trial

# A prefix is then one term, and not the union of all that begin with it.
_TEXT = {"type": "text", "index_prefixes": {"min_chars": 2, "max_chars": 12}}
DEFINITION = {
    "settings": INDEX_DEFINITION["settings"],
    "mappings": {
        "dynamic": "strict",
        # The highlighter reads the stored body and its offsets: it parses and analyses nothing.
        "_source": {"enabled": False},
        "properties": {
            **INDEX_DEFINITION["mappings"]["properties"],
            **dict.fromkeys(FIELD_WEIGHTS, _TEXT),
            "body": {**_TEXT, "store": True, "index_options": "offsets"},
            "lot": {"type": "short"},
            "category": {"type": "keyword", "eager_global_ordinals": True},
        },
    },
}
SNIPPET = {"type": "unified", "fragment_size": 160, "number_of_fragments": 1, "no_match_size": 160}


def features_data(index: OpenSearchIndex, corpus: Corpus) -> Path:
    return index.merged_data("features", with_attributes(corpus), DEFINITION)


def request_body(feature: Feature, text: str, stop_words: Collection[str]) -> dict[str, Any]:
    query: object
    if feature.prefix:
        *words, last = text.split()
        typed = " ".join([*(word for word in words if word.lower() not in stop_words), last])
        query = {"multi_match": {**weighted_query(typed), "type": "bool_prefix"}}
    else:
        query = {"combined_fields": weighted_query(without_stop_words(text, stop_words))}
    if feature.lots:
        query = {"bool": {"must": query, "filter": {"range": {"lot": {"lt": feature.lots}}}}}
    body = top_ten(query)
    if feature.facets:
        terms = {"field": "category", "size": 10, "shard_size": CATEGORIES}  # So counts are exact.
        body["aggs"] = {"category": {"terms": terms}}
    if feature.snippets:
        del body["stored_fields"]
        body |= {"_source": False, "highlight": {"fields": {"body": SNIPPET}}}
    return body


def measure_features(index: OpenSearchIndex, trial: Trial, stop_words: Collection[str]) -> None:
    def bodies(feature: Feature, queries: Sequence[str]) -> list[dict[str, Any]]:
        return [request_body(feature, text, stop_words) for text in queries]

    with running_node(index.directory, preloaded(features_data(index, trial.corpus))) as node:
        node.wait_for(lambda: search(node, {"size": 0}))
        for feature in FEATURES:
            sample = bodies(feature, feature.queries(trial.sample))
            share = answered_share(feature, [search(node, body) for body in sample], hit_ids)
            trial.record(ENGINE, f"{feature.name}-hits", answered=share)
        # In turn, so that each round of the warm-up compiles the code of them all.
        warmups = (bodies(feature, feature.queries(trial.warmup)) for feature in FEATURES)
        index.warm_up(node, trial, itertools.chain(*zip(*warmups, strict=False)))
        for feature in FEATURES:
            workload = feature.workload(trial)
            index.time(node, trial, workload, bodies(feature, workload.queries))
