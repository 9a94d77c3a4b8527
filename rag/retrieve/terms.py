"""Turns text into the terms of the keyword index."""

import Stemmer

from rag.languages.language import Language
from rag.text import words


class Analyzer:
    def __init__(self, language: Language) -> None:
        self._stemmer = Stemmer.Stemmer(language.stemmer)
        self._stop = {entry[0] for entry in language.words("stop").entries if len(entry) == 1}

    def terms(self, text: str) -> list[str]:
        return list(self._stemmer.stemWords([word for word in words(text) if word not in self._stop]))

    def stems(self, text: str) -> list[str]:
        """Of every word, in order."""
        return list(self._stemmer.stemWords(words(text)))
