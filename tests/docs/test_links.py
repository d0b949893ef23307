"""Follows the links between the project's files."""

import re
import unittest
from collections.abc import Iterator
from pathlib import Path

from docs.manual import ROOT, Page, pages


def anchors(page: Page) -> list[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.prose(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links(page: Page) -> Iterator[tuple[Path, str]]:
    """Yields the file and the anchor of each link that stays within the project."""
    here = ROOT / page.name
    for target in re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]*`", "", page.prose())):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (here.parent / path).resolve() if path else here, anchor


def broken_links(page: Page) -> list[str]:
    return [
        f"{path.name}#{anchor}"
        for path, anchor in set(links(page))
        # Of two headings with one name, a link finds only the first.
        if not path.exists() or (anchor and anchors(Page.read(path)).count(anchor) != 1)
    ]


class LinksTest(unittest.TestCase):
    def test_each_link_leads_to_a_file_and_one_heading(self) -> None:
        for page in pages():
            with self.subTest(page.name):
                self.assertEqual(broken_links(page), [])

    def test_the_readme_leads_to_every_page_of_the_manual(self) -> None:
        linked = {path for path, _ in links(Page.read(ROOT / "README.md"))}
        self.assertEqual(set(ROOT.glob("docs/*.md")) - linked, set())

    def test_a_broken_link_is_found(self) -> None:
        page = Page("docs/page.md", "[a](api.md#errors), [b](api.md#eros) and [c](gone.md)")
        self.assertCountEqual(broken_links(page), ["api.md#eros", "gone.md#"])
