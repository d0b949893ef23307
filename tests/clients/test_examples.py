import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from clients.server import ROOT, ServerTest

EXAMPLES = ("go", "java", "node", "grpcurl")


class ExamplesTest(ServerTest):
    def run_example(self, name: str, key: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [ROOT / "examples" / name / "run", self.server.address, self.server.ca, "fishing"],
            env={**os.environ, "FIELDSTONE_API_KEY": self.server.keys[key]},
            capture_output=True,
            text=True,
            timeout=900,
        )

    def check_example(self, name: str) -> None:
        done = self.run_example(name, "write")
        self.assertEqual(done.returncode, 0, done.stderr)
        lines = [line.split(" ", 1) for line in done.stdout.splitlines()]
        hits = self.client.collection(f"birds-{name}").search("fishing").hits
        self.assertEqual([hit.id for hit in hits], ["osprey", "heron"])
        self.assertEqual(
            [(float(score), text) for score, text in lines],
            [(round(hit.score, 3), f"{hit.id}: {hit.fields['title']}") for hit in hits],
        )
        refused = self.run_example(name, "read")
        self.assertNotEqual(refused.returncode, 0)
        self.assertRegex(refused.stderr, "(?i)permission_?denied")

    def test_each_example_finds_what_it_wrote_and_reports_a_refusal(self) -> None:
        with ThreadPoolExecutor() as pool:
            checks = {name: pool.submit(self.check_example, name) for name in EXAMPLES}
        for name, check in checks.items():
            with self.subTest(name):
                check.result()
