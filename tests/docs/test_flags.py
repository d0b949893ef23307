"""Checks the verbs and flags that the pages name against the program's help."""

import functools
import re
import shlex
import subprocess
import unittest
from collections.abc import Iterator
from dataclasses import dataclass

from docs.manual import BENCHMARK_PAGES, PROGRAM, Page, pages

# The arguments of the program, or of its image.
CALL = re.compile(r"(?:(?:^|[|(] ?)(?:\S*/)?fieldstone|docker run .* fieldstone:\S+) (.*)")
# Flags that the manual names by themselves, and that are not the program's.
OTHER_FLAGS = {"--component", "--force", "--no-hooks", "--read-only", "--short", "--tmpfs", "--to-"}


@dataclass(frozen=True)
class Help:
    verbs: set[str]
    flags: set[str]


@functools.cache
def help_of(*verbs: str) -> Help:
    text = subprocess.check_output([PROGRAM, *verbs, "--help"], text=True)
    commands = text.partition("Commands:\n")[2].partition("\n\n")[0]
    return Help(
        set(re.findall(r"^  ([a-z]+) ", commands, re.MULTILINE)),
        set(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)),
    )


@functools.cache
def all_flags(*verbs: str) -> set[str]:
    own = help_of(*verbs)
    return own.flags.union(*(all_flags(*verbs, verb) for verb in own.verbs))


def unknown_in_call(arguments: str) -> Iterator[str]:
    lexer = shlex.shlex(arguments, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    verbs: list[str] = []
    for word in lexer:
        if word == "--" or word[:1] in "|&;)":
            return
        if word.startswith("--"):
            if word.partition("=")[0] not in all_flags(*verbs):
                yield " ".join([*verbs, word])
        elif word in help_of(*verbs).verbs:
            verbs.append(word)
        elif word.isupper() or not help_of(*verbs).verbs:
            continue
        else:
            yield " ".join([*verbs, word])
            return


def unknown_in(page: Page) -> Iterator[str]:
    """Yields what the program lacks, of shell blocks and of code within the text."""
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", page.prose())]
    scripts = [block.text.replace("\\\n", "") for block in page.blocks() if block.language == "sh"]
    for text in scripts + spans:
        for line in re.split(r"\n|&&", text):
            for arguments in CALL.findall(line.strip()):
                yield from unknown_in_call(arguments)
    for span in spans:
        first = span.partition(" ")[0].partition("=")[0]
        if first in help_of().verbs and " --" in span:
            yield from unknown_in_call(span)
        elif page.name not in BENCHMARK_PAGES and re.match(r"--\w", first):
            yield from {first} - all_flags() - OTHER_FLAGS


class FlagsTest(unittest.TestCase):
    def test_each_call_has_only_verbs_and_flags_that_exist(self) -> None:
        for page in pages():
            with self.subTest(page.name):
                self.assertEqual(list(unknown_in(page)), [])

    def test_a_wrong_call_is_found_even_where_it_is_not_run(self) -> None:
        text = """Try `fieldstone serch`, `dump --k 3`, `--kay 3` or `fieldstone search -- --word`.
<!-- not run: why -->
```sh
fieldstone key list --keys keys | sort --stable && fieldstone key make
echo $(fieldstone serve \\
  --dta)
```
"""
        self.assertEqual(
            list(unknown_in(Page("page", text))),
            ["key make", "serve --dta", "serch", "dump --k", "--kay"],
        )
