"""Finds messages that are nothing but a greeting or thanks."""

import re
from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from rag.languages.language import Language, WordList
from rag.text import words
from rag.types import Outcome

_LONGEST = 150  # characters
_STRETCHED = re.compile(r"(\w)\1+")


def _squeezed(text: str) -> str:
    """ "Heyyy" and "hey" become one spelling."""
    return _STRETCHED.sub(r"\1", text.lower())


class SmallTalk:
    def __init__(self, languages: Sequence[Language]) -> None:
        def gather(*names: str) -> list[str]:
            return [entry for language in languages for name in names for entry in language.entries(name)]

        def word_list(*names: str) -> WordList:
            return WordList(map(_squeezed, gather(*names)))

        # "Hi, thanks!" is thanks, so thanks is tried first and may hold a greeting.
        self._kinds = {
            Outcome.THANKS: (word_list("thanks"), word_list("thanks", "thanks_padding", "greeting")),
            Outcome.GREETING: (word_list("greeting"), word_list("greeting", "greeting_padding")),
        }
        self._emoji = {kind: gather(f"{kind}_emoji") for kind in self._kinds}
        self._known = {word for _, allowed in self._kinds.values() for entry in allowed.entries for word in entry}
        self._typo_prone = sorted({word for entry in word_list("greeting", "thanks").entries for word in entry})

    def classify(self, text: str) -> Outcome | None:
        if len(text) > _LONGEST:
            return None
        message = [self._respelled(word) for word in words(_squeezed(text))]
        for kind, (phrases, allowed) in self._kinds.items():
            if not message and any(emoji in text for emoji in self._emoji[kind]):
                return kind
            # "Thanks, is that all?" is made of padding, but asks something.
            asks = kind is Outcome.THANKS and text.rstrip().endswith(("?", "？"))
            if not asks and any(phrases.find(message)) and _covers(allowed, message):
                return kind
        return None

    def _respelled(self, word: str) -> str:
        """Mends swapped letters, and in longer words any one slip. Short words have too many real neighbours."""
        if word in self._known or len(word) < 4:
            return word
        for close, _, _ in process.extract(word, self._typo_prone, scorer=OSA.distance, score_cutoff=1):
            if sorted(close) == sorted(word) or (min(len(close), len(word)) > 5 and close[0] == word[0]):
                return close
        return word


def _covers(allowed: WordList, message: Sequence[str]) -> bool:
    """Whether the message can be cut into entries of the list."""
    ends = {0}
    for end in range(1, len(message) + 1):
        if any(tuple(message[start:end]) in allowed.entries for start in ends):
            ends.add(end)
    return len(message) in ends
