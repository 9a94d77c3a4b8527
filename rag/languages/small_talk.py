"""Finds messages that are nothing but a greeting or thanks."""

import re
from collections.abc import Sequence

from rag.languages.language import Language, WordList
from rag.languages.parsed import near_spellings
from rag.text import words
from rag.types import Outcome

_LONGEST = 150  # characters
_REPEATED = re.compile(r"(\w)\1+")
# Discord's own emoji, and the vowel marks that Arabic and Hebrew may be written with or without.
_DECORATION = re.compile(r"<a?:\w+:\d+>|[\u064b-\u0652\u05b0-\u05bc]")
_QUESTION_MARKS = "?？؟¿❓"


def _squeezed(word: str) -> str:
    return _REPEATED.sub(r"\1", word)


def _stretches(word: str, known: str) -> bool:
    """Whether it is the known word drawn out: "heyy" and "heeey", but not "good" for "god"."""
    pattern = "".join(f"{re.escape(letter)}+" for letter in known)
    drawn_out = len(word) > len(known) + 1 or word == known + known[-1] or (len(word) > len(known) > 4)
    return drawn_out and re.fullmatch(pattern, word) is not None


class SmallTalk:
    """The first language is that of the documents."""

    def __init__(self, languages: Sequence[Language]) -> None:
        def gather(*names: str) -> list[str]:
            return [entry for language in languages for name in names for entry in language.entries(name)]

        def word_list(*names: str) -> WordList:
            return WordList(gather(*names))

        thanks, greetings = word_list("thanks"), word_list("greeting")
        # "Hi, thanks!" is thanks, so thanks is tried first and may hold a greeting.
        self._kinds = {
            Outcome.THANKS: (thanks, word_list("thanks", "thanks_padding", "greeting")),
            Outcome.GREETING: (greetings, word_list("greeting", "greeting_padding")),
        }
        self._emoji = {kind: gather(f"{kind}_emoji") for kind in self._kinds}
        self._asking = word_list("not_small_talk")
        self._real_words = word_list("not_typos")
        self._known = {word for _, allowed in self._kinds.values() for entry in allowed.entries for word in entry}
        self._by_letters: dict[str, list[str]] = {}
        for word in sorted(self._known):
            self._by_letters.setdefault(_squeezed(word), []).append(word)
        # A short foreign word is too often one slip from a native one: "valeu" and "value".
        native = {word for name in self._kinds for entry in languages[0].words(name).entries for word in entry}
        every = {word for entry in thanks.entries | greetings.entries for word in entry}
        self._typo_prone = sorted(word for word in every if word in native or len(word) > 6)

    def classify(self, text: str) -> Outcome | None:
        if len(text) > _LONGEST:
            return None
        message = []
        for word in map(self._respelled, words(_DECORATION.sub("", text))):
            if word not in self._known:  # Most messages end here, with the rest not respelled.
                return None
            message.append(word)
        if any(self._asking.find(message)):
            return None
        # "Thanks, is that all?" is made of padding, but asks something.
        asks = any(mark in text for mark in _QUESTION_MARKS)
        for kind, (phrases, allowed) in self._kinds.items():
            if not message and not asks and any(emoji in text for emoji in self._emoji[kind]):
                return kind
            found = list(phrases.find(message))
            if asks:  # "Hello?" and "so, how are you?" greet, but "and the evening?" follows something up.
                found = [each for each in found if kind is Outcome.GREETING and (not each.start or len(each) > 1)]
            if found and _covers(allowed, message):
                return kind
        return None

    def _respelled(self, word: str) -> str:
        """Mends stretched and swapped letters, and in longer words any one slip. Short ones have real neighbours."""
        if word in self._known or word in self._real_words:
            return word
        for known in self._by_letters.get(_squeezed(word), ()):
            if _stretches(word, known):
                return known
        if len(word) < 4:
            return word
        for close, _, is_swap in near_spellings(word, self._typo_prone):
            if is_swap or (min(len(close), len(word)) > 5 and close[0] == word[0]):
                return close
        return word


def _covers(allowed: WordList, message: Sequence[str]) -> bool:
    """Whether the message can be cut into entries of the list."""
    ends = {0}
    for end in range(1, len(message) + 1):
        if any(tuple(message[start:end]) in allowed.entries for start in ends):
            ends.add(end)
    return len(message) in ends
