"""Pastes each page's examples into a terminal, after those of the README."""

import json
import os
import tempfile
import unittest
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from cluster.network import get_sandbox_error

from docs.manual import BENCHMARK_PAGES, ROOT, Block, Page, pages
from docs.terminal import open_terminal

DATA = {"text", "json", "yaml", "cmake"}


def examples(page: Page) -> list[Block]:
    """The page's blocks to paste. Those in Python make one program, which comes last."""
    blocks = [b for b in page.blocks() if b.language not in DATA and b.why_not_run is None]
    for block in blocks:
        assert block.language in ("sh", "python"), (
            f"{block.location} cannot be run: say why it is not"
        )
    shell = [block for block in blocks if block.language == "sh"]
    if python := [block for block in blocks if block.language == "python"]:
        text = "venv/bin/python - <<'END'\n" + "".join(block.text for block in python) + "END\n"
        output = "".join(block.output or "...\n" for block in python)
        shell.append(replace(python[0], text=text, output=output))
    return shell


def paste(blocks: Iterable[Block]) -> None:
    with tempfile.TemporaryDirectory() as directory, open_terminal(Path(directory)) as terminal:
        for block in blocks:
            terminal.paste(block)


class BlocksTest(unittest.TestCase):
    def test_only_a_block_that_is_run_shows_output(self) -> None:
        for block in (block for page in pages() for block in page.blocks()):
            if block.why_not_run is not None:
                self.assertIsNone(block.output, block.location)

    def test_json_is_well_formed(self) -> None:
        for block in (block for page in pages() for block in page.blocks()):
            if block.language == "json":
                with self.subTest(block.location):
                    self.assertIsInstance(json.loads(block.text), dict)

    def test_a_block_that_cannot_be_run_needs_a_reason(self) -> None:
        for language in "bash", "console", "js", "":
            block = f"```{language}\ntrue\n```\n"
            with self.assertRaisesRegex(AssertionError, "page:1 cannot be run"):
                examples(Page("page", block))
            self.assertEqual(examples(Page("page", f"<!-- not run: why -->\n{block}")), [])


class ExamplesTest(unittest.TestCase):
    def setUp(self) -> None:
        if (why := get_sandbox_error()) and not os.environ.get("FIELDSTONE_SKIP_NOTHING"):
            self.skipTest(f"this user cannot make a network namespace: {why}")
        self.beginning = examples(Page.read(ROOT / "README.md"))

    def test_each_page_runs_as_written(self) -> None:
        self.assertTrue(self.beginning)
        with ThreadPoolExecutor(4) as pool:
            runs = {
                page.name: pool.submit(paste, self.beginning + blocks)
                for page in pages()
                if page.name not in {"README.md", *BENCHMARK_PAGES} and (blocks := examples(page))
            }
        self.assertIn("docs/clients.md", runs)
        for name, run in runs.items():
            with self.subTest(name):
                run.result()

    def test_a_wrong_example_fails(self) -> None:
        for text, failure in {
            "```sh\nfalse | cat\ntrue\n```\n": "a command failed",
            "```sh\ncurl localhost:7780/v1/Nothing -d {}\n```\n": "a command failed",
            "```sh\nfieldstone serve --data ./data &\n```\n": "a server has ended",
            "```sh\nmkdir -p broker\n```\n": "a command failed",
            "```python\nraise SystemExit(1)\n```\n": "a command failed",
            "```sh\nseq 3\n```\n\n```text\n1\n...\n2\n```\n": "prints other than is shown",
        }.items():
            with self.subTest(text), self.assertRaisesRegex(AssertionError, f"page:1:? {failure}"):
                paste(self.beginning + examples(Page("page", text)))
