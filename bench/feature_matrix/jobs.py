"""Times the jobs that go over a whole collection, or over many queries."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from feature_matrix import wire
from feature_matrix.fieldstone_side import serving
from feature_matrix.figures import COMMAND, EMBEDDED, FIELDSTONE, HTTP, OPENSEARCH, Timing
from feature_matrix.forms import any_word
from feature_matrix.side import SHARDS
from feature_matrix.stage import Kind, Row, Stage
from harness.fieldstone_program import target_of
from harness.process import Argument, BenchError, Finished, run_measured

JUDGED_QUERIES = 300
JUDGED_HITS = 100
MIN_NDCG = 0.1  # Of queries that are the titles of their documents.
DELETED_LOTS = 100
SCROLL_SIZE = 10_000
REPOSITORY = "/_snapshot/matrix"


def _expect(holds: object, what: str) -> None:
    if not holds:
        raise BenchError(f"expected {what}")


def _run(stage: Stage, *arguments: Argument) -> Finished:
    stage.fieldstone.wait_until_settled()
    return run_measured(stage.fieldstone.program.binary, *arguments)


def _peer_job(stage: Stage, path: str, body: object = None, method: str = "POST") -> Timing:
    return Timing(stage.opensearch.timed(lambda: stage.opensearch.ask(path, body, method)))


def _known_items(stage: Stage) -> dict[str, str]:
    """Titles, each with the id of a document that has it."""
    documents = (each for _, each in stage.data.sample[: stage.effort.calls(JUDGED_QUERIES)])
    titles = ((re.findall(r"\w+", each.get("title", "")), each["id"]) for each in documents)
    return {" ".join(words): document_id for words, document_id in titles if words}


def _judged(stage: Stage, verb: str, *flags: Argument) -> Finished:
    items = stage.scratch / "items.tsv"
    lines = (f"{text}\t{target}\n" for text, target in _known_items(stage).items())
    items.write_text("".join(lines), encoding="utf-8")
    return _run(stage, verb, *stage.fieldstone.flags(), "--known-items", items, *flags)


def _eval(stage: Stage) -> Timing:
    done = _judged(stage, "eval", "--k", JUDGED_HITS, "--json")
    _expect(json.loads(done.output)["ndcg10"] > MIN_NDCG, "titles to find their documents")
    return Timing(done.seconds)


def _peer_eval(stage: Stage) -> Timing:
    peer, (index,) = stage.opensearch, stage.opensearch.collections
    requests = [
        {
            "id": text,
            "request": {"query": any_word(text, stage.material.stop_words)},
            "ratings": [{"_index": index, "_id": target, "rating": 1}],
        }
        for text, target in _known_items(stage).items()
    ]
    body = {"requests": requests, "metric": {"dcg": {"k": JUDGED_HITS, "normalize": True}}}
    path = f"/{index}/_rank_eval?filter_path=metric_score,failures"
    seconds, answer = peer.timed_answer(lambda: peer.ask(path, body))
    _expect(answer["metric_score"] > MIN_NDCG and not answer.get("failures"), f"more: {answer}")
    return Timing(seconds)


def _tune(stage: Stage) -> Timing:
    done = _judged(stage, "tune", "--out", stage.scratch / "tuned.json")
    _expect(json.loads((stage.scratch / "tuned.json").read_text())["k1"], "a tuned profile")
    return Timing(done.seconds)


def _features(stage: Stage) -> Timing:
    done = _judged(stage, "features")
    _expect("\n1 qid:" in done.output, "the features of a relevant document")
    return Timing(done.seconds)


def _export(stage: Stage) -> Timing:
    done = _run(stage, "export", *stage.fieldstone.flags(), "--out", stage.scratch / "site")
    _expect((stage.scratch / "site/search.js").exists(), "an exported site")
    return Timing(done.seconds)


def _check(stage: Stage) -> Timing:
    names = stage.fieldstone.collections
    done = _run(stage, "check", *stage.fieldstone.target, "--json")
    reports = list(map(json.loads, done.output.splitlines()))
    _expect(len(reports) == len(names), "a report for each collection")
    stage.fieldstone.check_count(sum(report["documents"] for report in reports))
    return Timing(done.seconds)


def _dump(stage: Stage) -> Timing:
    done = _run(stage, "dump", *stage.fieldstone.flags())
    stage.fieldstone.check_count(done.output.count("\n"))
    return Timing(done.seconds)


def _http_dump(stage: Stage) -> Timing:
    ours = stage.fieldstone
    call = wire.Call("/v1/DumpDocuments", {"collection": ours.collections[0]})
    seconds, answer = ours.timed_answer(lambda: wire.send(ours.port, call))
    ours.check_count(answer.count(b'"version":"'))
    return Timing(seconds)


def _peer_dump(stage: Stage) -> Timing:
    peer, (index,) = stage.opensearch, stage.opensearch.collections

    def scroll() -> int:
        call = wire.Call(f"/{index}/_search?scroll=1m", {"size": SCROLL_SIZE, "sort": "_doc"})
        total = 0
        while count := (page := wire.send(peer.port, call)).count(b'"_source":'):
            total += count
            scroll_id = page.split(b'"', 4)[3].decode()  # The value of the first key.
            call = wire.Call("/_search/scroll", {"scroll": "1m", "scroll_id": scroll_id})
        return total

    seconds, total = peer.timed_answer(scroll)
    peer.ask("/_search/scroll/_all", method="DELETE")
    peer.check_count(total)
    return Timing(seconds)


def _take_backup(stage: Stage) -> tuple[Path, Timing]:
    _expect(stage.fieldstone.collections, "collections to back up")
    directory = stage.scratch / "backups"
    return directory, Timing(_run(stage, "backup", directory, *stage.fieldstone.target).seconds)


def _backup(stage: Stage) -> Timing:
    directory, timing = _take_backup(stage)
    stage.fieldstone.program.run("backup", directory, "--verify")
    return timing


def _restore(stage: Stage, target: Sequence[Argument]) -> Timing:
    done = _run(stage, "restore", _take_backup(stage)[0], *target)
    stage.fieldstone.check_count(stage.fieldstone.program.documents(target))
    return Timing(done.seconds)


def _restore_into_directory(stage: Stage) -> Timing:
    return _restore(stage, ("--data", stage.scratch / "restored"))


def _restore_into_server(stage: Stage) -> Timing:
    with serving(stage.fieldstone.program, stage.scratch / "restored") as served:
        return _restore(stage, target_of(served.server))


@contextlib.contextmanager
def _peer_snapshot(stage: Stage) -> Iterator[Timing]:
    peer = stage.opensearch
    indexes = {"indices": ",".join(peer.collections), "include_global_state": False}
    unlimited = {"max_snapshot_bytes_per_sec": "0", "max_restore_bytes_per_sec": "0"}
    peer.ask(
        "/_cluster/settings", {"transient": {"indices.recovery.max_bytes_per_sec": "0"}}, "PUT"
    )
    peer.ask(REPOSITORY, {"type": "fs", "settings": {"location": "matrix", **unlimited}}, "PUT")
    try:
        timing = _peer_job(stage, f"{REPOSITORY}/one?wait_for_completion=true", indexes, "PUT")
        (snapshot,) = peer.ask(f"{REPOSITORY}/one", method="GET")["snapshots"]
        _expect(snapshot["state"] == "SUCCESS", f"a whole snapshot: {snapshot}")
        yield timing
    finally:
        peer.ask(f"{REPOSITORY}/*", method="DELETE")
        peer.ask(REPOSITORY, method="DELETE")


def _peer_backup(stage: Stage) -> Timing:
    with _peer_snapshot(stage) as timing:
        return timing


def _peer_restore(stage: Stage) -> Timing:
    peer = stage.opensearch
    with _peer_snapshot(stage), peer.spare() as name:
        renaming = {"rename_pattern": ".+", "rename_replacement": name}
        timing = _peer_job(stage, f"{REPOSITORY}/one/_restore?wait_for_completion=true", renaming)
        peer.check_count(peer.count(name))
    return timing


def _reindex(stage: Stage) -> Timing:
    ours = stage.fieldstone
    with ours.spare() as name:
        done = _run(stage, "reindex", *ours.flags(), "--into", name)
        ours.check_count(ours.count(name))
    return Timing(done.seconds)


def _peer_reindex(stage: Stage) -> Timing:
    peer, (index,) = stage.opensearch, stage.opensearch.collections

    def copy(name: str) -> None:
        peer.create(name)
        body = {"source": {"index": index, "size": SCROLL_SIZE // 2}, "dest": {"index": name}}
        peer.ask("/_reindex?slices=auto", body)
        peer.finish_load(name)

    with peer.spare() as name:
        seconds = peer.timed(partial(copy, name))
        peer.check_count(peer.count(name))
    return Timing(seconds)


def _reshard(stage: Stage) -> Timing:
    ours, (name,) = stage.fieldstone, stage.fieldstone.collections
    ours.finish_load(name)
    documents = ours.count(name)
    done = _run(stage, "reshard", *ours.target, "--shards", 2 * SHARDS)
    shards = ours.call("GetCollection", name=name)["collection"]["shardCount"]
    _expect(shards == 2 * SHARDS, f"{2 * SHARDS} shards, not {shards}")
    ours.check_count(ours.count(name), documents)
    return Timing(done.seconds)


def _peer_reshard(stage: Stage) -> Timing:
    """A split gives each new shard all of its parent's files, so the job ends with a merge."""
    peer, (index,) = stage.opensearch, stage.opensearch.collections
    peer.finish_load(index)
    settings = {"number_of_shards": 2 * SHARDS, "number_of_replicas": 0, "blocks.write": False}

    def split(name: str) -> None:
        peer.configure([index], **{"blocks.write": True})
        peer.ask(f"/{index}/_split/{name}", {"settings": {"index": settings}})
        peer.ask(f"/_cluster/health/{name}?wait_for_status=green&timeout=5m", method="GET")
        peer.ask(f"/{name}/_forcemerge?only_expunge_deletes=true")
        peer.configure([index], **{"blocks.write": False})

    with peer.spare() as name:
        seconds = peer.timed(partial(split, name))
        peer.check_count(peer.count(name), peer.count(index))
    return Timing(seconds)


