"""The metrics are right and well formed, and the dashboard and alerts use no others."""

import json
import re
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

from cluster.api import ROOT, CallError
from cluster.metrics import HTTP, metrics_text

from .servers import BINARY, ServersTest

MONITORING = ROOT / "deploy/monitoring"


def status_of(page: str, headers: dict[str, str]) -> int:
    try:
        with HTTP.open(urllib.request.Request(f"http://{page}", None, headers)) as response:
            return int(response.status)
    except urllib.error.HTTPError as error:
        return error.code


class MetricsTest(ServersTest):
    def promtool(self, *words: str | Path, text: str = "") -> None:
        done = subprocess.run(
            ["promtool", *words], input=text, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_counts_requests_and_what_is_stored(self) -> None:
        server = self.start("serve", "serve", "--shards", "2")
        server.fill(20)
        for _ in range(3):
            server.client.call("Search", query="stone")
        with self.assertRaises(CallError):
            server.client.call("GetDocument", id="absent")
        for series, value in {
            'fieldstone_requests_total{code="OK",method="Search"}': 3,
            'fieldstone_request_duration_seconds_count{method="Search"}': 3,
            'fieldstone_requests_total{code="NOT_FOUND",method="GetDocument"}': 1,
            'fieldstone_collection_documents{collection="default"}': 20,
            'fieldstone_shard_up{shard="1"}': 1,
        }.items():
            self.assertEqual(server.metric(series), value, series)
        self.assertGreater(server.metric("process_resident_memory_bytes"), 1 << 20)
        self.assertGreater(server.metric("fieldstone_disk_free_bytes"), 0)
        self.promtool("check", "metrics", text=metrics_text(server.metrics))

    def test_a_broker_reports_a_shard_that_is_down(self) -> None:
        broker, shards = self.start_cluster()
        self.assertEqual(sum(shard.metric("fieldstone_store_documents") for shard in shards), 20)
        shards[1].kill()
        self.assertIn('fieldstone_shard_up{shard="1"} 0', metrics_text(broker.metrics))
        self.assertEqual(broker.metric('fieldstone_shard_up{shard="0"}'), 1)

    def test_the_port_answers_nothing_else_and_no_other_site(self) -> None:
        server = self.start("serve", "serve")
        for path, host, code in (("/", "localhost", 404), ("/metrics", "other.example", 403)):
            self.assertEqual(status_of(server.metrics + path, {"Host": host}), code)

    def test_a_port_in_use_is_blamed_on_its_own_flag(self) -> None:
        taken = self.start("serve", "serve").metrics
        for flag in "--metrics", "--health", "--http":
            words = ["serve", f"--data={self.directory}/other", "--listen=127.0.0.1:0", flag, taken]
            done = subprocess.run([str(BINARY), *words], capture_output=True, text=True)
            self.assertIn(f"choose another with {flag}", done.stderr)

    def test_a_server_with_keys_wants_one_for_all_collections(self) -> None:
        keys = self.directory / "keys"

        def create(name: str, *flags: str) -> str:
            command = [str(BINARY), "key", "create", name, f"--keys={keys}", "--scope=read", *flags]
            return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).strip()

        whole, limited = create("whole"), create("limited", "--collection", "pages")
        server = self.start("serve", "serve", "--keys", keys)
        for key, code in (("", 401), (limited, 403), (whole, 200)):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            self.assertEqual(status_of(f"{server.metrics}/metrics", headers), code)

        keys = self.directory / "metrics-keys"
        scraper = create("scraper")
        server = self.start(
            "own", "serve", "--keys", self.directory / "keys", "--metrics-keys", keys
        )
        for key, code in ((whole, 401), (scraper, 200)):
            headers = {"Authorization": f"Bearer {key}"}
            self.assertEqual(status_of(f"{server.metrics}/metrics", headers), code)

    def test_the_dashboard_and_alerts_are_valid_and_name_real_metrics(self) -> None:
        self.promtool("test", "rules", Path(__file__).with_name("alerts_test.yaml"))
        panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
        queries = [target["expr"] for panel in panels for target in panel["targets"]]
        rules = [
            {"record": f"panel{number}", "expr": query.replace("$__rate_interval", "1m")}
            for number, query in enumerate(queries)
        ]
        as_rules = self.directory / "panels.json"
        as_rules.write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
        self.promtool("check", "rules", as_rules, MONITORING / "alerts.yaml")

        broker, shards = self.start_cluster()
        broker.client.call("Search", query="stone", view="DOCUMENT_VIEW_JSON")
        served = metrics_text(broker.metrics) + metrics_text(shards[0].metrics)
        name = r"\b(?:fieldstone|process)_\w+"
        named = " ".join(file.read_text() for file in MONITORING.iterdir())
        self.assertEqual(set(re.findall(name, named)) - set(re.findall(name, served)), set())
