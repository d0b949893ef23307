"""Renders results as Markdown, and writes the report's files."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from harness.display import engine_name, number, quantity
from harness.plots import render_plots
from harness.results import Figure, Results
from harness.targets import (
    LimitOutcome,
    Outcome,
    Verdict,
    judge_extras,
    judge_limits,
    judge_targets,
)

_COMPARISON = ("Work", "Fieldstone", "Against", "Its figure", "Times better")
_LIMIT = ("Work", "Fieldstone", "Baseline", "Ratio", "Target", "Result")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _comparison(outcome: Outcome) -> list[str]:
    return [
        outcome.label,
        "" if outcome.value is None else quantity(outcome.value, outcome.metric),
        "" if outcome.rival is None else engine_name(outcome.rival),
        "" if outcome.rival_value is None else quantity(outcome.rival_value, outcome.metric),
        "" if outcome.ratio is None else f"{number(outcome.ratio)}x",
    ]


def _target_row(outcome: Outcome) -> list[str]:
    goal = ""
    if outcome.goal is not None:
        goal = f"{outcome.goal:.0%}" if outcome.metric == "oneRoundShare" else f"{outcome.goal:g}x"
    return [*_comparison(outcome), goal, _verdict(outcome.verdict)]


def _verdict(verdict: Verdict) -> str:
    return f"**{verdict}**" if verdict in (Verdict.MISSED, Verdict.UPDATES_SHORT) else verdict


def _limit_row(outcome: LimitOutcome) -> list[str]:
    values = (outcome.value, outcome.baseline_value)
    bounds = [
        f"{words} {f'{bound:g}x' if outcome.is_relative else quantity(bound, outcome.metric)}"
        for words, bound in (("at least", outcome.least), ("at most", outcome.most))
        if bound is not None
    ]
    return [
        outcome.label,
        *("" if value is None else quantity(value, outcome.metric) for value in values),
        "" if outcome.ratio is None else f"{number(outcome.ratio)}x",
        ", ".join(bounds),
        _verdict(outcome.verdict),
    ]


def _figure_row(figure: Figure) -> list[str]:
    labels = {"meanUs": "mean ", "p50Us": "p50 ", "p99Us": "p99 ", "rate": "arrivals "}
    labels |= {"queries": "n = ", "oneRoundShare": "one round ", "overlap": "overlap "}
    labels |= {"updateP50Us": "write p50 ", "updateP99Us": "write p99 "}
    labels |= {"peakBytes": "peak memory ", "slowestSeconds": "slowest ", "answered": "answered "}
    values = (labels.get(name, "") + quantity(value, name) for name, value in figure.values.items())
    return [figure.measurement, engine_name(figure.engine), "; ".join(values), figure.note]


def render_markdown(results: Results) -> str:
    blocks = ["# Benchmark results"]
    for scale, documents in results.documents_by_scale().items():
        figures = [figure for figure in results.figures.values() if figure.scale == scale]
        figures.sort(key=lambda figure: (figure.measurement, figure.engine))
        extras = [outcome for outcome in judge_extras(results, scale) if outcome.value is not None]
        blocks.append(f"## Scale {scale}: {documents:,} documents")
        if scale > 1:
            blocks.append("Past the first copy, documents are recombined from the real ones.")
        targets = map(_target_row, judge_targets(results, scale))
        blocks.append(table((*_COMPARISON, "Target", "Result"), targets))
        if limits := judge_limits(results, scale):
            blocks += ["### Under change and growth", table(_LIMIT, map(_limit_row, limits))]
        if extras:
            blocks += ["### With no target", table(_COMPARISON, map(_comparison, extras))]
        header = ("Measurement", "System", "Figures", "Note")
        blocks += ["### Every figure", table(header, map(_figure_row, figures))]

    by_date = sorted(results.figures.values(), key=lambda figure: figure.date)
    versions = {figure.version: figure.date for figure in by_date}
    blocks += [
        "## Versions and hardware",
        table(("System", "Last measured"), sorted(versions.items())),
        table(("Hardware", "Value"), results.hardware.items()),
    ]
    return "\n\n".join(blocks) + "\n"


def write_report(results: Results, directory: Path) -> str:
    """Writes report.md, ratios.json and the plots, and returns the Markdown."""
    markdown = render_markdown(results)
    ratios = [
        {"scale": scale, **asdict(outcome)}
        for scale in results.documents_by_scale()
        for judge in (judge_targets, judge_limits, judge_extras)
        for outcome in judge(results, scale)
    ]
    files = {"report.md": markdown, "ratios.json": json.dumps(ratios, indent=1) + "\n"}
    for name, text in (files | render_plots(results)).items():
        (directory / name).write_text(text, encoding="utf-8")
    return markdown