def _deleting(system: str, stage: Stage) -> Timing:
    side, (name,) = stage.side(system), stage.side(system).collections
    side.finish_load(name)
    before = side.count(name)
    if system == FIELDSTONE:
        flags = (*stage.fieldstone.flags(), "--filter", f"lot < {DELETED_LOTS}")
        timing = Timing(_run(stage, "delete", *flags).seconds)
    else:
        path = f"/{name}/_delete_by_query?refresh=true&slices=auto&scroll_size={SCROLL_SIZE}"
        timing = _peer_job(stage, path, {"query": {"range": {"lot": {"lt": DELETED_LOTS}}}})
    _expect(0 < side.count(name) < before, "some of the documents to be gone")
    return timing


_OURS, _PEERS = (FIELDSTONE, COMMAND), (OPENSEARCH, HTTP)

READING_JOBS = (
    Row("eval", "`eval`", Kind.JOB, {_OURS: _eval, _PEERS: _peer_eval}),
    Row("tune", "`tune`", Kind.JOB, {_OURS: _tune}),
    Row("features", "`features`", Kind.JOB, {_OURS: _features}),
    Row("export", "`export`", Kind.JOB, {_OURS: _export}),
    Row("check", "`check`", Kind.JOB, {_OURS: _check}),
    Row(
        "dump",
        "`dump`",
        Kind.JOB,
        {_OURS: _dump, (FIELDSTONE, HTTP): _http_dump, _PEERS: _peer_dump},
    ),
    Row("backup", "`backup`", Kind.JOB, {_OURS: _backup, _PEERS: _peer_backup}),
    Row(
        "restore",
        "`restore`",
        Kind.JOB,
        {
            (FIELDSTONE, EMBEDDED): _restore_into_directory,
            _OURS: _restore_into_server,
            _PEERS: _peer_restore,
        },
    ),
    Row("reindex", "`reindex`", Kind.JOB, {_OURS: _reindex, _PEERS: _peer_reindex}),
)
CHANGING_JOBS = (
    Row("reshard", "`reshard`", Kind.JOB, {_OURS: _reshard, _PEERS: _peer_reshard}),
    Row(
        "delete-by-filter",
        "Delete a tenth by filter",
        Kind.JOB,
        {_OURS: partial(_deleting, FIELDSTONE), _PEERS: partial(_deleting, OPENSEARCH)},
    ),
)
