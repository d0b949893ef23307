"""Times each form of search through each interface, and checks the answers."""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from feature_matrix import wire
from feature_matrix.figures import (
    COMMAND,
    EMBEDDED,
    FIELDSTONE,
    GRPC,
    HTTP,
    OPENSEARCH,
    PYTHON,
    Timing,
)
from feature_matrix.forms import FORMS, PLAIN, Form
from feature_matrix.stage import Kind, Row, Stage
from feature_matrix.texts import Writer
from harness import fieldstone_program, opensearch_index
from harness.features import MIN_ANSWERED_SHARE, attributes_of
from harness.process import Argument, BenchError, run_measured
from harness.queries import write_log

CHECKED_ANSWERS = 50
# A search with no network is so short that it takes more of them to time it.
EMBEDDED_MULTIPLE = 5
PAGES = 20
PAGE_SIZE = 50
PAGED_QUERIES = 10


def texts(stage: Stage, form: Form, purpose: str, multiple: float = 1) -> list[str]:
    """Each purpose has its own queries, so that none finds what another left in a cache."""
    writer = Writer(stage.material, f"{form.name} {purpose} {stage.seed}")
    return [form.text(writer) for _ in range(stage.effort.calls(round(form.calls * multiple)))]


def check_answers(form: Form, system: str, answers: Iterable[Any]) -> None:
    """Raises BenchError unless enough of a system's JSON answers have what the form asks for."""
    ours = system == FIELDSTONE
    ids_of = fieldstone_program.hit_ids if ours else opensearch_index.hit_ids
    proof = re.compile(rf'"{form.proofs[0 if ours else 1]}": (?!""|\[\])')
    full = []
    for answer in itertools.islice(answers, CHECKED_ANSWERS):
        if not ours and (answer["_shards"]["failed"] or answer["timed_out"]):
            raise BenchError(f"some shards did not answer: {answer['_shards']}")
        ids = ids_of(answer)
        if form.lots and any(attributes_of(name)["lot"] >= form.lots for name in ids):
            raise BenchError(f"some of {ids} do not pass the filter")
        full.append(bool(ids and proof.search(json.dumps(answer))))
    _check_share(sum(full) / len(full))


def _check_share(answered: float) -> None:
    if answered < MIN_ANSWERED_SHARE:
        raise BenchError(f"only {answered:.0%} of the queries had a full answer")


def _bench(
    stage: Stage, form: Form, target: Sequence[Argument], queries: Sequence[str]
) -> list[float]:
    """Returns the seconds of each query."""
    timed = write_log(stage.scratch / "timed.tsv", queries)
    warmup = write_log(stage.scratch / "warmup.tsv", texts(stage, form, "warm-up"))
    flags = (*target, *form.flags, "--queries", timed, "--warmup", warmup, "--json")
    report = json.loads(stage.fieldstone.program.run("bench", *flags, "--slowest", len(queries)))
    _check_share(report["hitShare"])
    return [each["us"] / 1e6 for each in sorted(report["slowest"], key=lambda each: each["query"])]


