"""Reads a server's Prometheus metrics."""

import urllib.request

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def metrics_text(address: str) -> str:
    with HTTP.open(f"http://{address}/metrics") as response:
        return str(response.read().decode())


def metric(address: str, series: str) -> float:
    """`series` is written as in the metrics, with its labels. One that is not there is 0."""
    samples = dict(line.rsplit(" ", 1) for line in metrics_text(address).splitlines())
    return float(samples.get(series, 0))
