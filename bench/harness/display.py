"""Names and number formats that the tables and the plots share."""

_ENGINE_NAMES = {
    "fieldstone": "Fieldstone",
    "fieldstone-cluster": "Fieldstone, cluster",
    "fieldstone-as-ingested": "Fieldstone, as ingested",
    "fieldstone-site": "Fieldstone, site profile",
    "fieldstone-1g": "Fieldstone, 1 GiB",
    "fieldstone-64m": "Fieldstone, 64 MiB",
    "fieldstone-avx2": "Fieldstone, AVX2",
    "fieldstone-portable": "Fieldstone, portable",
    "lucene": "Lucene",
    "lucene-combined": "Lucene CombinedFieldQuery",
    "lucene-reordered": "Lucene, graph bisection",
    "tantivy": "Tantivy",
    "pisa": "PISA",
    "opensearch": "OpenSearch",
}
_UNITS = {
    "meanUs": " µs",
    "p50Us": " µs",
    "p99Us": " µs",
    "qps": " queries/s",
    "rate": " queries/s",
    "docsPerSecond": " docs/s",
    "seconds": " s",
    "slowestSeconds": " s",
    "updateRate": " updates/s",
    "updateP50Us": " µs",
    "updateP99Us": " µs",
    "growth": "x",
}


def engine_name(engine: str) -> str:
    return _ENGINE_NAMES[engine]


def number(value: float) -> str:
    """Three significant digits, but never fewer than the whole part has."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def quantity(value: float, metric: str) -> str:
    if metric in ("oneRoundShare", "overlap", "answered"):
        return f"{value:.1%}"
    if metric in ("bytes", "peakBytes"):
        return f"{number(value / 1e6)} MB"
    return number(value) + _UNITS.get(metric, "")
