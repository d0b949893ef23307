"""All rows, in the order in which they run: those that change the data come last."""

from feature_matrix.calls import READS, WRITES
from feature_matrix.figures import EMBEDDED, FIELDSTONE, GRPC, HTTP
from feature_matrix.jobs import CHANGING_JOBS, READING_JOBS
from feature_matrix.loads import LOADS
from feature_matrix.searches import SEARCHES
from feature_matrix.shapes import Shape
from feature_matrix.stage import Row

ROWS = (*LOADS, *SEARCHES, *READS, *READING_JOBS, *WRITES, *CHANGING_JOBS)
ROW_NAMED = {row.name: row for row in ROWS}


def get_measurers(row: Row, shape: Shape) -> list[tuple[str, str]]:
    """The systems and interfaces that `row` is timed through on `shape`.

    A shape with only some rows leaves out Python and the command, unless a row has no other way.
    """
    if shape.rows is None:
        return list(row.ways)
    if row.name not in shape.rows:
        return []
    direct = [way for way in row.ways if way[1] in (EMBEDDED, GRPC, HTTP)]
    return direct if any(system == FIELDSTONE for system, _ in direct) else list(row.ways)
