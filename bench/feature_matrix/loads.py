"""Times loading all of the data, until it is durable and searchable."""

import contextlib
import json
from collections.abc import Callable
from functools import partial

from feature_matrix import wire
from feature_matrix.fieldstone_side import as_fields
from feature_matrix.figures import COMMAND, EMBEDDED, FIELDSTONE, HTTP, OPENSEARCH, PYTHON, Timing
from feature_matrix.formats import FORMATS, Format
from feature_matrix.side import BATCH_BYTES, Side
from feature_matrix.stage import Kind, Row, Stage
from harness.files import preloaded


def _into_spare(side: Side, load: Callable[[str], object], documents: int | None = None) -> Timing:
    with side.spare() as name:
        seconds = side.timed(lambda: (side.create(name), load(name)))
        side.check_count(side.count(name), documents)
    return Timing(seconds)


def _command(form: Format | None, stage: Stage) -> Timing:
    ours = stage.fieldstone
    path = preloaded(form.path(stage.data) if form else stage.data.path)
    documents = form.documents(stage.data) if form else None
    return _into_spare(ours, lambda to: ours.program.run("index", *ours.flags(to), path), documents)


def _fields(stage: Stage) -> Timing:
    ours = stage.fieldstone
    with ours.spare() as name:
        return Timing(ours.time_load([name], ours.load_calls(name, stage.data.lines, as_fields)))


def _python(stage: Stage) -> Timing:
    documents = list(map(json.loads, stage.data.lines))
    with stage.fieldstone.python_client(stage.packages) as client:
        return _into_spare(stage.fieldstone, lambda name: client.collection(name).load(documents))


def _peer_python(stage: Stage) -> Timing:
    documents = list(map(json.loads, stage.data.lines))

    def load(name: str) -> None:
        results = stage.packages.opensearch.helpers.parallel_bulk(
            client,
            ({"_id": document["id"], "_source": document} for document in documents),
            index=name,
            thread_count=wire.LOADING_CONNECTIONS,
            chunk_size=len(documents),
            max_chunk_bytes=BATCH_BYTES,
        )
        for _ in results:
            pass
        stage.opensearch.finish_load(name)

    with contextlib.closing(stage.opensearch.python_client(stage.packages)) as client:
        return _into_spare(stage.opensearch, load)


def _reader(form: Format) -> Row:
    ways = {(FIELDSTONE, COMMAND): partial(_command, form)}
    peer_row = None if form.has_pages else "load"
    return Row(form.name, f"Load {form.label}", Kind.JOB, ways, peer_row=peer_row)


# The first three ways of each report what every other row needs to have been done.
LOADS = (
    Row(
        "load",
        "Load JSON",
        Kind.JOB,
        {
            (FIELDSTONE, EMBEDDED): lambda s: Timing(s.fieldstone.make_embedded_load.load_seconds),
            (FIELDSTONE, HTTP): lambda s: Timing(s.fieldstone.load_job.load_seconds),
            (OPENSEARCH, HTTP): lambda s: Timing(s.opensearch.load_job.load_seconds),
            (FIELDSTONE, PYTHON): _python,
            (OPENSEARCH, PYTHON): _peer_python,
            (FIELDSTONE, COMMAND): partial(_command, None),
        },
    ),
    Row(
        "compact",
        "Compact",
        Kind.JOB,
        {
            (FIELDSTONE, EMBEDDED): lambda s: Timing(
                s.fieldstone.make_embedded_load.compact_seconds
            ),
            (FIELDSTONE, HTTP): lambda s: Timing(s.fieldstone.load_job.compact_seconds),
            (OPENSEARCH, HTTP): lambda s: Timing(s.opensearch.load_job.compact_seconds),
        },
    ),
    Row(
        "load-fields", "Load as `fields`", Kind.JOB, {(FIELDSTONE, HTTP): _fields}, peer_row="load"
    ),
    *map(_reader, FORMATS),
)
