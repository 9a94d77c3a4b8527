"""A message as words, with what the rules need to know about each."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from rag.languages.language import Language
from rag.text import words
from rag.text.strings import UNSPACED_LETTER, WORD

_ENTITIES = {
    "quoted": r"\"[^\"\n]+\"|“[^“”\n]+”|«[^«»\n]+»|`[^`\n]+`",
    "percentage": r"(?<!\d)\d++(?:[.,]\d++)?\s?%",
    "amount": r"[$€£¥]\s?\d(?:[\d.,]{0,30}\d)?[kKmMbB]?\b|\b\d(?:[\d.,]{0,30}\d)?\s?(?:[$€£¥]|[A-Z]{2,4}\b)",
    "quarter": r"\b(?:[QqT][1-4]|H[12])\b",
    "year": r"\b(?:FY\s?)?(?:19|20)\d\d\b(?!\.\d)",
    "version": r"\b[vV]\d+(?:\.\d+)*\b|\b\d+(?:\.\d+)+\b",
    "number": r"\b\d+\b",
}
_ENTITY = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _ENTITIES.items()))
_SENTENCE_START = re.compile(r"(?:^|[.!?]\s+)\W*$")


@dataclass(frozen=True)
class Entity:
    kind: str
    text: str
    start: int
    end: int


@lru_cache(8192)  # Several steps parse one message, and in Chinese every character is a word.
def _folded(word: str) -> str:
    return "".join(words(word))


class ParsedText:
    def __init__(self, text: str, language: Language) -> None:
        self.text = text
        self.language = language
        self._spans = [match.span() for match in WORD.finditer(text)]
        self.words = [_folded(text[start:end]) for start, end in self._spans]

    def find(self, kind: str) -> list[range]:
        return list(self.language.words(kind).find(self.words))

    def positions(self, *kinds: str) -> set[int]:
        return {position for kind in kinds for found in self.find(kind) for position in found}

    def opening(self, kind: str) -> int:
        """How many words of that kind it opens with."""
        return self.language.words(kind).length_at(self.words, 0)

    def unspaced(self, position: int) -> bool:
        """Whether the word there is one character of a script without spaces."""
        return position < len(self.words) and bool(UNSPACED_LETTER.match(self.words[position]))

    def count(self, positions: Iterable[int]) -> int:
        """How many words those make. A Chinese word is usually two characters."""
        return (sum(1 if self.unspaced(position) else 2 for position in positions) + 1) // 2

    @cached_property
    def has_unspaced(self) -> bool:
        return bool(UNSPACED_LETTER.search(self.text))

    @cached_property
    def size(self) -> int:
        """How many words say what it is about."""
        return self.count(self.content)

    def span(self, positions: range) -> tuple[int, int]:
        return self._spans[positions[0]][0], self._spans[positions[-1]][1]

    def part(self, positions: range) -> str:
        return self.text[slice(*self.span(positions))]

    @cached_property
    def content(self) -> list[int]:
        """The positions of the words that say what it is about."""
        empty = self.positions("stop", "vague", "continuation", "pronoun", "preposition")
        return [position for position in range(len(self.words)) if position not in empty]

    def words_after(self, name: str) -> set[str]:
        """The first content word after each phrase of that list: "Docker" in "without Docker"."""
        following = (next((at for at in self.content if at >= found.stop), None) for found in self.find(name))
        return {self.words[at] for at in following if at is not None}

    @cached_property
    def entities(self) -> list[Entity]:
        # Masked, because a number that touches a Chinese character has no word boundary.
        matches = _ENTITY.finditer(UNSPACED_LETTER.sub("~", self.text))
        found = [Entity(match.lastgroup or "", self.text[slice(*match.span())], *match.span()) for match in matches]
        others = [("period", period) for period in self.find("period")] + [("name", name) for name in self._names()]
        taken = {at for entity in found for at in range(entity.start, entity.end)}
        for kind, positions in others:
            start, end = self.span(positions)
            if taken.isdisjoint(range(start, end)):
                taken.update(range(start, end))
                found.append(Entity(kind, self.text[start:end], start, end))
        return sorted(found, key=lambda entity: entity.start)

    def _names(self) -> list[range]:
        """Runs of capitalised words. A capital that merely opens a sentence does not count."""
        runs: list[range] = []
        for position in self.content:
            start, end = self._spans[position]
            word = self.text[start:end]
            opens = len(self.words) > 1 and _SENTENCE_START.search(self.text[max(0, start - 8) : start])
            if any(map(str.isupper, word[1:] if opens else word)) and not _ENTITY.fullmatch(word):
                joins = runs and runs[-1].stop == position and self.text[start - 2 : start - 1].isalnum()
                runs.append(range(runs.pop().start if joins else position, position + 1))
        return runs


def near_spellings(word: str, known: Collection[str], edits: int = 1, limit: int = 5) -> list[tuple[str, int, bool]]:
    """The known words that it may be a typo of: each with its edit distance, and whether it is a mere swap."""
    found = process.extract(word, known, scorer=OSA.distance, score_cutoff=edits, limit=limit)
    return [(other, int(distance), sorted(other) == sorted(word)) for other, distance, _ in found]
