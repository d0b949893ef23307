"""Runs a built or installed program in a directory of its own."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from cluster.process import TIMEOUT_SECONDS, Process, start

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("FIELDSTONE_PROGRAM", ROOT / "build/release/fieldstone"))
DOCUMENTS = """\
{"id": "wall", "title": "Dry stone walls", "body": "Built without mortar."}
{"id": "hedge", "title": "Laying a hedge", "body": "Cut, bend and stake."}
"""


class ProgramTest(unittest.TestCase):
    program = PROGRAM

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write("pages.jsonl", DOCUMENTS)

    def write(self, name: str, text: str) -> Path:
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def attempt(self, line: str, **settings: str) -> subprocess.CompletedProcess[str]:
        """Each of `settings` is a variable, without its FIELDSTONE_."""
        return subprocess.run(
            [self.program, *line.split()],
            cwd=self.directory,
            env={f"FIELDSTONE_{name}": value for name, value in settings.items()},
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )

    def fieldstone(self, line: str, **settings: str) -> str:
        done = self.attempt(line, **settings)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def serve(self, line: str, **settings: str) -> str:
        """Starts a server, and returns its address."""
        variables = [f"FIELDSTONE_{name}={value}" for name, value in settings.items()]
        command = ["env", "-i", "-C", str(self.directory), *variables, str(self.program)]
        server = Process(line, command + line.split(), self.directory / "log", "listening on")
        self.addCleanup(server.close)
        start(server)
        return str(re.findall(r"listening on (\S+)", server.output())[0])

    def check_indexes_and_searches(self) -> str:
        """Does so in a directory and then through a server, whose address it returns."""
        self.fieldstone("index --data data pages.jsonl")
        found = self.fieldstone("search --data data mortar")
        self.assertIn("wall", found)
        self.assertNotIn("hedge", found)
        address = self.serve("serve --data data --listen 127.0.0.1:0")
        self.write("more.jsonl", '{"id": "gate", "title": "Hanging a field gate"}\n')
        self.fieldstone(f"index --server {address} more.jsonl")
        self.assertIn("gate", self.fieldstone(f"search --server {address} hanging"))
        return address
