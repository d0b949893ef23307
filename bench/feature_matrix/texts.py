"""Writes query texts of each form, from a log and from the documents."""

import random
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from feature_matrix.shapes import Data
from harness.process import BenchError

LONG_QUERY_WORDS = 200
COMMONEST_STOP_WORDS = 20
ATTEMPTS = 10_000
# A word, and what ends a passage: punctuation, which each system's tokeniser treats in its own way.
_SPACED = (r"\w+", r"(?<!\S)\w*[^a-zA-Z\u0400-\u04ff\d\s]\S*")
_UNSPACED = (r"\w{2}", r"[\W\x00-\x7f]")

Words = Sequence[str]


@dataclass(frozen=True)
class QueryVocabulary:
    """What a shape's queries are made from. They are the same for both of its sizes."""

    log: Sequence[Words]
    passages: Sequence[Words]
    stop_words: Collection[str]
    separator: str

    @classmethod
    def of(
        cls, data: Data, log: Sequence[str], stop_words_in: Callable[[Words], Collection[str]]
    ) -> "QueryVocabulary":
        def split(texts: Iterable[str]) -> list[Words]:
            return [words for text in texts if (words := re.findall(word, text.lower()))]

        shape = data.shape
        word, cut = _SPACED if shape.spaced else _UNSPACED
        bodies = (document["body"] for _, document in data.sample)
        passages = split(part for body in bodies for part in re.split(cut, body))
        queries = split(log) if shape.uses_log else []
        vocabulary = sorted({each for words in (*passages, *queries) for each in words})
        return cls(queries, passages, stop_words_in(vocabulary), " " if shape.spaced else "")

    @cached_property
    def commonest_stop_words(self) -> Words:
        counts = Counter(w for words in self.passages for w in words if w in self.stop_words)
        return [word for word, _ in counts.most_common(COMMONEST_STOP_WORDS)]


class Writer:
    """Each method gives another query of its form. Equal seeds give equal queries."""

    def __init__(self, material: QueryVocabulary, seed: str) -> None:
        self._material = material
        self._rng = random.Random(seed)
        self._join = material.separator.join

    def plain(self) -> str:
        return self._join(self._words())

    def one_word(self) -> str:
        return self._rng.choice(self._content_words(1))

    def long(self) -> str:
        words: list[str] = []
        while len(words) < LONG_QUERY_WORDS:
            words += self._words()
        return self._join(words[:LONG_QUERY_WORDS])

    def stop_words(self) -> str:
        common = self._material.commonest_stop_words
        return self._join(self._rng.choices(common, k=self._rng.randint(1, 5)))

    def required(self) -> str:
        return "+" + self._join(self._content_words(2))

    def excluded(self) -> str:
        *words, last = self._content_words(2)
        return f"{self._join(words)} -{last}"

    def in_title(self) -> str:
        return " ".join(f"title:{word}" for word in self._content_words(1))

    def passage(self) -> str:
        """Words that some document has, in that order, and not all of them stop words."""
        return self._join(self._run(lambda words: not self._all_stop(words)))

    def phrase(self) -> str:
        return f'"{self.passage()}"'

    def stop_phrase(self) -> str:
        """Half are from documents. The others are shuffled, so many have the words and no match."""
        if self._rng.random() < 0.5:
            return f'"{self._join(self._run(self._all_stop))}"'
        common = self._material.commonest_stop_words
        return f'"{self._join(self._rng.choices(common, k=self._rng.randint(2, 6)))}"'

    def half_typed(self) -> str:
        *words, last = self._first(self._words, lambda words: len(words[-1]) > 1)
        return self._join([*words, last[: self._rng.randint(min(2, len(last) - 1), len(last) - 1)]])

    def first_letters(self) -> str:
        return self.one_word()[:2]

    def mistyped(self) -> str:
        *words, last = self._run(lambda words: len(words[-1]) > 5 and words[-1].isalpha())
        return self._join([*words, last[:2] + last[3] + last[2] + last[4:]])

    def _words(self) -> Words:
        if self._material.log:
            return self._rng.choice(self._material.log)
        return self._run(lambda words: not self._all_stop(words))

    def _content_words(self, least: int) -> Words:
        def draw() -> Words:
            return [word for word in self._words() if word not in self._material.stop_words]

        return self._first(draw, lambda words: len(words) >= least)

    def _run(self, suits: Callable[[Words], bool]) -> Words:
        def draw() -> Words:
            words = self._rng.choice(self._material.passages)
            start = self._rng.randrange(len(words))
            return words[start : start + self._rng.randint(2, 4)]

        return self._first(draw, lambda words: len(words) > 1 and suits(words))

    def _all_stop(self, words: Words) -> bool:
        return all(word in self._material.stop_words for word in words)

    @staticmethod
    def _first(draw: Callable[[], Words], suits: Callable[[Words], bool]) -> Words:
        for _ in range(ATTEMPTS):
            if suits(words := draw()):
                return words
        raise BenchError("the log and the documents have no text for this form of query")
