"""Turns text into the terms of the keyword index."""

import re
from itertools import pairwise

from rag.languages.language import Language
from rag.text.strings import UNSPACED, WORD, fold, words

# max_retry_ms, maxRetryMs, net.core.somaxconn, 0.21.3, C++
_IDENTIFIER = re.compile(r"(?<![A-Za-z0-9])(?:[A-Za-z0-9]++(?:[_.][A-Za-z0-9]++)++|[A-Za-z]++(?:\+\+|#))")
_HUMP = re.compile(r"(?<![A-Za-z])[A-Z]?[a-z]{2,}+(?:[A-Z][a-z]++)++")
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]{{2,}}")


def identifiers(text: str) -> list[str]:
    return [name.lower() for name in _IDENTIFIER.findall(text)]


class Analyzer:
    def __init__(self, language: Language) -> None:
        self._stem = language.stemmer()
        self._stop = {entry[0] for entry in language.words("stop").entries if len(entry) == 1}

    def terms(self, text: str) -> list[str]:
        """Stems; identifiers both whole and in parts; and pairs of unspaced characters, which most words there are."""
        parts = [part.lower() for name in _HUMP.findall(text) for part in re.findall(r"[A-Z]?[a-z]+", name)]
        terms = self._stemmed([word for word in words(text) + parts if word not in self._stop])
        terms += identifiers(text)
        if not text.isascii():
            # Stemmers need the accents, and people often type without them, so both stems count.
            accented = [word for word in WORD.findall(text.lower()) if len(word) > 3 and not word.isascii()]
            exact = zip(self._stemmed(accented), self._stemmed([fold(word) for word in accented]), strict=True)
            terms += [fold(stem) for stem, bare in exact if fold(stem) != bare and fold(stem) not in self._stop]
            terms += [first + second for run in _UNSPACED_RUN.findall(fold(text)) for first, second in pairwise(run)]
        return terms

    def stems(self, text: str) -> list[str]:
        """Of every word, in order."""
        return self._stemmed(words(text))

    def _stemmed(self, found: list[str]) -> list[str]:
        return list(map(self._stem, found))
