"""The updates of a live index, and `fieldstone bench --updates`, which needs the release build."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import smoke
from harness.corpus import load_corpus
from harness.fieldstone_program import Program
from harness.process import Argument
from harness.tools import BENCH
from harness.updates import UPDATE_RATE, write_updates

BINARY = BENCH.parent / "build/release/fieldstone"


class CorpusTest(unittest.TestCase):
    def setUp(self) -> None:
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.queries = smoke.write_inputs(self.work)[0]
        self.corpus = load_corpus(self.work, 1)
        self.updates = write_updates(self.work / "updates", self.corpus, seconds=0.2, seed=1)


def documents_of(path: Path) -> dict[str, dict[str, object]]:
    return {document["id"]: document for document in map(json.loads, path.read_text().splitlines())}


class UpdateFileTest(CorpusTest):
    def test_ids_from_all_over_the_corpus_get_the_text_of_others(self) -> None:
        before, after = documents_of(self.corpus.path), documents_of(self.updates)
        self.assertEqual(len(after), 0.2 * UPDATE_RATE)
        bodies = [document["body"] for document in before.values()]
        for name, document in after.items():
            self.assertNotEqual(document["body"], before[name]["body"])
            self.assertIn(document["body"], bodies)
        tenths = {list(before).index(name) * 10 // len(before) for name in after}
        self.assertEqual(len(tenths), 10)


@unittest.skipUnless(BINARY.exists(), "run scripts/build first")
class BenchUpdatesTest(CorpusTest):
    def setUp(self) -> None:
        super().setUp()
        self.program = Program(BINARY, self.work / "log")
        self.target = self.enterContext(self.program.serve(self.work / "data")).target
        self.program.run("index", *self.target, self.corpus.path)

    def bench(self, *flags: Argument) -> subprocess.CompletedProcess[str]:
        command = [BINARY, "bench", "--queries", self.queries, "--json", *flags]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)

    def update(self, *flags: Argument) -> subprocess.CompletedProcess[str]:
        return self.bench(*self.target, "--seconds", 0.5, "--updates", self.updates, *flags)

    def test_writes_the_documents_in_order_and_no_faster_than_asked(self) -> None:
        done = self.update("--update-rate", 20, "--update-batch", 4)
        report = json.loads(done.stdout)
        self.assertEqual((done.returncode, report["updateErrors"]), (0, 0))
        self.assertGreater(report["updateP50Us"], 0)
        written = report["updates"]
        self.assertIn(written, range(4, round(20 * report["seconds"]) + 9, 4))
        self.assertEqual(self.program.documents(self.target), self.corpus.documents)
        last, unsent = list(documents_of(self.updates).items())[written - 1 : written + 1]
        self.assertEqual(json.loads(self.program.run("get", *self.target, last[0])), last[1])
        self.assertNotEqual(json.loads(self.program.run("get", *self.target, unsent[0])), unsent[1])

    def test_a_rate_that_cannot_be_kept_shows(self) -> None:
        done = self.update("--update-rate", 1e9)
        self.assertFalse(json.loads(done.stdout)["updatesKeptUp"])
        self.assertIn("the updates fell short", done.stderr)

    def test_a_refused_document_fails_the_run(self) -> None:
        self.updates.write_text('{"title": "no id"}\n')
        done = self.update("--update-rate", 10)
        self.assertEqual((done.returncode, json.loads(done.stdout)["updates"]), (1, 0))
        self.assertIn("update batches failed", done.stderr)

    def test_flags_that_do_not_fit_together_are_usage_errors(self) -> None:
        for flags, message in (
            ((*self.target, "--updates", self.updates), "needs --update-rate"),
            ((*self.target, "--update-batch", 5), "need --updates"),
            (("--data", self.work, "--updates", self.updates, "--update-rate", 1), "a server"),
        ):
            done = self.bench(*flags)
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)
