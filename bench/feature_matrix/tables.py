"""Renders the figures and the gaps as Markdown."""

from collections.abc import Iterator, Sequence

from feature_matrix.figures import EMBEDDED, FIELDSTONE, INTERFACES, LARGE, Cell, Figures
from feature_matrix.gaps import (
    MAX_TIMES_PLAIN,
    RULES,
    Gap,
    duration,
    find_gaps,
    growth_of,
    peer_of,
    times_plain,
)
from feature_matrix.rows import ROW_NAMED, ROWS
from feature_matrix.shapes import PROSE, SHAPES, Shape
from feature_matrix.stage import Kind, Row
from harness.display import number

LEGEND = (
    "Times are for the large size. In brackets is how many times as long OpenSearch takes, in bold"
    " if it is faster. *Growth* is the most that ten times the data costs through any interface."
    " *Times plain* compares the mean and the slowest query with the mean of plain words, embedded."
)


def _table(lines: Sequence[dict[str, str]]) -> str:
    """Leaves out the columns that are empty."""
    columns = [name for name in lines[0] if any(line[name] for line in lines)]
    rows = [columns, ["---"] * len(columns), *([line[name] for name in columns] for line in lines)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _bold_if(is_gap: bool, text: str) -> str:
    return f"**{text}**" if is_gap else text


def _time(figures: Figures, cell: Cell) -> str:
    if cell not in figures.timings:
        return ""
    seconds = figures.timings[cell].seconds
    if (peer := peer_of(figures, cell)) is None:
        return duration(seconds)
    ratio = peer.seconds / seconds
    shown = f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.2g}"
    return f"{duration(seconds)} ({_bold_if(ratio < 1, shown)})"


def _line(figures: Figures, shape: Shape, row: Row) -> dict[str, str]:
    cells = {name: Cell(shape.name, LARGE, row.name, FIELDSTONE, name) for name in INTERFACES}
    growth = max((growth_of(figures, cell) or 0 for cell in cells.values()), default=0)
    multiples = times_plain(figures, cells[EMBEDDED]) or ()
    return {
        **{
            name.title() if name.islower() else name: _time(figures, cell)
            for name, cell in cells.items()
        },
        "Growth": _bold_if(growth > row.most_growth, f"{growth:.1f}") if growth else "",
        "Times plain": ", ".join(
            _bold_if(each > MAX_TIMES_PLAIN, f"{each:.{int(each < 10)}f}") for each in multiples
        ),
    }


def _shape_tables(figures: Figures, shape: Shape) -> Iterator[str]:
    groups = [[kind] for kind in Kind] if shape is PROSE else [list(Kind)]
    for kinds in groups:
        heading = kinds[0].value if shape is PROSE else "Work"
        rows = (row for kind in kinds for row in ROWS if row.kind == kind)
        lines = ((row, _line(figures, shape, row)) for row in rows)
        if filled := [{heading: row.label, **line} for row, line in lines if any(line.values())]:
            yield _table(filled)


def _gap_table(gaps: Sequence[Gap]) -> str:
    """A line for each row and shape, with its worst cell."""
    groups: dict[tuple[str, str], list[Gap]] = {}
    for gap in gaps:
        groups.setdefault((gap.cell.shape, gap.cell.row), []).append(gap)
    lines = [
        {
            "Times the limit": number(worst.excess),
            "Work": ROW_NAMED[worst.cell.row].label,
            "Worst cell": f"{worst.cell.shape}, {worst.cell.size}, {worst.cell.interface}",
            "Figures": worst.detail,
            "Other cells": str(len(others) or ""),
        }
        for worst, *others in groups.values()
    ]
    return _table(lines)


def render(figures: Figures) -> str:
    parts = [LEGEND]
    for shape in SHAPES:
        if tables := list(_shape_tables(figures, shape)):
            parts += [f"### {shape.label}: {figures.contents[shape.name]}", *tables]
    gaps = find_gaps(figures)
    for rule in RULES:
        broken = [gap for gap in gaps if gap.rule == rule]
        parts += [f"### {rule}", _gap_table(broken) if broken else "Nothing that was measured."]
    return "\n\n".join(parts) + "\n"
