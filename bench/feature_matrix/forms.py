"""The forms of search, as each system is asked for them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from feature_matrix.texts import Writer
from harness.features import CATEGORIES
from harness.opensearch_features import SNIPPET
from harness.opensearch_index import FIELD_WEIGHTS, top_ten, weighted_query
from harness.queries import without_stop_words

Json = dict[str, Any]
# Makes OpenSearch's query of a text and the stop words.
Translate = Callable[[str, Collection[str]], Json]


def _free_words(kind: str = "combined_fields", **options: object) -> Translate:
    return lambda text, stop: {kind: weighted_query(without_stop_words(text, stop)) | options}


any_word = _free_words()


def _operators(text: str, stop: Collection[str]) -> Json:
    def marked(sign: str) -> list[Json]:
        return [any_word(word[1:], ()) for word in text.split() if word[0] == sign]

    free = any_word(re.sub(r"[+-]\S+", "", text), stop)
    return {"bool": {"must": marked("+"), "should": free, "must_not": marked("-")}}


def _phrase(text: str, _: Collection[str]) -> Json:
    return {"multi_match": weighted_query(text.strip('"')) | {"type": "phrase"}}


def _in_title(text: str, _: Collection[str]) -> Json:
    return {"match": {"title": text.replace("title:", "")}}


def _prefix(text: str, stop: Collection[str]) -> Json:
    *words, last = text.split()
    typed = " ".join([*(word for word in words if word not in stop), last])
    return {"multi_match": weighted_query(typed) | {"type": "bool_prefix"}}


def _with(occurrence: str, clause: Json) -> Translate:
    return lambda text, stop: {"bool": {"must": any_word(text, stop), occurrence: clause}}


@dataclass(frozen=True)
class Form:
    name: str
    label: str
    text: Callable[[Writer], str] = Writer.plain
    flags: Sequence[str] = ()
    request: Mapping[str, Any] = field(default_factory=dict)  # The same, in proto3 JSON.
    peer_query: Translate = any_word
    peer_body: Mapping[str, Any] = field(default_factory=dict)
    # Keys that an answer has only if the feature worked: Fieldstone's, then OpenSearch's.
    proofs: tuple[str, str] = ("id", "id")
    lots: int | None = None  # Every hit's `lot` is below this.
    needs_typing_index: bool = False
    calls: int = 200
    is_short: bool = True

    def peer_request(self, text: str, stop_words: Collection[str]) -> Json:
        body: Json = top_ten(self.peer_query(text, stop_words)) | dict(self.peer_body)
        if "suggest" in body:
            body["suggest"] = {"text": text, **body["suggest"]}
        return {key: value for key, value in body.items() if value is not None}


def _scorer(name: str, peer_query: Translate) -> Form:
    flags, request = ("--scorer", name), {"scorer": name}
    return Form(name, f"Scorer `{name}`", flags=flags, request=request, peer_query=peer_query)


def _filter(lots: int) -> Form:
    return Form(
        f"filter-{lots // 10}",
        f"Filter that passes {lots // 10}%",
        flags=("--filter", f"lot < {lots}"),
        request={"filter": {"text": f"lot < {lots}"}},
        peer_query=_with("filter", {"range": {"lot": {"lt": lots}}}),
        lots=lots,
    )


def _type_ahead(name: str, label: str, text: Callable[[Writer], str]) -> Form:
    return Form(name, label, text, ["--prefix"], {"prefix": True}, _prefix, needs_typing_index=True)


_FETCHING = {"stored_fields": None, "_source": False}
_RECENT = {"distance_feature": {"field": "published", "origin": "now/d", "pivot": "365d"}}
_CATEGORIES = {"terms": {"field": "category", "size": 10, "shard_size": CATEGORIES}}

PLAIN = Form("plain", "Plain words")
FORMS = (
    PLAIN,
    Form("one-word", "One word", Writer.one_word),
    Form("200-words", "200 words", Writer.long, calls=10, is_short=False),
    Form("stop-words", "Only stop words", Writer.stop_words, calls=50),
    Form("required", "A required word", Writer.required, peer_query=_operators),
    Form(
        "all-words",
        "All words required",
        Writer.passage,
        ["--all-words"],
        {"allWords": True},
        _free_words(operator="and"),
    ),
    Form(
        "minimum-match",
        "Two words required",
        flags=["--minimum-match", "2"],
        request={"minimumMatch": 2},
        peer_query=_free_words(minimum_should_match="2<2"),
    ),
    Form("excluded", "An excluded word", Writer.excluded, peer_query=_operators),
    Form("field", "`title:word`", Writer.in_title, peer_query=_in_title),
    Form("phrase", "Phrase", Writer.phrase, peer_query=_phrase, calls=100),
    Form("stop-phrase", "Phrase of stop words", Writer.stop_phrase, peer_query=_phrase, calls=25),
    _type_ahead("prefix", "Type-ahead", Writer.half_typed),
    _type_ahead("first-letters", "Type-ahead, two letters", Writer.first_letters),
    Form(
        "suggest",
        "Typo corrected",
        Writer.mistyped,
        ["--suggest"],
        {"suggest": True},
        peer_body={"suggest": {"typos": {"term": {"field": "body", "size": 1}}}},
        proofs=("didYouMean", "freq"),
        calls=100,
    ),
    _scorer("bm25f-simple", any_word),
    _scorer("field-sum", _free_words("multi_match", type="most_fields")),
    _scorer("bm25", _free_words(fields=list(FIELD_WEIGHTS))),
    Form(
        "site",
        "Profile `site`",
        flags=["--profile", "site"],
        request={"profileName": "site"},
        peer_query=_free_words(fields=["title^12", "summary", "headings^4", "body"]),
    ),
    _filter(10),
    _filter(500),
    Form(
        "count",
        "Count",
        flags=["--count"],
        request={"countHits": True},
        peer_body={"track_total_hits": True},
        proofs=("totalHits", "relation"),
    ),
    Form(
        "facets",
        "Facets",
        flags=["--facet", "category"],
        request={"facets": [{"attribute": "category"}]},
        peer_body={"aggs": {"category": _CATEGORIES}},
        proofs=("buckets", "doc_count"),
    ),
    Form(
        "sort",
        "Sorted",
        flags=["--sort", "lot"],
        request={"sort": [{"attribute": "lot"}]},
        peer_body={"sort": ["lot", "_score"]},
    ),
    Form(
        "boost",
        "Boost by date",
        flags=["--boost", "published:365d"],
        request={"boost": {"attribute": "published", "half": 365 * 24 * 3600}},
        peer_query=_with("should", _RECENT),
    ),
    Form(
        "documents",
        "With documents",
        flags=["--keys", "id,title,body"],
        request={"keys": ["id", "title", "body"]},
        peer_body=_FETCHING | {"_source": ["id", "title", "body"]},
        proofs=("body", "body"),
        calls=100,
        is_short=False,
    ),
    Form(
        "snippets",
        "Snippets",
        flags=["--snippet", "body"],
        request={"snippets": [{"field": "body"}]},
        peer_body=_FETCHING | {"highlight": {"fields": {"body": SNIPPET}}},
        proofs=("snippets", "highlight"),
        needs_typing_index=True,
        calls=100,
        is_short=False,
    ),
    Form(
        "explain",
        "Explained",
        flags=["--explain"],
        request={"explain": True},
        peer_body={"explain": True},
        proofs=("explanation", "_explanation"),
        calls=50,
        is_short=False,
    ),
    Form(
        "top-1000",
        "Top 1,000",
        flags=["--k", "1000"],
        request={"pageSize": 1000},
        peer_body={"size": 1000},
        calls=25,
        is_short=False,
    ),
)