def _native(interface: str, form: Form, stage: Stage) -> Timing:
    """A query counts with its best round, so that it is not blamed for a pause of the machine."""
    embedded = interface == EMBEDDED
    target = stage.fieldstone.embedded_flags if embedded else stage.fieldstone.flags()
    queries = texts(stage, form, interface, EMBEDDED_MULTIPLE if embedded else 1)
    rounds = [_bench(stage, form, target, queries) for _ in range(stage.effort.rounds)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    seconds, slowest = max(zip(best, queries, strict=True))
    # A server keeps its caches, and OpenSearch gets only one round.
    return Timing(fmean(best if embedded else rounds[0]), len(queries), slowest, seconds)


def _addressed(stage: Stage, system: str, form: Form, purpose: str) -> list[tuple[str, str]]:
    """Queries, each with a collection. They go round those that the interface can reach."""
    if system == OPENSEARCH and form.needs_typing_index:
        names: Sequence[str] = [stage.opensearch.typing_index]
    else:
        names = stage.side(system).collections
    reached = names[:1] if purpose in (GRPC, COMMAND) else names
    return list(zip(itertools.cycle(reached), texts(stage, form, purpose), strict=False))


def search_call(stage: Stage, system: str, form: Form, name: str, text: str) -> wire.Call:
    if system == FIELDSTONE:
        return wire.Call("/v1/Search", {"collection": name, "query": text, **form.request})
    body = form.peer_request(text, stage.material.stop_words)
    return wire.Call(f"/{name}/_search?request_cache=false", body)


def _calls(stage: Stage, system: str, form: Form, purpose: str) -> list[wire.Call]:
    addressed = _addressed(stage, system, form, purpose)
    return [search_call(stage, system, form, name, text) for name, text in addressed]


def _http(system: str, purpose: str, form: Form, stage: Stage) -> Timing:
    warmup = _calls(stage, system, form, "warm-up")[: form.calls // 4 + 1]
    requests = [call.encoded() for call in _calls(stage, system, form, purpose)]
    with contextlib.closing(wire.Connection(stage.side(system).port)) as connection:
        stage.time_calls(connection.exchange, [call.encoded() for call in warmup])
        timing, answers = stage.time_calls(connection.exchange, requests)
    check_answers(form, system, map(json.loads, answers))
    return timing


def _python(form: Form, stage: Stage) -> Timing:
    options = stage.packages.search_request(form.request)
    with stage.fieldstone.python_client(stage.packages) as client:

        def search(query: tuple[str, str]) -> Any:
            return client.collection(query[0]).search(query[1], fields=False, options=options)

        search(_addressed(stage, FIELDSTONE, form, "warm-up")[0])  # Connects.
        timing, pages = stage.time_calls(search, _addressed(stage, FIELDSTONE, form, PYTHON))
    as_json = stage.packages.json_format.MessageToDict
    answers = (as_json(page.raw) | {"fields": [hit.fields for hit in page.hits]} for page in pages)
    check_answers(form, FIELDSTONE, answers)
    return timing


def _peer_python(form: Form, stage: Stage) -> Timing:
    def requests(purpose: str) -> list[tuple[str, object]]:
        addressed = _addressed(stage, OPENSEARCH, form, purpose)
        return [(name, form.peer_request(t, stage.material.stop_words)) for name, t in addressed]

    with contextlib.closing(stage.opensearch.python_client(stage.packages)) as client:

        def search(request: tuple[str, object]) -> Any:
            return client.search(index=request[0], body=request[1], request_cache=False)

        search(requests("warm-up")[0])  # Connects.
        timing, answers = stage.time_calls(search, requests(PYTHON))
    check_answers(form, OPENSEARCH, answers)
    return timing


def _command(system: str, form: Form, stage: Stage) -> Timing:
    """One process runs all of the queries, and its start counts."""
    if system == FIELDSTONE:
        log = write_log(stage.scratch / "queries.tsv", texts(stage, form, COMMAND))
        flags = (*stage.fieldstone.flags(), *form.flags, "--queries", log, "--json")
        command = [stage.fieldstone.program.binary, "search", *flags]
    else:
        calls = _calls(stage, system, form, COMMAND)
        command = wire.curl(stage.opensearch.port, calls, stage.scratch / "calls")
    finished = run_measured(*command)
    answers = finished.output.rstrip("\n").split("\n")
    check_answers(form, system, map(json.loads, answers))
    return Timing(finished.seconds / len(answers), len(answers))


def _row(form: Form) -> Row:
    ways = {
        (FIELDSTONE, EMBEDDED): partial(_native, EMBEDDED, form),
        (FIELDSTONE, GRPC): partial(_native, GRPC, form),
        (OPENSEARCH, GRPC): partial(_http, OPENSEARCH, GRPC, form),
        (FIELDSTONE, HTTP): partial(_http, FIELDSTONE, HTTP, form),
        (OPENSEARCH, HTTP): partial(_http, OPENSEARCH, HTTP, form),
        (FIELDSTONE, PYTHON): partial(_python, form),
        (OPENSEARCH, PYTHON): partial(_peer_python, form),
        (FIELDSTONE, COMMAND): partial(_command, FIELDSTONE, form),
        (OPENSEARCH, COMMAND): partial(_command, OPENSEARCH, form),
    }
    return Row(form.name, form.label, Kind.SEARCH, ways, is_short_query=form.is_short)


# Given a function that makes a call, a collection and a text, yields the ids of each page.
_Pager = Callable[[Callable[[wire.Call], Any], Stage, str, str], Iterator[list[str]]]


def _pages(ask: Callable[[wire.Call], Any], _: Stage, name: str, text: str) -> Iterator[list[str]]:
    request = {"collection": name, "query": text, "pageSize": PAGE_SIZE, "paginate": True}
    while True:
        answer = ask(wire.Call("/v1/Search", request))
        yield fieldstone_program.hit_ids(answer)
        if "nextPageToken" not in answer:
            return
        request["pageToken"] = answer["nextPageToken"]


def _peer_pages(
    ask: Callable[[wire.Call], Any], stage: Stage, name: str, text: str
) -> Iterator[list[str]]:
    body = PLAIN.peer_request(text, stage.material.stop_words)
    body |= {"size": PAGE_SIZE, "sort": ["_score", "id"]}
    while True:
        answer = ask(wire.Call(f"/{name}/_search?request_cache=false", body))
        yield opensearch_index.hit_ids(answer)
        if len(answer["hits"]["hits"]) < PAGE_SIZE:
            return
        body["search_after"] = answer["hits"]["hits"][-1]["sort"]


def _paging(system: str, pager: _Pager, stage: Stage) -> Timing:
    side = stage.side(system)
    name = side.collections[0]
    queries = texts(stage, Form("pages", "", calls=PAGED_QUERIES), HTTP)
    with contextlib.closing(wire.Connection(side.port)) as connection:

        def ask(call: wire.Call) -> Any:
            return json.loads(connection.exchange(call.encoded()))

        def walk(text: str) -> list[list[str]]:
            return list(itertools.islice(pager(ask, stage, name, text), PAGES))

        timing, walks = stage.time_calls(walk, queries)
    for ids in (list(itertools.chain(*pages)) for pages in walks):
        if len(ids) != len(set(ids)):
            raise BenchError("a hit came on two pages")
    _check_share(sum(len(pages) > 1 for pages in walks) / len(walks))
    calls = sum(map(len, walks))
    return Timing(timing.seconds * timing.calls / calls, calls)


SEARCHES = (
    *map(_row, FORMS),
    Row(
        "pages",
        f"A page of {PAGE_SIZE}, to the {PAGES}th",
        Kind.SEARCH,
        {
            (FIELDSTONE, HTTP): partial(_paging, FIELDSTONE, _pages),
            (OPENSEARCH, HTTP): partial(_paging, OPENSEARCH, _peer_pages),
        },
    ),
)
