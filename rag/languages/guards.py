"""Why two questions that look alike must not share an answer."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import islice, pairwise

from rag.languages.language import Language
from rag.text import words
from rag.text.strings import UNSPACED, fold

_NUMBER = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,:]\d+)*")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_ARROW = re.compile(r"(?<![-=])[-=]++>|→")
_UNSPACED = re.compile(f"[{UNSPACED}]+")
_MOST_CUTS = 8  # Each reads the whole message, and a question has fewer.
_SHORTEST_ROOT = 3  # letters; "into" is not the opposite of "to"


def conflict(a: str, b: str, language: Language) -> str | None:
    """One of "number", "negation", "opposite", "direction" and "question", or None where no guard objects."""
    rules = _rules(language)
    if rules.numbers(a) != rules.numbers(b):
        return "number"
    first, second = rules.words(a), rules.words(b)
    if rules.negations(first) != rules.negations(second):
        return "negation"
    if rules.opposed(first, second) or rules.opposed(second, first):
        return "opposite"
    if rules.reversed(first, second):
        return "direction"
    kinds = {rules.question_kind(first, second), rules.question_kind(second, first)} - {None}
    if len(kinds) > 1:
        return "question"
    return None


def _listed(entry: str) -> list[str]:
    """The words of an entry as its spaces divide them, so that a Chinese word stays whole."""
    return ["".join(words(word)) for word in entry.split()]


def _pairs(message: Sequence[str]) -> set[str]:
    """Every two neighbouring characters that may be a Chinese word."""
    return {a + b for a, b in pairwise(message) if _UNSPACED.fullmatch(a + b)}


class _Rules:
    """A language's guard words, made ready for comparing."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._stem = language.stemmer()
        self._digits = dict(fold(entry).split("=") for entry in language.entries("numbers"))
        unspaced = sorted(filter(_UNSPACED.fullmatch, self._digits), key=len, reverse=True)
        self._number_word = re.compile("|".join([*unspaced, rf"[^\W{UNSPACED}]+"]))
        self._opposites = [
            [self._stems(_listed(side)) for side in entry.split("/")] for entry in language.entries("opposites")
        ]
        self._prefixes = [fold(prefix) for prefix in language.entries("opposite_prefixes")]
        self._kinds = [set(_listed(entry)) for entry in language.entries("question_kinds")]
        self._arrow = "".join(language.entries("destination")[:1])

    def words(self, text: str) -> list[str]:
        return words(_ARROW.sub(f" {self._arrow} ", text))

    def numbers(self, text: str) -> list[str]:
        """The distinct numbers in a text, in order, as "2 to 3" is not "3 to 2"."""
        spelled = self._number_word.sub(lambda word: self._digits.get(word[0], word[0]), fold(text))
        return list(dict.fromkeys(_NUMBER.findall(_THOUSANDS.sub("", spelled))))

    def negations(self, message: Sequence[str]) -> int:
        return len(list(self._language.words("negation").find(message)))

    def question_kind(self, message: Sequence[str], other: Sequence[str]) -> int | None:
        """The kind of question, by its first word. Plain questions share one kind; a statement has none.

        Nor has a plain question with a word that the other lacks, which may name its kind: "what time" is "when".
        """
        plain = len(self._kinds) if self._content(message) <= self._content(other) else None
        # Chinese leaves the question word where the answer would stand.
        asking = self._language.words("question").find(message)
        if any(_UNSPACED.match(message[found.start]) for found in asking):
            text = "".join(message)
            kinds = (index for index, kind in enumerate(self._kinds) if any(word in text for word in kind))
            return next(kinds, plain)
        if not self._language.words("question").length_at(message, 0):
            return None
        return next((index for index, kind in enumerate(self._kinds) if message[0] in kind), plain)

    def opposed(self, first: Sequence[str], second: Sequence[str]) -> bool:
        """Whether the first has a word that the second replaces with its opposite."""
        ours, theirs = self._stems(first) | _pairs(first), self._stems(second) | _pairs(second)
        for one, other in self._opposites:
            if ours & one and theirs & other and not (theirs & one and ours & other):
                return True
        roots = [
            word.removeprefix(prefix)
            for word in first
            if self._stem(word) not in theirs
            for prefix in self._prefixes
            if word.startswith(prefix) and len(word) - len(prefix) >= _SHORTEST_ROOT
        ]
        return not theirs.isdisjoint(self._stems(roots))

    def reversed(self, first: Sequence[str], second: Sequence[str]) -> bool:
        """Whether the two swap ends: "csv to json" and "json to csv", or "to Slack" and "from Slack"."""
        origins, destinations, rest = self._ends(first)
        other_origins, other_destinations, other_rest = self._ends(second)
        if origins & other_destinations or destinations & other_origins:
            return True
        return bool(destinations & other_rest and other_destinations & rest) and self._swapped(first, second)

    def _swapped(self, first: Sequence[str], second: Sequence[str]) -> bool:
        """Whether words change sides around a destination word that both use."""
        others = self._cuts(second)
        for before, after in self._cuts(first):
            for other_before, other_after in others:
                if (before - after) & (other_after - other_before) and (after - before) & (other_before - other_after):
                    return True
        return False

    def _cuts(self, message: Sequence[str]) -> list[tuple[set[str], set[str]]]:
        return [
            (self._content(message[: found.start]), self._content(message[found.stop :]))
            for found in islice(self._language.words("destination").find(message), _MOST_CUTS)
        ]

    def _ends(self, message: Sequence[str]) -> tuple[set[str], set[str], set[str]]:
        """The stems only of the origin, those only of the last destination, and all outside that destination."""
        origin, destination = (self._language.words(name).positions(message) for name in ("origin", "destination"))
        origins: list[str] = []
        destinations: list[str] = []
        rest: list[str] = []
        current = rest
        for position, word in enumerate(message):
            if position in origin:
                current = origins
            elif position in destination:
                rest += destinations
                current = destinations = []
            else:
                current.append(word)
        sources, targets = self._content(origins), self._content(destinations)
        return sources - targets, targets - sources, self._content(rest + origins)

    def _content(self, message: Sequence[str]) -> set[str]:
        return self._stems([word for word in message if word not in self._language.words("stop")])

    def _stems(self, message: Sequence[str]) -> set[str]:
        return set(map(self._stem, message))


@cache
def _rules(language: Language) -> _Rules:
    return _Rules(language)
