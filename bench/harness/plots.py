"""Draws bar charts of the main figures as SVG."""

from collections.abc import Mapping
from html import escape

from harness.display import engine_name, quantity
from harness.results import Results
from harness.targets import HIGHER_IS_BETTER

PLOTS = {
    "top10": ("Top 10, one thread, mean", "meanUs"),
    "top1000": ("Top 1,000, one thread, mean", "meanUs"),
    "served": ("Four shards, eight connections", "qps"),
    "index": ("Indexing, embedded", "docsPerSecond"),
    "ingest": ("Indexing over the network", "docsPerSecond"),
}
ENGINES = (
    *("fieldstone", "fieldstone-cluster"),
    *("lucene", "lucene-reordered", "lucene-combined", "tantivy", "pisa", "opensearch"),
)
WIDTH = 680
BARS_LEFT = 210
MAX_BAR_LENGTH = 330
ROW_HEIGHT = 26
TITLE_HEIGHT = 40


def _bar_chart(title: str, values: Mapping[str, float], metric: str) -> str:
    height = TITLE_HEIGHT + ROW_HEIGHT * len(values) + 8
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img"'
        ' font-family="sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="12" y="24" font-weight="bold">{escape(title)}</text>',
    ]
    best_first = sorted(values, key=values.__getitem__, reverse=metric in HIGHER_IS_BETTER)
    for position, engine in enumerate(best_first):
        top = TITLE_HEIGHT + ROW_HEIGHT * position
        length = max(1, round(MAX_BAR_LENGTH * values[engine] / max(values.values())))
        colour = "#0969da" if engine.startswith("fieldstone") else "#afb8c1"
        label = quantity(values[engine], metric)
        lines += [
            f'<text x="{BARS_LEFT - 8}" y="{top + 14}" text-anchor="end">'
            f"{engine_name(engine)}</text>",
            f'<rect x="{BARS_LEFT}" y="{top}" width="{length}" height="18" fill="{colour}"/>',
            f'<text x="{BARS_LEFT + length + 6}" y="{top + 14}">{label}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])


def render_plots(results: Results) -> dict[str, str]:
    """Returns SVG text by file name. A plot holds only figures that have the same inputs."""
    plots = {}
    for scale, documents in results.documents_by_scale().items():
        for measurement, (subject, metric) in PLOTS.items():
            figures = [f for engine in ENGINES if (f := results.get(scale, engine, measurement))]
            values = {f.engine: f.values[metric] for f in figures if f.inputs == figures[0].inputs}
            if values:
                corpus = f"{documents:,} {'documents' if scale == 1 else 'recombined documents'}"
                better = "higher" if metric in HIGHER_IS_BETTER else "lower"
                title = f"{subject}: {corpus} ({better} is better)"
                plots[f"{measurement}-scale-{scale}.svg"] = _bar_chart(title, values, metric)
    return plots
